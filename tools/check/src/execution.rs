//! A start and the steps from it, as a user sees them.

use std::fmt;

use passive_program::Graph;
use serde::Serialize;

/// A longer execution is shown by its end, and a larger graph by its first nodes.
pub const STEPS_SHOWN: usize = 20;
const NODES_SHOWN: usize = 16;

#[derive(Clone, Serialize)]
pub struct Execution {
    /// Each node's name with its first state.
    pub start: Vec<(String, String)>,
    /// The steps before `steps` that are not kept.
    pub steps_left_out: usize,
    pub steps: Vec<Vec<Move>>,
}

#[derive(Clone, Serialize)]
pub struct Move {
    pub node: String,
    pub old: String,
    pub new: String,
    /// The nodes of which it read an old state, each with that state.
    pub stale: Vec<(String, String)>,
}

impl Execution {
    /// One without steps so far.
    pub fn new(graph: &Graph, start: &[impl AsRef<str>]) -> Self {
        let start = graph.nodes().zip(start);
        let start = start.map(|(node, state)| (graph.name(node).into(), state.as_ref().into()));
        Self { start: start.collect(), steps_left_out: 0, steps: Vec::new() }
    }
}

fn first_few(items: impl ExactSizeIterator<Item = String>) -> String {
    let more = items.len().saturating_sub(NODES_SHOWN);
    let shown = items.take(NODES_SHOWN).chain((more > 0).then(|| format!("and {more} more")));
    shown.collect::<Vec<_>>().join(";  ")
}

impl fmt::Display for Move {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { node, old, new, stale } = self;
        if old == new {
            write!(f, "node {node} stays {old}")?;
        } else {
            write!(f, "node {node}: {old} -> {new}")?;
        }
        stale.iter().try_for_each(|(node, state)| write!(f, ", on node {node}'s stale {state}"))
    }
}

impl fmt::Display for Execution {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.start.is_empty() {
            let states = self.start.iter().map(|(node, state)| format!("node {node}: {state}"));
            writeln!(f, "  start    {}", first_few(states))?;
        }
        let hidden = self.steps.len().saturating_sub(STEPS_SHOWN);
        if self.steps_left_out + hidden > 0 {
            writeln!(f, "  ...")?;
        }
        for (number, step) in (self.steps_left_out + 1..).zip(&self.steps).skip(hidden) {
            match &step[..] {
                [] => writeln!(f, "  step {number:<3} no state changes")?,
                _ => writeln!(
                    f,
                    "  step {number:<3} {}",
                    first_few(step.iter().map(Move::to_string))
                )?,
            }
        }
        Ok(())
    }
}
