//! A panic in a program fails its run, and not the process with all the other runs of a study.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::rules::{Action, Answers, Around, Cell, Check, Legitimacy, Rules, Stored, Value};
use crate::{Dice, Graph, NodeId, Place, ProgramError};

/// Rules whose panics come back as errors.
pub struct Guarded<R>(pub R);

fn guard<T>(
    node: Option<NodeId>,
    call: impl FnOnce() -> Result<T, ProgramError>,
) -> Result<T, ProgramError> {
    catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(|panic| {
        let formatted = panic.downcast_ref::<String>().map(String::as_str);
        let message = formatted.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
        Err(ProgramError::new(format!("it panicked: {message}")).at(node))
    })
}

impl<R: Rules> Rules for Guarded<R> {
    fn start(&self, node: NodeId) -> Result<Value, ProgramError> {
        guard(Some(node), || self.0.start(node))
    }

    fn random(&self, place: &Place<'_>, dice: &mut Dice) -> Result<Value, ProgramError> {
        guard(Some(place.node), || self.0.random(place, dice))
    }

    fn is_enabled(
        &self,
        place: Place<'_>,
        own: Stored<'_>,
        around: Around<'_, '_>,
    ) -> Result<bool, ProgramError> {
        guard(Some(place.node), || self.0.is_enabled(place, own, around))
    }

    fn act(
        &self,
        place: Place<'_>,
        own: Stored<'_>,
        around: Around<'_, '_>,
        dice: &mut Dice,
    ) -> Result<Action, ProgramError> {
        guard(Some(place.node), || self.0.act(place, own, around, dice))
    }

    fn answer(&self, node: NodeId, own: Stored<'_>) -> Result<Vec<(String, Cell)>, ProgramError> {
        guard(Some(node), || self.0.answer(node, own))
    }

    fn answers(&self, records: &[Stored<'_>]) -> Result<Answers, ProgramError> {
        guard(None, || self.0.answers(records))
    }

    fn check(&self, graph: &Graph, records: &[Stored<'_>]) -> Result<Check, ProgramError> {
        guard(None, || self.0.check(graph, records))
    }

    fn restore(&self, node: NodeId, cells: &[(&str, &str)]) -> Result<Value, ProgramError> {
        guard(Some(node), || self.0.restore(node, cells))
    }

    fn admit(&self, graph: &Graph) -> Result<(), ProgramError> {
        guard(None, || self.0.admit(graph))
    }

    fn legitimate(&self, records: &[Stored<'_>]) -> Result<Option<Legitimacy>, ProgramError> {
        guard(None, || self.0.legitimate(records))
    }

    fn states(&self, place: &Place<'_>) -> Result<Option<Vec<Value>>, ProgramError> {
        guard(Some(place.node), || self.0.states(place))
    }
}
