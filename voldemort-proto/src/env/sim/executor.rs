//! Runs tasks in the order in which they were woken.

use std::pin::{Pin, pin};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};

use super::slab::{Key, Slab};
use super::{Process, World, lock};

type BoxFuture = Pin<Box<dyn Future<Output = ()> + Send>>;
type Queue = Mutex<Vec<Arc<Wakeup>>>;

#[derive(Default)]
pub struct Executor {
    /// A task is out of its slot while it is polled.
    tasks: Mutex<Slab<Option<Task>>>,
    woken: Arc<Queue>,
    closed: AtomicBool,
}

struct Task {
    future: BoxFuture,
    waker: Waker,
    process: Arc<Process>,
}

struct Wakeup {
    /// `None` stands for the future given to `block_on`.
    task: Option<Key>,
    queued: AtomicBool,
    queue: Arc<Queue>,
}

impl Wake for Wakeup {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        if !self.queued.load(Relaxed) {
            self.queued.store(true, Relaxed);
            lock(&self.queue).push(Arc::clone(self));
        }
    }
}

impl Executor {
    fn woken_waker(&self, task: Option<Key>) -> Waker {
        let queue = Arc::clone(&self.woken);
        let waker = Waker::from(Arc::new(Wakeup { task, queued: AtomicBool::new(false), queue }));
        waker.wake_by_ref();
        waker
    }

    fn poll(&self, key: Key) {
        let Some(mut task) = lock(&self.tasks).get_mut(key).and_then(Option::take) else { return };
        let crashed = |task: &Task| task.process.crashed.load(Relaxed);
        let waits = !crashed(&task)
            && task.future.as_mut().poll(&mut Context::from_waker(&task.waker)).is_pending()
            && !crashed(&task);
        // Dropping a future may spawn, so `task` must outlive this guard.
        let mut tasks = lock(&self.tasks);
        match tasks.get_mut(key) {
            Some(slot) if waits => *slot = Some(task),
            _ => drop(tasks.remove(key)),
        }
    }

    pub fn wake_tasks_of(&self, process: &Arc<Process>) {
        for task in lock(&self.tasks).values_mut().flatten() {
            if Arc::ptr_eq(&task.process, process) {
                task.waker.wake_by_ref();
            }
        }
    }

    /// Tasks hold the world that holds them; this breaks the cycle.
    pub fn close(&self) {
        self.closed.store(true, Relaxed);
        let tasks: Vec<_> = lock(&self.tasks).values_mut().map(Option::take).collect();
        drop(tasks);
        lock(&self.woken).clear();
    }
}

impl Process {
    pub(in crate::env) fn spawn(self: &Arc<Self>, future: BoxFuture) {
        let executor = &self.world.executor;
        if !executor.closed.load(Relaxed) {
            lock(&executor.tasks).insert_with(|key| {
                Some(Task { future, waker: executor.woken_waker(Some(key)), process: self.clone() })
            });
        }
    }
}

impl World {
    pub(super) fn run<F: Future>(&self, future: F) -> F::Output {
        let mut future = pin!(future);
        let waker = self.executor.woken_waker(None);
        let mut batch = Vec::new();
        loop {
            std::mem::swap(&mut batch, &mut *lock(&self.executor.woken));
            if batch.is_empty() {
                assert!(self.fire_next_alarm(), "deadlock in virtual time at {:?}", self.now());
                continue;
            }
            let mut root_woken = false;
            for wakeup in batch.drain(..) {
                wakeup.queued.store(false, Relaxed);
                match wakeup.task {
                    Some(key) => self.executor.poll(key),
                    None => root_woken = true,
                }
            }
            if root_woken
                && let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker))
            {
                return output;
            }
        }
    }
}
