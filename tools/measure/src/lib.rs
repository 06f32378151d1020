//! The commands that measure a cluster.

pub mod bench;
pub mod calibrate;
mod load;
pub mod scratch;
pub mod staleness;
