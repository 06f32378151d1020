//! The passive-node clients of one process.

mod fast;
mod journal;
mod lifecycle;
mod lock;
mod paper;
mod records;
mod report;
mod rollback;
mod session;
mod skip;

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use tokio_util::sync::CancellationToken;

pub use journal::{Chunk, Journal, Move, Sample, nanos};
pub use report::{ClientReport, Counters};

use super::roles::{Clock, Command, Follower, Links, Roster};
use super::signal::Signal;
use super::{Role, Run, RunError};
use crate::{NodeId, Registry};

/// Watches the clients' critical sections from outside. `fast` has none.
pub trait SectionObserver: Send + Sync {
    /// `client` begins to read the neighbourhood of `node`, with whatever locks its mode takes.
    fn entered(&self, client: u32, node: NodeId);

    /// It has written or given up, or has been killed. It has released no lock yet.
    fn left(&self, client: u32, node: NodeId);
}

/// What one poller finds out for all clients of a machine.
#[derive(Debug, Default)]
struct Bulletin {
    command: Command,
    clock: Option<Clock>,
    links: Option<Links>,
}

impl Run {
    /// Serves as the clients `ids`, which share a machine, until the run ends or until `stop`.
    ///
    /// A client that ran before takes over where its predecessor left off.
    pub async fn serve_clients(
        &self,
        ids: &[u32],
        registry: &Registry,
        observer: Option<Arc<dyn SectionObserver>>,
        stop: &CancellationToken,
    ) -> Result<(), RunError> {
        let rules = registry.rules(self.settings())?;
        ids.iter().try_for_each(|&id| self.expect_role(Role::Client(id)))?;
        let Some(&first) = ids.first() else { return Ok(()) };
        let machine = self.settings().machine_of(first);
        if ids.iter().any(|&id| self.settings().machine_of(id) != machine) {
            return Err(RunError::Settings(
                "the clients of one process must share a machine".into(),
            ));
        }

        // The first client's count of control requests includes the poller's.
        let runs: Vec<_> = ids.iter().map(|_| self.counted_apart()).collect();
        let poller = runs[0].clone();
        let follower = Follower::new(&poller, true).await?;
        if follower.command.ending.is_some() {
            tracing::info!("run {} has already ended", self.id());
            return Ok(());
        }
        let (bulletin, over) = (Arc::new(Signal::<Bulletin>::default()), stop.child_token());
        let clients = join_all(ids.iter().zip(runs).map(|(&id, run)| {
            let (rules, bulletin) = (Arc::clone(&rules), Arc::clone(&bulletin));
            let seat = lifecycle::Seat { run, id, rules, bulletin, observer: observer.clone() };
            let over = over.clone();
            self.env().start(async move { seat.serve(&over).await.inspect_err(|_| over.cancel()) })
        }));
        let polling = async {
            let polled =
                over.run_until_cancelled(poll(&poller, machine, follower, &bulletin)).await;
            over.cancel();
            polled.unwrap_or(Ok(()))
        };
        let (outcomes, polled) = futures_util::future::join(clients, polling).await;
        outcomes.into_iter().chain([polled]).collect()
    }
}

/// Keeps the bulletin current until the run ends.
async fn poll(
    run: &Run,
    machine: u32,
    mut follower: Follower,
    bulletin: &Signal<Bulletin>,
) -> Result<(), RunError> {
    let (mut roster, mut links, mut next_look) = (Roster::new(run), None, Duration::ZERO);
    while follower.command.ending.is_none() {
        bulletin.update(|known| {
            (known.command, known.clock) = (follower.command.clone(), follower.clock)
        });
        if links.is_none() || run.env().now() >= next_look {
            links = run.find_links(machine, &mut roster).await.or(links);
            next_look = run.env().now() + 2 * run.settings().heartbeat;
            bulletin.update(|known| known.links.clone_from(&links));
        }
        follower.poll().await?;
    }
    Ok(())
}
