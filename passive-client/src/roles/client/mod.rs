//! The passive-node clients of one process.

mod counting;
mod cycles;
mod fast;
mod journal;
mod lifecycle;
mod lock;
mod machine;
mod paper;
mod part;
mod predicates;
mod rejoin;
mod rollback;
mod sections;
mod session;
mod skip;

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{join, join_all};
use machine::Machine;
pub use machine::SectionObserver;
use part::ChangingGraph;
use tokio_util::sync::CancellationToken;

use crate::Registry;
use crate::error::RunError;
use crate::membership::{Follower, Members, expect_role};
use crate::records::{Links, Report};
use crate::signal::Signal;
use crate::spec::Role;
use crate::store::{ControlStore, unless_transient};

pub async fn serve(
    control: &ControlStore,
    ids: &[u32],
    registry: &Registry,
    observer: Option<Arc<dyn SectionObserver>>,
    stop: &CancellationToken,
) -> Result<(), RunError> {
    let spec = control.spec();
    let rules = control.rules(registry).await?;
    ids.iter().try_for_each(|&id| expect_role(spec, Role::Client(id)))?;
    let Some(&first) = ids.first() else { return Ok(()) };
    let machine_id = spec.machine_of(first);
    if ids.iter().any(|&id| spec.machine_of(id) != machine_id) {
        return Err(RunError::Settings("the clients of one process must share a machine".into()));
    }

    // The first client's count of control requests includes the poller's.
    let handles: Vec<_> = ids.iter().map(|_| control.counted_apart()).collect();
    let poller = handles[0].clone();
    let follower = Follower::new(&poller).await?;
    if follower.command.ending.is_some() {
        tracing::info!("run {} has already ended", control.id);
        return Ok(());
    }
    let mut changing_graph = None;
    if spec.changes_graph {
        let graph = ChangingGraph::new(poller.first_topology(control.program(registry)?).await?);
        poller.retry().run(|| graph.catch_up(&poller)).await?;
        changing_graph = Some(Arc::new(graph));
    }
    let machine = Arc::new(Machine { rules, changing_graph, observer, polled: Signal::default() });
    let over = stop.child_token();
    let clients = join_all(ids.iter().zip(handles).map(|(&id, handle)| {
        let over = over.clone();
        let life = lifecycle::live(handle, id, Arc::clone(&machine), over.clone());
        control.env().start(async move { life.await.inspect_err(|_| over.cancel()) })
    }));
    let polling = async {
        let polled = over.run_until_cancelled(poll(&poller, machine_id, follower, &machine)).await;
        over.cancel();
        polled.unwrap_or(Ok(()))
    };
    let (outcomes, polled) = join(clients, polling).await;
    outcomes.into_iter().chain([polled]).collect()
}

/// Keeps `polled` current until the run ends.
async fn poll(
    control: &ControlStore,
    machine: u32,
    mut follower: Follower,
    Machine { polled, changing_graph, .. }: &Machine,
) -> Result<(), RunError> {
    let mut members = Members::new(control);
    let mut links = None;
    let mut next_look = Duration::ZERO;
    while follower.command.ending.is_none() {
        polled.update(|known| {
            known.command = follower.command.clone();
            known.clock = follower.clock;
        });
        if links.is_none() || control.env().now() >= next_look {
            links = find_links(control, machine, &mut members).await.or(links);
            next_look = control.env().now() + 2 * control.spec().heartbeat;
            polled.update(|known| known.links.clone_from(&links));
        }
        if let Some(graph) = changing_graph
            && follower.clock.is_some()
        {
            unless_transient(graph.catch_up(control).await)?;
        }
        follower.poll().await?;
    }
    polled.update(|known| known.command = follower.command);
    Ok(())
}

/// Where the clients of `machine` dial, once every role on the way has registered.
async fn find_links(control: &ControlStore, machine: u32, members: &mut Members) -> Option<Links> {
    let spec = control.spec();
    let mut links = Links::default();
    if spec.proxied {
        members.refresh(control, &[Role::Proxy(machine)]).await.ok()?;
        let Report::Proxy(report) = &members.status(Role::Proxy(machine))?.report else {
            return None;
        };
        links = report.links.clone();
    } else if spec.monitor_count() > 0 {
        links.monitors = members.find_monitors(control).await;
    }
    links.monitors.keys().copied().eq(0..spec.monitor_count()).then_some(links)
}
