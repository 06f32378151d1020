//! The answer checks. They see the graph and the answers, and nothing of any rule.

use crate::{Answer, Graph, NodeId, ProgramError};

/// Every node has a colour below its `palette`, and no edge joins two of one colour.
pub fn proper_coloring(
    graph: &Graph,
    answers: &[Answer],
    palette: impl Fn(NodeId) -> usize,
) -> Result<(), ProgramError> {
    for (node, answer) in graph.nodes().zip(answers) {
        let Answer::Number(color) = *answer else {
            return Err(ProgramError::new("a node has no colour").at([node]));
        };
        let allowed = palette(node);
        if !(0..allowed as i64).contains(&color) {
            let reason = format!("colour {color} is not among the {allowed} allowed");
            return Err(ProgramError::new(reason).at([node]));
        }
    }
    let mut clashes = graph.edges().filter(|&(a, b)| answers[a as usize] == answers[b as usize]);
    match clashes.next() {
        None => Ok(()),
        Some((a, b)) => {
            let (count, all) = (clashes.count() + 1, graph.edge_count());
            let reason = format!("{count} of {all} edges join two nodes of one colour");
            Err(ProgramError::new(reason).at([a, b]))
        }
    }
}

/// Partners are adjacent and name each other, and no edge joins two single nodes.
pub fn maximal_matching(graph: &Graph, answers: &[Answer]) -> Result<(), ProgramError> {
    let mut covered = vec![false; answers.len()];
    for (a, b) in graph.edges() {
        if answers[a as usize] == Answer::Node(b) && answers[b as usize] == Answer::Node(a) {
            (covered[a as usize], covered[b as usize]) = (true, true);
        }
    }
    let claims_falsely =
        |&n: &NodeId| answers[n as usize] != Answer::Nothing && !covered[n as usize];
    if let Some(node) = graph.nodes().find(claims_falsely) {
        let reason = "a node's partner is not a neighbour that names it in return";
        return Err(ProgramError::new(reason).at([node]));
    }
    match graph.edges().find(|&(a, b)| !covered[a as usize] && !covered[b as usize]) {
        Some((a, b)) => Err(ProgramError::new("two neighbours are both single").at([a, b])),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use Answer::{Node, Nothing, Number};

    use super::*;

    fn path() -> Graph {
        Graph::from_edges(4, &[(0, 1), (1, 2), (2, 3)])
    }

    #[test]
    fn a_coloring_fails_for_each_kind_of_flaw() {
        let judge = |answers: [Answer; 4]| proper_coloring(&path(), &answers, |_| 2);
        assert_eq!(judge([0, 1, 0, 1].map(Number)), Ok(()));
        for (answers, reason) in [
            ([0, 1, 1, 0].map(Number), "1 of 3 edges join two nodes of one colour (nodes #1, #2)"),
            ([0, 1, 0, 2].map(Number), "colour 2 is not among the 2 allowed (node #3)"),
            ([Number(0), Nothing, Number(0), Number(1)], "a node has no colour (node #1)"),
        ] {
            assert_eq!(judge(answers).unwrap_err().to_string(), reason);
        }
    }

    #[test]
    fn a_matching_fails_for_each_kind_of_flaw() {
        let judge = |answers: [Answer; 4]| maximal_matching(&path(), &answers);
        assert_eq!(judge([Nothing, Node(2), Node(1), Nothing]), Ok(()));
        for (answers, reason) in [
            ([Node(1), Node(0), Nothing, Nothing], "both single"),
            ([Node(1), Node(2), Node(1), Nothing], "in return (node #0)"),
            ([Node(3), Node(2), Node(1), Node(0)], "in return (node #0)"),
            ([Node(99), Node(2), Node(1), Nothing], "in return (node #0)"),
        ] {
            assert!(judge(answers).unwrap_err().to_string().contains(reason));
        }
    }
}
