//! What a fault does to the nodes or to the graph. No I/O.

use std::collections::BTreeSet;

use crate::records::{Edge, GraphChange};
use crate::{Dice, Graph, NodeId, ProgramError};

/// One change of the graph is one record in the store.
const MOST_EDGES_REWIRED: usize = 100_000;

/// What one strike of a fault does.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum FaultAction {
    /// Gives this share of the nodes (0 to 1, rounded up) arbitrary states.
    CorruptShare(f64),
    /// Gives this many nodes arbitrary states.
    CorruptCount(usize),
    /// Gives this node an arbitrary state other than its own.
    CorruptNode(NodeId),
    /// Joins two nodes by an edge of this weight.
    AddEdge(NodeId, NodeId, f64),
    /// Takes the edge between two nodes away.
    RemoveEdge(NodeId, NodeId),
    /// Of this share of the edges (rounded up), moves one end each to a random node.
    Rewire(f64),
}

pub enum Effect {
    Corrupt(Vec<NodeId>),
    Change(GraphChange),
}

impl FaultAction {
    /// Whether it needs [`RunSpec::changes_graph`](crate::run::RunSpec::changes_graph).
    pub fn changes_graph(&self) -> bool {
        matches!(self, Self::AddEdge(..) | Self::RemoveEdge(..) | Self::Rewire(_))
    }

    pub(super) fn on(self, graph: &Graph, dice: &mut Dice) -> Result<Effect, ProgramError> {
        let nodes = graph.node_count();
        let named = match self {
            Self::CorruptNode(node) => vec![node],
            Self::AddEdge(a, b, _) | Self::RemoveEdge(a, b) => vec![a, b],
            _ => Vec::new(),
        };
        if named.iter().any(|&node| node as usize >= nodes) {
            return Err(ProgramError::new(format!("the graph has only {nodes} nodes")));
        }
        let refuse = |reason: &str| Err(ProgramError::new(reason).at(named.clone()));
        let mut change = GraphChange::default();
        match self {
            Self::CorruptShare(share) => {
                return Self::CorruptCount(part_of(nodes, share)).on(graph, dice);
            }
            Self::CorruptCount(count) if count > nodes => {
                return refuse(&format!("the graph has only {nodes} nodes"));
            }
            Self::CorruptCount(count) => {
                return Ok(Effect::Corrupt(draw(graph.nodes().collect(), count, dice)));
            }
            Self::CorruptNode(node) => return Ok(Effect::Corrupt(vec![node])),
            Self::AddEdge(a, b, _) if a == b => return refuse("an edge needs two different nodes"),
            Self::AddEdge(a, b, _) if is_edge(graph, a, b) => {
                return refuse("the graph has this edge by then");
            }
            Self::AddEdge(a, b, weight) => change.added.push(Edge::new(a, b, weight)),
            Self::RemoveEdge(a, b) if !is_edge(graph, a, b) => {
                return refuse("the graph has no such edge by then");
            }
            Self::RemoveEdge(a, b) => change.removed.push(Edge::new(a, b, graph.weight(a, b))),
            Self::Rewire(share) => {
                change = rewire(graph, part_of(graph.edge_count(), share), dice)?
            }
        }
        Ok(Effect::Change(change))
    }
}

/// The margin keeps 7% of 100 from being rounded up to 8.
fn part_of(all: usize, share: f64) -> usize {
    ((share * all as f64 * (1.0 - 1e-12)).ceil() as usize).min(all)
}

fn is_edge(graph: &Graph, a: NodeId, b: NodeId) -> bool {
    graph.neighbours(a).binary_search(&b).is_ok()
}

fn draw<T>(mut items: Vec<T>, count: usize, dice: &mut Dice) -> Vec<T> {
    for place in 0..count {
        let drawn = place + dice.below((items.len() - place) as u64) as usize;
        items.swap(place, drawn);
    }
    items.truncate(count);
    items
}

/// Each edge keeps one end and its weight, and joins two nodes that were not joined before.
fn rewire(graph: &Graph, count: usize, dice: &mut Dice) -> Result<GraphChange, ProgramError> {
    if !(1..=MOST_EDGES_REWIRED).contains(&count) {
        let reason =
            format!("that is {count} edges, and one strike rewires 1 to {MOST_EDGES_REWIRED}");
        return Err(ProgramError::new(reason));
    }
    let mut change = GraphChange::default();
    let mut added = BTreeSet::new();
    let mut degrees: Vec<_> = graph.nodes().map(|node| graph.degree(node)).collect();
    for (a, b) in draw(graph.edges().collect(), count, dice) {
        let ends = if dice.one_in(2) { [a, b] } else { [b, a] };
        let kept = ends.into_iter().find(|&end| degrees[end as usize] + 1 < graph.node_count());
        let kept =
            kept.ok_or_else(|| ProgramError::new("the graph is too dense to rewire").at(ends))?;
        let edge = loop {
            let other = dice.below(graph.node_count() as u64) as NodeId;
            let edge = Edge::new(kept, other, graph.weight(a, b));
            if other != kept && !is_edge(graph, kept, other) && added.insert(edge.ends()) {
                break edge;
            }
        };
        degrees[edge.low as usize] += 1;
        degrees[edge.high as usize] += 1;
        change.removed.push(Edge::new(a, b, edge.weight));
        change.added.push(edge);
    }
    Ok(change)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn rewiring_moves_its_share_of_the_edges_and_keeps_their_number(
            edges in prop::collection::vec((0..12u32, 0..12u32), 1..60),
            percent in 1..=100usize,
            seed: u64,
        ) {
            let graph = Graph::from_edges(12, &edges);
            let action = FaultAction::Rewire(percent as f64 / 100.0);
            match action.on(&graph, &mut Dice::new(seed, "test", 0)) {
                Ok(Effect::Change(change)) => {
                    let after = crate::records::graph_after(&graph, &[change]);
                    prop_assert_eq!(after.edge_count(), graph.edge_count());
                    let moved = after.edges_beyond(&graph).count();
                    prop_assert_eq!(moved, (graph.edge_count() * percent).div_ceil(100));
                }
                _ => prop_assert!(graph.edge_count() == 0 || graph.edge_count() > 10),
            }
        }
    }

    #[test]
    fn a_whole_share_is_not_rounded_up() {
        assert_eq!([part_of(100, 0.07), part_of(120, 0.01), part_of(5, 1.0)], [7, 2, 5]);
    }
}
