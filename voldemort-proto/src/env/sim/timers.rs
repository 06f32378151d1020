//! Alarms, and sleeping.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll};
use std::time::Duration;

use slotmap::{DefaultKey as Key, SlotMap};

use super::agenda::Agenda;
use super::executor::Waiter;
use super::{Direction, Events, Process, World, nanos};

/// So many cancelled alarms are not worth a sweep.
const FEW_ALARMS: usize = 128;

#[derive(Clone, Copy)]
pub enum Alarm {
    Sleeper(Key),
    Arrival(Key, Direction),
}

#[derive(Default)]
pub struct Timers {
    pub alarms: Agenda<Alarm>,
    sleepers: SlotMap<Key, Waiter>,
    /// How many alarms the last sweep left, and how many have been cancelled since.
    kept: usize,
    cancelled: usize,
}

impl Timers {
    /// The agenda cannot drop one alarm, so the cancelled ones are swept out now and then.
    fn cancel(&mut self, sleeper: Key) {
        if self.sleepers.remove(sleeper).is_none() {
            return;
        }
        self.cancelled += 1;
        if self.cancelled > FEW_ALARMS.max(self.kept) {
            self.alarms.sweep(|alarm| match *alarm {
                Alarm::Sleeper(key) => self.sleepers.get_mut(key).is_some(),
                Alarm::Arrival(..) => true,
            });
            self.kept = self.alarms.len();
            self.cancelled = 0;
        }
    }
}

impl World {
    /// Moves the clock to the next alarm that is still wanted, and says who waits for it.
    pub(super) fn advance_to_next_alarm(&self) -> Option<Waiter> {
        let Events { timers, sockets } = &mut *self.events.lock();
        loop {
            let (at, alarm) = timers.alarms.pop()?;
            let waiter = match alarm {
                Alarm::Sleeper(key) => timers.sleepers.remove(key),
                Alarm::Arrival(key, direction) => sockets.take_reader(key, direction),
            };
            if waiter.is_some() {
                self.now_nanos.store(at, Relaxed);
                return waiter;
            }
        }
    }
}

#[derive(Debug)]
pub struct Timer {
    world: Arc<World>,
    deadline: u64,
    sleeper: Option<Key>,
    /// The task that the sleeper is known to wake.
    task: Option<Key>,
}

impl Process {
    pub(in crate::env) fn timer(&self, deadline: Duration) -> Timer {
        Timer {
            world: Arc::clone(&self.world),
            deadline: nanos(deadline),
            sleeper: None,
            task: None,
        }
    }
}

impl Timer {
    pub fn poll(&mut self, context: &mut Context<'_>) -> Poll<()> {
        let now = self.world.now_nanos.load(Relaxed);
        if now >= self.deadline {
            return Poll::Ready(());
        }
        let waiter = self.world.executor.waiter(context);
        let task = match waiter {
            Waiter::Task(key) => Some(key),
            Waiter::Other(_) => None,
        };
        // A task polls all its timers whenever it wakes, and nearly always nothing has changed.
        if task.is_some() && task == self.task {
            return Poll::Pending;
        }
        self.task = task;
        let timers = &mut self.world.events.lock().timers;
        match self.sleeper.and_then(|key| timers.sleepers.get_mut(key)) {
            Some(known) => *known = waiter,
            None => {
                let key = timers.sleepers.insert(waiter);
                timers.alarms.add(now, self.deadline, Alarm::Sleeper(key));
                self.sleeper = Some(key);
            }
        }
        Poll::Pending
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        if let Some(key) = self.sleeper {
            self.world.events.lock().timers.cancel(key);
        }
    }
}
