//! The commands for stores, clusters and runs, used as a user would.

mod cluster;
mod conformance;
mod faults;
mod folders;
mod live_cluster;
mod serve;
mod store;
mod stored_formats;
mod support;
mod virtual_time;
