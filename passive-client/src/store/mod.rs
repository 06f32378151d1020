//! The two ways to a run's records.
//!
//! [`ControlStore`] goes straight to every replica, and its requests are counted apart.
//! [`ProgramStore`] carries what a run measures, always through the machine's proxy.

mod control;
mod copies;
mod delete;
mod lab;
mod nodes;
mod program;
mod replicas;
mod retry;
mod topology;

pub use control::ControlStore;
pub use copies::Copies;
pub use lab::Lab;
pub use program::{Access, ProgramStore, Traffic};
pub use replicas::{BATCH_KEYS, Need, Replicas, in_parallel};
pub use retry::{Retry, unless_transient};
pub use topology::Topology;
