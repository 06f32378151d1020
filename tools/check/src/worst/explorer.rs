//! What the two searches past the limit share: drawing starts and steps, within an effort.

use passive_program::{Dice, NodeId};

use super::run::{Halt, Run, Step, apply};
use crate::Schedule;
use crate::views::{State, Views};

/// For each node, the steps for which legitimate states are watched.
const WATCHED_STEPS: usize = 16;
/// A pass ends once the configurations that it has kept hold this many states.
pub const MOST_STATES_KEPT: usize = 1 << 24;
/// What an enabled node adds to a configuration's score.
pub const NODE_SCORE: u64 = 100;
const PROGRESS_EVERY: usize = 1024;

pub struct Explorer<'v, 'a> {
    pub views: &'v mut Views<'a>,
    pub daemon: Schedule,
    pub dice: Dice,
    /// The configurations that may be looked at, and those that were.
    pub effort: usize,
    pub spent: usize,
    pub on_progress: &'v dyn Fn(usize, usize),
}

impl Explorer<'_, '_> {
    /// For the search that takes the program to have no dice.
    pub fn must_stop(&self) -> bool {
        self.spent >= self.effort || self.views.has_dice
    }

    pub fn spend(&mut self) {
        self.spent += 1;
        if self.spent.is_multiple_of(PROGRESS_EVERY) {
            (self.on_progress)(self.spent, self.effort);
        }
    }

    pub fn random_start(&mut self) -> Result<Vec<State>, Halt> {
        let nodes = self.views.subject.graph.nodes();
        nodes.map(|node| Ok(self.views.random(node, &mut self.dice)?)).collect()
    }

    /// `start`, with the states of one node or a few drawn again.
    pub fn mutated(&mut self, start: &[State]) -> Result<Vec<State>, Halt> {
        let mut states = start.to_vec();
        loop {
            let node = self.dice.below(states.len() as u64) as NodeId;
            states[node as usize] = self.views.random(node, &mut self.dice)?;
            if self.dice.one_in(2) {
                return Ok(states);
            }
        }
    }

    /// Any of the daemon's choices among the `enabled`.
    pub fn any_choice(&mut self, enabled: &[NodeId]) -> Vec<NodeId> {
        let one = self.dice.choose(enabled).copied();
        let is_chosen = |&node: &NodeId| match self.daemon {
            Schedule::Synchronous => true,
            Schedule::Central | Schedule::Random => Some(node) == one,
            Schedule::Distributed => Some(node) == one || self.dice.one_in(2),
        };
        enabled.iter().copied().filter(is_chosen).collect()
    }

    pub fn step(&mut self, states: &[State], chosen: &[NodeId]) -> Result<Step, Halt> {
        let mut step = Vec::new();
        for &node in chosen {
            let next = self.views.draw(node, states, &mut self.dice)?;
            if next != states[node as usize] {
                step.push((node, next));
            }
        }
        Ok(step)
    }

    /// Goes on at random from the end of `run`, for a step that leaves the legitimate states.
    pub fn relapse_after(&mut self, run: &Run) -> Result<Option<Run>, Halt> {
        let mut states = run.after(run.steps.len());
        if !self.views.subject.rules.has_legitimate() || !self.views.is_legitimate(&states)? {
            return Ok(None);
        }
        for _ in 0..WATCHED_STEPS * states.len() {
            let before = states.clone();
            let enabled = self.views.enabled(&states)?;
            let chosen = self.any_choice(&enabled);
            apply(&self.step(&before, &chosen)?, &mut states);
            if !self.views.is_legitimate(&states)? {
                return Ok(Some(Run::through(&[before, states])));
            }
        }
        Ok(None)
    }
}
