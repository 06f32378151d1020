//! An undirected graph in compressed rows.

use std::borrow::Cow;
use std::sync::Arc;

use crate::dice::Fingerprint;
use crate::names::{Names, NodeId};

/// An undirected graph without self-loops or duplicate edges.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Graph {
    /// Clones share the rows, which are most of a large run's memory.
    row_starts: Arc<Vec<usize>>,
    neighbours: Arc<Vec<NodeId>>,
    /// The bits of one weight for each entry of `neighbours`. Bits, unlike floats, are `Eq`.
    weights: Option<Vec<u64>>,
    names: Arc<Names>,
}

impl Graph {
    /// Builds a graph from edges in any order and direction, dropping self-loops and duplicates.
    ///
    /// It has `nodes` nodes, or more if an edge names a higher one.
    pub fn from_edges(nodes: usize, edges: &[(NodeId, NodeId)]) -> Self {
        let proper = || edges.iter().copied().filter(|(a, b)| a != b);
        let highest = edges.iter().map(|&(a, b)| a.max(b) as usize + 1).max();
        let nodes = nodes.max(highest.unwrap_or(0));

        let mut row_starts = vec![0; nodes + 1];
        for (a, b) in proper() {
            row_starts[a as usize] += 1;
            row_starts[b as usize] += 1;
        }
        for node in 0..nodes {
            row_starts[node + 1] += row_starts[node];
        }
        // Each entry now holds its row's end; filling backwards leaves it at the row's start.
        let mut neighbours = vec![0; row_starts[nodes]];
        for (from, to) in proper().flat_map(|(a, b)| [(a, b), (b, a)]) {
            row_starts[from as usize] -= 1;
            neighbours[row_starts[from as usize]] = to;
        }
        sort_and_dedup_rows(&mut row_starts, &mut neighbours);
        Self::from_rows(row_starts, neighbours)
    }

    fn from_rows(row_starts: Vec<usize>, neighbours: Vec<NodeId>) -> Self {
        let (row_starts, neighbours) = (row_starts.into(), neighbours.into());
        Self { row_starts, neighbours, weights: None, names: Arc::default() }
    }

    /// The same nodes and edges, without weights and names.
    pub fn bare(&self) -> Self {
        Self {
            row_starts: Arc::clone(&self.row_starts),
            neighbours: Arc::clone(&self.neighbours),
            weights: None,
            names: Arc::default(),
        }
    }

    /// Gives each edge a weight. `weight_of` is called once for each edge, in the order of
    /// [`edges`](Self::edges), with the lower node first.
    pub fn with_weights(mut self, mut weight_of: impl FnMut(NodeId, NodeId) -> f64) -> Self {
        let mut weights = vec![0; self.neighbours.len()];
        // Rows are sorted, so edges in ascending order fill each row from its start.
        let mut next_in_row = self.row_starts.to_vec();
        for (a, b) in self.edges() {
            // Adding zero turns -0 into 0, so that equal weights have equal bits.
            let bits = (weight_of(a, b) + 0.0).to_bits();
            for end in [a as usize, b as usize] {
                weights[next_in_row[end]] = bits;
                next_in_row[end] += 1;
            }
        }
        self.weights = Some(weights);
        self
    }

    /// Whether the edges have weights of their own.
    pub fn is_weighted(&self) -> bool {
        self.weights.is_some()
    }

    /// The weight of the edge between `a` and `b`; 1 without weights, or without such an edge.
    pub fn weight(&self, a: NodeId, b: NodeId) -> f64 {
        let Some(weights) = &self.weights else { return 1.0 };
        match self.neighbours(a).binary_search(&b) {
            Ok(index) => f64::from_bits(weights[self.row_starts[a as usize] + index]),
            Err(_) => 1.0,
        }
    }

