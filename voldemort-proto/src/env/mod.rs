//! Connections, time and tasks, handed in.
//!
//! Code that goes through an [`Env`] runs unchanged on tokio and, with the feature `sim`, on a
//! virtual clock where one seed gives one result.

mod address;
mod net;
#[cfg(feature = "sim")]
pub mod sim;
mod task;
mod time;

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

pub use address::{Address, AddressError};
pub use net::{Listener, Stream};
pub use task::Task;
use time::Skew;
pub use time::{Elapsed, Sleep};

/// Where code finds its clock, its network and its executor.
#[derive(Clone, Debug)]
pub struct Env(Backend);

#[derive(Clone, Debug)]
enum Backend {
    Tokio(Option<Arc<Skew>>),
    #[cfg(feature = "sim")]
    Sim(Arc<sim::Process>),
}

impl Default for Env {
    fn default() -> Self {
        Self::real()
    }
}

impl Env {
    /// The machine's clock and network, on the tokio runtime of the calling task.
    pub fn real() -> Self {
        Self(Backend::Tokio(None))
    }

    /// As [`real`](Self::real), with a wall clock that [`skew_clock`](Self::skew_clock) can set.
    pub fn skewable() -> Self {
        Self(Backend::Tokio(Some(Arc::default())))
    }

    /// An identifier that differs between calls and between processes. It is not a secret.
    pub fn unique(&self) -> u64 {
        match &self.0 {
            Backend::Tokio(_) => {
                RandomState::new().hash_one((std::process::id(), self.unix_time()))
            }
            #[cfg(feature = "sim")]
            Backend::Sim(process) => process.unique(),
        }
    }
}
