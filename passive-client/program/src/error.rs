//! The one error of a program.

use crate::NodeId;

/// Why a program refuses a graph, cannot move, or rejects an answer.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", self.describe(|node| format!("#{node}")))]
pub struct ProgramError {
    reason: String,
    nodes: Vec<NodeId>,
}

impl ProgramError {
    /// An error with this reason.
    pub fn new(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), nodes: Vec::new() }
    }

    /// Adds the nodes concerned. Users see them under the names in their input.
    pub fn at(mut self, nodes: impl IntoIterator<Item = NodeId>) -> Self {
        self.nodes.extend(nodes);
        self
    }

    /// The same error, as the cause of `what`.
    pub fn within(&self, what: &str) -> Self {
        Self { reason: format!("{what}: {}", self.reason), ..self.clone() }
    }

    /// The reason, then the first few nodes as `name` calls them.
    pub fn describe(&self, name: impl Fn(NodeId) -> String) -> String {
        const SHOWN: usize = 8;
        let names: Vec<_> = self.nodes.iter().take(SHOWN).map(|&node| name(node)).collect();
        match self.nodes.len() {
            0 => self.reason.clone(),
            1 => format!("{} (node {})", self.reason, names[0]),
            2..=SHOWN => format!("{} (nodes {})", self.reason, names.join(", ")),
            all => format!("{} (nodes {} and {} more)", self.reason, names.join(", "), all - SHOWN),
        }
    }
}
