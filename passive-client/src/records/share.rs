//! One client's part of the graph.

use std::ops::Range;

use prost::Message;

use super::Slot;
use crate::spec::RunSpec;
use crate::{Graph, NodeId};

/// A client's nodes in ascending order, with their neighbours.
#[derive(Clone, PartialEq, Message)]
pub struct Share {
    #[prost(uint32, repeated, tag = "1")]
    pub nodes: Vec<NodeId>,
    /// Where each node's run of `neighbours` ends.
    #[prost(uint32, repeated, tag = "2")]
    row_ends: Vec<u32>,
    #[prost(uint32, repeated, tag = "3")]
    pub neighbours: Vec<NodeId>,
}

impl Share {
    /// Splits `graph` among `clients`; `owners` has each node's client.
    pub fn split(graph: &Graph, owners: &[u32], clients: u32) -> Vec<Self> {
        let mut shares = vec![Self::default(); clients as usize];
        for (node, &owner) in graph.nodes().zip(owners) {
            shares[owner as usize].add(graph, node);
        }
        shares
    }

    pub fn of(graph: &Graph, nodes: &[NodeId]) -> Self {
        let mut share = Self::default();
        nodes.iter().for_each(|&node| share.add(graph, node));
        share
    }

    fn add(&mut self, graph: &Graph, node: NodeId) {
        self.nodes.push(node);
        self.neighbours.extend(graph.neighbours(node));
        self.row_ends.push(self.neighbours.len() as u32);
    }

    /// Decodes a share of a graph of `node_count` nodes, so that no index into it can be wrong.
    pub fn read(bytes: &[u8], node_count: usize) -> Result<Self, String> {
        let mut share = Self::decode(bytes).map_err(|error| error.to_string())?;
        share.nodes.shrink_to_fit();
        share.row_ends.shrink_to_fit();
        share.neighbours.shrink_to_fit();
        let sound = share.row_ends.len() == share.nodes.len()
            && share.row_ends.is_sorted()
            && share.row_ends.last().copied().unwrap_or(0) as usize == share.neighbours.len()
            && share.nodes.is_sorted_by(|a, b| a < b)
            && share
                .nodes
                .iter()
                .chain(&share.neighbours)
                .all(|&node| (node as usize) < node_count);
        if sound { Ok(share) } else { Err("it is not a part of this run's graph".to_owned()) }
    }

    /// Where the neighbours of the `index`-th node stand in `neighbours`.
    pub fn row(&self, index: usize) -> Range<usize> {
        let start = index.checked_sub(1).map_or(0, |previous| self.row_ends[previous]);
        start as usize..self.row_ends[index] as usize
    }

    pub fn neighbours_of(&self, index: usize) -> &[NodeId] {
        &self.neighbours[self.row(index)]
    }

    pub fn index_of(&self, node: NodeId) -> Option<usize> {
        self.nodes.binary_search(&node).ok()
    }

    /// Each edge as (own node, neighbour).
    pub fn edges(&self) -> impl Iterator<Item = (NodeId, NodeId)> {
        let from =
            |(index, &node)| self.neighbours_of(index).iter().map(move |&other| (node, other));
        self.nodes.iter().enumerate().flat_map(from)
    }

    /// The edges to other clients' nodes.
    pub fn cut_edges(&self) -> impl Iterator<Item = (NodeId, NodeId)> {
        self.edges().filter(|&(_, other)| self.index_of(other).is_none())
    }

    /// This client's side of each lock, and its markers.
    pub fn edge_slots(&self, spec: &RunSpec) -> Vec<Slot> {
        let locks = self.cut_edges().filter(|_| spec.plan().locks);
        let markers = self.cut_edges().filter(|_| spec.markers);
        let locks = locks.map(|(own, other)| Slot::Lock(own, other));
        locks.chain(markers.map(|(own, other)| Slot::Marker(own, other))).collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn shares_give_the_graph_back(
            edges in prop::collection::vec((0..20u32, 0..20u32), 0..60),
            owners in prop::collection::vec(0..4u32, 20),
        ) {
            let graph = Graph::from_edges(20, &edges);
            let stored = Share::split(&graph, &owners, 4).into_iter().map(|s| s.encode_to_vec());
            let shares: Vec<_> = stored.map(|bytes| Share::read(&bytes, 20).unwrap()).collect();
            let edges: Vec<_> = shares.iter().flat_map(Share::edges).collect();
            prop_assert_eq!(Graph::from_edges(20, &edges), graph);
        }

        #[test]
        fn a_share_that_is_accepted_stays_in_bounds(bytes in prop::collection::vec(0..27u8, 0..12)) {
            if let Ok(share) = Share::read(&bytes, 20) {
                prop_assert_eq!(share.edges().count(), share.neighbours.len());
            }
        }
    }
}
