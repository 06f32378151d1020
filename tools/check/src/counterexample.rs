//! An execution that shows a flaw, and its text.

use std::fmt;

use serde::Serialize;

use super::{Daemon, Subject};

/// A longer execution is shown by its end, and a larger graph by the nodes that move.
pub const STEPS_SHOWN: usize = 20;
const NODES_SHOWN: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Flaw {
    /// No node is enabled, and the check fails.
    Wrong,
    /// Some steps can repeat for ever, and leave no enabled node out.
    Livelock,
    /// A trial reached its limit of rounds.
    NoEnd,
    /// A rule, the answer or the check failed.
    Error,
}

#[derive(Clone, Serialize)]
pub struct Counterexample {
    pub flaw: Flaw,
    pub daemon: Daemon,
    pub reason: String,
    pub graph: String,
    /// Each node's name with its first state.
    pub start: Vec<(String, String)>,
    /// The steps before `steps` that are not kept.
    pub steps_left_out: usize,
    pub steps: Vec<Vec<Move>>,
    #[serde(skip)]
    nodes: usize,
}

#[derive(Clone, Serialize)]
pub struct Move {
    pub node: String,
    pub old: String,
    pub new: String,
    /// The nodes of which it read an old state, each with that state.
    pub stale: Vec<(String, String)>,
}

impl Counterexample {
    /// One without steps so far.
    pub fn new(
        subject: &Subject,
        daemon: Daemon,
        (flaw, reason): (Flaw, String),
        start: &[impl AsRef<str>],
    ) -> Self {
        let named = |(node, state): (_, &_)| {
            (subject.graph.name(node).into_owned(), AsRef::<str>::as_ref(state).to_owned())
        };
        Self {
            flaw,
            daemon,
            reason,
            graph: subject.name.clone(),
            start: subject.graph.nodes().zip(start).map(named).collect(),
            steps_left_out: 0,
            steps: Vec::new(),
            nodes: subject.graph.node_count(),
        }
    }

    /// Its nodes, then its steps.
    pub fn length(&self) -> (usize, usize) {
        (self.nodes, self.steps_left_out + self.steps.len())
    }
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Wrong => "a wrong final state",
            Self::Livelock => "a livelock",
            Self::NoEnd => "no end",
            Self::Error => "an error",
        })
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

impl fmt::Display for Counterexample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Found {} under the {} daemon, on {}:", self.flaw, self.daemon, self.graph)?;
        if !self.start.is_empty() {
            let states = self.start.iter().map(|(node, state)| format!("node {node}: {state}"));
            writeln!(f, "  start    {}", first_few(states))?;
        }
        if self.steps_left_out > 0 {
            writeln!(f, "  ...")?;
        }
        for (number, step) in (self.steps_left_out + 1..).zip(&self.steps) {
            writeln!(f, "  step {number:<3} {}", first_few(step.iter().map(Move::to_string)))?;
        }
        match self.flaw {
            Flaw::Wrong => write!(f, "No node is enabled, and the check says: {}", self.reason),
            _ => f.write_str(&self.reason),
        }
    }
}
