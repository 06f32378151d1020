//! The commands that measure a cluster.

pub mod bench;
pub mod calibrate;
