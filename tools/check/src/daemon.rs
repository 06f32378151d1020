//! Who chooses the nodes that move.

use serde::Serialize;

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

/// A daemon whose runs can be counted exactly. Its nodes read the current states.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Schedule {
    /// One node at a time.
    Central,
    /// All enabled nodes at once.
    Synchronous,
    /// Any of them at once.
    Distributed,
    /// One node at a time, drawn by lot. Only visits that change a state count.
    Random,
}

impl std::fmt::Display for Daemon {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

impl std::fmt::Display for Schedule {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}
