//! The configurations of a program on a small graph, and the steps between them.

use std::rc::Rc;

use passive_program::{Dice, NodeId, ProgramError};
use rustc_hash::FxHashMap;

use super::Subject;

/// Draws of each node's `random`, and of a step that uses the dice.
const START_DRAWS: usize = 64;
const STEP_DRAWS: usize = 24;
/// Further draws of each step in a livelock, in case the dice have a rare way out.
const THOROUGH_DRAWS: usize = 2000;
/// A step with more outcomes is followed in part, and never taken for a part of a livelock.
const MOST_OUTCOMES: usize = 6;

/// A state, by its place in the table of all that were met.
type State = u32;
/// Each node's state.
type Configuration = Rc<[State]>;
/// One bit for each node.
pub type NodeSet = u32;

/// What the visits of one node gave on one view. There is no state if it is not enabled.
#[derive(Clone, Default)]
struct Outcomes {
    states: Vec<State>,
    /// The dice can give nothing else, as far as drawing can tell.
    is_sure: bool,
    is_partial: bool,
}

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
    dice: Dice,
    places: FxHashMap<Configuration, usize>,
    texts: Vec<Rc<str>>,
    numbers: FxHashMap<Rc<str>, State>,
    /// By a node, followed by its state and those that it reads.
    outcomes: FxHashMap<Vec<u32>, Outcomes>,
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
            dice: Dice::new(seed, "steps", 0),
            places: FxHashMap::default(),
            texts: Vec::new(),
            numbers: FxHashMap::default(),
            outcomes: FxHashMap::default(),
        }
    }

    pub fn states_at(&self, vertex: usize) -> Vec<&str> {
        self.vertices[vertex].states.iter().map(|&state| &*self.texts[state as usize]).collect()
    }

    fn number(&mut self, text: String) -> State {
        *self.numbers.entry(text.into()).or_insert_with_key(|text| {
            self.texts.push(Rc::clone(text));
            self.texts.len() as State - 1
        })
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
            let mut states = vec![self.number(rules.start(node)?)];
            for _ in 0..START_DRAWS {
                let state = self.number(rules.random(node, dice)?);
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
        self.vertices.clear();
        self.places.clear();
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
        for node in self.subject.graph.nodes() {
            let view = self.view(node, &states);
            if !self.outcomes.contains_key(&view) {
                self.draw_outcomes(node, &states, STEP_DRAWS)?;
            }
            let of_node = self.outcomes[&view].clone();
            enabled |= NodeSet::from(!of_node.states.is_empty()) << node;
            outcomes.push(of_node);
        }
        let mut actions = Vec::new();
        for nodes in (1..=enabled).filter(|nodes| nodes & !enabled == 0) {
            let moving = || members(nodes).map(|node| (node as usize, &outcomes[node as usize]));
            let mut next = states.to_vec();
            let mut targets = Vec::new();
            for mut digits in 0..moving().map(|(_, outcomes)| outcomes.states.len()).product() {
                for (node, outcomes) in moving() {
                    next[node] = outcomes.states[digits % outcomes.states.len()];
                    digits /= outcomes.states.len();
                }
                targets.push(self.vertex(&next));
            }
            let is_partial = moving().any(|(_, outcomes)| outcomes.is_partial);
            actions.push(Action { nodes, targets, is_partial });
        }
        self.vertices[vertex].enabled = enabled;
        self.vertices[vertex].actions = actions;
        Ok(())
    }

    fn view(&self, node: NodeId, states: &[State]) -> Vec<u32> {
        let read = self.subject.rules.reads(node).iter().map(|&other| states[other as usize]);
        [node, states[node as usize]].into_iter().chain(read).collect()
    }

    /// Whether the draws showed anything new.
    fn draw_outcomes(
        &mut self,
        node: NodeId,
        states: &[State],
        draws: usize,
    ) -> Result<bool, ProgramError> {
        let view = self.view(node, states);
        let mut known = self.outcomes.get(&view).cloned().unwrap_or_default();
        let mut has_news = false;
        for _ in 0..draws {
            if known.is_sure || known.is_partial {
                break;
            }
            let before = self.dice.clone();
            let text_of = |other: NodeId| &*self.texts[states[other as usize] as usize];
            let next = self.subject.rules.visit(node, text_of, &mut self.dice)?;
            known.is_sure = self.dice == before;
            let next = next.map(|text| self.number(text));
            if let Some(next) = next.filter(|next| !known.states.contains(next)) {
                has_news = true;
                known.is_partial = known.states.len() == MOST_OUTCOMES;
                known.states.extend((!known.is_partial).then_some(next));
            }
        }
        known.is_sure |= draws == THOROUGH_DRAWS;
        self.outcomes.insert(view, known);
        Ok(has_news)
    }

    /// Draws the steps at `vertex` many more times. If that shows a new outcome, the space must be
    /// explored again.
    pub fn has_rare_outcome(&mut self, vertex: usize) -> Result<bool, ProgramError> {
        let states = Rc::clone(&self.vertices[vertex].states);
        let mut has_news = false;
        for node in members(self.vertices[vertex].enabled) {
            has_news |= self.draw_outcomes(node, &states, THOROUGH_DRAWS)?;
        }
        Ok(has_news)
    }
}
