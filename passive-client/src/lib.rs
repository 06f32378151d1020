//! Runs self-stabilizing graph programs on a Voldemort store.

mod graph;

pub use graph::{Graph, NodeId};
