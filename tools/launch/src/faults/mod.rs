//! Carrying out a run's timetable of faults.
//!
//! A proxy injects its own link faults, and each process its own crashes and skew. The rest is
//! injected beside the detector, since the run must not terminate before its last fault.

mod clock;
pub mod servers;
mod strikes;

pub use clock::RunClock;
use futures_util::future::try_join;
use vlab_experiment::spec::Fault;

use super::{Roles, Testbed};

/// Returns when the last fault has ended. From its first poll until then, the run cannot terminate.
pub async fn inject(testbed: &impl Testbed, roles: &Roles) -> anyhow::Result<()> {
    let outages = roles.clock.faults().iter().filter(|fault| fault.action().is_none());
    let last_end = outages.map(Fault::end).max();
    let outages = async {
        if let Some(last_end) = last_end {
            let _hold = roles.run.hold_termination();
            servers::inject(testbed, roles).await?;
            roles.clock.reach(last_end).await;
        }
        Ok(())
    };
    try_join(strikes::inject(roles), outages).await.map(drop)
}
