//! Claiming a role, and showing that its holder is alive.

use std::time::Duration;

use bytes::Bytes;
use voldemort_proto::{Quorum, Route, VectorClock, Versioned};

use crate::error::RunError;
use crate::records::{Phase, Report, Share, Slot, Status, Version, Writer, to_json};
use crate::spec::{Role, RunSpec, Skip};
use crate::store::{ControlStore, Copies, Need, unless_transient};

/// The right to a role.
pub struct Lease {
    control: ControlStore,
    role: Role,
    key: Bytes,
    status: Status,
    writer: Writer,
}

impl Lease {
    /// Takes `role`, unless another process shows signs of life in it. `first_report` is given
    /// what the previous holder last reported.
    pub async fn claim(
        control: &ControlStore,
        role: Role,
        first_report: impl FnOnce(Option<Report>) -> Report,
    ) -> Result<Self, RunError> {
        expect_role(control.spec(), role)?;
        let previous = await_vacancy(control, role).await?;
        let incarnation =
            previous.as_ref().map_or(0, |status| status.incarnation).saturating_add(1);
        let status = Status {
            nonce: control.env().unique(),
            incarnation,
            left: false,
            failure: None,
            control_requests: 0,
            report: first_report(previous.map(|status| status.report)),
        };
        let key = control.keys.status(role);
        let writer = Writer::new(incarnation);
        let lease = Self { control: control.clone(), role, key, status, writer };
        let claim = lease.next_version()?;
        control.retry().run(|| lease.compete(&claim)).await?;
        Ok(lease)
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
        let store = self.control.replicas().store().clone();
        let store = store.with_route(Route::Master).with_quorum(Quorum::new(1, 1))?;
        match store.put_exact(self.key.clone(), claim.clone()).await {
            Err(error) if error.is_obsolete() => self.confirm().await,
            result => Ok(result?),
        }
    }

    async fn confirm(&self) -> Result<(), RunError> {
        match read_status(&self.control, self.role).await? {
            Some((_, newest)) if newest.nonce != self.status.nonce => {
                Err(RunError::RoleTaken(self.role))
            }
            _ => Ok(()),
        }
    }

    async fn write(&self) -> Result<(), RunError> {
        let taken = self
            .control
            .replicas()
            .write(&self.key, &self.next_version()?, Need::Reachable)
            .await?;
        if taken { Ok(()) } else { self.confirm().await }
    }

    fn set(&mut self, report: Report) {
        self.status.report = report;
        self.status.control_requests = self.control.replicas().requests();
    }

    /// A sign of life. An unreachable store is no error here: the next one may get through.
    pub async fn beat(&mut self, report: Report) -> Result<(), RunError> {
        self.set(report);
        unless_transient(self.write().await)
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
            match self.control.replicas().read_value(self.control.keys.manifest()).await? {
                Some(_) => self.write().await,
                None => self.remove_traces(share).await,
            }
        };
        let said = self.control.lab.brief_retry().run(say_so).await;
        outcome.and_then(|value| said.map(|()| value))
    }

    /// A role that was cut off while its run was cleaned may have brought keys back since. Nobody
    /// else can find those, so it deletes them itself.
    async fn remove_traces(&self, share: &Share) -> Result<(), RunError> {
        let mut slots = share.edge_slots(self.control.spec());
        slots.extend(share.nodes.iter().copied().map(Slot::Node));
        if self.control.spec().skip != Skip::None {
            slots.extend(share.nodes.iter().copied().map(Slot::QuietSince));
            slots.extend(share.neighbours.iter().copied().map(Slot::NeighbourChange));
        }
        self.control.delete_slots(slots.into_iter()).await?;
        self.control.delete(vec![self.key.clone(), self.control.keys.command()]).await
    }
}

pub fn expect_role(spec: &RunSpec, role: Role) -> Result<(), RunError> {
    let range = match role {
        _ if spec.every_role().contains(&role) => return Ok(()),
        Role::Proxy(_) if !spec.proxied => "it adds no delay".to_owned(),
        Role::Monitor(_) if spec.monitor_count() == 0 => {
            format!("mode {} has no monitors", spec.mode)
        }
        Role::Proxy(_) => format!("its machines are 0 to {}", spec.machines - 1),
        Role::Monitor(_) => format!("its monitors are 0 to {}", spec.monitor_count() - 1),
        _ => format!("its clients are 0 to {}", spec.clients - 1),
    };
    Err(RunError::NoSuchRole { role, range })
}

fn newest_status(copies: &Copies) -> Result<Option<(Version, Status)>, RunError> {
    copies.newest().map(|newest| Status::decode(&copies.key, newest)).transpose()
}

async fn read_status(
    control: &ControlStore,
    role: Role,
) -> Result<Option<(Version, Status)>, RunError> {
    newest_status(&control.replicas().read(control.keys.status(role), Need::Reachable).await?)
}

/// Once a run has begun, each role has had a holder. If no status is found then, the replicas that
/// answered may have come back empty, so the others must be heard too.
async fn look_for_holder(control: &ControlStore, role: Role) -> Result<Copies, RunError> {
    let key = control.keys.status(role);
    let copies = control.replicas().read(key.clone(), Need::Reachable).await?;
    let is_doubtful = copies.newest().is_none() && !copies.complete;
    if is_doubtful && control.expect_command().await?.phase != Phase::Waiting {
        return control.replicas().read_surely(key).await;
    }
    Ok(copies)
}

/// The last status of `role`, once its holder has left or has been silent for a lease.
async fn await_vacancy(control: &ControlStore, role: Role) -> Result<Option<Status>, RunError> {
    let copies = control.retry().run(|| look_for_holder(control, role)).await?;
    let Some((mut known, mut status)) = newest_status(&copies)? else { return Ok(None) };
    // Each of these may return with a later status, which a dead holder can have left there.
    let mut unheard_replicas = control.lab.replica_count().saturating_sub(copies.held.len());
    let env = control.env();
    let spec = control.spec();
    let mut deadline = env.now() + spec.lease();
    if !status.left {
        tracing::info!("{role} has run before; waiting to see whether it is still alive");
    }
    while !status.left && env.now() < deadline {
        env.sleep((spec.heartbeat / 4).min(Duration::from_millis(250))).await;
        if let Some((version, newer)) = control.retry().run(|| read_status(control, role)).await?
            && version > known
        {
            if !newer.left && unheard_replicas == 0 {
                return Err(RunError::RoleTaken(role));
            }
            unheard_replicas = unheard_replicas.saturating_sub(1);
            deadline = env.now() + spec.lease();
            (known, status) = (version, newer);
        }
    }
    Ok(Some(status))
}
