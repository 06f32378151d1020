//! The search for termination: two readings of every replica, with a barrier between them.
//!
//! A write after the first reading can only stem from an action that began before it. The barrier
//! flushes those, and the second reading sees them.

use std::time::Duration;

use super::hold::Holds;
use super::scan::Scanner;
use super::shared::Shared;
use crate::NodeId;
use crate::error::RunError;
use crate::planted::{self, Bug};
use crate::records::{Termination, fingerprint};
use crate::signal::Signal;
use crate::store::{ControlStore, Retry};

/// Unsettled nodes remembered from a reading. While one of them is still unsettled, reading the
/// whole graph again is pointless.
const WITNESSES: usize = 16;

pub struct Search<'a> {
    control: &'a ControlStore,
    holds: &'a Holds,
    shared: &'a Signal<Shared>,
    scanner: Scanner,
    witnesses: Vec<NodeId>,
    /// Before this, only quiet clients prompt a whole reading.
    next_reading: Duration,
    /// After this there is one anyway: a stale replica may be what keeps the clients moving.
    overdue: Duration,
}

impl<'a> Search<'a> {
    pub fn new(
        control: &'a ControlStore,
        holds: &'a Holds,
        shared: &'a Signal<Shared>,
        scanner: Scanner,
    ) -> Self {
        let overdue = 30 * control.spec().heartbeat;
        Self {
            control,
            holds,
            shared,
            scanner,
            witnesses: Vec::new(),
            next_reading: Duration::ZERO,
            overdue,
        }
    }

    fn elapsed(&self) -> Duration {
        self.shared.read(|shared| shared.elapsed(self.control.env().now()))
    }

    pub async fn run(mut self) -> Result<Termination, RunError> {
        let spec = self.control.spec();
        let env = self.control.env();
        self.shared.wait_for(|shared| shared.clock.map(drop)).await;
        // When to give up is for the coordinator to say.
        let mut retry = Retry::new(env, None);
        loop {
            // Only another attempt tells the coordinator that a missing replica is back.
            let is_due = |shared: &Shared| {
                shared.is_calm
                    || shared.search_blocked.is_some()
                    || shared.elapsed(env.now()) >= self.overdue
            };
            self.shared.wait_for(|shared| is_due(shared).then_some(())).await;
            let outcome = self.attempt().await;
            self.shared.update(|shared| {
                shared.repairs = self.scanner.repairs;
                shared.search_blocked = outcome.as_ref().err().map(ToString::to_string);
            });
            match outcome {
                Ok(Some(termination)) => return Ok(termination),
                Ok(None) => retry.succeeded(),
                Err(error) => retry.endure(error).await?,
            }
            // A hub takes many keys to look at.
            let degree =
                self.witnesses.last().map_or(0, |&node| self.scanner.topology.reach().degree(node));
            env.sleep(spec.poll_interval(self.elapsed()) * (1 + degree as u32 / 200)).await;
        }
    }

    async fn attempt(&mut self) -> Result<Option<Termination>, RunError> {
        let began = self.elapsed();
        let spec = self.control.spec();
        let holds = self.holds.counts();
        self.scanner.follow_graph().await?;
        // A client on an older graph may still move a node that is not enabled on this one.
        let is_graph_settled =
            self.shared.read(|shared| shared.graph_changes) == self.scanner.topology.changes;
        let is_held = !is_graph_settled || (holds.holds > 0 && holds.waiting() == 0);
        if began < self.overdue {
            while let Some(&witness) = self.witnesses.last() {
                if self.scanner.is_unsettled(witness).await? {
                    return Ok(None);
                }
                self.witnesses.pop();
            }
            let is_quiet = self.shared.read(|shared| shared.is_quiet);
            if is_held || (began < self.next_reading && !is_quiet) {
                return Ok(None);
            }
        }

        let first = self.scanner.read_all().await?;
        let enabled = self.scanner.enabled(&first.states)?;
        let now = self.elapsed();
        self.next_reading = now + now / 20;
        self.overdue = now + (now / 2).max(30 * spec.heartbeat).max(20 * (now - began));
        self.shared.update(|shared| {
            shared.readings += 1;
            shared.enabled = Some(enabled.len());
        });
        let unsettled = if enabled.is_empty() { &first.differing } else { &enabled };
        let stride = unsettled.len().div_ceil(WITNESSES).max(1);
        self.witnesses = unsettled.iter().copied().step_by(stride).collect();
        // An observed run does not terminate. It is read only to repair the replicas that stay behind.
        if !self.witnesses.is_empty() || is_held || spec.observe.is_some() {
            return Ok(None);
        }

        let last_change =
            if planted::is(Bug::NoBarrier) { Duration::ZERO } else { self.barrier().await };
        let second = self.scanner.read_all().await?;
        self.shared.update(|shared| shared.readings += 1);
        if second != first {
            return Ok(None);
        }
        self.holds.answer(holds);
        let states = fingerprint(second.states.iter());
        Ok((holds.holds == 0).then(|| Termination {
            last_change,
            detected: self.elapsed(),
            states,
        }))
    }

    /// Waits until every client has answered, and gives the time of the last change among them.
    async fn barrier(&self) -> Duration {
        let asked = self.shared.update(|shared| {
            shared.barrier_asked += 1;
            shared.barrier_asked
        });
        self.shared
            .wait_for(|shared| (shared.barrier_answered >= asked).then_some(shared.last_change))
            .await
    }
}
