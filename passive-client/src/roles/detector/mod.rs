//! The detector: it waits for the other roles, starts the clock, detects termination and ends the run.

mod coordinator;
mod hold;
mod livelock;
mod packed;
mod refill;
mod scan;
mod shared;
mod termination;

use coordinator::Coordinator;
pub use hold::Hold;
use scan::Scanner;
pub use shared::Handle;
use termination::Search;
use tokio_util::sync::CancellationToken;

use crate::Registry;
use crate::error::RunError;
use crate::membership::{self, Lease};
use crate::records::{DetectorReport, Ending, Progress, Report};
use crate::signal::Signal;
use crate::spec::Role;
use crate::store::ControlStore;

pub async fn detect(
    control: &ControlStore,
    handle: &Handle,
    registry: &Registry,
    stop: &CancellationToken,
    on_progress: impl FnMut(&Progress) + Send,
) -> Result<Ending, RunError> {
    let control = &control.counted_apart();
    let program = control.program(registry)?;
    // A restarted detector may find every server down. It waits as long as its predecessor would.
    let mut retry = control.retry();
    let command = loop {
        match control.expect_command().await {
            Err(RunError::GaveUp { whom, .. }) if !stop.is_cancelled() => {
                retry.wait_for(|| whom)?
            }
            read => break read?,
        };
    };
    if let Some(ending) = command.ending {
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
        && !control.spec().earliest_timing
        && let Err(error) = refill::refill_if_emptied(control, &shared).await
    {
        tracing::debug!("a replica could not be refilled: {error}");
    }
    coordinator.finish(found, handle).await
}
