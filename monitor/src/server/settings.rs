//! What a monitor is told at its start.

use std::time::Duration;

/// How a monitor decides that two sections conflict.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Test {
    /// Neither had seen the other finish.
    #[default]
    Counter,
    /// As `Counter`, and a hand-over that the replicas may have shown as an overlap raises a false
    /// alarm. The [crate's page](crate#markers) says what clients must report for it.
    Markers,
    /// Their times overlap, give or take the skew. See [`Conjunction`](crate::detect::Conjunction).
    Clock {
        /// The most by which two clients' wall clocks differ.
        skew: Duration,
    },
}

/// How a [`Monitor`](super::Monitor) is set up.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Settings {
    /// Reporters with another token are turned away. It guards against mix-ups and is no secret.
    pub run: String,
    /// This monitor's number, from 0.
    pub shard: u32,
    /// How many monitors the run has. Reporters must agree on this and on `shard`.
    pub shards: u32,
    /// Raise this at each start of a shard's monitor. A reporter never goes back to a lower one,
    /// so a replaced process that is still alive cannot grant from outdated announcements.
    pub generation: u64,
    /// The test for mutual exclusion.
    pub test: Test,
}

impl Settings {
    /// The only monitor of `run`, with the counter test.
    pub fn new(run: impl Into<String>) -> Self {
        Self { run: run.into(), shard: 0, shards: 1, generation: 0, test: Test::default() }
    }
}
