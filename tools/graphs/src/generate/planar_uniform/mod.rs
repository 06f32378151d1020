//! Connected planar graphs with the statistics of uniformly random ones.
//!
//! A large uniform planar graph has one 3-connected core. Some of the core's edges are replaced
//! by small networks, and small blocks hang from some nodes. The core comes from a Markov chain,
//! and the rest is drawn as in a Boltzmann sampler. The constants are the known limits for
//! large labelled planar graphs; none is fitted to a sample.

mod polyhedron;

use rand::RngExt;
use rand::seq::SliceRandom;
use rand_distr::{Poisson, Zeta};

use crate::loaded::Edge;
use crate::seed::Random;

/// Below this, the core would be smaller than a tetrahedron.
pub const LEAST_NODES: u32 = 6;

/// The shares of the nodes that are in the core, and in the 2-connected block around it.
const CORE_SHARE: f64 = 0.7346;
const BLOCK_SHARE: f64 = 0.9598;
/// The mean numbers of series and of polyhedral branches between a network's two poles.
const SERIES_BRANCHES: f64 = 0.04389;
const POLYHEDRAL_BRANCHES: f64 = 0.00212;
/// The share of the hanging blocks that are one edge. The rest are drawn as triangles.
const BRIDGE_SHARE: f64 = 0.978;

/// The core's nodes come first, depth first; then those of the networks; then those that hang.
pub fn edges(nodes: u32, random: &mut Random) -> Vec<Edge> {
    let share = |share: f64| (f64::from(nodes) * share).round() as u32;
    let mut core = polyhedron::edges(share(CORE_SHARE), random);
    core.shuffle(random);
    let mut builder = Builder {
        edges: Vec::new(),
        nodes: share(CORE_SHARE),
        most_nodes: share(BLOCK_SHARE),
        random,
    };
    for poles in core {
        builder.replace(poles);
    }
    let Builder { mut edges, nodes: mut next, .. } = builder;
    while next < nodes {
        let anchor = random.random_range(0..next);
        edges.push((anchor, next));
        next += 1;
        if next < nodes && !random.random_bool(BRIDGE_SHARE) {
            edges.extend([(anchor, next), (next - 1, next)]);
            next += 1;
        }
    }
    edges
}

struct Builder<'a> {
    edges: Vec<Edge>,
    nodes: u32,
    most_nodes: u32,
    random: &'a mut Random,
}

/// What lies side by side between a network's poles.
struct Branches {
    has_edge: bool,
    series: u32,
    polyhedral: u32,
}

impl Builder<'_> {
    /// Puts a network with nodes of its own in place of an edge, while there are nodes to spare.
    fn replace(&mut self, poles: Edge) {
        let nodes = self.nodes;
        let edges = self.edges.len();
        while nodes < self.most_nodes {
            self.network(poles, |branches| branches.series + branches.polyhedral > 0);
            if self.nodes <= self.most_nodes {
                return;
            }
            self.nodes = nodes;
            self.edges.truncate(edges);
        }
        self.edges.push(poles);
    }

    fn network(&mut self, (a, b): Edge, is_allowed: fn(&Branches) -> bool) {
        let branches = loop {
            let branches = self.branches();
            if (branches.has_edge || branches.series + branches.polyhedral > 0)
                && is_allowed(&branches)
            {
                break branches;
            }
        };
        self.edges.extend(branches.has_edge.then_some((a, b)));
        for _ in 0..branches.series {
            let middle = self.nodes;
            self.nodes += 1;
            // So that each chain is made in one way only, its first link is no chain itself.
            self.network((a, middle), |first| {
                first.has_edge || first.series != 1 || first.polyhedral > 0
            });
            self.network((middle, b), |_| true);
        }
        for _ in 0..branches.polyhedral {
            self.polyhedral_branch((a, b));
        }
    }

    fn branches(&mut self) -> Branches {
        let mut count =
            |mean| self.random.sample(Poisson::new(mean).expect("the mean is positive")) as u32;
        let series = count(SERIES_BRANCHES);
        let polyhedral = count(POLYHEDRAL_BRANCHES);
        Branches { has_edge: self.random.random(), series, polyhedral }
    }

    /// A small polyhedron, with the poles in place of one edge and a network for each other edge.
    fn polyhedral_branch(&mut self, (a, b): Edge) {
        // Like all planar maps at their critical point, the sizes fall off with the power 5/2.
        let sizes = Zeta::new(2.5).expect("the power is above 1");
        let room = f64::from(self.most_nodes.saturating_sub(self.nodes)).max(2.0);
        let inner_nodes = loop {
            let size: f64 = self.random.sample(sizes);
            if (2.0..=room).contains(&size) {
                break size as u32;
            }
        };
        let mut edges = polyhedron::edges(inner_nodes + 2, self.random);
        let (low, high) = edges.swap_remove(self.random.random_range(0..edges.len()));
        let mut numbers: Vec<u32> = (self.nodes..self.nodes + inner_nodes).collect();
        numbers.insert(low as usize, a);
        numbers.insert(high as usize, b);
        self.nodes += inner_nodes;
        for (from, to) in edges {
            self.network((numbers[from as usize], numbers[to as usize]), |_| true);
        }
    }
}

#[cfg(test)]
mod tests {
    use passive_program::Graph;

    use crate::seed::{Stream, random};

    #[test]
    fn every_size_gives_a_simple_graph_of_that_size_within_eulers_bound() {
        for nodes in super::LEAST_NODES..80 {
            let edges = super::edges(nodes, &mut random(nodes.into(), Stream::Generator));
            let graph = Graph::from_edges(0, &edges);
            assert_eq!(graph.node_count(), nodes as usize);
            assert_eq!(graph.edge_count(), edges.len());
            assert!(edges.len() <= 3 * nodes as usize - 6 && graph.degeneracy() <= 5);
        }
    }
}
