//! An execution that shows a flaw, and its text.

use std::fmt;

use serde::Serialize;

use crate::execution::Execution;
use crate::{Daemon, Flaw, Subject};

#[derive(Clone, Serialize)]
pub struct Counterexample {
    pub flaw: Flaw,
    pub(crate) daemon: Daemon,
    reason: String,
    graph: String,
    #[serde(flatten)]
    pub(crate) execution: Execution,
    #[serde(skip)]
    pub(crate) nodes: usize,
}

impl Counterexample {
    /// One without steps so far.
    pub(crate) fn new(
        subject: &Subject,
        daemon: Daemon,
        (flaw, reason): (Flaw, String),
        start: &[impl AsRef<str>],
    ) -> Self {
        Self {
            flaw,
            daemon,
            reason,
            graph: subject.name.clone(),
            execution: Execution::new(&subject.graph, start),
            nodes: subject.graph.node_count(),
        }
    }

    /// The least is shown. An error comes first, since other flaws say little of rules that crash.
    pub(crate) fn precedence(&self) -> (bool, usize, usize) {
        let steps = self.execution.steps_left_out + self.execution.steps.len();
        (self.flaw != Flaw::Error, self.nodes, steps)
    }
}

impl fmt::Display for Counterexample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { flaw, daemon, reason, graph, execution, .. } = self;
        write!(f, "Found {flaw} under the {daemon} daemon, on {graph}:\n{execution}{reason}")
    }
}
