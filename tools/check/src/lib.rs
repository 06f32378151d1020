//! Testing a program's rules in memory, before any cluster.
//!
//! [`trial`] runs them from random states under one daemon. [`search`] follows every choice of a
//! daemon on a graph of a few nodes.

mod counterexample;
mod search;
mod space;
mod subject;
mod trial;

pub use counterexample::{Counterexample, Flaw};
use passive_program::Dice;
use serde::Serialize;
pub use subject::{Subject, small_graphs};
use trial::Trial;

/// The trials under stale reads on each small graph, which the search does not cover.
const STALE_STARTS: u64 = 10;

/// Who decides which enabled nodes move, and what they read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Daemon {
    /// One node at a time, as in the mode seq.
    Central,
    /// All enabled nodes at once.
    Synchronous,
    /// Any of them at once.
    Distributed,
    /// One at a time, on states that are up to two rounds old.
    Stale,
}

pub struct Checker {
    pub seed: u64,
    /// Random starts on each graph.
    pub starts: u64,
    /// The rounds after which a trial is given up; `None` to go by the graph's size.
    pub rounds: Option<u64>,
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
    /// The moves and the rounds of each trial that ended without a flaw.
    pub moves: Vec<u64>,
    pub rounds: Vec<u64>,
    /// The shortest, from trials and search together.
    pub counterexample: Option<Counterexample>,
}

#[derive(Default, Serialize)]
pub struct Searched {
    pub graphs: usize,
    /// Those on which it reached every configuration that follows from the states drawn.
    pub exhausted_graphs: usize,
    pub configurations: usize,
}

impl std::fmt::Display for Daemon {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

impl Findings {
    pub fn new(daemon: Daemon) -> Self {
        Self { daemon, trials: 0, moves: Vec::new(), rounds: Vec::new(), counterexample: None }
    }

    fn add(&mut self, found: Option<Counterexample>) {
        let both = self.counterexample.take().into_iter().chain(found);
        self.counterexample = both.min_by_key(Counterexample::length);
    }
}

impl Checker {
    /// Runs the trials that are reported, on `subject`.
    pub fn try_out(&mut self, subject: &Subject) {
        for index in 0..self.findings.len() {
            for start in 0..self.starts {
                let ended = self.trial(subject, index, start);
                let findings = &mut self.findings[index];
                findings.trials += 1;
                findings.moves.extend(ended.map(|ended| ended.moves));
                findings.rounds.extend(ended.map(|ended| ended.rounds));
                // One that does not end takes the longest, and a second would say no more.
                let found = findings.counterexample.as_ref();
                if ended.is_none() && found.is_some_and(|found| found.flaw != Flaw::Wrong) {
                    break;
                }
            }
        }
    }

    fn trial(&mut self, subject: &Subject, index: usize, start: u64) -> Option<trial::Ended> {
        let rounds = self.rounds.unwrap_or(5_000 + 20 * subject.graph.node_count() as u64);
        let dice = Dice::new(self.seed, &subject.name, start);
        match Trial::run(subject, self.findings[index].daemon, rounds, dice) {
            Ok(ended) => {
                self.lacks_check |= !ended.is_checked;
                Some(ended)
            }
            Err(found) => {
                self.findings[index].add(Some(*found));
                None
            }
        }
    }

    /// Searches `subject`, which has a few nodes, through at most about `budget` configurations.
    pub fn search(&mut self, subject: &Subject, budget: usize) {
        let daemons: Vec<_> = self.findings.iter().map(|findings| findings.daemon).collect();
        if let Some(index) = daemons.iter().position(|&daemon| daemon == Daemon::Stale) {
            for start in 0..STALE_STARTS {
                let found = self.findings[index].counterexample.as_ref();
                if found.is_none_or(|found| found.length().0 >= subject.graph.node_count()) {
                    self.trial(subject, index, start);
                }
            }
        }
        let found = search::search(subject, &daemons, self.seed, budget, &mut self.searched);
        for counterexample in found {
            let of_daemon = |findings: &&mut Findings| findings.daemon == counterexample.daemon;
            if let Some(findings) = self.findings.iter_mut().find(of_daemon) {
                findings.add(Some(counterexample));
            }
        }
    }

    pub fn shortest(&self) -> Option<&Counterexample> {
        let all = self.findings.iter().filter_map(|findings| findings.counterexample.as_ref());
        all.min_by_key(|found| found.length())
    }
}
