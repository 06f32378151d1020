//! Routes, quorums, and counting answers toward them.

use std::fmt;
use std::str::FromStr;

use smallvec::SmallVec;

use crate::{Error, MissedQuorum, NodeFailure, StoreDefinition};

/// How a call reaches the replicas of a key.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Route {
    /// As the Java client does. A read asks the first R live replicas, and others if those fail.
    /// A put goes to the first live replica alone, and then to the rest at once.
    #[default]
    Master,
    /// Ask all replicas at once and wait for R or W of them, in at most two rounds.
    Fanout,
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Master => "master",
            Self::Fanout => "fanout",
        })
    }
}

impl FromStr for Route {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text {
            "master" => Ok(Self::Master),
            "fanout" => Ok(Self::Fanout),
            _ => Err(Error::Config(format!("a route is master or fanout, not {text:?}"))),
        }
    }
}

/// How many replicas must answer a read (R) and acknowledge a write (W). It parses from `R,W`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Quorum {
    reads: usize,
    writes: usize,
    preferred_reads: usize,
    preferred_writes: usize,
}

impl Quorum {
    /// Exactly these counts.
    pub const fn new(reads: usize, writes: usize) -> Self {
        Self { reads, writes, preferred_reads: reads, preferred_writes: writes }
    }

    /// Waits for more replicas than are required, as long as they are up.
    #[must_use]
    pub fn preferring(self, reads: usize, writes: usize) -> Self {
        Self {
            preferred_reads: reads.max(self.reads),
            preferred_writes: writes.max(self.writes),
            ..self
        }
    }

    /// R.
    pub fn reads(self) -> usize {
        self.reads
    }

    /// W.
    pub fn writes(self) -> usize {
        self.writes
    }

    pub(super) fn of(store: &StoreDefinition) -> Self {
        Self::new(store.required_reads, store.required_writes)
            .preferring(store.preferred_reads.unwrap_or(0), store.preferred_writes.unwrap_or(0))
    }

    pub(super) fn check(self, store: &str, replicas: usize) -> Result<Self, Error> {
        let counts = [self.reads, self.writes, self.preferred_reads, self.preferred_writes];
        if counts.iter().all(|count| (1..=replicas).contains(count)) {
            return Ok(self);
        }
        Err(Error::Config(format!(
            "the quorum R={}, W={} does not fit store {store:?}: each must be from 1 to N={replicas}",
            if self.reads == 0 { 0 } else { self.preferred_reads },
            if self.writes == 0 { 0 } else { self.preferred_writes },
        )))
    }

    pub(super) fn for_reads(self, zones: usize) -> Need {
        Need { required: self.reads, preferred: self.preferred_reads.max(zones), zones }
    }

    pub(super) fn for_writes(self, zones: usize) -> Need {
        Need { required: self.writes, preferred: self.preferred_writes, zones }
    }
}

impl FromStr for Quorum {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let count = |text: &str| text.trim().parse().ok().filter(|&count| count > 0);
        let quorum = text.split_once(',').and_then(|(r, w)| Some(Self::new(count(r)?, count(w)?)));
        quorum
            .ok_or_else(|| Error::Config(format!("a quorum is R,W, both at least 1, not {text:?}")))
    }
}

/// What one call waits for.
#[derive(Clone, Copy, Debug)]
pub struct Need {
    pub required: usize,
    pub preferred: usize,
    /// How many different zones must answer.
    pub zones: usize,
}

/// The answers and failures of one call so far.
#[derive(Debug)]
pub struct Tally {
    pub need: Need,
    pub answers: usize,
    zones: SmallVec<[u16; 4]>,
    failures: Vec<NodeFailure>,
}

impl Tally {
    pub fn new(need: Need) -> Self {
        Self { need, answers: 0, zones: SmallVec::new(), failures: Vec::new() }
    }

    pub fn answered(&mut self, node: u16, zone: u16) {
        self.answers += 1;
        if !self.has_zone(zone) {
            self.zones.push(zone);
        }
        self.failures.retain(|failure| failure.id != node);
    }

    /// Keeps a node's first failure: a second round often fails only because of the first.
    pub fn failed(&mut self, failure: NodeFailure) {
        if !self.failures.iter().any(|earlier| earlier.id == failure.id) {
            self.failures.push(failure);
        }
    }

    pub fn has_zone(&self, zone: u16) -> bool {
        self.zones.contains(&zone)
    }

    pub fn has_enough_zones(&self) -> bool {
        self.zones.len() >= self.need.zones
    }

    /// Whether the call may succeed.
    pub fn is_met(&self) -> bool {
        self.answers >= self.need.required && self.has_enough_zones()
    }

    /// Whether there is nothing more to wait for.
    pub fn is_complete(&self) -> bool {
        self.answers >= self.need.preferred && self.has_enough_zones()
    }

    pub fn missed(&self, operation: &'static str, may_have_landed: bool) -> Error {
        let mut failures = self.failures.clone();
        failures.sort_by_key(|failure| failure.id);
        Error::Quorum(Box::new(MissedQuorum {
            operation,
            needed: self.need.required,
            got: self.answers,
            zones: (self.need.zones > 1 && !self.has_enough_zones())
                .then_some((self.need.zones, self.zones.len())),
            failures,
            may_have_landed,
        }))
    }
}
