//! A graph together with an account of how it was read.

use passive_program::{Graph, NodeId};

use crate::error::excerpt;
use crate::read::Format;

pub(crate) type Edge = (NodeId, NodeId);

/// A graph as it was read or generated.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LabelledGraph {
    /// The nodes, with the names that the input gave them, and their edges.
    pub graph: Graph,
    /// The format that was read; none for a generated graph.
    pub format: Option<Format>,
    /// Edges from a node to itself that were dropped.
    pub self_loops: u64,
    /// Repeats of an edge, in either direction, that were dropped.
    pub duplicates: u64,
    /// How the input was read, on one line.
    pub description: String,
    /// The first edge in the input that is no self-loop, with its ends in the input's order.
    pub(super) first_edge: Option<Edge>,
}

impl LabelledGraph {
    /// One line by which a user can tell a misread: the format, the counts and the first edge.
    pub fn account(&self) -> String {
        let nodes = self.graph.node_count();
        let edges = self.graph.edge_count();
        let mut account = format!("{}; {nodes} nodes, {edges} edges", self.description);
        if self.self_loops + self.duplicates > 0 {
            let Self { self_loops, duplicates, .. } = self;
            account += &format!("; dropped {self_loops} self-loops and {duplicates} duplicates");
        }
        if let Some(first_edge) = self.first_edge_text() {
            account += &format!("; first edge {first_edge}");
        }
        account
    }

    /// The first edge, as `"a" -- "b"`.
    pub fn first_edge_text(&self) -> Option<String> {
        let name = |node| excerpt(&self.graph.name(node));
        self.first_edge.map(|(a, b)| format!("{} -- {}", name(a), name(b)))
    }
}
