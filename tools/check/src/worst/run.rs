//! A run as the search keeps it, and why a search may stop.

use passive_program::{NodeId, ProgramError};

use crate::Flaw;
use crate::execution::{Execution, Move};
use crate::views::{State, Views};

/// The nodes that change, each with its new state.
pub type Step = Vec<(NodeId, State)>;

#[derive(Clone, Default)]
pub struct Run {
    pub start: Vec<State>,
    pub steps: Vec<Step>,
}

pub enum Halt {
    /// The work does not fit the limit.
    TooLarge,
    /// The run shows that the steps have no bound.
    Endless(Flaw, Run),
    Failed(ProgramError),
}

impl From<ProgramError> for Halt {
    fn from(error: ProgramError) -> Self {
        Self::Failed(error)
    }
}

pub fn apply(step: &Step, states: &mut [State]) {
    step.iter().for_each(|&(node, state)| states[node as usize] = state);
}

impl Run {
    pub fn at(start: &[State]) -> Self {
        Self { start: start.to_vec(), steps: Vec::new() }
    }

    /// The run through `configurations`, of which there is at least one.
    pub fn through(configurations: &[Vec<State>]) -> Self {
        let steps = configurations.windows(2).map(|pair| {
            let next = (0..).zip(pair[1].iter().copied());
            next.filter(|&(node, state)| state != pair[0][node as usize]).collect()
        });
        Self { start: configurations[0].clone(), steps: steps.collect() }
    }

    /// The states after the first `steps` steps.
    pub fn after(&self, steps: usize) -> Vec<State> {
        let mut states = self.start.clone();
        self.steps[..steps].iter().for_each(|step| apply(step, &mut states));
        states
    }

    pub fn told(&self, views: &Views<'_>) -> Execution {
        let graph = &views.subject.graph;
        let mut execution = Execution::new(graph, &views.texts(&self.start));
        let mut states = self.start.clone();
        for step in &self.steps {
            let moves = step.iter().map(|&(node, state)| Move {
                node: graph.name(node).into_owned(),
                old: views.text(node, states[node as usize]).to_owned(),
                new: views.text(node, state).to_owned(),
                stale: Vec::new(),
            });
            execution.steps.push(moves.collect());
            apply(step, &mut states);
        }
        execution
    }
}
