//! The terms of a run's predicates, with their names looked up.

use passive_program::{Cell, Prepared, Rules, Stored};
use serde::{Deserialize, Serialize};

use crate::spec::{RunSpec, Term};
use crate::{Graph, NodeId, ProgramError};

/// One term of a predicate: a test of one node's state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Condition {
    pub node: NodeId,
    column: String,
    is_negated: bool,
    value: String,
    /// The node that has `value` for its name. A client knows no names.
    value_as_node: Option<NodeId>,
}

impl Condition {
    /// One list for each predicate of `spec`.
    pub fn all_of(
        spec: &RunSpec,
        program: &Prepared,
        graph: &Graph,
    ) -> Result<Vec<Vec<Self>>, ProgramError> {
        if spec.predicates.is_empty() {
            return Ok(Vec::new());
        }
        let rules = program.on(graph.clone(), spec.root.as_deref())?;
        let look_up = |term: &Term| {
            let condition = Self::look_up(term, &*rules, graph)?;
            if program.local_rules.is_some() {
                condition.check_value(&*rules)?;
            }
            Ok::<_, ProgramError>(condition)
        };
        let lists = spec.predicates.iter().map(|predicate| {
            let list: Result<_, _> = predicate.terms.iter().map(look_up).collect();
            list.map_err(|why| why.within(&format!("the predicate '{predicate}'")))
        });
        lists.collect()
    }

    fn look_up(term: &Term, rules: &dyn Rules, graph: &Graph) -> Result<Self, ProgramError> {
        let find = |name: &str| graph.nodes().find(|&node| graph.name(node) == name);
        let subject = &*term.subject;
        let whole = find(subject).map(|node| (node, None));
        let dotted = subject
            .match_indices('.')
            .filter_map(|(dot, _)| Some((find(&subject[..dot])?, Some(&subject[dot + 1..]))));
        let mut problem = format!("{subject:?} is not a node of the graph");
        for (node, wanted) in whole.into_iter().chain(dotted) {
            let answer = rules.answer(node, Some(&rules.start(node)?)).map_err(|why| {
                why.within("it needs an answer that follows from the node's own state")
            })?;
            let columns: Vec<_> = answer.iter().map(|(column, _)| &**column).collect();
            let only = columns.first().copied().filter(|_| columns.len() == 1);
            if let Some(column) = wanted.or(only).filter(|column| columns.contains(column)) {
                return Ok(Self {
                    node,
                    column: column.to_owned(),
                    is_negated: term.is_negated,
                    value: term.value.clone(),
                    value_as_node: find(&term.value),
                });
            }
            let name = graph.name(node);
            let choices: Vec<_> = columns.iter().map(|column| format!("{name}.{column}")).collect();
            problem =
                format!("{subject:?} is no cell of the answer, as {} is", choices.join(" or "));
        }
        Err(ProgramError::new(problem))
    }

    /// Refuses a value that no state shows. Only the built-in programs are sure to know that.
    fn check_value(&self, rules: &dyn Rules) -> Result<(), ProgramError> {
        let is_shown = match rules.restore(self.node, &[(&self.column, &self.value)]) {
            Ok(state) => self.value_as_node.is_some() || self.shows_value(rules, Some(&state))?,
            Err(_) => false,
        };
        let refusal = || ProgramError::new(format!("no state has the answer {:?}", self.value));
        if is_shown { Ok(()) } else { Err(refusal()) }
    }

    fn shows_value(&self, rules: &dyn Rules, state: Stored<'_>) -> Result<bool, ProgramError> {
        let answer = rules.answer(self.node, state)?;
        let mut cells = answer.iter().filter(|(column, _)| *column == self.column);
        Ok(cells.any(|(_, cell)| match cell {
            Cell::Text(text) => *text == self.value,
            Cell::Node(node) => Some(*node) == self.value_as_node,
        }))
    }

    pub fn holds(&self, rules: &dyn Rules, state: Stored<'_>) -> Result<bool, ProgramError> {
        Ok(self.shows_value(rules, state)? != self.is_negated)
    }
}
