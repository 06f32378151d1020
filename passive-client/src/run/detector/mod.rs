//! The detector: it waits for the other roles, starts the clock, detects termination and ends the run.

mod conductor;
mod hold;
mod livelock;
mod reseed;
mod search;
mod survey;

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

pub use hold::{Hold, Holds};
pub use survey::fingerprint;

use super::roles::{Clock, Presence, Report};
use super::signal::Signal;
use super::{Ending, Role, Run, RunError};
use crate::Registry;
use conductor::Conductor;
use search::Search;
use survey::Surveyor;

/// How a run is getting on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Progress {
    /// The run's time; `None` before the start.
    pub elapsed: Option<Duration>,
    /// Moves so far.
    pub moves: u64,
    /// Gets and puts so far.
    pub operations: u64,
    /// Sweeps that the slowest client has finished.
    pub sweeps: u64,
    /// Clients whose last sweep found nothing to do.
    pub quiet_clients: u32,
    /// Enabled nodes when the whole graph was last read.
    pub enabled: Option<usize>,
    /// The roles and replicas that are missing, and why.
    pub waiting_for: Vec<String>,
    /// Whether the run has kept moving nodes without getting closer.
    pub livelock: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct DetectorReport {
    pub progress: Progress,
    pub readings: u64,
    pub repairs: u64,
    /// How long the start took to write.
    pub start_write: Duration,
    /// Whether every role had restarted, so that a wall clock had to bridge the gap.
    pub used_wall_clock: bool,
}

/// What the conductor and the search tell each other.
#[derive(Debug, Default)]
struct Board {
    clock: Option<Clock>,
    /// Every client reports a quiet sweep.
    is_quiet: bool,
    /// That, or no client has moved a node lately.
    is_calm: bool,
    barrier_asked: u64,
    /// The latest barrier that every client has answered.
    barrier_answered: u64,
    last_change: Duration,
    readings: u64,
    repairs: u64,
    enabled: Option<usize>,
    search_blocked: Option<String>,
}

impl Board {
    fn elapsed(&self, now: Duration) -> Duration {
        self.clock.map_or(Duration::ZERO, |clock| clock.elapsed(now))
    }
}

impl Run {
    /// Serves as the detector, and returns how the run ended once the other roles have left.
    ///
    /// Cancelling `stop` ends the run. Under `watch` it returns at termination and leaves the
    /// clients up. A detector that ran before takes over where its predecessor left off.
    pub async fn detect(
        &self,
        registry: &Registry,
        stop: &CancellationToken,
        on_progress: impl FnMut(&Progress) + Send,
    ) -> Result<Ending, RunError> {
        let run = &self.counted_apart();
        let rules = registry.rules(run.settings())?;
        if let Some(ending) = run.expect_command().await?.ending {
            return Ok(ending);
        }
        let prepare = async {
            let surveyor = Surveyor::new(run, rules).await?;
            let first = |previous: Option<Report>| {
                previous.unwrap_or(Report::Detector(DetectorReport::default()))
            };
            Ok::<_, RunError>((surveyor, Presence::claim(run, Role::Detector, first).await?))
        };
        let Some((surveyor, presence)) = stop.run_until_cancelled(prepare).await.transpose()?
        else {
            return run.stop().await.map(|()| Ending::Stopped);
        };

        let board = Signal::default();
        let mut conductor = Conductor::new(run, &board, presence).await?;
        let found = tokio::select! {
            biased;
            () = stop.cancelled() => Ok(Err(Ending::Stopped)),
            ending = conductor.conduct(on_progress) => ending.map(Err),
            termination = Search::new(run, &board, surveyor).run() => termination.map(Ok),
            never = reseed::keep_replicas_filled(run) => match never {},
        };
        let found = match found {
            Err(error @ RunError::RoleTaken(_)) => return Err(error),
            Err(error) => Err(Ending::Failed(error.to_string())),
            Ok(found) => found,
        };
        conductor.finish(found).await
    }
}
