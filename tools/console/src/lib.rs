//! What all of vlab's commands share: exit codes, output, signals, and the flags that name a cluster.

pub mod cluster;
pub mod connect;
pub mod exit;
pub mod fit;
pub mod output;
pub mod process;
