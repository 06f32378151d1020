//! Runs tasks in the order in which they were woken.

use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::task::{Context, Poll, Wake, Waker};

use slotmap::{DefaultKey as Key, Key as _, KeyData, SlotMap};

use super::{Mutex, Process, World};

type BoxFuture = Pin<Box<dyn Future<Output = ()> + Send>>;
/// `None` stands for the future given to `block_on`.
type Queue = Mutex<Vec<Option<Key>>>;

#[derive(Default)]
pub struct Executor {
    /// A task is out of its slot while it is polled.
    tasks: Mutex<SlotMap<Key, Option<Task>>>,
    woken: Arc<Queue>,
    /// The key of the task that is being polled, and the address of its waker. That is 0 between polls.
    polled_key: AtomicU64,
    polled_waker: AtomicUsize,
    closed: AtomicBool,
}

struct Task {
    future: BoxFuture,
    wakeup: Arc<Wakeup>,
    waker: Waker,
    process: Arc<Process>,
}

#[derive(Debug)]
struct Wakeup {
    task: Option<Key>,
    queued: AtomicBool,
    cancelled: AtomicBool,
    queue: Arc<Queue>,
}

/// Who waits for an alarm. Nearly always it is a task itself, whose key needs no reference count.
pub enum Waiter {
    Task(Key),
    Other(Waker),
}

/// Cancels its task when it is dropped.
#[derive(Debug)]
pub struct CancelGuard(Arc<Wakeup>);

impl Wake for Wakeup {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        if !self.queued.load(Relaxed) {
            self.queued.store(true, Relaxed);
            self.queue.lock().push(self.task);
        }
    }
}

impl Drop for CancelGuard {
    fn drop(&mut self) {
        self.0.cancelled.store(true, Relaxed);
        self.0.wake_by_ref();
    }
}

impl Task {
    fn is_stopped(&self) -> bool {
        self.process.crashed.load(Relaxed) || self.wakeup.cancelled.load(Relaxed)
    }
}

impl Executor {
    fn woken(&self, task: Option<Key>) -> Arc<Wakeup> {
        let queue = Arc::clone(&self.woken);
        let wakeup =
            Arc::new(Wakeup { task, queued: false.into(), cancelled: false.into(), queue });
        wakeup.wake_by_ref();
        wakeup
    }

    #[inline]
    pub fn waiter(&self, context: &Context<'_>) -> Waiter {
        let address = context.waker().data().addr();
        if address != 0 && address == self.polled_waker.load(Relaxed) {
            Waiter::Task(KeyData::from_ffi(self.polled_key.load(Relaxed)).into())
        } else {
            Waiter::Other(context.waker().clone())
        }
    }

    pub fn wake(&self, waiter: Waiter) {
        let key = match waiter {
            Waiter::Task(key) => key,
            Waiter::Other(waker) => return waker.wake(),
        };
        match self.tasks.lock().get_mut(key) {
            Some(Some(task)) => task.waker.wake_by_ref(),
            Some(None) => self.woken.lock().push(Some(key)),
            None => {}
        }
    }

    fn poll(&self, key: Key) {
        let Some(mut task) = self.tasks.lock().get_mut(key).and_then(Option::take) else { return };
        task.wakeup.queued.store(false, Relaxed);
        self.polled_key.store(key.data().as_ffi(), Relaxed);
        self.polled_waker.store(task.waker.data().addr(), Relaxed);
        let waits = !task.is_stopped()
            && task.future.as_mut().poll(&mut Context::from_waker(&task.waker)).is_pending()
            && !task.process.crashed.load(Relaxed);
        self.polled_waker.store(0, Relaxed);
        // Dropping a future may spawn, so `task` must outlive this guard.
        let mut tasks = self.tasks.lock();
        match tasks.get_mut(key) {
            Some(slot) if waits => *slot = Some(task),
            _ => drop(tasks.remove(key)),
        }
    }

    pub fn wake_tasks_of(&self, process: &Arc<Process>) {
        for task in self.tasks.lock().values_mut().flatten() {
            if Arc::ptr_eq(&task.process, process) {
                task.waker.wake_by_ref();
            }
        }
    }

    /// Tasks hold the world that holds them; this breaks the cycle.
    pub fn close(&self) {
        self.closed.store(true, Relaxed);
        let tasks: Vec<_> = self.tasks.lock().values_mut().map(Option::take).collect();
        drop(tasks);
        self.woken.lock().clear();
    }
}

impl Process {
    pub(in crate::env) fn spawn(self: &Arc<Self>, future: BoxFuture) {
        self.add_task(future, |_| ());
    }

    /// `None` once the simulation has been dropped.
    pub(in crate::env) fn start(self: &Arc<Self>, future: BoxFuture) -> Option<CancelGuard> {
        let mut guard = None;
        self.add_task(future, |wakeup| guard = Some(CancelGuard(Arc::clone(wakeup))));
        guard
    }

    fn add_task(self: &Arc<Self>, future: BoxFuture, on_added: impl FnOnce(&Arc<Wakeup>)) {
        let executor = &self.world.executor;
        if !executor.closed.load(Relaxed) {
            executor.tasks.lock().insert_with_key(|key| {
                let wakeup = executor.woken(Some(key));
                on_added(&wakeup);
                let waker = Waker::from(Arc::clone(&wakeup));
                Some(Task { future, wakeup, waker, process: self.clone() })
            });
        }
    }
}

impl World {
    pub(super) fn run<F: Future>(&self, future: F) -> F::Output {
        let mut future = pin!(future);
        let root = self.executor.woken(None);
        let waker = Waker::from(Arc::clone(&root));
        loop {
            self.run_until_woken(&root);
            if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
                return output;
            }
        }
    }

    /// Runs the tasks until the future given to `block_on` has been woken.
    fn run_until_woken(&self, root: &Wakeup) {
        let mut batch = Vec::new();
        let mut root_woken = false;
        while !root_woken {
            std::mem::swap(&mut batch, &mut *self.executor.woken.lock());
            if batch.is_empty() {
                match self.advance_to_next_alarm() {
                    Some(Waiter::Task(key)) => self.executor.poll(key),
                    Some(Waiter::Other(waker)) => waker.wake(),
                    None => panic!("deadlock in virtual time at {:?}", self.now()),
                }
            }
            for task in batch.drain(..) {
                match task {
                    Some(key) => self.executor.poll(key),
                    None => {
                        root.queued.store(false, Relaxed);
                        root_woken = true;
                    }
                }
            }
        }
    }
}
