//! The configurations of a program on a small graph, and the steps between them.

use std::rc::Rc;

use passive_program::{Dice, NodeId, ProgramError};
use rustc_hash::FxHashMap;

use crate::Subject;
use crate::views::{Outcomes, State, Views};

/// Draws of each node's `random`.
const START_DRAWS: usize = 64;
/// A step with more outcomes is followed in part, and never taken for a part of a livelock.
const MOST_OUTCOMES: usize = 6;

/// Each node's state.
type Configuration = Rc<[State]>;
/// One bit for each node.
pub type NodeSet = u32;

/// One choice of the daemon, and where the dice can take it.
pub struct Action {
    pub nodes: NodeSet,
    pub targets: Vec<usize>,
    pub is_partial: bool,
}

pub struct Vertex {
    states: Configuration,
    pub is_start: bool,
    pub is_explored: bool,
    /// By the program's own test, if it has one.
    pub is_legitimate: bool,
    pub enabled: NodeSet,
    pub actions: Vec<Action>,
    pub error: Option<ProgramError>,
}

pub struct Space<'a> {
    pub subject: &'a Subject,
    pub vertices: Vec<Vertex>,
    /// Whether every combination of the states drawn was followed to its ends.
    pub is_exhausted: bool,
    seed: u64,
    places: FxHashMap<Configuration, usize>,
    views: Views<'a>,
}

pub fn members(nodes: NodeSet) -> impl Iterator<Item = NodeId> {
    (0..NodeSet::BITS - nodes.leading_zeros()).filter(move |node| nodes >> node & 1 == 1)
}

impl<'a> Space<'a> {
    pub fn new(subject: &'a Subject, seed: u64) -> Self {
        Self {
            subject,
            vertices: Vec::new(),
            is_exhausted: false,
            seed,
            places: FxHashMap::default(),
            views: Views::new(subject, MOST_OUTCOMES),
        }
    }

    pub fn states_at(&self, vertex: usize) -> Vec<&str> {
        self.views.texts(&self.vertices[vertex].states)
    }

    fn vertex(&mut self, states: &[State]) -> usize {
        if let Some(&place) = self.places.get(states) {
            return place;
        }
        let states = Configuration::from(states);
        self.places.insert(Rc::clone(&states), self.vertices.len());
        self.vertices.push(Vertex {
            states,
            is_start: false,
            is_explored: false,
            is_legitimate: false,
            enabled: 0,
            actions: Vec::new(),
            error: None,
        });
        self.vertices.len() - 1
    }

    /// Each node's start state, then the different ones that its `random` gave.
    fn draw_states(&mut self, dice: &mut Dice) -> Result<Vec<Vec<State>>, ProgramError> {
        let rules = &self.subject.rules;
        let mut all = Vec::new();
        for node in self.subject.graph.nodes() {
            let mut states = vec![self.views.number(node, rules.start(node)?)];
            for _ in 0..START_DRAWS {
                let state = self.views.random(node, dice)?;
                if !states.contains(&state) {
                    states.push(state);
                }
            }
            all.push(states);
        }
        Ok(all)
    }

    /// Follows one start after another to its ends, until `budget` configurations are explored.
    /// The starts are all combinations of the states drawn if there are so few, and else a sample.
    pub fn explore(&mut self, budget: usize) -> Result<(), ProgramError> {
        let dice = &mut Dice::new(self.seed, "starts", 0);
        let drawn = self.draw_states(dice)?;
        let combinations: u64 = drawn.iter().map(|states| states.len() as u64).product();
        self.is_exhausted = combinations <= budget as u64;
        let is_sampled = !self.is_exhausted;
        let mut explored = 0;
        for turn in 0..combinations.min(budget as u64) {
            let mut digits = if is_sampled && turn > 0 { dice.below(combinations) } else { turn };
            let mut start = Vec::new();
            for states in &drawn {
                start.push(states[(digits % states.len() as u64) as usize]);
                digits /= states.len() as u64;
            }
            let start = self.vertex(&start);
            self.vertices[start].is_start = true;
            let mut open = vec![start];
            while let Some(vertex) = open.pop() {
                if self.vertices[vertex].is_explored {
                    continue;
                }
                if explored == budget {
                    self.is_exhausted = false;
                    return Ok(());
                }
                explored += 1;
                self.vertices[vertex].is_explored = true;
                self.vertices[vertex].error = self.expand(vertex).err();
                let actions = &self.vertices[vertex].actions;
                self.is_exhausted &= actions.iter().all(|action| !action.is_partial);
                open.extend(actions.iter().flat_map(|action| &action.targets));
            }
        }
        Ok(())
    }

    fn expand(&mut self, vertex: usize) -> Result<(), ProgramError> {
        let states = Rc::clone(&self.vertices[vertex].states);
        let mut outcomes = Vec::new();
        let mut enabled = 0;
        let mut partial = 0;
        for node in self.subject.graph.nodes() {
            let of_node = match self.views.outcomes(node, &states)? {
                Outcomes::Quiet => Vec::new(),
                Outcomes::Listed(listed) => listed.iter().map(|&(state, _)| state).collect(),
                Outcomes::Unlisted => {
                    partial |= 1 << node;
                    self.some_outcomes(node, &states)?
                }
            };
            enabled |= NodeSet::from(!of_node.is_empty()) << node;
            outcomes.push(of_node);
        }
        self.vertices[vertex].is_legitimate =
            self.subject.rules.has_legitimate() && self.views.is_legitimate(&states)?;
        let mut actions = Vec::new();
        for nodes in (1..=enabled).filter(|nodes| nodes & !enabled == 0) {
            let moving = || members(nodes).map(|node| (node as usize, &outcomes[node as usize]));
            let mut next = states.to_vec();
            let mut targets = Vec::new();
            for mut digits in 0..moving().map(|(_, outcomes)| outcomes.len()).product() {
                for (node, outcomes) in moving() {
                    next[node] = outcomes[digits % outcomes.len()];
                    digits /= outcomes.len();
                }
                targets.push(self.vertex(&next));
            }
            actions.push(Action { nodes, targets, is_partial: nodes & partial != 0 });
        }
        self.vertices[vertex].enabled = enabled;
        self.vertices[vertex].actions = actions;
        Ok(())
    }

    /// A few of the many outcomes of a visit. They are the same wherever the node has this view.
    fn some_outcomes(
        &mut self,
        node: NodeId,
        states: &[State],
    ) -> Result<Vec<State>, ProgramError> {
        let dice = &mut Dice::new(self.seed, "steps", node.into());
        let mut drawn = Vec::new();
        for _ in 0..MOST_OUTCOMES {
            drawn.push(self.views.draw(node, states, dice)?);
        }
        drawn.sort_unstable();
        drawn.dedup();
        Ok(drawn)
    }
}
