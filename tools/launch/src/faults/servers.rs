//! The faults that happen inside the stand-in's nodes.

use anyhow::Context;
use futures_util::future::try_join_all;
use passive_client::Dice;
use passive_client::run::Run;
use tokio::sync::Mutex;
use vlab_experiment::spec::faults::{Kind, Target};
use voldemort_proto::standin::{self, Call, Operation, StandIn, StartError};

use super::RunClock;
use crate::{Roles, Testbed};

/// Does nothing on a cluster of the user's. Returns when the last node has been restarted.
pub async fn inject(
    testbed: &impl Testbed,
    Roles { run, clock, .. }: &Roles,
) -> anyhow::Result<()> {
    let Some(standin) = testbed.standin() else { return Ok(()) };
    let meets_requests = |kind: &Kind| matches!(kind, Kind::Freeze { .. } | Kind::Writes { .. });
    if clock.faults().iter().any(|fault| meets_requests(&fault.kind)) {
        testbed.intercept(hook(run.clone(), clock.clone())).await;
    }
    let cluster = run.lab().client().cluster();
    let crashes = cluster.nodes().iter().map(|node| crash(standin, node.id(), clock));
    try_join_all(crashes).await.context("a node could not be restarted")?;
    Ok(())
}

/// Decides the fate of each request. Control records are spared from loss: they are the
/// instrument, and not the system under study.
fn hook(run: Run, clock: RunClock) -> impl FnMut(&Call) -> standin::Fault + Send + 'static {
    const SCALE: u64 = 1 << 53;
    let mut dice = Dice::new(run.settings().seed, "writes", 0);
    move |call| {
        let Some(now) = clock.elapsed() else { return standin::Fault::Serve };
        let active = clock.faults().iter().filter(|fault| (fault.at..fault.end()).contains(&now));
        for fault in active {
            match fault.kind {
                Kind::Freeze { node } if node == call.node => {
                    return standin::Fault::Delay(fault.end() - now);
                }
                Kind::Writes { share, held_by, node }
                    if call.operation == Operation::Put
                        && node.is_none_or(|node| node == call.node)
                        && run.is_program_key(call.key)
                        && (dice.below(SCALE) as f64) < share * SCALE as f64 =>
                {
                    return held_by.map_or(standin::Fault::Lose, standin::Fault::Delay);
                }
                _ => {}
            }
        }
        standin::Fault::Serve
    }
}

/// Takes one node through its crashes.
async fn crash(standin: &Mutex<StandIn>, node: u16, clock: &RunClock) -> Result<(), StartError> {
    for outage in clock.outages(&[Target::Node(node)]) {
        clock.reach(outage.at).await;
        {
            let mut standin = standin.lock().await;
            standin.stop_node(node).await;
            if matches!(outage.kind, Kind::Crash { empty: true, .. }) {
                standin.node(node).clear();
            }
        }
        clock.reach(outage.end()).await;
        standin.lock().await.restart_node(node).await?;
    }
    Ok(())
}
