//! The commands that look after a cluster and its data.

pub mod cluster;
pub mod kv;
pub mod serve;
pub mod store;
