//! A program on one graph, and what can be wrong with it.

use std::fmt;

use passive_program::{Check, Graph, InMemory, NodeId, ProgramError};
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Flaw {
    /// No node is enabled, and the check fails or the states are not legitimate.
    Wrong,
    /// Some steps can repeat for ever, outside the legitimate states.
    Livelock,
    /// A step leaves the legitimate states.
    Relapse,
    /// A trial reached its limit of rounds.
    NoEnd,
    /// A rule, the answer or the check failed.
    Error,
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Wrong => "a wrong final state",
            Self::Livelock => "a livelock",
            Self::Relapse => "a relapse",
            Self::NoEnd => "no end",
            Self::Error => "an error",
        })
    }
}

pub const DEAD_END: &str = "No node is enabled, and the states are not legitimate.";
pub const RELAPSE: &str = "The states were legitimate before the last step, and are not after it.";

/// A program on one graph.
pub struct Subject {
    pub name: String,
    pub graph: Graph,
    pub rules: InMemory,
}

impl Subject {
    /// What is wrong with states in which no node is enabled. Otherwise, whether they were checked.
    pub(crate) fn judge(&self, states: &[impl AsRef<str>]) -> Result<bool, (Flaw, String)> {
        let legitimacy = self.rules.legitimate(states).map_err(|error| self.failure(&error))?;
        if legitimacy.as_ref().is_some_and(|legitimacy| !legitimacy.holds) {
            return Err((Flaw::Wrong, DEAD_END.to_owned()));
        }
        self.rules.columns(states).map_err(|error| self.failure(&error))?;
        match self.rules.check(states).map_err(|error| self.failure(&error))? {
            Check::Failed(why) => {
                let why = self.describe(&why);
                Err((Flaw::Wrong, format!("No node is enabled, and the check says: {why}")))
            }
            check => Ok(check == Check::Passed || legitimacy.is_some()),
        }
    }

    pub(crate) fn failure(&self, error: &ProgramError) -> (Flaw, String) {
        (Flaw::Error, self.describe(error))
    }

    pub fn describe(&self, error: &ProgramError) -> String {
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
