//! Following the detector's commands, and taking the run's clock from them.
//!
//! No role compares wall clocks. A follower that sees the command change between two polls knows
//! that it was written just now, and sets its own monotonic clock by the time that it carries.

use std::time::Duration;

use super::command::Rank;
use super::{Command, Ending, Phase};
use crate::run::store::Patience;
use crate::run::{Run, RunError};

const WAITING_POLL: Duration = Duration::from_millis(50);
/// This bounds how far the clients' starts differ.
const CLOCK_POLL: Duration = Duration::from_millis(2);

/// The run's clock, as one process has it.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    /// A moment on the process's own clock, and the run's time then.
    set_at: Duration,
    read: Duration,
    /// By how much the clock may be behind, leaving aside how long the command took to write.
    pub lag: Duration,
}

impl Clock {
    pub fn new(now: Duration, elapsed: Duration, lag: Duration) -> Self {
        Self { set_at: now, read: elapsed, lag }
    }

    pub fn elapsed(&self, now: Duration) -> Duration {
        self.read + now.saturating_sub(self.set_at)
    }
}

pub struct Follower {
    run: Run,
    pub command: Command,
    pub clock: Option<Clock>,
    /// Whether the run's keys have been deleted, so that nothing more may be written.
    pub cleaned: bool,
    /// Whether the role times anything. If not, a rough clock saves polls.
    is_exact: bool,
    rank: Option<Rank>,
    last_poll: Duration,
    turn: usize,
    store_patience: Patience,
    detector_patience: Patience,
}

impl Follower {
    pub async fn new(run: &Run, is_exact: bool) -> Result<Self, RunError> {
        Ok(Self {
            command: run.expect_command().await?,
            clock: None,
            cleaned: false,
            is_exact,
            rank: None,
            last_poll: run.env().now(),
            turn: 0,
            store_patience: run.patiently(),
            detector_patience: run.patiently(),
            run: run.clone(),
        })
    }

    pub fn elapsed(&self) -> Option<Duration> {
        Some(self.clock?.elapsed(self.run.env().now()))
    }

    /// Waits a little and reads the command again.
    pub async fn poll(&mut self) -> Result<(), RunError> {
        let pause = match (self.elapsed(), self.command.phase) {
            (Some(elapsed), _) => self.run.settings().poll_interval(elapsed),
            (None, Phase::Arming | Phase::Running) if self.is_exact => {
                // A detector that is away must not keep its followers spinning.
                (self.detector_patience.waited() / 200).clamp(CLOCK_POLL, WAITING_POLL)
            }
            (None, _) => WAITING_POLL,
        };
        self.run.env().sleep(pause).await;
        let asked = self.run.env().now();
        match self.read().await {
            Ok(Some((rank, command))) => self.accept(rank, command),
            Ok(None) => {
                self.cleaned = true;
                self.command.ending.get_or_insert(Ending::Stopped);
            }
            Err(error) => return self.store_patience.endure(error).await,
        }
        self.last_poll = asked;
        self.store_patience.succeeded();
        if self.command.phase != Phase::Waiting && self.command.termination.is_none() {
            self.detector_patience.wait_for(|| "the detector".to_owned())?;
        }
        Ok(())
    }

    async fn read(&mut self) -> Result<Option<(Rank, Command)>, RunError> {
        // Once the clock is set, hearing news one poll late does no harm, so one replica will do.
        if self.clock.is_some() {
            self.turn += 1;
            let key = self.run.keys.command();
            if let Ok(versions) = self.run.replicas().read_in_turn(key.clone(), self.turn).await
                && let Some(newest) = Command::newest(&key, &versions)?
            {
                return Ok(Some(newest));
            }
        }
        self.run.read_command().await
    }

    fn accept(&mut self, rank: Rank, command: Command) {
        let is_news = self.rank.is_some_and(|known| rank > known);
        if is_news {
            self.detector_patience.succeeded();
        }
        // Under `watch` the detector has left, and nothing is timed any more.
        let sets_clock = is_news || command.termination.is_some();
        if self.clock.is_none() && command.phase == Phase::Running && sets_clock {
            let now = self.run.env().now();
            self.clock = Some(Clock::new(now, command.elapsed, now - self.last_poll));
        }
        if is_news || self.rank.is_none() {
            (self.rank, self.command) = (Some(rank), command);
        }
    }
}
