//! Figures that describe a graph.

use passive_program::Graph;
use petgraph::unionfind::UnionFind;
use serde::Serialize;

/// Size, degrees and connectedness.
#[derive(Debug, Serialize)]
pub struct GraphStats {
    pub nodes: usize,
    pub edges: usize,
    pub min_degree: usize,
    pub mean_degree: f64,
    pub max_degree: usize,
    pub degeneracy: u32,
    pub isolated_nodes: usize,
    pub components: usize,
}

impl GraphStats {
    pub fn of(graph: &Graph) -> Self {
        let nodes = graph.node_count();
        let edges = graph.edge_count();
        let degrees = || graph.nodes().map(|node| graph.degree(node));
        let mut components = UnionFind::new(nodes);
        let merges = graph.edges().filter(|&(a, b)| components.union(a, b)).count();
        Self {
            nodes,
            edges,
            min_degree: degrees().min().unwrap_or(0),
            mean_degree: 2.0 * edges as f64 / nodes.max(1) as f64,
            max_degree: graph.max_degree(),
            degeneracy: graph.degeneracy(),
            isolated_nodes: degrees().filter(|&degree| degree == 0).count(),
            components: nodes - merges,
        }
    }
}
