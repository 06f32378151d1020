//! The owner: it shows signs of life, so that nobody takes the run for abandoned.

use tokio_util::sync::CancellationToken;
use voldemort_proto::env::Task;

use crate::error::RunError;
use crate::membership::Lease;
use crate::records::Report;
use crate::spec::Role;
use crate::store::ControlStore;

/// Shows signs of life until `done`, and then signs off.
pub async fn begin(control: &ControlStore, done: CancellationToken) -> Result<Task<()>, RunError> {
    let mut lease = Lease::claim(&control.counted_apart(), Role::Owner, |_| Report::Owner).await?;
    let env = control.env().clone();
    let heartbeat = control.spec().heartbeat;
    // A task of its own keeps beating while the owner computes.
    Ok(control.env().start(async move {
        while done.run_until_cancelled(env.sleep(heartbeat)).await.is_some() {
            if let Err(error) = lease.beat(Report::Owner).await {
                return tracing::warn!("{error}");
            }
        }
        if let Err(error) = lease.leave(Report::Owner, Ok(())).await {
            tracing::debug!("the owner could not sign off: {error}");
        }
    }))
}
