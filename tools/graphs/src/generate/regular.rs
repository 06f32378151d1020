//! Random regular graphs: pair the edge ends at random, then switch away loops and repeats.

use rand::RngExt;
use rand::seq::SliceRandom;
use rustc_hash::FxHashSet;

use crate::loaded::Edge;
use crate::seed::Random;

/// Only a tiny graph can run out of switches; it then starts again.
const SWITCH_ATTEMPTS: usize = 1000;

pub fn edges(nodes: u32, degree: u32, random: &mut Random) -> Vec<Edge> {
    let complement_degree = nodes - 1 - degree;
    if complement_degree < degree {
        // Switches rarely succeed in a dense graph, so draw the edges that it lacks.
        let absent: FxHashSet<Edge> = edges(nodes, complement_degree, random).into_iter().collect();
        let all = (0..nodes).flat_map(|a| (a + 1..nodes).map(move |b| (a, b)));
        return all.filter(|edge| !absent.contains(edge)).collect();
    }
    loop {
        if let Some(edges) = pair_and_repair(nodes, degree, random) {
            return edges;
        }
    }
}

fn pair_and_repair(nodes: u32, degree: u32, random: &mut Random) -> Option<Vec<Edge>> {
    let mut ends: Vec<u32> = (0..degree).flat_map(|_| 0..nodes).collect();
    ends.shuffle(random);
    let mut present = FxHashSet::with_capacity_and_hasher(ends.len() / 2, Default::default());
    let (mut edges, faulty): (Vec<Edge>, Vec<Edge>) = ends
        .chunks_exact(2)
        .map(|pair| ordered(pair[0], pair[1]))
        .partition(|&(a, b)| a != b && present.insert((a, b)));
    if edges.is_empty() && !faulty.is_empty() {
        return None;
    }
    for (a, b) in faulty {
        let (index, first, second) = (0..SWITCH_ATTEMPTS).find_map(|_| {
            let index = random.random_range(0..edges.len());
            let (c, d) = edges[index];
            let (c, d) = if random.random() { (c, d) } else { (d, c) };
            let first = ordered(a, c);
            let second = ordered(b, d);
            let free = |edge: Edge| edge.0 != edge.1 && !present.contains(&edge);
            (free(first) && free(second)).then_some((index, first, second))
        })?;
        present.remove(&edges[index]);
        present.extend([first, second]);
        edges[index] = first;
        edges.push(second);
    }
    Some(edges)
}

fn ordered(a: u32, b: u32) -> Edge {
    (a.min(b), a.max(b))
}
