//! Claiming a role, and showing that its holder is alive.

use std::time::Duration;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use voldemort_proto::{Quorum, Route, VectorClock, Versioned};

use super::{MonitorReport, ProxyReport, Role};
use crate::run::detector::DetectorReport;
use crate::run::lab::to_json;
use crate::run::store::{Copies, Need, Share, Version, Writer};
use crate::run::{ClientReport, Run, RunError};

/// What a role has measured so far.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Report {
    Owner,
    Client(Box<ClientReport>),
    Proxy(ProxyReport),
    Monitor(Box<MonitorReport>),
    Detector(DetectorReport),
}

/// A role's record. Each rewrite is a sign of life.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Status {
    /// Tells two processes apart that claim one role.
    nonce: u64,
    /// 1 for the first process in this role.
    pub incarnation: u32,
    pub left: bool,
    pub failure: Option<String>,
    pub control_requests: u64,
    pub report: Report,
}

impl Status {
    pub fn of(copies: &Copies) -> Result<Option<(Version, Self)>, RunError> {
        let decode = |newest: &Versioned| match serde_json::from_slice(&newest.value) {
            Ok(status) => Ok((Version::of(&newest.clock), status)),
            Err(error) => Err(RunError::record(&copies.key, error)),
        };
        copies.newest().map(decode).transpose()
    }
}

/// The right to a role.
pub struct Presence {
    run: Run,
    role: Role,
    key: Bytes,
    status: Status,
    writer: Writer,
}

impl Presence {
    /// Takes `role`, unless another process shows signs of life in it. `first_report` is given
    /// what the previous holder last reported.
    pub async fn claim(
        run: &Run,
        role: Role,
        first_report: impl FnOnce(Option<Report>) -> Report,
    ) -> Result<Self, RunError> {
        run.expect_role(role)?;
        let previous = await_vacancy(run, role).await?;
        let incarnation =
            previous.as_ref().map_or(0, |status| status.incarnation).saturating_add(1);
        let status = Status {
            nonce: run.env().unique(),
            incarnation,
            left: false,
            failure: None,
            control_requests: 0,
            report: first_report(previous.map(|status| status.report)),
        };
        let (key, writer) = (run.keys.status(role), Writer::new(incarnation));
        let presence = Self { run: run.clone(), role, key, status, writer };
        let claim = presence.next_version()?;
        run.patiently().retry(|| presence.compete(&claim)).await?;
        Ok(presence)
    }

    pub fn incarnation(&self) -> u32 {
        self.status.incarnation
    }

    pub fn report(&self) -> &Report {
        &self.status.report
    }

    fn next_version(&self) -> Result<Versioned, RunError> {
        let text = to_json(&self.key, &self.status)?;
        self.writer.stamp(&self.key, text, &VectorClock::new(), self.writer.next_counter())
    }

    /// Two rivals write the same version, and the key's first replica takes only one.
    async fn compete(&self, claim: &Versioned) -> Result<(), RunError> {
        let store = self.run.replicas().store().clone();
        let store = store.with_route(Route::Master).with_quorum(Quorum::new(1, 1))?;
        match store.put_exact(self.key.clone(), claim.clone()).await {
            Err(error) if error.is_obsolete() => self.confirm().await,
            result => Ok(result?),
        }
    }

    async fn confirm(&self) -> Result<(), RunError> {
        match Status::of(&self.run.replicas().read(self.key.clone(), Need::Reachable).await?)? {
            Some((_, newest)) if newest.nonce != self.status.nonce => {
                Err(RunError::RoleTaken(self.role))
            }
            _ => Ok(()),
        }
    }

    async fn write(&self) -> Result<(), RunError> {
        let taken =
            self.run.replicas().write(&self.key, &self.next_version()?, Need::Reachable).await?;
        if taken { Ok(()) } else { self.confirm().await }
    }

    fn set(&mut self, report: Report) {
        self.status.report = report;
        self.status.control_requests = self.run.replicas().requests();
    }

    /// A sign of life. An unreachable store is no error here: the next one may get through.
    pub async fn beat(&mut self, report: Report) -> Result<(), RunError> {
        self.set(report);
        match self.write().await {
            Err(error) if error.is_transient() => Ok(()),
            result => result,
        }
    }

    /// Gives the role up with a last report, and hands back `outcome`.
    pub async fn leave<T>(
        self,
        report: Report,
        outcome: Result<T, RunError>,
    ) -> Result<T, RunError> {
        self.leave_share(&Share::default(), report, outcome).await
    }

    /// The same for a client, which has written the records of `share`.
    pub async fn leave_share<T>(
        mut self,
        share: &Share,
        report: Report,
        outcome: Result<T, RunError>,
    ) -> Result<T, RunError> {
        if matches!(outcome, Err(RunError::RoleTaken(_))) {
            return outcome;
        }
        self.set(report);
        self.status.left = true;
        self.status.failure = outcome.as_ref().err().map(ToString::to_string);
        let say_so = || async {
            // A write after cleaning would bring the key back.
            match self.run.replicas().read_value(self.run.keys.manifest()).await? {
                Some(_) => self.write().await,
                None => self.run.remove_traces(self.role, share).await,
            }
        };
        let said = self.run.lab.briefly().retry(say_so).await;
        outcome.and_then(|value| said.map(|()| value))
    }
}

/// The last status of `role`, once its holder has left or has been silent for a lease.
async fn await_vacancy(run: &Run, role: Role) -> Result<Option<Status>, RunError> {
    let read = || async {
        Status::of(&run.replicas().read(run.keys.status(role), Need::Reachable).await?)
    };
    let Some((first, mut status)) = run.patiently().retry(read).await? else { return Ok(None) };
    let (env, settings) = (run.env(), run.settings());
    let deadline = env.now() + settings.lease();
    if !status.left {
        tracing::info!("{role} has run before; waiting to see whether it is still alive");
    }
    while !status.left && env.now() < deadline {
        env.sleep((settings.heartbeat / 4).min(Duration::from_millis(250))).await;
        if let Some((version, newer)) = run.patiently().retry(read).await?
            && version > first
        {
            if !newer.left {
                return Err(RunError::RoleTaken(role));
            }
            status = newer;
        }
    }
    Ok(Some(status))
}
