//! The record through which the detector starts, questions and ends a run.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use voldemort_proto::Versioned;

use super::Version;
use crate::NodeId;
use crate::error::RunError;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Phase {
    #[default]
    Waiting,
    /// The start is near, so followers poll fast.
    Arming,
    Running,
}

/// Why a run ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Ending {
    /// No node is enabled.
    Terminated,
    /// A program that never falls silent has run for its time, or until a journal was full.
    Observed,
    /// The time limit was reached.
    TimeLimit,
    /// These nodes, and perhaps others, stayed enabled and reached no new states.
    Livelock(Vec<NodeId>),
    /// Somebody stopped or cleaned it.
    Stopped,
    /// It could not go on, for this reason.
    Failed(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Termination {
    pub last_change: Duration,
    pub detected: Duration,
    /// A hash of the states that were found, for telling a later change from a wrong answer.
    pub states: u64,
}

/// The latest change of a node that the clients have reported.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LastChange {
    pub at: Duration,
    /// Every client has reported up to this time, so a later change cannot come before it.
    pub none_until: Duration,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Command {
    pub phase: Phase,
    /// The run's time when this was written.
    pub elapsed: Duration,
    /// The writer's wall clock at that moment: a last resort, if every role has restarted.
    pub unix_time: Duration,
    /// The latest barrier that clients are asked to answer.
    pub barrier: u64,
    pub last_change: LastChange,
    pub termination: Option<Termination>,
    pub ending: Option<Ending>,
}

/// An ending is final, whatever its version: `stop` writes beside the detector's heartbeats.
pub type Rank = (bool, Version);

impl Command {
    /// After termination no later change counts.
    pub fn last_change(&self) -> LastChange {
        let last =
            |found: &Termination| LastChange { at: found.last_change, none_until: Duration::MAX };
        self.termination.as_ref().map_or(self.last_change, last)
    }

    pub fn newest<'a>(
        key: &[u8],
        versions: impl IntoIterator<Item = &'a Versioned>,
    ) -> Result<Option<(Rank, Self)>, RunError> {
        let mut newest: Option<(Rank, Self)> = None;
        for version in versions {
            let command: Self = serde_json::from_slice(&version.value)
                .map_err(|error| RunError::record(key, error))?;
            let rank = (command.ending.is_some(), Version::of(&version.clock));
            if newest.as_ref().is_none_or(|(best, _)| rank > *best) {
                newest = Some((rank, command));
            }
        }
        Ok(newest)
    }
}
