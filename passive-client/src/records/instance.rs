//! The graph itself with its weights and names, for a program that needs more than a share.

use prost::Message;

use crate::{Graph, NodeId};

#[derive(Clone, PartialEq, Message)]
struct Stored {
    /// The two ends of each edge, in the order of [`Graph::edges`].
    #[prost(uint32, repeated, tag = "1")]
    ends: Vec<NodeId>,
    /// One for each edge, or none.
    #[prost(double, repeated, tag = "2")]
    weights: Vec<f64>,
    /// One for each node, or none.
    #[prost(string, repeated, tag = "3")]
    names: Vec<String>,
}

pub fn encode_instance(graph: &Graph) -> Vec<u8> {
    let weighted = graph.edges().filter(|_| graph.is_weighted());
    let stored = Stored {
        ends: graph.edges().flat_map(<[_; 2]>::from).collect(),
        weights: weighted.map(|(a, b)| graph.weight(a, b)).collect(),
        names: graph.names().iter().map(String::from).collect(),
    };
    stored.encode_to_vec()
}

pub fn decode_instance(bytes: &[u8], node_count: usize) -> Result<Graph, String> {
    let Stored { ends, weights, names } = Stored::decode(bytes).map_err(|why| why.to_string())?;
    let edges: Vec<_> = ends.chunks_exact(2).map(|ends| (ends[0], ends[1])).collect();
    let is_sound = edges.is_sorted_by(|a, b| a < b)
        && edges.iter().all(|&(a, b)| a < b && (b as usize) < node_count)
        && [0, edges.len()].contains(&weights.len())
        && [0, node_count].contains(&names.len());
    if !is_sound {
        return Err("it is not this run's graph".to_owned());
    }
    let graph = Graph::from_edges(node_count, &edges).with_names(names);
    let weight =
        |a: NodeId, b: NodeId| weights[edges.partition_point(|&edge| edge < (a.min(b), a.max(b)))];
    Ok(if weights.is_empty() { graph } else { graph.with_weights(weight) })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn weights_and_names_come_back(
            edges in prop::collection::vec((0..9u32, 0..9u32), 1..20),
            names in prop::collection::vec(".*", 9),
        ) {
            let plain = Graph::from_edges(9, &edges);
            prop_assume!(plain.edge_count() > 0);
            let rich = plain.clone().with_names(names).with_weights(|a, b| f64::from(a * 9 + b) / 7.0);
            for graph in [plain, rich] {
                prop_assert_eq!(decode_instance(&encode_instance(&graph), 9), Ok(graph));
            }
        }

        #[test]
        fn other_bytes_are_refused_or_stay_in_bounds(bytes in prop::collection::vec(0..27u8, 0..12)) {
            if let Ok(graph) = decode_instance(&bytes, 9) {
                prop_assert_eq!(graph.node_count(), 9);
            }
        }
    }
}
