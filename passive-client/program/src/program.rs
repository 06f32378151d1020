//! What a program in Rust implements.

use crate::{Dice, Graph, Instance, NodeId, Param, Place, ProgramError, View};

/// Guarded rules that read a node and its neighbours, and change that node.
///
/// A program never sees a store, a lock or a mode. To be of use in the modes that allow stale
/// reads it must be self-stabilizing: from any states it reaches states in which no node is
/// enabled, and those are a right answer. One that never falls silent, such as a token ring, says
/// which states are [`legitimate`](Self::legitimate).
pub trait Program: Send + Sync + 'static {
    /// The variables of one node.
    type State;

    /// The state under `--start zero`, and what a missing or unreadable record stands for.
    fn start(&self, node: NodeId) -> Self::State;

    /// An arbitrary state, for `--start random` and injected faults. Include illegal ones.
    fn random(&self, place: &Place<'_>, dice: &mut Dice) -> Self::State;

    /// Whether some rule's guard holds. The run ends when this is false everywhere.
    fn is_enabled(&self, view: &View<'_, Self::State>) -> bool;

    /// Fires one rule of an enabled node. `None` sits this visit out; the node stays enabled.
    fn step(
        &self,
        view: &View<'_, Self::State>,
        dice: &mut Dice,
    ) -> Result<Option<Self::State>, ProgramError>;

    /// The state as the text of its record. Keep it short.
    fn encode(&self, state: &Self::State) -> String;

    /// The inverse of [`encode`](Self::encode); `None` for any other text.
    fn decode(&self, text: &str) -> Option<Self::State>;

    /// What `answer.csv` says about a node in this state.
    fn answer(&self, state: &Self::State) -> Answer;

    /// Judges the final answers, one for each node. Share no code with the guards, so that one
    /// mistake cannot hide in both.
    fn check(&self, graph: &Graph, answers: &[Answer]) -> Result<(), ProgramError>;

    /// Refuses a graph on which the program cannot end. It is asked before anything is written.
    fn admit(&self, _graph: &Graph) -> Result<(), ProgramError> {
        Ok(())
    }

    /// The program's parameters with their defaults, which give their types. The rules read them
    /// with [`Place::param`].
    fn params(&self) -> Vec<(&str, Param)> {
        Vec::new()
    }

    /// How many hops away the rules read: 1, or 2 for [`View::state_of`] a neighbour's neighbour.
    /// Locks and monitors then cover that distance too.
    fn radius(&self) -> u8 {
        1
    }

    /// [`start`](Self::start), for a start state that depends on the root, the node count or a
    /// parameter.
    fn start_at(&self, place: &Place<'_>) -> Self::State {
        self.start(place.node)
    }

    /// Named cells for `answer.csv`, in place of [`answer`](Self::answer). Every state must give
    /// the same names.
    fn answer_columns(&self, _state: &Self::State) -> Vec<(&str, Answer)> {
        Vec::new()
    }

    /// [`check`](Self::check), for a check that needs the root, a parameter or the whole states.
    fn check_states(
        &self,
        instance: &Instance,
        states: &[Self::State],
    ) -> Result<(), ProgramError> {
        let answers: Vec<_> = states.iter().map(|state| self.answer(state)).collect();
        self.check(instance.graph(), &answers)
    }

    /// A state that gives this row of `answer.csv`, for a run that starts from an earlier answer.
    /// `cells` has each column's name and text. By default the column `value` is decoded.
    fn restore(&self, _place: &Place<'_>, cells: &[(&str, &str)]) -> Option<Self::State> {
        self.decode(value_cell(cells)?)
    }

    /// The test of the legitimate states, for a program that need not fall silent. It is written
    /// as `Some(|instance, states| ...)`. Without one, legitimate means that no node is enabled.
    #[expect(clippy::type_complexity, reason = "an alias would hide what to write")]
    fn legitimate(&self) -> Option<fn(&Instance, &[Self::State]) -> bool> {
        None
    }

    /// Every state that the node can have, for the search of worst cases. Without them, it takes
    /// those that [`random`](Self::random) can give.
    fn states(&self, _place: &Place<'_>) -> Option<Vec<Self::State>> {
        None
    }
}

pub fn value_cell<'a>(cells: &[(&str, &'a str)]) -> Option<&'a str> {
    cells.iter().find(|(column, _)| *column == "value").map(|&(_, text)| text)
}

/// One node's part of the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Answer {
    /// An empty cell: single, or not coloured.
    Nothing,
    /// A colour, or any other number.
    Number(i64),
    /// Another node, written as the input names it.
    Node(NodeId),
}
