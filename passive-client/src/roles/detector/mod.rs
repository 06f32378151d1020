//! The detector: it waits for the other roles, starts the clock, detects termination and ends the run.

mod coordinator;
mod hold;
mod livelock;
mod packed;
mod refill;
mod scan;
mod termination;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use coordinator::Coordinator;
pub use hold::Hold;
use hold::Holds;
use parking_lot::Mutex;
use scan::Scanner;
use termination::Search;
use tokio_util::sync::CancellationToken;

use crate::Registry;
use crate::error::RunError;
use crate::membership::{self, Clock, Lease, Members};
use crate::records::{DetectorReport, Ending, Progress, Report};
use crate::signal::Signal;
use crate::spec::Role;
use crate::store::ControlStore;

/// What a detector shares with the rest of its own process. Clones are the same handle.
#[derive(Clone, Debug, Default)]
pub struct Handle {
    pub holds: Holds,
    last_seen: Arc<Mutex<Option<Members>>>,
}

impl Handle {
    /// The roles as the detector saw them last: all that is left to collect if the store dies.
    pub fn last_seen(&self) -> Option<Members> {
        self.last_seen.lock().clone()
    }

    fn remember(&self, members: Members) {
        *self.last_seen.lock() = Some(members);
    }
}

/// What the coordinator and the search tell each other.
#[derive(Debug, Default)]
struct Shared {
    clock: Option<Clock>,
    /// Every client reports a quiet sweep.
    is_quiet: bool,
    /// That, or no client has moved a node lately.
    is_calm: bool,
    barrier_asked: u64,
    /// The latest barrier that every client has answered.
    barrier_answered: u64,
    /// How many changes of the graph every client has followed.
    graph_changes: u32,
    last_change: Duration,
    readings: u64,
    repairs: u64,
    enabled: Option<usize>,
    search_blocked: Option<String>,
    /// Servers that were found without the run's records, until the coordinator has noted them.
    emptied_servers: BTreeSet<u16>,
}

impl Shared {
    fn elapsed(&self, now: Duration) -> Duration {
        self.clock.map_or(Duration::ZERO, |clock| clock.elapsed(now))
    }
}

pub async fn detect(
    control: &ControlStore,
    handle: &Handle,
    registry: &Registry,
    stop: &CancellationToken,
    on_progress: impl FnMut(&Progress) + Send,
) -> Result<Ending, RunError> {
    let control = &control.counted_apart();
    let program = control.program(registry)?;
    if let Some(ending) = control.expect_command().await?.ending {
        return Ok(ending);
    }
    let prepare = async {
        let scanner = Scanner::new(control, program).await?;
        let first = |previous: Option<Report>| {
            previous.unwrap_or(Report::Detector(DetectorReport::default()))
        };
        Ok::<_, RunError>((scanner, Lease::claim(control, Role::Detector, first).await?))
    };
    let Some((scanner, lease)) = stop.run_until_cancelled(prepare).await.transpose()? else {
        return membership::stop(control).await.map(|()| Ending::Stopped);
    };

    let shared = Signal::default();
    let mut coordinator = Coordinator::new(control, &shared, &handle.holds, lease).await?;
    let found = tokio::select! {
        biased;
        () = stop.cancelled() => Ok(Err(Ending::Stopped)),
        ending = coordinator.coordinate(on_progress) => ending.map(Err),
        termination = Search::new(control, &handle.holds, &shared, scanner).run() => termination.map(Ok),
        never = refill::keep_replicas_filled(control, &shared) => match never {},
    };
    let found = match found {
        Err(error @ RunError::RoleTaken(_)) => return Err(error),
        Err(error) => Err(Ending::Failed(error.to_string())),
        Ok(found) => found,
    };
    // A server may have come back empty since the last look.
    if found.is_ok()
        && let Err(error) = refill::refill_if_emptied(control, &shared).await
    {
        tracing::debug!("a replica could not be refilled: {error}");
    }
    coordinator.finish(found, handle).await
}
