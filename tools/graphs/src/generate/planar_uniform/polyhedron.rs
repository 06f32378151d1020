//! Random 3-connected planar graphs, by a Markov chain that moves one edge at a time.

use rand::RngExt;
use rustc_hash::FxHashMap;

use crate::loaded::Edge;
use crate::seed::Random;

/// The density of a uniform planar graph's core.
const EDGES_PER_NODE: f64 = 1.7921 / 0.7346;
const STEPS_PER_EDGE: usize = 300;

/// The edges, each with its lower end first. There must be at least four nodes.
pub fn edges(nodes: u32, random: &mut Random) -> Vec<Edge> {
    let map = mixed(nodes, random);
    let numbers = map.depth_first_numbers();
    let ends =
        |edge: &u32| [2 * edge, 2 * edge + 1].map(|dart| numbers[map.dart(dart).origin as usize]);
    map.edges.iter().map(ends).map(|[a, b]| (a.min(b), a.max(b))).collect()
}

fn mixed(nodes: u32, random: &mut Random) -> Map {
    let wanted = 6 + (f64::from(nodes - 4) * EDGES_PER_NODE).round() as usize;
    let mut map = Map::stacked(nodes, random);
    for _ in 0..STEPS_PER_EDGE * wanted {
        let place = random.random_range(0..map.edges.len());
        let dart = 2 * map.edges[place];
        if !map.stays_3_connected_without(dart) {
            continue;
        }
        if map.edges.len() > wanted {
            map.remove(dart);
            map.edges.swap_remove(place);
        } else {
            map.move_edge(dart, random);
        }
    }
    map
}

/// One direction of an edge. Darts 2e and 2e + 1 are those of edge e.
#[derive(Clone, Copy, Default)]
struct Dart {
    origin: u32,
    /// The darts after and before it, round its face.
    next: u32,
    previous: u32,
    face: u32,
}

/// A graph that is drawn on the sphere.
struct Map {
    darts: Vec<Dart>,
    /// The edges that have not been removed for good.
    edges: Vec<u32>,
    spare_faces: Vec<u32>,
    nodes: u32,
    /// Room for `stays_3_connected_without` to work in.
    touching: Vec<u32>,
}

impl Map {
    /// A triangulation in which each new node went into a random face.
    fn stacked(nodes: u32, random: &mut Random) -> Self {
        let mut faces = vec![[0, 1, 2], [0, 2, 1]];
        for node in 3..nodes {
            let [a, b, c] = faces.swap_remove(random.random_range(0..faces.len()));
            faces.extend([[a, b, node], [b, c, node], [c, a, node]]);
        }
        let mut edge_numbers = FxHashMap::default();
        let mut darts = vec![Dart::default(); 3 * faces.len()];
        for (corners, face) in faces.into_iter().zip(0..) {
            let sides = [0, 1, 2].map(|side| {
                let from: u32 = corners[side];
                let to = corners[(side + 1) % 3];
                let unused = edge_numbers.len() as u32;
                2 * *edge_numbers.entry((from.min(to), from.max(to))).or_insert(unused)
                    + u32::from(from > to)
            });
            for side in 0..3 {
                let next = sides[(side + 1) % 3];
                let previous = sides[(side + 2) % 3];
                darts[sides[side] as usize] = Dart { origin: corners[side], next, previous, face };
            }
        }
        let edges = (0..edge_numbers.len() as u32).collect();
        Self { darts, edges, spare_faces: Vec::new(), nodes, touching: Vec::new() }
    }

    fn dart(&self, dart: u32) -> Dart {
        self.darts[dart as usize]
    }

    fn round_face(&self, first: u32) -> impl Iterator<Item = u32> {
        std::iter::successors(Some(first), move |&dart| {
            Some(self.dart(dart).next).filter(|&next| next != first)
        })
    }

    fn round_node(&self, first: u32) -> impl Iterator<Item = u32> {
        std::iter::successors(Some(first), move |&dart| {
            Some(self.dart(dart ^ 1).next).filter(|&next| next != first)
        })
    }

    /// Two nodes would cut the graph just if a third face touches both the edge's faces away from
    /// the edge.
    fn stays_3_connected_without(&mut self, dart: u32) -> bool {
        let mut touching = std::mem::take(&mut self.touching);
        let faces_beside = |side: u32| {
            let far_corners = self.round_face(side).skip(2);
            far_corners
                .flat_map(|corner| self.round_node(corner).skip(1))
                .map(|dart| self.dart(dart).face)
        };
        touching.clear();
        touching.extend(faces_beside(dart));
        let stays = !faces_beside(dart ^ 1).any(|face| touching.contains(&face));
        self.touching = touching;
        stays
    }

