//! The graphs on which a program is checked.

use passive_program::{Check, Graph, InMemory, NodeId, ProgramError};

use super::Flaw;

/// A program on one graph.
pub struct Subject {
    pub name: String,
    pub graph: Graph,
    pub rules: InMemory,
}

impl Subject {
    /// What is wrong with states in which no node is enabled. Otherwise, whether they were checked.
    pub fn judge(&self, states: &[impl AsRef<str>]) -> Result<bool, (Flaw, String)> {
        self.rules.columns(states).map_err(|error| self.failure(&error))?;
        match self.rules.check(states).map_err(|error| self.failure(&error))? {
            Check::Failed(why) => Err((Flaw::Wrong, self.describe(&why))),
            check => Ok(check == Check::Passed),
        }
    }

    pub fn failure(&self, error: &ProgramError) -> (Flaw, String) {
        (Flaw::Error, self.describe(error))
    }

    fn describe(&self, error: &ProgramError) -> String {
        error.describe(|node| self.graph.name(node).into_owned())
    }
}

/// Every connected graph of 2 to `most` nodes, in every numbering, since rules break ties by id.
pub fn small_graphs(most: NodeId) -> impl Iterator<Item = Graph> {
    (2..=most).flat_map(|nodes| {
        let pairs: Vec<_> = (0..nodes).flat_map(|b| (0..b).map(move |a| (a, b))).collect();
        (0..1_u32 << pairs.len()).filter_map(move |chosen| {
            let edges = pairs.iter().enumerate().filter(|(bit, _)| chosen >> bit & 1 == 1);
            let edges: Vec<_> = edges.map(|(_, &edge)| edge).collect();
            let mut parts = petgraph::unionfind::UnionFind::<NodeId>::new(nodes as usize);
            let joins = edges.iter().filter(|&&(a, b)| parts.union(a, b)).count();
            (joins + 1 == nodes as usize).then(|| Graph::from_edges(nodes as usize, &edges))
        })
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_counts_are_those_of_connected_labelled_graphs() {
        let counts = [2, 3, 4, 5].map(|most| super::small_graphs(most).count());
        assert_eq!(counts, [1, 1 + 4, 1 + 4 + 38, 1 + 4 + 38 + 728]);
    }
}
