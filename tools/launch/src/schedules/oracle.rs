//! Whether a node has anything left to do, from the text of the records. It shares no code with
//! the programs.

use passive_client::{Graph, NodeId};

/// `None` if a record cannot be read, which its owner must mend.
fn is_settled(program: &str, graph: &Graph, records: &[String], node: NodeId) -> Option<bool> {
    let word = |node: NodeId, index| records[node as usize].split(' ').nth(index);
    let number = |node, index| word(node, index)?.parse::<u64>().ok();
    let mut around = graph.neighbours(node).iter().copied();
    Some(match program {
        "color-once" => word(node, 0)? != "-",
        "mis" => {
            let is_member = |node: NodeId| records[node as usize] == "True";
            is_member(node) != around.any(is_member)
        }
        "bfs" => {
            let hops = |node| word(node, 0)?.trim_matches(['(', ',']).parse::<usize>().ok();
            let no_path = graph.node_count();
            let nearest = around.map(hops).try_fold(no_path, |least, it| Some(least.min(it?)))?;
            hops(node)? == if node == 0 { 0 } else { no_path.min(nearest + 1) }
        }
        "coloring" => {
            let color = number(node, 0)?;
            color <= around.len() as u64 && around.all(|other| number(other, 0) != Some(color))
        }
        "planar-coloring" => {
            let rank = (Some(number(node, 0)?), node);
            let color = number(node, 1)?;
            let above: Vec<_> = around.filter(|&other| (number(other, 0), other) > rank).collect();
            color < 6
                && above.len() < 6
                && above.iter().all(|&other| number(other, 1) != Some(color))
        }
        _ => match number(node, 0) {
            None => records[node as usize] == "-" && around.all(|other| word(other, 1).is_some()),
            Some(partner) => {
                word(node, 1).is_some()
                    && around.any(|other| {
                        u64::from(other) == partner && number(other, 0) == Some(node.into())
                    })
            }
        },
    })
}

pub fn enabled_node(program: &str, graph: &Graph, records: &[String]) -> Option<NodeId> {
    graph.nodes().find(|&node| is_settled(program, graph, records, node) != Some(true))
}

/// For `color-once`, whose records are its answer.
pub fn clash(graph: &Graph, records: &[String]) -> Option<(NodeId, NodeId)> {
    graph.edges().find(|&(a, b)| records[a as usize] == records[b as usize])
}