    /// Takes the edge out and puts it across the face that it leaves, or across any face.
    ///
    /// Each move is as likely as its reverse, so all graphs become equally likely.
    fn move_edge(&mut self, dart: u32, random: &mut Random) {
        let old_corners = [self.dart(dart ^ 1).next, self.dart(dart).next];
        self.remove(dart);
        let old_length = self.round_face(old_corners[0]).count();
        let from = if random.random() {
            self.round_face(old_corners[0]).nth(random.random_range(0..old_length))
        } else {
            let edge = self.edges[random.random_range(0..self.edges.len())];
            Some(2 * edge + random.random_range(0..2)).filter(|from| from / 2 != dart / 2)
        };
        let new_corners = from.and_then(|from| {
            // A corner of a long face has more chords to choose from; Hastings' rule evens that out.
            let chords = self.round_face(from).count() - 3;
            let chord = random.random_range(0..chords.max(old_length - 3));
            Some([from, self.round_face(from).nth(2 + chord).filter(|_| chord < chords)?])
        });
        self.insert(dart, new_corners.unwrap_or(old_corners));
    }

    fn remove(&mut self, dart: u32) {
        let one = self.dart(dart);
        let other = self.dart(dart ^ 1);
        self.link(one.previous, other.next);
        self.link(other.previous, one.next);
        self.spare_faces.push(other.face);
        self.paint(one.next, one.face);
    }

    /// Joins the origins of two darts of one face.
    fn insert(&mut self, dart: u32, [from, to]: [u32; 2]) {
        let at_from = self.dart(from);
        let at_to = self.dart(to);
        self.darts[dart as usize] = at_from;
        self.darts[dart as usize ^ 1] = at_to;
        self.link(at_from.previous, dart);
        self.link(dart, to);
        self.link(at_to.previous, dart ^ 1);
        self.link(dart ^ 1, from);
        let face = self.spare_faces.pop().expect("removing the edge freed a face");
        self.paint(dart ^ 1, face);
    }

    fn link(&mut self, dart: u32, next: u32) {
        self.darts[dart as usize].next = next;
        self.darts[next as usize].previous = dart;
    }

    fn paint(&mut self, first: u32, face: u32) {
        let mut dart = first;
        loop {
            self.darts[dart as usize].face = face;
            dart = self.dart(dart).next;
            if dart == first {
                return;
            }
        }
    }

    /// Each node's place in a search that takes a node's edges in their order round it.
    fn depth_first_numbers(&self) -> Vec<u32> {
        let mut numbers = vec![u32::MAX; self.nodes as usize];
        let mut waiting = vec![2 * self.edges[0]];
        let mut next = 0;
        while let Some(dart) = waiting.pop() {
            let number = &mut numbers[self.dart(dart).origin as usize];
            if *number == u32::MAX {
                *number = next;
                next += 1;
                waiting.extend(self.round_node(dart).map(|outward| outward ^ 1));
            }
        }
        numbers
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use petgraph::unionfind::UnionFind;

    use super::*;
    use crate::seed::{Stream, random};

    #[test]
    fn the_chain_keeps_the_graph_planar_and_3_connected() {
        for nodes in 4..30 {
            let map = mixed(nodes, &mut random(nodes.into(), Stream::Generator));
            let darts = map.edges.iter().flat_map(|edge| [2 * edge, 2 * edge + 1]);
            let faces: BTreeSet<_> = darts.map(|dart| map.round_face(dart).min()).collect();
            assert_eq!(nodes as usize + faces.len(), map.edges.len() + 2, "Euler's formula");

            let edges = edges(nodes, &mut random(nodes.into(), Stream::Generator));
            for cut in (0..nodes).flat_map(|a| (0..a).map(move |b| [a, b])) {
                let mut components = UnionFind::new(nodes as usize);
                let left = edges.iter().filter(|(a, b)| !cut.contains(a) && !cut.contains(b));
                assert_eq!(
                    left.filter(|&&(a, b)| components.union(a, b)).count(),
                    nodes as usize - 3
                );
            }
        }
    }

    /// Of the two polyhedra with 6 nodes and 11 edges, the octahedron less an edge has 4
    /// symmetries, and the one with a node of degree 5 has 2. So it is twice as likely.
    #[test]
    fn small_polyhedra_are_drawn_in_their_true_proportions() {
        let random = &mut random(1, Stream::Generator);
        let has_hub = |edges: Vec<Edge>| {
            (0..6).any(|node| edges.iter().filter(|&&(a, b)| a == node || b == node).count() == 5)
        };
        let with_hub = (0..900).filter(|_| has_hub(edges(6, random))).count();
        assert!((555..645).contains(&with_hub), "{with_hub}");
    }
}
