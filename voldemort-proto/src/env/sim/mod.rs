//! Virtual time: one thread, in-memory connections, and a clock that jumps to the next event.
//!
//! Computation takes no virtual time, and events keep their nanoseconds. The same seed and the
//! same code give the same result.
//!
//! ```
//! use std::time::Duration;
//! use voldemort_proto::env::sim::Sim;
//!
//! let sim = Sim::new(1);
//! let env = sim.host("laptop");
//! sim.block_on(env.sleep(Duration::from_secs(3600)));
//! assert_eq!(env.now(), Duration::from_secs(3600));
//! ```

mod agenda;
mod executor;
mod network;
mod socket;
#[cfg(test)]
mod tests;
mod timers;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

pub(super) use executor::CancelGuard;
pub use network::{Direction, Fate, FixedDelay, Link, Network};
pub(super) use socket::{Port, Socket};
pub(super) use timers::Timer;

use super::{Backend, Env, Skew};

/// Only one thread runs a simulation, so nobody waits for its locks. Letting go of this kind is a
/// plain store, and a task that panics does not poison it for the destructors.
type Mutex<T> = spin::mutex::SpinMutex<T>;

/// What the wall clock reads when a simulation starts.
const START_UNIX_TIME: Duration = Duration::from_secs(1_700_000_000);

/// A simulation. Dropping it drops every task in it.
#[derive(Debug)]
pub struct Sim(Hosts);

/// Starts processes in a simulation, also from inside its tasks.
#[derive(Clone, Debug)]
pub struct Hosts(Arc<World>);

struct World {
    now_nanos: AtomicU64,
    last_unique: AtomicU64,
    executor: executor::Executor,
    events: Mutex<Events>,
}

struct Events {
    timers: timers::Timers,
    sockets: socket::Sockets,
}

/// One process on a host: what an [`Env`] points to.
#[derive(Debug)]
pub(super) struct Process {
    world: Arc<World>,
    host: String,
    crashed: AtomicBool,
    pub(super) skew: Skew,
}

impl Sim {
    /// A simulation whose connections take 50 microseconds each way.
    pub fn new(seed: u64) -> Self {
        let network = Box::new(FixedDelay(Duration::from_micros(50)));
        let events = Events { timers: Default::default(), sockets: socket::Sockets::new(network) };
        Self(Hosts(Arc::new(World {
            now_nanos: AtomicU64::new(0),
            last_unique: AtomicU64::new(seed.rotate_left(32)),
            executor: Default::default(),
            events: Mutex::new(events),
        })))
    }

    /// Starts a process on the host `name`. See [`Hosts::host`].
    pub fn host(&self, name: &str) -> Env {
        self.0.host(name)
    }

    /// A handle that tasks can keep.
    pub fn hosts(&self) -> Hosts {
        self.0.clone()
    }

    /// Sets what carries the connections opened from now on.
    pub fn set_network(&self, network: impl Network + 'static) {
        self.0.0.events.lock().sockets.network = Box::new(network);
    }

    /// Runs every task until `future` completes.
    ///
    /// # Panics
    ///
    /// If every task waits and no event is due, so that `future` can never complete.
    pub fn block_on<F: Future>(&self, future: F) -> F::Output {
        self.0.0.run(future)
    }
}

impl Drop for Sim {
    fn drop(&mut self) {
        self.0.0.executor.close();
    }
}

impl Hosts {
    /// Starts a process on the host `name`.
    ///
    /// Addresses are plain names that all hosts share. A listener on a wildcard address takes
    /// its host's name.
    pub fn host(&self, name: &str) -> Env {
        Env(Backend::Sim(Arc::new(Process {
            world: Arc::clone(&self.0),
            host: name.to_owned(),
            crashed: AtomicBool::new(false),
            skew: Skew::default(),
        })))
    }
}

/// Ends a simulated process as `kill -9` would: its tasks never run again, and bytes that it has
/// already sent still arrive. It does nothing to a real [`Env`].
pub fn crash(env: &Env) {
    if let Backend::Sim(process) = &env.0 {
        process.crashed.store(true, Relaxed);
        process.world.executor.wake_tasks_of(process);
    }
}

impl World {
    fn now(&self) -> Duration {
        Duration::from_nanos(self.now_nanos.load(Relaxed))
    }
}

impl std::fmt::Debug for World {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("World").field("now", &self.now()).finish_non_exhaustive()
    }
}

/// A task that panics ends its simulation, so nobody goes on with what it left half done.
impl std::panic::RefUnwindSafe for World {}

impl Process {
    pub(super) fn now(&self) -> Duration {
        self.world.now()
    }

    pub(super) fn unix_time(&self) -> Duration {
        self.skew.applied_to(START_UNIX_TIME + self.now())
    }

    pub(super) fn unique(&self) -> u64 {
        // An odd multiplier permutes the counter, so no value repeats.
        let count = self.world.last_unique.fetch_add(1, Relaxed).wrapping_add(1);
        count.wrapping_mul(0x9e37_79b9_7f4a_7c15)
    }
}

#[inline]
fn nanos(time: Duration) -> u64 {
    u64::try_from(time.as_nanos()).unwrap_or(u64::MAX)
}