    /// Gives the nodes, in order, the names that programs see.
    pub fn with_names(self, names: impl IntoIterator<Item: AsRef<str>>) -> Self {
        let names = Names::from_iter(names);
        let is_numbered =
            names.iter().zip(self.nodes()).all(|(name, node)| name == node.to_string());
        Self { names: if is_numbered { Arc::default() } else { names.into() }, ..self }
    }

    /// The name of `node`; its number, if it was given none.
    pub fn name(&self, node: NodeId) -> Cow<'_, str> {
        self.names.get(node)
    }

    /// The names that the nodes were given. It is empty if they go by their numbers.
    pub fn names(&self) -> &Names {
        &self.names
    }

    /// The edges that `earlier` lacks.
    pub fn edges_beyond(&self, earlier: &Self) -> impl Iterator<Item = (NodeId, NodeId)> {
        self.edges().filter(|&(a, b)| earlier.neighbours(a).binary_search(&b).is_err())
    }

    /// The number of nodes.
    pub fn node_count(&self) -> usize {
        self.row_starts.len() - 1
    }

    /// The number of edges.
    pub fn edge_count(&self) -> usize {
        self.neighbours.len() / 2
    }

    /// Every node, in ascending order.
    pub fn nodes(&self) -> std::ops::Range<NodeId> {
        0..self.node_count() as NodeId
    }

    /// The neighbours of `node`, in ascending order.
    pub fn neighbours(&self, node: NodeId) -> &[NodeId] {
        &self.neighbours[self.row_starts[node as usize]..self.row_starts[node as usize + 1]]
    }

    /// The number of neighbours of `node`.
    pub fn degree(&self, node: NodeId) -> usize {
        self.neighbours(node).len()
    }

    /// The largest degree; 0 without edges.
    pub fn max_degree(&self) -> usize {
        self.nodes().map(|node| self.degree(node)).max().unwrap_or(0)
    }

    /// Every edge once, as (smaller, larger), in ascending order.
    pub fn edges(&self) -> impl Iterator<Item = (NodeId, NodeId)> + '_ {
        self.nodes().flat_map(move |a| {
            self.neighbours(a).iter().filter(move |&&b| a < b).map(move |&b| (a, b))
        })
    }

    /// The other nodes within `radius` hops of `node`, in ascending order. `radius` is 1 or 2.
    pub fn within(&self, radius: u8, node: NodeId) -> Vec<NodeId> {
        let mut near = self.neighbours(node).to_vec();
        if radius > 1 {
            let beyond = self.neighbours(node).iter().flat_map(|&other| self.neighbours(other));
            near.extend(beyond.filter(|&&other| other != node));
            near.sort_unstable();
            near.dedup();
        }
        near
    }

    /// The graph that joins each node to those that it reads at `radius`.
    pub fn reach(&self, radius: u8) -> Cow<'_, Self> {
        if radius == 1 {
            return Cow::Borrowed(self);
        }
        let mut row_starts = vec![0];
        let mut neighbours = Vec::new();
        for node in self.nodes() {
            neighbours.extend(self.within(radius, node));
            row_starts.push(neighbours.len());
        }
        Cow::Owned(Self::from_rows(row_starts, neighbours))
    }

    /// The number of paths of two edges: a bound on the edges that radius 2 adds.
    pub fn two_hop_paths(&self) -> u64 {
        let through = |node| (self.degree(node) as u64).pow(2) - self.degree(node) as u64;
        self.nodes().map(through).sum::<u64>() / 2
    }

    /// For each node, the largest k such that it lies in a subgraph whose degrees are all k or more.
    pub fn core_numbers(&self) -> Vec<u32> {
        let mut degrees: Vec<u32> = self.nodes().map(|node| self.degree(node) as u32).collect();
        let mut remaining: Vec<NodeId> = self.nodes().collect();
        let mut core = 0;
        // A node stays in `remaining` for at most its degree in rounds, so the peeling is linear.
        while !remaining.is_empty() {
            let mut peel = remaining.clone();
            peel.retain(|&node| degrees[node as usize] == core);
            while let Some(node) = peel.pop() {
                for &neighbour in self.neighbours(node) {
                    let degree = &mut degrees[neighbour as usize];
                    if *degree > core {
                        *degree -= 1;
                        if *degree == core {
                            peel.push(neighbour);
                        }
                    }
                }
            }
            remaining.retain(|&node| degrees[node as usize] > core);
            core += 1;
        }
        degrees
    }

    /// A hash of the node count, the edges and any weights, in hexadecimal. It is the same in every
    /// release.
    pub fn checksum(&self) -> String {
        self.checksum_with(self.is_weighted())
    }

    /// The checksum that the graph would have without weights.
    pub fn unweighted_checksum(&self) -> String {
        self.checksum_with(false)
    }

    fn checksum_with(&self, weights: bool) -> String {
        let mut hash = Fingerprint::default();
        hash.add(&(self.node_count() as u64).to_le_bytes());
        for (a, b) in self.edges() {
            hash.add(&(u64::from(a) << 32 | u64::from(b)).to_le_bytes());
            if weights {
                hash.add(&self.weight(a, b).to_le_bytes());
            }
        }
        format!("{:016x}", hash.0)
    }

    /// The largest core number. A planar graph's is at most 5.
    pub fn degeneracy(&self) -> u32 {
        self.core_numbers().into_iter().max().unwrap_or(0)
    }
}

