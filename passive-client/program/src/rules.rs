//! A program seen through its encoding, so that one engine serves every state type and scripts.

use smallvec::SmallVec;

use crate::dice::Falls;
use crate::{Answer, Dice, Graph, NodeId, Place, ProgramError};

/// The most falls of the dice that are listed for one call, and two more for each node read.
const MOST_FALLS: usize = 4096;

/// An encoded state. An empty one may also be a missing record.
pub type Value = SmallVec<[u8; 16]>;

/// A node's record as read: `None` if it is missing.
pub type Stored<'a> = Option<&'a [u8]>;

/// The records of the nodes that a node reads, in ascending order.
pub type Around<'a, 'b> = &'b mut dyn Iterator<Item = Stored<'a>>;

/// What a visit to a node comes to.
#[derive(Debug, PartialEq)]
pub enum Action {
    /// The node is not enabled.
    Quiet,
    /// The node is enabled, and makes no move this time.
    SitOut,
    /// The node moves to this state.
    Write(Value),
}

/// Whether a program could make some move.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Legality {
    /// Some fall of the dice gives it.
    Legal,
    /// None does.
    Illegal,
    /// The dice can fall in too many ways to list, and none of those tried gives it.
    Unknown,
}

/// What a program's `legitimate` says of all the nodes' states.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Legitimacy {
    /// Whether they are legitimate.
    pub holds: bool,
    /// The nodes whose states it may have read, in ascending order. No other can change it.
    pub rests_on: Vec<NodeId>,
}

/// What a program's check says of the final states.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Check {
    /// They are a right answer.
    Passed,
    /// They are wrong, for this reason.
    Failed(ProgramError),
    /// The program has no check.
    Absent,
}

/// One column of the answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Column {
    /// Its heading.
    pub name: String,
    /// One cell for each node.
    pub cells: Vec<String>,
}

/// One cell of one node's answer. A node is left as its number if the rules may lack its name.
#[derive(Debug)]
pub enum Cell {
    /// Text that stands as it is.
    Text(String),
    /// A node, to be written under its name.
    Node(NodeId),
}

/// Every node's answer, in the forms that the program gives.
#[derive(Debug, Default)]
pub struct Answers {
    /// From [`Program::answer`](crate::Program::answer).
    pub values: Option<Vec<Answer>>,
    /// The columns of `answer.csv`.
    pub columns: Vec<Column>,
}

impl Answers {
    /// Adds a node's named cells. They must have the names of the first node's.
    pub fn push_row(&mut self, is_first: bool, row: Vec<(String, String)>) -> Result<(), String> {
        if is_first {
            if row.iter().any(|(name, _)| name == "node") {
                return Err("the answer's first column is already called node".to_owned());
            }
            let column = |(name, _): &(String, _)| Column { name: name.clone(), cells: Vec::new() };
            self.columns = row.iter().map(column).collect();
        }
        let differs = || "the answer must have the same columns at every node".to_owned();
        if row.len() != self.columns.len() {
            return Err(differs());
        }
        for (name, cell) in row {
            let column = self.columns.iter_mut().find(|column| column.name == name);
            column.ok_or_else(differs)?.cells.push(cell);
        }
        Ok(())
    }
}

/// The `neighbours` of a [`Place`] given here are the nodes that it reads. At radius 2 those are
/// its neighbours in the square of the graph, and only the rules know the graph itself.
pub trait Rules: Send + Sync {
    /// The state of `node` at a zero start.
    fn start(&self, node: NodeId) -> Result<Value, ProgramError>;
    /// An arbitrary state.
    fn random(&self, place: &Place<'_>, dice: &mut Dice) -> Result<Value, ProgramError>;
    /// Whether some rule's guard holds.
    fn is_enabled(
        &self,
        place: Place<'_>,
        own: Stored<'_>,
        around: Around<'_, '_>,
    ) -> Result<bool, ProgramError>;
    /// Fires one rule, if the node is enabled.
    fn act(
        &self,
        place: Place<'_>,
        own: Stored<'_>,
        around: Around<'_, '_>,
        dice: &mut Dice,
    ) -> Result<Action, ProgramError>;
    /// One node's cells by their columns. It fails if they depend on another node's state.
    fn answer(&self, node: NodeId, own: Stored<'_>) -> Result<Vec<(String, Cell)>, ProgramError>;
    /// `records` has one for each node.
    fn answers(&self, records: &[Stored<'_>]) -> Result<Answers, ProgramError>;
    /// `graph` is for the rules that hold no [`Instance`](crate::Instance).
    fn check(&self, graph: &Graph, records: &[Stored<'_>]) -> Result<Check, ProgramError>;
    /// A state that gives this row of an answer. Only rules that hold an instance know names.
    fn restore(&self, node: NodeId, cells: &[(&str, &str)]) -> Result<Value, ProgramError>;
    /// Refuses a graph on which the program cannot end.
    fn admit(&self, graph: &Graph) -> Result<(), ProgramError>;
    /// `records` has one for each node. `None` if the program has no such test.
    fn legitimate(&self, records: &[Stored<'_>]) -> Result<Option<Legitimacy>, ProgramError>;
    /// Every state that the node can have. `None` if the program does not list them.
    fn states(&self, place: &Place<'_>) -> Result<Option<Vec<Value>>, ProgramError>;

    /// Whether a visit that read `own` and `around` could write `next`.
    fn could_write(
        &self,
        place: Place<'_>,
        own: Stored<'_>,
        around: &[Stored<'_>],
        next: &[u8],
    ) -> Result<Legality, ProgramError> {
        let mut falls = falls_at(&place);
        while let Some((action, _)) =
            falls.next(|dice| self.act(place, own, &mut around.iter().copied(), dice))
        {
            if matches!(action?, Action::Write(value) if value[..] == *next) {
                return Ok(Legality::Legal);
            }
        }
        Ok(if falls.were_all() { Legality::Illegal } else { Legality::Unknown })
    }
}

/// Enough for a coin and a choice among the node's colours, whatever its degree.
pub(crate) fn falls_at(place: &Place<'_>) -> Falls {
    Falls::new(MOST_FALLS + 2 * place.neighbours.len())
}
