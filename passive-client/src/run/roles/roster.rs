//! Who is there, judged by whose record keeps changing.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Serialize;

use super::command::Rank;
use super::{Command, Ending, Phase, Report, Role, Status};
use crate::run::detector::DetectorReport;
use crate::run::store::{Need, Version};
use crate::run::{ClientReport, Progress, Run, RunError};

/// Whether a role is filled.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Attendance {
    /// No process has taken it.
    Absent,
    /// Its record keeps changing.
    Live,
    /// Its record has stopped changing: the process is dead or cut off.
    Silent,
    /// Its process has exited.
    Left,
    /// Its process has exited with this error.
    Failed(String),
}

/// How far a run has got.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Stage {
    /// Its records are not all there.
    Loading,
    /// Its clock has not started.
    Waiting,
    /// Its clients are at work.
    Running,
    /// It has terminated, and its clients stay up.
    Watching,
    /// It is over.
    Ended(Ending),
}

/// A run as it is now.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Census {
    /// How far it has got.
    pub stage: Stage,
    /// Each role that it needs, and the owner if it has one.
    pub roles: Vec<(Role, Attendance)>,
    /// What its detector last reported.
    pub progress: Option<Progress>,
}

#[derive(Clone, Debug)]
struct Entry {
    version: Version,
    status: Status,
    changed_at: Duration,
    /// Whether a change was seen, and not only the first reading.
    has_moved: bool,
}

#[derive(Clone, Debug)]
pub struct Roster {
    entries: BTreeMap<Role, Entry>,
    command: Option<(Rank, Command)>,
    /// Whether every replica said at the last reading that there is no command.
    pub is_cleaned: bool,
    /// When the last reading that succeeded began. Nobody falls silent while the store is down.
    read_at: Duration,
    lease: Duration,
}

impl Roster {
    pub fn new(run: &Run) -> Self {
        let (read_at, lease) = (run.env().now(), run.settings().lease());
        Self { entries: BTreeMap::new(), command: None, is_cleaned: false, read_at, lease }
    }

    /// Reads the command and the records of `roles`.
    pub async fn refresh(&mut self, run: &Run, roles: &[Role]) -> Result<(), RunError> {
        let asked = run.env().now();
        let keys = roles.iter().map(|&role| run.keys.status(role)).chain([run.keys.command()]);
        let all = run.replicas().read_many(keys.collect(), Need::Reachable).await?;
        for (&role, copies) in roles.iter().zip(&all) {
            let known = self.entries.get(&role).map(|entry| entry.version);
            if copies.newest().map(|newest| Version::of(&newest.clock)) > known
                && let Some((version, status)) = Status::of(copies)?
            {
                let (changed_at, has_moved) = (run.env().now(), known.is_some());
                self.entries.insert(role, Entry { version, status, changed_at, has_moved });
            }
        }
        let copies = &all[roles.len()];
        let newest = Command::newest(&copies.key, copies.versions())?;
        self.is_cleaned = newest.is_none() && copies.complete;
        let rank = |command: &Option<(Rank, Command)>| command.as_ref().map(|(rank, _)| *rank);
        if rank(&newest) > rank(&self.command) {
            self.command = newest;
        }
        self.read_at = asked;
        Ok(())
    }

    pub fn command(&self) -> Option<&Command> {
        self.command.as_ref().map(|(_, command)| command)
    }

    /// Takes `command` as the newest, whether or not the store has got it.
    pub fn assume(&mut self, command: Command) {
        self.command = Some(((command.ending.is_some(), Version::default()), command));
    }

    pub fn status(&self, role: Role) -> Option<&Status> {
        self.entries.get(&role).map(|entry| &entry.status)
    }

    pub fn statuses(&self) -> impl Iterator<Item = (Role, &Status)> {
        self.entries.iter().map(|(&role, entry)| (role, &entry.status))
    }

    pub fn clients(&self) -> impl Iterator<Item = (u32, &ClientReport)> {
        self.statuses().filter_map(|(role, status)| match (role, &status.report) {
            (Role::Client(id), Report::Client(report)) => Some((id, &**report)),
            _ => None,
        })
    }

    pub fn detector(&self) -> Option<&DetectorReport> {
        match &self.status(Role::Detector)?.report {
            Report::Detector(report) => Some(report),
            _ => None,
        }
    }

    /// Whether the role's record has changed since it was first read.
    pub fn has_moved(&self, role: Role) -> bool {
        self.entries.get(&role).is_some_and(|entry| entry.has_moved)
    }

    /// A role counts as live until it has been silent for a lease.
    pub fn attendance(&self, role: Role) -> Attendance {
        let Some(entry) = self.entries.get(&role) else { return Attendance::Absent };
        match &entry.status.failure {
            Some(failure) => Attendance::Failed(failure.clone()),
            None if entry.status.left => Attendance::Left,
            None if self.read_at > entry.changed_at + self.lease => Attendance::Silent,
            None => Attendance::Live,
        }
    }

    pub fn is_live(&self, role: Role) -> bool {
        self.attendance(role) == Attendance::Live
    }

    pub fn stage(&self) -> Stage {
        match self.command() {
            None => Stage::Loading,
            Some(Command { ending: Some(ending), .. }) => Stage::Ended(ending.clone()),
            Some(Command { termination: Some(_), .. }) => Stage::Watching,
            Some(Command { phase: Phase::Running, .. }) => Stage::Running,
            Some(_) => Stage::Waiting,
        }
    }
}

impl Run {
    /// Reads the records of `roles` until `is_settled` holds.
    pub(in crate::run) async fn watch_roles(
        &self,
        roles: &[Role],
        is_settled: impl Fn(&Roster) -> bool,
    ) -> Result<Roster, RunError> {
        let (mut roster, mut patience) = (Roster::new(self), self.lab.briefly());
        let began = self.env().now();
        loop {
            match roster.refresh(self, roles).await {
                Ok(()) if is_settled(&roster) => return Ok(roster),
                Ok(()) => patience.succeeded(),
                Err(error) => patience.endure(error).await?,
            }
            self.env().sleep(self.settings().poll_interval(self.env().now() - began)).await;
        }
    }

    pub(in crate::run) async fn await_departure(&self, roles: &[Role]) -> Result<(), RunError> {
        let all_gone =
            |roster: &Roster| roster.is_cleaned || !roles.iter().any(|&role| roster.is_live(role));
        self.watch_roles(roles, all_gone).await.map(drop)
    }

    /// Finds out who is there. Telling a silent role from a live one takes a few heartbeats.
    pub async fn census(&self) -> Result<Census, RunError> {
        let roles = self.every_role();
        let is_known = |roster: &Roster, role| roster.has_moved(role) || !roster.is_live(role);
        let all_known = |roster: &Roster| roles.iter().all(|&role| is_known(roster, role));
        let roster = self.watch_roles(&roles, all_known).await?;
        let attendances = roles.iter().map(|&role| (role, roster.attendance(role)));
        Ok(Census {
            stage: roster.stage(),
            roles: attendances
                .filter(|entry| *entry != (Role::Owner, Attendance::Absent))
                .collect(),
            progress: roster.detector().map(|report| report.progress.clone()),
        })
    }
}