fn sort_and_dedup_rows(row_starts: &mut [usize], neighbours: &mut Vec<NodeId>) {
    let nodes = row_starts.len() - 1;
    let mut kept = 0;
    for node in 0..nodes {
        let row = row_starts[node]..row_starts[node + 1];
        neighbours[row.clone()].sort_unstable();
        row_starts[node] = kept;
        let mut previous = None;
        for index in row {
            let neighbour = neighbours[index];
            if previous.replace(neighbour) != Some(neighbour) {
                neighbours[kept] = neighbour;
                kept += 1;
            }
        }
    }
    row_starts[nodes] = kept;
    neighbours.truncate(kept);
    neighbours.shrink_to_fit();
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn both_ends_of_an_edge_see_its_weight(
            edges in prop::collection::vec((0..12u32, 0..12u32), 1..50),
        ) {
            let plain = Graph::from_edges(12, &edges);
            let weight_of = |a, b| f64::from(100 * a + b) / 4.0;
            let weighted = plain.clone().with_weights(weight_of);
            for (a, b) in plain.edges() {
                prop_assert_eq!(plain.weight(a, b), 1.0);
                prop_assert_eq!(weighted.weight(a, b), weight_of(a, b));
                prop_assert_eq!(weighted.weight(b, a), weight_of(a, b));
            }
        }

        #[test]
        fn radius_2_joins_the_nodes_that_are_adjacent_or_share_a_neighbour(
            edges in prop::collection::vec((0..12u32, 0..12u32), 0..20),
        ) {
            let graph = Graph::from_edges(12, &edges);
            let adjacent = |a, b| graph.neighbours(a).contains(&b);
            let mut near: Vec<_> = (0..12).flat_map(|a| (0..a).map(move |b| (a, b))).collect();
            near.retain(|&(a, b)| adjacent(a, b) || (0..12).any(|c| adjacent(a, c) && adjacent(c, b)));
            prop_assert_eq!(&*graph.reach(2), &Graph::from_edges(12, &near));
        }
    }

    #[test]
    fn the_checksum_covers_the_weights() {
        let path = Graph::from_edges(3, &[(0, 1), (1, 2)]);
        let checksum_at = |weight| path.clone().with_weights(|_, _| weight).checksum();
        assert_ne!(checksum_at(2.0), checksum_at(2.5));
        assert_ne!(checksum_at(2.0), path.checksum());
        assert_eq!(path.clone().with_weights(|_, _| 2.0).unweighted_checksum(), path.checksum());
        assert_eq!(checksum_at(0.0), checksum_at(-0.0));
    }
}
