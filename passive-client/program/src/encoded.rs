//! The rules of a program that is written in Rust.

use std::sync::Arc;

use smallvec::SmallVec;

use super::rules::{Action, Answers, Around, Cell, Check, Legitimacy, Rules, Stored, Value};
use crate::{Answer, Dice, Graph, Instance, NodeId, Place, Program, ProgramError, View};

pub struct Encoded<P> {
    program: Arc<P>,
    /// None for the paper's programs, which need no more than a client's share of the graph.
    instance: Option<Arc<Instance>>,
}

impl<P: Program> Encoded<P> {
    pub fn new(program: impl Into<Arc<P>>, instance: Option<Arc<Instance>>) -> Self {
        Self { program: program.into(), instance }
    }

    /// The node's place in the graph itself, whatever it reads.
    fn place<'a>(&'a self, reading: Place<'a>) -> Place<'a> {
        self.instance.as_ref().map_or(reading, |instance| instance.place(reading.node))
    }

    fn start_state(&self, node: NodeId) -> P::State {
        match &self.instance {
            Some(instance) => self.program.start_at(&instance.place(node)),
            None => self.program.start(node),
        }
    }

    fn decode(&self, stored: Stored<'_>) -> Option<P::State> {
        self.program.decode(str::from_utf8(stored?).ok()?)
    }

    fn decode_or_start(&self, node: NodeId, stored: Stored<'_>) -> P::State {
        self.decode(stored).unwrap_or_else(|| self.start_state(node))
    }

    fn decode_all(&self, records: &[Stored<'_>]) -> Vec<P::State> {
        (0..).zip(records).map(|(node, &stored)| self.decode_or_start(node, stored)).collect()
    }

    fn encode(&self, state: &P::State) -> Value {
        Value::from_slice(self.program.encode(state).as_bytes())
    }

    fn with_view<T>(
        &self,
        reading: Place<'_>,
        state: &P::State,
        records: Around<'_, '_>,
        look: impl FnOnce(&View<'_, P::State>) -> T,
    ) -> T {
        let place = self.place(reading);
        let mut around = SmallVec::<[P::State; 8]>::new();
        let mut distant = Vec::new();
        for (&node, stored) in reading.neighbours.iter().zip(records) {
            let state = self.decode_or_start(node, stored);
            if place.neighbours.get(around.len()) == Some(&node) {
                around.push(state);
            } else {
                distant.push((node, state));
            }
        }
        look(&View::new(place, state, &around).with_distant(&distant))
    }

    fn cell(&self, answer: Answer) -> String {
        match (answer, &self.instance) {
            (Answer::Nothing, _) => String::new(),
            (Answer::Number(number), _) => number.to_string(),
            (Answer::Node(node), Some(instance)) if instance.graph().nodes().contains(&node) => {
                instance.graph().name(node).into_owned()
            }
            (Answer::Node(node), _) => format!("#{node}"),
        }
    }
}

impl<P: Program> Rules for Encoded<P> {
    fn start(&self, node: NodeId) -> Result<Value, ProgramError> {
        Ok(self.encode(&self.start_state(node)))
    }

    fn random(&self, place: &Place<'_>, dice: &mut Dice) -> Result<Value, ProgramError> {
        Ok(self.encode(&self.program.random(&self.place(*place), dice)))
    }

    fn is_enabled(
        &self,
        place: Place<'_>,
        own: Stored<'_>,
        around: Around<'_, '_>,
    ) -> Result<bool, ProgramError> {
        let Some(state) = self.decode(own) else { return Ok(true) };
        Ok(self.with_view(place, &state, around, |view| self.program.is_enabled(view)))
    }

    fn act(
        &self,
        place: Place<'_>,
        own: Stored<'_>,
        around: Around<'_, '_>,
        dice: &mut Dice,
    ) -> Result<Action, ProgramError> {
        let decoded = self.decode(own);
        let must_rewrite = decoded.is_none();
        let state = decoded.unwrap_or_else(|| self.start_state(place.node));
        let fired = self.with_view(place, &state, around, |view| {
            self.program.is_enabled(view).then(|| self.program.step(view, dice)).transpose()
        })?;
        let value = match fired {
            Some(Some(next)) => self.encode(&next),
            _ if must_rewrite => self.encode(&state),
            Some(None) => return Ok(Action::SitOut),
            None => return Ok(Action::Quiet),
        };
        // Otherwise the node would be rewritten for ever.
        if self.decode(Some(&value)).is_none() {
            let reason = "the program's decode refuses what its encode wrote";
            return Err(ProgramError::new(reason).at([place.node]));
        }
        Ok(Action::Write(value))
    }

    fn answer(&self, node: NodeId, own: Stored<'_>) -> Result<Vec<(String, Cell)>, ProgramError> {
        let state = self.decode_or_start(node, own);
        let mut columns = self.program.answer_columns(&state);
        if columns.is_empty() {
            columns.push(("value", self.program.answer(&state)));
        }
        let cell = |answer| match answer {
            Answer::Node(node) => Cell::Node(node),
            answer => Cell::Text(self.cell(answer)),
        };
        Ok(columns.into_iter().map(|(name, answer)| (name.to_owned(), cell(answer))).collect())
    }

    fn answers(&self, records: &[Stored<'_>]) -> Result<Answers, ProgramError> {
        let states = self.decode_all(records);
        let values = states.iter().map(|state| self.program.answer(state)).collect();
        let mut answers = Answers { values: Some(values), columns: Vec::new() };
        for (node, state) in (0..).zip(&states) {
            let cells = self.program.answer_columns(state).into_iter();
            let row = cells.map(|(name, answer)| (name.to_owned(), self.cell(answer))).collect();
            answers.push_row(node == 0, row).map_err(|why| ProgramError::new(why).at([node]))?;
        }
        Ok(answers)
    }

    fn check(&self, graph: &Graph, records: &[Stored<'_>]) -> Result<Check, ProgramError> {
        let states = self.decode_all(records);
        let checked = match &self.instance {
            Some(instance) => self.program.check_states(instance, &states),
            None => {
                let answers: Vec<_> = states.iter().map(|s| self.program.answer(s)).collect();
                self.program.check(graph, &answers)
            }
        };
        Ok(checked.map_or_else(Check::Failed, |()| Check::Passed))
    }

    fn restore(&self, node: NodeId, cells: &[(&str, &str)]) -> Result<Value, ProgramError> {
        let state = self.program.restore(&self.place(Place::new(node, &[], 0)), cells);
        let refuse = || ProgramError::new(format!("no state has the answer {cells:?}")).at([node]);
        Ok(self.encode(&state.ok_or_else(refuse)?))
    }

    fn admit(&self, graph: &Graph) -> Result<(), ProgramError> {
        self.program.admit(graph)
    }

    fn legitimate(&self, records: &[Stored<'_>]) -> Result<Option<Legitimacy>, ProgramError> {
        let (Some(test), Some(instance)) = (self.program.legitimate(), &self.instance) else {
            return Ok(None);
        };
        let holds = test(instance, &self.decode_all(records));
        Ok(Some(Legitimacy { holds, rests_on: instance.graph().nodes().collect() }))
    }

    fn states(&self, place: &Place<'_>) -> Result<Option<Vec<Value>>, ProgramError> {
        let states = self.program.states(&self.place(*place));
        Ok(states.map(|states| states.iter().map(|state| self.encode(state)).collect()))
    }
}
