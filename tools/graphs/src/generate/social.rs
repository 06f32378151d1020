//! Holme and Kim's growth model: power-law degrees, with clustering.

use rand::RngExt;

use crate::loaded::Edge;
use crate::seed::Random;

/// The edges that each new node brings (the model's m).
pub const LINKS: u32 = 3;
/// The chance that an edge after the first closes a triangle (the model's p).
const TRIANGLE_CHANCE: f64 = 0.1;

/// Nodes are numbered as they arrive, so the hubs come first.
pub fn edges(nodes: u32, random: &mut Random) -> Vec<Edge> {
    let mut edges = Vec::with_capacity((nodes * LINKS) as usize);
    edges.extend((0..LINKS).map(|founder| (LINKS, founder)));
    for node in LINKS + 1..nodes {
        let earlier = edges.len();
        let mut friend_of_friend = None;
        while edges.len() < earlier + LINKS as usize {
            let closing = friend_of_friend.take().filter(|_| random.random_bool(TRIANGLE_CHANCE));
            // One end of a random edge is a node drawn in proportion to its degree, and the other
            // end is a uniform draw from its neighbours. So no adjacency lists are needed.
            let (target, neighbour) = closing.unwrap_or_else(|| {
                let end = random.random_range(0..2 * earlier + LINKS as usize);
                match edges[..earlier].get(end / 2) {
                    Some(&(a, b)) => {
                        if end % 2 == 0 {
                            (a, b)
                        } else {
                            (b, a)
                        }
                    }
                    // As in networkx, each founder has one chance more than its degree.
                    None => ((end - 2 * earlier) as u32, LINKS),
                }
            });
            if !edges[earlier..].contains(&(node, target)) {
                edges.push((node, target));
                friend_of_friend = Some((neighbour, target));
            }
        }
    }
    edges
}
