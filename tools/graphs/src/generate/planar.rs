//! Planar graphs: a Delaunay triangulation of random points, thinned but kept connected.

use petgraph::unionfind::UnionFind;
use rand::RngExt;
use rand::seq::SliceRandom;
use spade::{DelaunayTriangulation, Point2, Triangulation};

use crate::loaded::Edge;
use crate::seed::Random;

/// The density of the paper's planar graph.
const EDGES_PER_NODE: f64 = 24_333.0 / 11_033.0;

pub fn edges(nodes: u32, random: &mut Random) -> Vec<Edge> {
    let mut edges = triangulate(points_in_spatial_order(nodes as usize, random));
    edges.shuffle(random);
    let wanted = (f64::from(nodes) * EDGES_PER_NODE).round() as usize;
    let mut surplus = edges.len().saturating_sub(wanted);
    let mut components = UnionFind::new(nodes as usize);
    // The edges that join two components form a spanning tree, which must stay.
    let in_tree: Vec<bool> = edges.iter().map(|&(a, b)| components.union(a, b)).collect();
    for index in (0..edges.len()).rev().filter(|&index| !in_tree[index]) {
        if surplus == 0 {
            break;
        }
        edges.swap_remove(index);
        surplus -= 1;
    }
    edges
}

/// Distinct points, uniform in a square, in their order along a Hilbert curve.
fn points_in_spatial_order(count: usize, random: &mut Random) -> Vec<Point2<f64>> {
    let mut distances: Vec<u64> = Vec::with_capacity(count);
    while distances.len() < count {
        distances.resize_with(count, || random.random());
        distances.sort_unstable();
        distances.dedup();
    }
    distances.into_iter().map(hilbert_point).collect()
}

/// The cell at this distance along the curve that fills a square of side 2^32.
fn hilbert_point(distance: u64) -> Point2<f64> {
    let mut x = 0;
    let mut y = 0;
    for level in 0..32 {
        let side = 1_u64 << level;
        (x, y) = match (distance >> (2 * level)) & 3 {
            0 => (y, x),
            1 => (x, y + side),
            2 => (x + side, y + side),
            _ => (2 * side - 1 - y, side - 1 - x),
        };
    }
    Point2::new(x as f64, y as f64)
}

fn triangulate(points: Vec<Point2<f64>>) -> Vec<Edge> {
    let triangulation = DelaunayTriangulation::<Point2<f64>>::bulk_load_stable(points)
        .expect("whole coordinates below 2^32 are within spade's range");
    let ends = triangulation.undirected_edges().map(|edge| edge.vertices());
    ends.map(|[a, b]| (a.index() as u32, b.index() as u32)).collect()
}
