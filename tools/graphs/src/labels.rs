//! A graph together with what its input called the nodes.

use std::fmt::{self, Display};
use std::ops::Range;

use passive_program::{Graph, NodeId};

use super::Format;
use super::error::excerpt;

/// A graph as it was read or generated.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LabelledGraph {
    /// The nodes, numbered from 0, and their edges.
    pub graph: Graph,
    /// The nodes' names in the input.
    pub labels: Labels,
    /// The format that was read; none for a generated graph.
    pub format: Option<Format>,
    /// Edges from a node to itself that were dropped.
    pub self_loops: u64,
    /// Repeats of an edge, in either direction, that were dropped.
    pub duplicates: u64,
    /// How the input was read, on one line.
    pub description: String,
    /// Doubts that the user should see, each with its remedy.
    pub warnings: Vec<String>,
    /// The first edge in the input that is no self-loop, with its ends in the input's order.
    pub(super) first_edge: Option<(NodeId, NodeId)>,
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
        let name = |node| excerpt(&self.labels.get(node).to_string());
        self.first_edge.map(|(a, b)| format!("{} -- {}", name(a), name(b)))
    }
}

/// The name of each node.
#[derive(Clone, Debug)]
pub struct Labels(pub(super) Naming);

#[derive(Clone, Debug)]
pub(super) enum Naming {
    CountingFrom(u32),
    Numbers(Vec<u32>),
    Text(Names),
}

impl Labels {
    /// The node as the input names it.
    pub fn get(&self, node: NodeId) -> impl Display + '_ {
        fmt::from_fn(move |f| match &self.0 {
            Naming::CountingFrom(first) => (first + node).fmt(f),
            Naming::Numbers(numbers) => numbers[node as usize].fmt(f),
            Naming::Text(names) => names.get(node).fmt(f),
        })
    }
}

/// Strings packed end to end.
#[derive(Clone, Debug, Default)]
pub(super) struct Names {
    text: String,
    ends: Vec<usize>,
}

impl Names {
    pub fn push(&mut self, name: &str) -> NodeId {
        self.text.push_str(name);
        self.ends.push(self.text.len());
        self.len() as NodeId - 1
    }

    #[inline]
    pub fn get(&self, node: NodeId) -> &str {
        &self.text[self.range(node)]
    }

    /// Brings these names into the processor's cache.
    pub fn prefetch(&self, nodes: &[NodeId]) {
        let ranges: Vec<Range<usize>> = nodes.iter().map(|&node| self.range(node)).collect();
        let byte = |index: usize| self.text.as_bytes().get(index).copied().unwrap_or(0);
        std::hint::black_box(
            ranges.iter().fold(0, |sum, range| sum ^ byte(range.start) ^ byte(range.end)),
        );
    }

    fn range(&self, node: NodeId) -> Range<usize> {
        node.checked_sub(1).map_or(0, |before| self.ends[before as usize])..self.ends[node as usize]
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.len() as NodeId).map(|node| self.get(node))
    }
}
