//! One execution from random states, under one daemon.

use std::collections::{BTreeSet, VecDeque};
use std::rc::Rc;

use passive_program::{Dice, NodeId, ProgramError};

use crate::execution::{Move, STEPS_SHOWN};
use crate::subject::RELAPSE;
use crate::{Counterexample, Daemon, Flaw, Subject};

/// A stale read gives the current state, or that at the start of one of this many latest rounds.
const STALE_ROUNDS: usize = 2;
/// For each node, the steps for which legitimate states are watched.
const WATCHED_STEPS: usize = 4;

type States = Vec<Rc<str>>;
/// A node, its next state, and the stale states that it read.
type Visit = (NodeId, String, Vec<(NodeId, Rc<str>)>);

#[derive(Clone, Copy)]
pub struct Ended {
    pub moves: u64,
    pub rounds: u64,
    pub is_checked: bool,
}

/// Why a trial stopped.
enum Stop {
    Silent,
    Legitimate,
    Relapse,
    OutOfRounds,
}

pub struct Trial<'a> {
    subject: &'a Subject,
    dice: Dice,
    start: States,
    states: States,
    /// In ascending order.
    enabled: Vec<NodeId>,
    steps: usize,
    latest_steps: VecDeque<Vec<Move>>,
    moves: u64,
    rounds: u64,
    /// The steps, moves and rounds that it took to the first legitimate states.
    converged: Option<(usize, u64, u64)>,
}

impl<'a> Trial<'a> {
    pub fn run(
        subject: &'a Subject,
        daemon: Daemon,
        most_rounds: u64,
        dice: Dice,
    ) -> Result<Ended, Box<Counterexample>> {
        let mut trial = Self {
            subject,
            dice,
            start: Vec::new(),
            states: Vec::new(),
            enabled: Vec::new(),
            steps: 0,
            latest_steps: VecDeque::new(),
            moves: 0,
            rounds: 0,
            converged: None,
        };
        let judged = match trial.execute(daemon, most_rounds) {
            Ok(Stop::Silent) => subject.judge(&trial.states),
            Ok(Stop::Legitimate) => Ok(true),
            Ok(Stop::Relapse) => Err((Flaw::Relapse, RELAPSE.to_owned())),
            Ok(Stop::OutOfRounds) => {
                let reason = match subject.rules.has_legitimate() {
                    true => format!("No legitimate states came in {most_rounds} rounds."),
                    false => format!("Nodes are still moving after {most_rounds} rounds."),
                };
                Err((Flaw::NoEnd, reason))
            }
            Err(error) => Err(subject.failure(&error)),
        };
        let (_, moves, rounds) = trial.converged.unwrap_or((0, trial.moves, trial.rounds));
        match judged {
            Ok(is_checked) => Ok(Ended { moves, rounds, is_checked }),
            Err(flaw) => {
                let mut found = Counterexample::new(subject, daemon, flaw, &trial.start);
                found.execution.steps_left_out = trial.steps - trial.latest_steps.len();
                found.execution.steps = trial.latest_steps.into();
                Err(found.into())
            }
        }
    }

    fn execute(&mut self, daemon: Daemon, most_rounds: u64) -> Result<Stop, ProgramError> {
        let Subject { graph, rules, .. } = self.subject;
        for node in graph.nodes() {
            self.start.push(rules.random(node, &mut self.dice)?.into());
        }
        self.states = self.start.clone();
        self.watch()?;
        if daemon == Daemon::Stale {
            return self.sweep_on_stale_reads(most_rounds);
        }
        self.look_at_guards(graph.nodes())?;
        while !self.enabled.is_empty() {
            if self.rounds == most_rounds && self.converged.is_none() {
                return Ok(Stop::OutOfRounds);
            }
            if let Some(stop) = self.round(daemon)? {
                return Ok(stop);
            }
        }
        Ok(Stop::Silent)
    }

    /// Puts the states to the program's own test of legitimacy, if it has one.
    fn watch(&mut self) -> Result<Option<Stop>, ProgramError> {
        let rules = &self.subject.rules;
        let is_legitimate =
            rules.has_legitimate() && rules.legitimate(&self.states)?.is_some_and(|it| it.holds);
        if !is_legitimate {
            return Ok(self.converged.map(|_| Stop::Relapse));
        }
        let (since, ..) = *self.converged.get_or_insert((self.steps, self.moves, self.rounds));
        Ok((self.steps - since == WATCHED_STEPS * self.states.len()).then_some(Stop::Legitimate))
    }

