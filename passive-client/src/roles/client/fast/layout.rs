//! What the rounds of the fast engine need of a layout.

use std::time::Duration;

use super::local::{Local, Round, Sight};
use crate::error::RunError;
use crate::roles::client::session::Session;

/// Rounds without work after which a client pauses between rounds.
pub const IDLE_ROUNDS: u64 = 4;
/// Mending takes at most about one part in this many of a client's time.
const TIME_PER_MENDING: u32 = 20;

/// Carries states between the store and a client's copy.
pub trait Layout: Sight + Send {
    /// Reads the boundary, and mends the own nodes if that is due.
    fn read(
        &mut self,
        local: &mut Local<'_>,
        mending: &mut Mending,
    ) -> impl Future<Output = Result<(), RunError>> + Send;

    /// Whether mending has found records that must be written again.
    fn has_lost_writes(&self) -> bool;

    /// Writes those and the own nodes that have `moved`, and reports the moves.
    fn write(
        &mut self,
        local: &mut Local<'_>,
        round: &Round,
        moved: Vec<usize>,
    ) -> impl Future<Output = Result<(), RunError>> + Send;

    /// The rounds after which the whole boundary has been read.
    fn rounds_to_read_all(&self) -> u64 {
        1
    }

    /// Whether to leave the servers to the clients that still have work, and at least how long.
    fn rest(&self, idle_rounds: u64, _last_round: Duration) -> Option<Duration> {
        (idle_rounds >= IDLE_ROUNDS).then_some(Duration::ZERO)
    }
}

/// When to read the own nodes from every replica. That mends the copy, the dirty set and the
/// replicas, which keeps the engine self-stabilizing.
#[derive(Default)]
pub struct Mending {
    /// `None` if it is asked for in the next round.
    due: Option<Duration>,
    /// The epoch in which the last one began.
    pub epoch: u64,
}

impl Mending {
    pub fn ask_for_one(&mut self) {
        self.due = None;
    }

    pub fn is_asked_for(&self) -> bool {
        self.due.is_none()
    }

    pub fn is_due(&self, now: Duration) -> bool {
        self.due.is_none_or(|due| now >= due)
    }

    /// It goes by time, since an idle client's rounds are far apart.
    pub fn note_done(&mut self, session: &Session, began: Duration, epoch: u64) {
        let now = session.now();
        self.due = Some(now + session.spec().heartbeat.max(TIME_PER_MENDING * (now - began)));
        self.epoch = epoch;
    }
}
