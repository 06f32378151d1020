//! Looking for flaws: by [`trial`]s from random states, and by a [`search`] that follows every
//! choice of a daemon on a graph of a few nodes.

use passive_program::Dice;
use serde::Serialize;

use crate::search::{self, Searched};
use crate::trial::{self, Trial};
use crate::{Counterexample, Daemon, Flaw, Subject};

/// The trials under stale reads on each small graph, which the search does not cover.
const STALE_STARTS: u64 = 10;

pub struct Checker {
    seed: u64,
    starts: u64,
    rounds: Option<u64>,
    pub findings: Vec<Findings>,
    pub searched: Searched,
    /// Whether some final states went unjudged, for want of a check.
    pub lacks_check: bool,
}

/// What was found under one daemon.
#[derive(Serialize)]
pub struct Findings {
    pub daemon: Daemon,
    pub trials: u64,
    /// The trials in which a rule failed.
    pub crashed: u64,
    /// The moves and the rounds of each trial that ended without a flaw.
    pub moves: Vec<u64>,
    pub rounds: Vec<u64>,
    /// An error if there was one, and else the shortest, from trials and search together.
    pub counterexample: Option<Counterexample>,
}

impl Findings {
    fn new(daemon: Daemon) -> Self {
        Self {
            daemon,
            trials: 0,
            crashed: 0,
            moves: Vec::new(),
            rounds: Vec::new(),
            counterexample: None,
        }
    }

    fn add(&mut self, found: Counterexample) {
        let both = self.counterexample.take().into_iter().chain([found]);
        self.counterexample = both.min_by_key(Counterexample::precedence);
    }
}

impl Checker {
    /// It makes `starts` trials on each graph, and gives one up after `rounds`. Without those it
    /// goes by the graph's size.
    pub fn new(daemons: &[Daemon], seed: u64, starts: u64, rounds: Option<u64>) -> Self {
        let findings = daemons.iter().copied().map(Findings::new).collect();
        Self { seed, starts, rounds, findings, searched: Searched::default(), lacks_check: false }
    }

    /// Runs the trials that are reported, on `subject`.
    pub fn try_out(&mut self, subject: &Subject) {
        for index in 0..self.findings.len() {
            for start in 0..self.starts {
                let ended = self.trial(subject, index, start);
                let findings = &mut self.findings[index];
                findings.trials += 1;
                match ended {
                    Ok(ended) => {
                        findings.moves.push(ended.moves);
                        findings.rounds.push(ended.rounds);
                    }
                    Err(Flaw::Error) => findings.crashed += 1,
                    // One that does not end takes the longest, and a second would say no more.
                    Err(Flaw::NoEnd) => break,
                    Err(_) => {}
                }
            }
        }
    }

    fn trial(&mut self, subject: &Subject, index: usize, start: u64) -> Result<trial::Ended, Flaw> {
        let rounds = self.rounds.unwrap_or(5_000 + 20 * subject.graph.node_count() as u64);
        let dice = Dice::new(self.seed, &subject.name, start);
        match Trial::run(subject, self.findings[index].daemon, rounds, dice) {
            Ok(ended) => {
                self.lacks_check |= !ended.is_checked;
                Ok(ended)
            }
            Err(found) => {
                let flaw = found.flaw;
                self.findings[index].add(*found);
                Err(flaw)
            }
        }
    }

    /// Searches `subject`, which has a few nodes, through at most about `budget` configurations.
    pub fn search(&mut self, subject: &Subject, budget: usize) {
        let daemons: Vec<_> = self.findings.iter().map(|findings| findings.daemon).collect();
        if let Some(index) = daemons.iter().position(|&daemon| daemon == Daemon::Stale) {
            for start in 0..STALE_STARTS {
                let found = self.findings[index].counterexample.as_ref();
                if found.is_none_or(|found| found.nodes >= subject.graph.node_count()) {
                    _ = self.trial(subject, index, start);
                }
            }
        }
        let found = search::search(subject, &daemons, self.seed, budget, &mut self.searched);
        for counterexample in found {
            let of_daemon = |findings: &&mut Findings| findings.daemon == counterexample.daemon;
            if let Some(findings) = self.findings.iter_mut().find(of_daemon) {
                findings.add(counterexample);
            }
        }
    }

    pub fn shortest(&self) -> Option<&Counterexample> {
        let all = self.findings.iter().filter_map(|findings| findings.counterexample.as_ref());
        all.min_by_key(|found| found.precedence())
    }
}
