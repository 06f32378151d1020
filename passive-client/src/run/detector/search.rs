//! The search for termination: two readings of every replica, with a barrier between them.
//!
//! A write after the first reading can only stem from an action that began before it. The barrier
//! flushes those, and the second reading sees them.

use std::time::Duration;

use super::Board;
use super::survey::{Surveyor, fingerprint};
use crate::NodeId;
use crate::planted::{self, Bug};
use crate::run::roles::Termination;
use crate::run::signal::Signal;
use crate::run::store::Patience;
use crate::run::{Run, RunError};

/// Unsettled nodes remembered from a reading. While one of them is still unsettled, reading the
/// whole graph again is pointless.
const WITNESSES: usize = 16;

pub struct Search<'a> {
    run: &'a Run,
    board: &'a Signal<Board>,
    surveyor: Surveyor,
    witnesses: Vec<NodeId>,
    /// Before this, only quiet clients prompt a whole reading.
    next_reading: Duration,
    /// After this there is one anyway: a stale replica may be what keeps the clients moving.
    overdue: Duration,
}

impl<'a> Search<'a> {
    pub fn new(run: &'a Run, board: &'a Signal<Board>, surveyor: Surveyor) -> Self {
        let overdue = 30 * run.settings().heartbeat;
        Self { run, board, surveyor, witnesses: Vec::new(), next_reading: Duration::ZERO, overdue }
    }

    fn elapsed(&self) -> Duration {
        self.board.read(|board| board.elapsed(self.run.env().now()))
    }

    pub async fn run(mut self) -> Result<Termination, RunError> {
        let settings = self.run.settings();
        self.board.wait_for(|board| board.clock.map(drop)).await;
        // When to give up is for the conductor to say.
        let mut patience = Patience::new(self.run.env(), None);
        loop {
            let (now, overdue) = (|| self.run.env().now(), self.overdue);
            self.board
                .wait_for(|board| (board.is_calm || board.elapsed(now()) >= overdue).then_some(()))
                .await;
            let outcome = self.attempt().await;
            self.board.update(|board| {
                board.repairs = self.surveyor.repairs;
                board.search_blocked = outcome.as_ref().err().map(ToString::to_string);
            });
            match outcome {
                Ok(Some(termination)) => return Ok(termination),
                Ok(None) => patience.succeeded(),
                Err(error) => patience.endure(error).await?,
            }
            // A hub takes many keys to look at.
            let degree = self.witnesses.last().map_or(0, |&node| self.surveyor.graph.degree(node));
            self.run
                .env()
                .sleep(settings.poll_interval(self.elapsed()) * (1 + degree as u32 / 200))
                .await;
        }
    }

    async fn attempt(&mut self) -> Result<Option<Termination>, RunError> {
        let (began, settings) = (self.elapsed(), self.run.settings());
        let is_held = self.run.holds.any();
        if began < self.overdue {
            while let Some(&witness) = self.witnesses.last() {
                if self.surveyor.is_unsettled(witness).await? {
                    return Ok(None);
                }
                self.witnesses.pop();
            }
            let is_quiet = self.board.read(|board| board.is_quiet);
            if is_held || (began < self.next_reading && !is_quiet) {
                return Ok(None);
            }
        }

        let first = self.surveyor.read_all().await?;
        let (enabled, now) = (self.surveyor.enabled(&first.records), self.elapsed());
        self.next_reading = now + now / 20;
        self.overdue = now + (now / 2).max(30 * settings.heartbeat).max(20 * (now - began));
        self.board.update(|board| {
            board.readings += 1;
            board.enabled = Some(enabled.len());
        });
        let unsettled = if enabled.is_empty() { &first.differing } else { &enabled };
        let stride = unsettled.len().div_ceil(WITNESSES).max(1);
        self.witnesses = unsettled.iter().copied().step_by(stride).collect();
        if !self.witnesses.is_empty() || is_held {
            return Ok(None);
        }

        let last_change =
            if planted::is(Bug::NoBarrier) { Duration::ZERO } else { self.barrier().await };
        let second = self.surveyor.read_all().await?;
        self.board.update(|board| board.readings += 1);
        let states = fingerprint(&second.records);
        Ok((second == first).then(|| Termination { last_change, detected: self.elapsed(), states }))
    }

    /// Waits until every client has answered, and gives the time of the last change among them.
    async fn barrier(&self) -> Duration {
        let asked = self.board.update(|board| {
            board.barrier_asked += 1;
            board.barrier_asked
        });
        self.board
            .wait_for(|board| (board.barrier_answered >= asked).then_some(board.last_change))
            .await
    }
}
