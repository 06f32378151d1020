//! The commands for stores, clusters and runs, used as a user would.

mod adaptive;
mod cluster;
mod conformance;
mod cvfs;
mod defaults;
mod faults;
mod folders;
mod identity;
mod live_cluster;
mod packed;
mod predicates;
mod programs;
mod published;
mod recovery;
mod rerun;
mod restore;
mod safety;
mod scratch_store;
mod serve;
mod server_queues;
mod store;
mod stored_formats;
mod studies;
mod support;
mod two_zones;
mod virtual_time;
