//! Rings, stars, complete graphs, grids and trees.

use rand::RngExt;

use crate::loaded::Edge;
use crate::seed::Random;

pub fn ring(nodes: u32) -> Vec<Edge> {
    (0..nodes).map(|node| (node, (node + 1) % nodes)).collect()
}

/// Node 0 is the hub.
pub fn star(nodes: u32) -> Vec<Edge> {
    (1..nodes).map(|leaf| (0, leaf)).collect()
}

pub fn complete(nodes: u32) -> Vec<Edge> {
    (0..nodes).flat_map(|a| (a + 1..nodes).map(move |b| (a, b))).collect()
}

/// Nodes are numbered row by row.
pub fn grid(rows: u32, columns: u32) -> Vec<Edge> {
    let nodes = rows * columns;
    let across = (1..nodes).filter(|node| node % columns != 0).map(|node| (node - 1, node));
    let down = (columns..nodes).map(|node| (node - columns, node));
    across.chain(down).collect()
}

/// Every tree on these nodes is equally likely.
///
/// This is Aldous and Broder's walk on the complete graph: each node keeps the edge by which the
/// walk first reached it.
pub fn tree(nodes: u32, random: &mut Random) -> Vec<Edge> {
    let mut edges = Vec::with_capacity(nodes as usize - 1);
    let mut is_reached = vec![false; nodes as usize];
    let mut here = 0;
    is_reached[0] = true;
    while edges.len() + 1 < nodes as usize {
        let next = random.random_range(0..nodes);
        if !std::mem::replace(&mut is_reached[next as usize], true) {
            edges.push((here, next));
        }
        here = next;
    }
    edges
}
