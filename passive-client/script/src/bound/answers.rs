//! From a node's state to its row of the answer, and back.

use passive_program::{NodeId, ProgramError, rules};
use starlark::eval::Evaluator;
use starlark::values::dict::{AllocDict, DictRef};
use starlark::values::{Value, ValueLike};

use super::{Bound, Records, own_record};
use crate::compile::Function;
use crate::state;
use crate::values::Node;

const MAX_COLUMNS: usize = 256;

impl Bound {
    pub(super) fn answer(
        &self,
        node: NodeId,
        records: &Records,
        eval: &mut Evaluator<'_, '_, '_>,
    ) -> Result<Vec<(String, String)>, ProgramError> {
        let single =
            |function, value| Ok(vec![("value".to_owned(), self.cell(function, node, value)?)]);
        let Some(function) = &self.script.answer else {
            let (state, _) = self.state_of(node, own_record(records, node), eval)?;
            // Without its quotes, a string such as "0" would be restored as another state.
            let heap = eval.heap();
            let is_literal =
                |text: &str| text.is_empty() || state::decode(text.as_bytes(), heap).is_some();
            if self.script.restore.is_none()
                && state.unpack_str().is_some_and(is_literal)
                && self.state_of(node, None, eval)?.0.unpack_str().is_none()
            {
                return single(
                    &self.script.step,
                    heap.alloc(self.text(&self.script.step, node, state)?),
                );
            }
            return single(&self.script.step, state);
        };
        let (known, _) = self.decode(records, node, eval)?;
        let arguments = [self.node(node, known, eval)];
        let answer = self.call(function, node, &arguments, eval)?;
        let Some(columns) = DictRef::from_value(answer) else { return single(function, answer) };
        let is_named = columns.keys().all(|name| name.unpack_str().is_some());
        if !is_named || !(1..=MAX_COLUMNS).contains(&columns.len()) {
            let why = format!("an answer has 1 to {MAX_COLUMNS} columns, named by strings");
            return Err(self.blame("answer", node, &why));
        }
        let cell = |value| self.cell(function, node, value);
        columns.iter().map(|(name, value)| Ok((cell(name)?, cell(value)?))).collect()
    }

    pub(super) fn restore(
        &self,
        node: NodeId,
        cells: &[(String, String)],
        eval: &mut Evaluator<'_, '_, '_>,
    ) -> Result<rules::Value, ProgramError> {
        let heap = eval.heap();
        match (&self.script.restore, &self.script.answer, cells) {
            (Some(restore), ..) => {
                let cells = cells.iter().map(|(name, text)| (name.as_str(), text.as_str()));
                let arguments = [self.node(node, Vec::new(), eval), heap.alloc(AllocDict(cells))];
                self.encode(restore, node, self.call(restore, node, &arguments, eval)?)
            }
            // The cell is the state, where a string has no quotes and None is empty.
            (None, None, [(_, text)]) => {
                let (start, _) = self.state_of(node, None, eval)?;
                let literal = if text.is_empty() { "None" } else { text };
                let state = state::decode(literal.as_bytes(), heap)
                    .filter(|_| start.unpack_str().is_none())
                    .unwrap_or_else(|| heap.alloc(text.as_str()));
                self.encode(&self.script.start, node, state)
            }
            _ => Err(ProgramError::new(format!(
                "{} needs restore(node, cells) to start from an answer",
                self.script.origin.name
            ))),
        }
    }

    fn cell(
        &self,
        function: &Function,
        node: NodeId,
        value: Value<'_>,
    ) -> Result<String, ProgramError> {
        if let Some(name) = value.downcast_ref::<Node<'_>>().and_then(Node::name) {
            return Ok(name);
        }
        let literal = self.text(function, node, value)?;
        Ok(match value.unpack_str() {
            Some(text) => text.to_owned(),
            None if value.is_none() => String::new(),
            None => literal,
        })
    }
}
