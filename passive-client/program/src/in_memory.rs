//! A program's rules, fired by the caller and without a store.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::param::Params;
use super::rules::falls_at;
use super::{Action, Check, Column, Legality, Legitimacy, Prepared, Rules, Stored, Value};
use crate::{Dice, Graph, NodeId, Param, Place, ProgramError};

/// A program on one graph. States are the text of their records, and the caller keeps them.
///
/// [`Registry::in_memory`](crate::Registry::in_memory) makes one.
pub struct InMemory {
    rules: Arc<dyn Rules>,
    reach: Graph,
    max_degree: usize,
    params: Params,
    has_legitimate: bool,
}

fn text(value: &Value) -> String {
    String::from_utf8_lossy(value).into_owned()
}

fn records(states: &[impl AsRef<str>]) -> Vec<Stored<'_>> {
    states.iter().map(|state| Some(state.as_ref().as_bytes())).collect()
}

impl InMemory {
    /// `program` on `graph`, unless it refuses that graph. `root` is a node's name.
    pub fn new(
        program: &Prepared,
        graph: &Graph,
        root: Option<&str>,
    ) -> Result<Self, ProgramError> {
        Ok(Self {
            rules: program.on(graph.clone(), root)?,
            reach: graph.reach(program.radius).into_owned(),
            max_degree: graph.max_degree(),
            params: program.params.clone(),
            has_legitimate: program.has_legitimate,
        })
    }

    /// The program's parameters, with their values here.
    pub fn params(&self) -> impl Iterator<Item = (&str, &Param)> {
        self.params.iter().map(|(name, value)| (name.as_str(), value))
    }

    /// The other nodes that `node` reads, in ascending order.
    pub fn reads(&self, node: NodeId) -> &[NodeId] {
        self.reach.neighbours(node)
    }

    fn place(&self, node: NodeId) -> Place<'_> {
        Place::new(node, self.reads(node), self.max_degree)
    }

    /// The start state of `node`.
    pub fn start(&self, node: NodeId) -> Result<String, ProgramError> {
        Ok(text(&self.rules.start(node)?))
    }

    /// An arbitrary state of `node`.
    pub fn random(&self, node: NodeId, dice: &mut Dice) -> Result<String, ProgramError> {
        Ok(text(&self.rules.random(&self.place(node), dice)?))
    }

    /// A state of `node` that gives a row of `answer.csv`: each column's name and text.
    pub fn restore(&self, node: NodeId, cells: &[(&str, &str)]) -> Result<String, ProgramError> {
        Ok(text(&self.rules.restore(node, cells)?))
    }

    /// Whether `node` is enabled. `state_of` is asked for it and for each node that it reads.
    pub fn is_enabled<'a>(
        &self,
        node: NodeId,
        state_of: impl Fn(NodeId) -> &'a str,
    ) -> Result<bool, ProgramError> {
        let record = |node| Some(state_of(node).as_bytes());
        let around = &mut self.reads(node).iter().map(|&other| record(other));
        self.rules.is_enabled(self.place(node), record(node), around)
    }

    /// The state of `node` after a visit, or `None` if it is not enabled. A node that sits the
    /// visit out keeps its state.
    pub fn visit<'a>(
        &self,
        node: NodeId,
        state_of: impl Fn(NodeId) -> &'a str,
        dice: &mut Dice,
    ) -> Result<Option<String>, ProgramError> {
        let record = |node| Some(state_of(node).as_bytes());
        let around = &mut self.reads(node).iter().map(|&other| record(other));
        Ok(match self.rules.act(self.place(node), record(node), around, dice)? {
            Action::Quiet => None,
            Action::SitOut => Some(state_of(node).to_owned()),
            Action::Write(value) => Some(text(&value)),
        })
    }

    /// Each state that a visit to an enabled `node` can give, with its probability. `None` if the
    /// dice can fall in too many ways to list, and empty if the node is not enabled.
    pub fn outcomes<'a>(
        &self,
        node: NodeId,
        state_of: impl Fn(NodeId) -> &'a str,
    ) -> Result<Option<Vec<(String, f64)>>, ProgramError> {
        let mut falls = falls_at(&self.place(node));
        let mut outcomes = BTreeMap::new();
        while let Some((next, probability)) = falls.next(|dice| self.visit(node, &state_of, dice)) {
            if let Some(next) = next? {
                *outcomes.entry(next).or_default() += probability;
            }
        }
        Ok(falls.were_all().then(|| outcomes.into_iter().collect()))
    }

    /// Whether a visit to `node` could write `next`.
    pub fn could_write<'a>(
        &self,
        node: NodeId,
        state_of: impl Fn(NodeId) -> &'a str,
        next: &str,
    ) -> Result<Legality, ProgramError> {
        let record = |node| Some(state_of(node).as_bytes());
        let around: Vec<_> = self.reads(node).iter().map(|&other| record(other)).collect();
        self.rules.could_write(self.place(node), record(node), &around, next.as_bytes())
    }

    /// The states that the program lists for `node`, or else all that its `random` can give.
    /// `None` if those are too many to list.
    pub fn states(&self, node: NodeId) -> Result<Option<Vec<String>>, ProgramError> {
        if let Some(listed) = self.rules.states(&self.place(node))? {
            return Ok(Some(listed.iter().map(text).collect()));
        }
        let mut falls = falls_at(&self.place(node));
        let mut drawn = BTreeSet::new();
        while let Some((state, _)) = falls.next(|dice| self.random(node, dice)) {
            drawn.insert(state?);
        }
        Ok(falls.were_all().then(|| drawn.into_iter().collect()))
    }

    /// Whether the program says which states are legitimate, and so need not fall silent.
    pub fn has_legitimate(&self) -> bool {
        self.has_legitimate
    }

    /// What the program's `legitimate` says of `states`, one for each node, if it has that test.
    pub fn legitimate(
        &self,
        states: &[impl AsRef<str>],
    ) -> Result<Option<Legitimacy>, ProgramError> {
        self.rules.legitimate(&records(states))
    }

    /// Judges `states`, one for each node.
    pub fn check(&self, states: &[impl AsRef<str>]) -> Result<Check, ProgramError> {
        self.rules.check(&self.reach, &records(states))
    }

    /// The named columns of the answer that `states` give.
    pub fn columns(&self, states: &[impl AsRef<str>]) -> Result<Vec<Column>, ProgramError> {
        Ok(self.rules.answers(&records(states))?.columns)
    }
}

impl std::fmt::Debug for InMemory {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("InMemory").field("nodes", &self.reach.node_count()).finish_non_exhaustive()
    }
}