    fn look_at_guards(&mut self, nodes: impl Iterator<Item = NodeId>) -> Result<(), ProgramError> {
        for node in nodes {
            let is_enabled = self.subject.rules.is_enabled(node, |n| &self.states[n as usize])?;
            match (self.enabled.binary_search(&node), is_enabled) {
                (Ok(index), false) => _ = self.enabled.remove(index),
                (Err(index), true) => self.enabled.insert(index, node),
                _ => {}
            }
        }
        Ok(())
    }

    /// A round is over once each node that was enabled at its start has been visited or disabled.
    fn round(&mut self, daemon: Daemon) -> Result<Option<Stop>, ProgramError> {
        let rules = &self.subject.rules;
        let mut waiting: BTreeSet<_> = self.enabled.iter().copied().collect();
        self.rounds += 1;
        while !waiting.is_empty() {
            let chosen = self.choose(daemon);
            let mut visits = Vec::new();
            for &node in &chosen {
                let next = rules.visit(node, |n| &self.states[n as usize], &mut self.dice)?;
                visits.extend(next.map(|next| (node, next, Vec::new())));
                waiting.remove(&node);
            }
            self.step(visits);
            if let Some(stop) = self.watch()? {
                return Ok(Some(stop));
            }
            let readers = chosen.iter().flat_map(|&node| rules.reads(node)).chain(&chosen);
            let touched: BTreeSet<_> = readers.copied().collect();
            self.look_at_guards(touched.iter().copied())?;
            for node in touched.iter().filter(|node| self.enabled.binary_search(node).is_err()) {
                waiting.remove(node);
            }
        }
        Ok(None)
    }

    fn choose(&mut self, daemon: Daemon) -> Vec<NodeId> {
        let one = self.dice.choose(&self.enabled).copied();
        if daemon == Daemon::Central {
            return Vec::from_iter(one);
        }
        let is_chosen = |&node: &NodeId| {
            daemon == Daemon::Synchronous || Some(node) == one || self.dice.one_in(2)
        };
        self.enabled.iter().copied().filter(is_chosen).collect()
    }

    /// Each round visits every node, in a new order. It is silent once no read can be stale.
    ///
    /// It ends at the first legitimate states, since a relapse on a stale read is no flaw of the rules.
    fn sweep_on_stale_reads(&mut self, most_rounds: u64) -> Result<Stop, ProgramError> {
        let Subject { graph, rules, .. } = self.subject;
        let mut earlier = VecDeque::new();
        let mut order: Vec<_> = graph.nodes().collect();
        for round in 1..=most_rounds {
            earlier.truncate(STALE_ROUNDS - 1);
            earlier.push_front(self.states.clone());
            let steps_before = self.steps;
            for place in 0..order.len() {
                let drawn = place + self.dice.below((order.len() - place) as u64) as usize;
                order.swap(place, drawn);
                let node = order[place];
                let mut stale = Vec::new();
                for &other in rules.reads(node) {
                    let then = earlier.get(self.dice.below(STALE_ROUNDS as u64 + 1) as usize);
                    let read = then.map(|states: &States| &states[other as usize]);
                    let read = read.filter(|&read| *read != self.states[other as usize]);
                    stale.extend(read.map(|read| (other, Rc::clone(read))));
                }
                let state_of = |other: NodeId| match stale.binary_search_by_key(&other, |s| s.0) {
                    Ok(index) => &*stale[index].1,
                    Err(_) => &*self.states[other as usize],
                };
                if let Some(next) = rules.visit(node, state_of, &mut self.dice)? {
                    self.step(vec![(node, next, stale)]);
                    self.rounds = round;
                    self.watch()?;
                }
                if self.converged.is_some() {
                    return Ok(Stop::Legitimate);
                }
            }
            if self.steps == steps_before && earlier.iter().all(|states| *states == self.states) {
                return Ok(Stop::Silent);
            }
        }
        Ok(Stop::OutOfRounds)
    }

    fn step(&mut self, visits: Vec<Visit>) {
        let name = |node| self.subject.graph.name(node).into_owned();
        let mut step = Vec::new();
        for (node, new, stale) in visits {
            let old = std::mem::replace(&mut self.states[node as usize], new.as_str().into());
            self.moves += u64::from(*old != new);
            let stale = stale.iter().map(|(other, state)| (name(*other), state.to_string()));
            step.push(Move { node: name(node), old: old.to_string(), new, stale: stale.collect() });
        }
        self.steps += 1;
        if self.latest_steps.len() == STEPS_SHOWN {
            self.latest_steps.pop_front();
        }
        self.latest_steps.push_back(step);
    }
}
