//! The edges that one fault has removed and added.

use std::collections::BTreeMap;
use std::time::Duration;

use prost::Message;

use crate::{Graph, NodeId};

#[derive(Clone, PartialEq, Message)]
pub struct GraphChange {
    /// The run's time from which it holds. It is stored ahead of that time.
    #[prost(uint64, tag = "1")]
    pub nanos: u64,
    #[prost(message, repeated, tag = "2")]
    pub removed: Vec<Edge>,
    #[prost(message, repeated, tag = "3")]
    pub added: Vec<Edge>,
}

/// The lower node comes first.
#[derive(Clone, Copy, PartialEq, Message)]
pub struct Edge {
    #[prost(uint32, tag = "1")]
    pub low: NodeId,
    #[prost(uint32, tag = "2")]
    pub high: NodeId,
    #[prost(double, tag = "3")]
    pub weight: f64,
}

impl Edge {
    pub fn new(a: NodeId, b: NodeId, weight: f64) -> Self {
        Self { low: a.min(b), high: a.max(b), weight }
    }

    pub fn ends(&self) -> (NodeId, NodeId) {
        (self.low, self.high)
    }
}

impl GraphChange {
    /// Decodes a change of a graph of `node_count` nodes, so that it cannot add one.
    pub fn read(bytes: &[u8], node_count: usize) -> Result<Self, String> {
        let change = Self::decode(bytes).map_err(|error| error.to_string())?;
        let is_sound = |edge: &Edge| edge.low < edge.high && (edge.high as usize) < node_count;
        if change.removed.iter().chain(&change.added).all(is_sound) {
            Ok(change)
        } else {
            Err("it is no change of this run's graph".to_owned())
        }
    }

    pub fn time(&self) -> Duration {
        Duration::from_nanos(self.nanos)
    }

    /// The ends of its edges, in ascending order.
    pub fn nodes(&self) -> Vec<NodeId> {
        let edges = self.removed.iter().chain(&self.added);
        let mut nodes: Vec<_> = edges.flat_map(|edge| [edge.low, edge.high]).collect();
        nodes.sort_unstable();
        nodes.dedup();
        nodes
    }
}

/// `graph` after `changes`, with its names and weights.
pub fn graph_after(graph: &Graph, changes: &[GraphChange]) -> Graph {
    let mut touched = BTreeMap::new();
    for change in changes {
        touched.extend(change.removed.iter().map(|edge| (edge.ends(), None)));
        touched.extend(change.added.iter().map(|edge| (edge.ends(), Some(edge.weight))));
    }
    let mut edges: Vec<_> = graph.edges().filter(|edge| !touched.contains_key(edge)).collect();
    edges.extend(touched.iter().filter_map(|(&edge, weight)| weight.map(|_| edge)));
    let changed = Graph::from_edges(graph.node_count(), &edges).with_names(graph.names().iter());
    if !graph.is_weighted() && touched.values().flatten().all(|&weight| weight == 1.0) {
        return changed;
    }
    changed.with_weights(|a, b| {
        touched.get(&(a, b)).copied().flatten().unwrap_or_else(|| graph.weight(a, b))
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn changes_give_the_same_graph_at_once_and_one_by_one(
            steps in prop::collection::vec((0..5u32, 1..5u32, prop::option::of(2..9u8)), 1..20),
        ) {
            let change = |&(a, step, weight): &(u32, u32, Option<u8>)| {
                let edges = vec![Edge::new(a, (a + step) % 5, weight.unwrap_or(1).into())];
                let mut change = GraphChange::default();
                *(if weight.is_some() { &mut change.added } else { &mut change.removed }) = edges;
                GraphChange::read(&change.encode_to_vec(), 5).unwrap()
            };
            let changes: Vec<_> = steps.iter().map(change).collect();
            let first = Graph::from_edges(5, &[(0, 1), (1, 2)]).with_weights(|_, _| 0.5);
            let at_once = graph_after(&first, &changes);
            prop_assert_eq!(&at_once, &changes.chunks(1).fold(first, |graph, one| graph_after(&graph, one)));
            let (a, step, weight) = steps[steps.len() - 1];
            let b = (a + step) % 5;
            let found = at_once.neighbours(a).contains(&b).then(|| at_once.weight(a, b));
            prop_assert_eq!(found, weight.map(f64::from));
        }
    }
}
