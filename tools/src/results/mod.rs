//! A run's result, its folder, and how it is printed.

mod folder;
mod record;
mod summary;

pub use folder::Folder;
pub use record::{Backend, RunResult, SINGLE_REPLICA_WARNING, livelock_warning};
pub use summary::{format_seconds, print_result};
