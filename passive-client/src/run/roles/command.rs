//! The record through which the detector starts, questions and ends a run.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use voldemort_proto::Versioned;

use crate::run::lab::to_json;
use crate::run::store::{Need, Version, Writer};
use crate::run::{Run, RunError};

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
    /// The time limit was reached.
    TimeLimit,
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
    pub termination: Option<Termination>,
    pub ending: Option<Ending>,
}

/// An ending is final, whatever its version: `stop` writes beside the detector's heartbeats.
pub type Rank = (bool, Version);

impl Command {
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

impl Run {
    /// `None` once every replica says that there is no command.
    pub(in crate::run) async fn read_command(&self) -> Result<Option<(Rank, Command)>, RunError> {
        let copies = self.replicas().read_surely(self.keys.command()).await?;
        Command::newest(&copies.key, copies.versions())
    }

    pub(in crate::run) async fn expect_command(&self) -> Result<Command, RunError> {
        let found = self.lab.briefly().retry(|| self.read_command()).await?;
        Ok(found.ok_or_else(|| RunError::NotLoaded(self.id().to_owned()))?.1)
    }

    /// Ends the run for `ending`, unless it has ended already. Does not wait for its roles.
    pub async fn end(&self, ending: Ending) -> Result<(), RunError> {
        let attempt = || async {
            let copies = self.replicas().read_surely(self.keys.command()).await?;
            let newest = Command::newest(&copies.key, copies.versions())?;
            let (_, command) = newest.ok_or_else(|| RunError::NotLoaded(self.id().to_owned()))?;
            if command.ending.is_none() {
                let ended =
                    to_json(&copies.key, &Command { ending: Some(ending.clone()), ..command })?;
                let version = Writer::as_outsider(&copies.key, ended, &copies.clock())?;
                self.replicas().write(&copies.key, &version, Need::Reachable).await?;
            }
            Ok(())
        };
        self.lab.briefly().retry(attempt).await
    }

    /// Ends the run, and waits until its clients, proxies, monitors and detector have left.
    pub async fn stop(&self) -> Result<(), RunError> {
        self.end(Ending::Stopped).await?;
        self.await_departure(&[self.needed_roles(), vec![super::Role::Detector]].concat()).await
    }
}
