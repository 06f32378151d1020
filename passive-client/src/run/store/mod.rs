//! How a run's records are named, versioned, read and written.

mod keys;
mod patience;
mod record;
mod replicas;
mod share;

pub use keys::{Keys, RUN_LIST, Slot};
pub use patience::Patience;
pub use record::{Record, Version, Writer, merged_clock, winner};
pub use replicas::{BATCH_KEYS, Copies, Need, Replicas};
pub use share::{Share, whole_graph};
