//! The columns of the paper's Tables 6 and 7.

use passive_program::Graph;
use serde::Serialize;

/// One part. As in the paper, an internal edge counts at both its ends, so that internal and
/// external edges add up to the total degree.
#[derive(Debug, Default, Serialize)]
pub struct PartStats {
    pub part: usize,
    pub max_degree: usize,
    pub min_degree: usize,
    pub total_degree: usize,
    pub nodes: usize,
    pub mean_degree: f64,
    pub external_edges: usize,
    pub internal_edges: usize,
}

impl PartStats {
    pub fn of_each(graph: &Graph, owners: &[u32], parts: usize) -> Vec<Self> {
        let mut all: Vec<Self> = (0..parts).map(|part| Self { part, ..Self::default() }).collect();
        for (node, &owner) in graph.nodes().zip(owners) {
            let degree = graph.degree(node);
            let neighbours = graph.neighbours(node).iter();
            let internal = neighbours.filter(|&&other| owners[other as usize] == owner).count();
            let stats = &mut all[owner as usize];
            stats.max_degree = stats.max_degree.max(degree);
            stats.min_degree = if stats.nodes == 0 { degree } else { stats.min_degree.min(degree) };
            stats.total_degree += degree;
            stats.nodes += 1;
            stats.mean_degree = stats.total_degree as f64 / stats.nodes as f64;
            stats.external_edges += degree - internal;
            stats.internal_edges += internal;
        }
        all
    }
}
