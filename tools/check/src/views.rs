//! What each node does on each view. A move depends only on what its node sees, so the rules are
//! fired once for a view, however many configurations share it.

use std::rc::Rc;

use passive_program::{Dice, NodeId, ProgramError};
use rustc_hash::FxHashMap;

use crate::Subject;

/// The views are forgotten once they take about this many 32-bit words.
const MOST_WORDS: usize = 32 << 20;
const WORDS_PER_ENTRY: usize = 24;

/// A state, by its place among those that its node has had.
pub type State = u32;

/// What a visit to a node can give.
#[derive(Clone)]
pub enum Outcomes {
    /// It is not enabled.
    Quiet,
    /// Each state, with its probability.
    Listed(Rc<[(State, f64)]>),
    /// The dice can fall in too many ways.
    Unlisted,
}

#[derive(Clone, Default)]
struct NodeStates {
    texts: Vec<Rc<str>>,
    numbers: FxHashMap<Rc<str>, State>,
}

pub struct Views<'a> {
    pub subject: &'a Subject,
    /// Whether the dice have mattered on any view so far.
    pub has_dice: bool,
    nodes: Vec<NodeStates>,
    /// By a node, followed by its state and those that it reads.
    known: FxHashMap<Box<[u32]>, Outcomes>,
    words: usize,
    key: Vec<u32>,
    most_outcomes: usize,
    /// Listing is dear where it fails, so it is not tried again.
    lists_dice: bool,
}

impl<'a> Views<'a> {
    /// A visit with more than `most_outcomes` counts as unlisted.
    pub fn new(subject: &'a Subject, most_outcomes: usize) -> Self {
        Self {
            subject,
            has_dice: false,
            nodes: vec![NodeStates::default(); subject.graph.node_count()],
            known: FxHashMap::default(),
            words: 0,
            key: Vec::new(),
            most_outcomes,
            lists_dice: true,
        }
    }

    pub fn number(&mut self, node: NodeId, text: String) -> State {
        let NodeStates { texts, numbers } = &mut self.nodes[node as usize];
        *numbers.entry(text.into()).or_insert_with_key(|text| {
            texts.push(Rc::clone(text));
            texts.len() as State - 1
        })
    }

    pub fn text(&self, node: NodeId, state: State) -> &str {
        &self.nodes[node as usize].texts[state as usize]
    }

    pub fn texts(&self, states: &[State]) -> Vec<&str> {
        (0..).zip(states).map(|(node, &state)| self.text(node, state)).collect()
    }

    pub fn random(&mut self, node: NodeId, dice: &mut Dice) -> Result<State, ProgramError> {
        Ok(self.number(node, self.subject.rules.random(node, dice)?))
    }

    pub fn outcomes(&mut self, node: NodeId, states: &[State]) -> Result<Outcomes, ProgramError> {
        self.key.clear();
        self.key.extend([node, states[node as usize]]);
        self.key.extend(self.subject.rules.reads(node).iter().map(|&other| states[other as usize]));
        if let Some(outcomes) = self.known.get(&self.key[..]) {
            return Ok(outcomes.clone());
        }
        let outcomes = self.fire(node, states)?;
        self.words += WORDS_PER_ENTRY + self.key.len();
        match &outcomes {
            Outcomes::Quiet => {}
            Outcomes::Listed(listed) => {
                self.has_dice |= listed.len() > 1;
                self.words += 4 * listed.len();
            }
            Outcomes::Unlisted => self.has_dice = true,
        }
        if self.words > MOST_WORDS {
            self.known.clear();
            self.words = 0;
        }
        self.known.insert(self.key[..].into(), outcomes.clone());
        Ok(outcomes)
    }

    fn fire(&mut self, node: NodeId, states: &[State]) -> Result<Outcomes, ProgramError> {
        let unthrown = Dice::new(0, "views", 0);
        let mut dice = unthrown.clone();
        let Some(next) = self.visit(node, states, &mut dice)? else { return Ok(Outcomes::Quiet) };
        if dice == unthrown {
            return Ok(Outcomes::Listed([(self.number(node, next), 1.0)].into()));
        }
        if self.lists_dice
            && let Some(listed) = self
                .subject
                .rules
                .outcomes(node, |other| self.text(other, states[other as usize]))?
            && listed.len() <= self.most_outcomes
        {
            let listed = listed.into_iter().map(|(text, chance)| (self.number(node, text), chance));
            return Ok(Outcomes::Listed(listed.collect()));
        }
        self.lists_dice = false;
        Ok(Outcomes::Unlisted)
    }

    fn visit(
        &self,
        node: NodeId,
        states: &[State],
        dice: &mut Dice,
    ) -> Result<Option<String>, ProgramError> {
        self.subject.rules.visit(node, |other| self.text(other, states[other as usize]), dice)
    }

    /// The state of `node` after one visit.
    pub fn draw(
        &mut self,
        node: NodeId,
        states: &[State],
        dice: &mut Dice,
    ) -> Result<State, ProgramError> {
        let own = states[node as usize];
        Ok(match self.outcomes(node, states)? {
            Outcomes::Quiet => own,
            Outcomes::Listed(listed) => listed[by_lot(listed.iter().map(|one| one.1), dice)].0,
            Outcomes::Unlisted => {
                self.visit(node, states, dice)?.map_or(own, |text| self.number(node, text))
            }
        })
    }

    pub fn enabled(&mut self, states: &[State]) -> Result<Vec<NodeId>, ProgramError> {
        let mut enabled = Vec::with_capacity(states.len());
        for node in self.subject.graph.nodes() {
            if !matches!(self.outcomes(node, states)?, Outcomes::Quiet) {
                enabled.push(node);
            }
        }
        Ok(enabled)
    }

    /// Without the program's own test, legitimate means that no node is enabled.
    pub fn is_legitimate(&mut self, states: &[State]) -> Result<bool, ProgramError> {
        if self.subject.rules.has_legitimate() {
            let legitimacy = self.subject.rules.legitimate(&self.texts(states))?;
            return Ok(legitimacy.is_some_and(|legitimacy| legitimacy.holds));
        }
        for node in self.subject.graph.nodes() {
            if !matches!(self.outcomes(node, states)?, Outcomes::Quiet) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// The place of one of `chances`, which add up to 1, each drawn as often as it says.
pub fn by_lot(chances: impl ExactSizeIterator<Item = f64>, dice: &mut Dice) -> usize {
    let last = chances.len() - 1;
    let mut left = 1.0;
    for (place, chance) in chances.take(last).enumerate() {
        if dice.chance(chance / left) {
            return place;
        }
        left -= chance;
    }
    last
}
