//! The clients, proxies and monitors that `vlab run` starts, crashes and starts again.

use passive_client::Registry;
use passive_client::run::{Ending, Role, Run};
use tokio_util::sync::CancellationToken;
use voldemort_proto::env::{Env, Task, sim};

use super::faults::{RunClock, Target};
use super::site::Site;
use crate::exit::{Outcome, describe};

/// The roles that one process plays.
#[derive(Clone, Debug)]
enum Part {
    Clients { machine: u32, ids: Vec<u32> },
    Proxy(u32),
    Monitor(u32),
}

/// What all processes of a run have in common.
#[derive(Clone)]
pub struct Processes<S> {
    pub site: S,
    pub run: Run,
    pub registry: Registry,
    pub clock: RunClock,
    /// Once the run is over, a process that has crashed stays down.
    pub over: CancellationToken,
    /// Makes them leave without having heard of the end.
    pub dismiss: CancellationToken,
}

/// A simulated process takes its tasks with it, however it ends.
struct Alive(Env);

impl Drop for Alive {
    fn drop(&mut self) {
        sim::crash(&self.0);
    }
}

impl<S: Site> Processes<S> {
    pub fn start(&self, env: &Env) -> Vec<Task<()>> {
        self.parts().into_iter().map(|part| env.start(self.clone().supervise(part))).collect()
    }

    fn parts(&self) -> Vec<Part> {
        let sidecars = self.run.needed_roles().into_iter().filter_map(|role| match role {
            Role::Proxy(machine) => Some(Part::Proxy(machine)),
            Role::Monitor(id) => Some(Part::Monitor(id)),
            _ => None,
        });
        let (mut parts, settings) = (sidecars.collect::<Vec<_>>(), self.run.settings());
        for machine in 0..settings.machines {
            let is_spared = |&id: &u32| self.clock.outages(&[Target::Client(id)]).is_empty();
            let (ids, alone) = settings.clients_on(machine).into_iter().partition(is_spared);
            let groups = Vec::into_iter(alone).map(|id| vec![id]).chain([ids]);
            parts.extend(groups.map(|ids| Part::Clients { machine, ids }));
        }
        parts
    }

    /// Nobody would start a failed process again, so its failure ends the run.
    async fn supervise(self, part: Part) {
        let (machine, mut targets) = match &part {
            Part::Clients { machine, ids } => {
                (Some(*machine), ids.iter().copied().map(Target::Client).collect())
            }
            Part::Proxy(machine) => (Some(*machine), vec![Target::Proxy(*machine)]),
            Part::Monitor(id) => (None, vec![Target::Monitor(*id)]),
        };
        targets.extend(machine.map(Target::Machine));
        let host = match part {
            Part::Clients { machine, .. } | Part::Proxy(machine) => format!("machine-{machine}"),
            Part::Monitor(id) => format!("monitor-{id}"),
        };
        let life = || async {
            if self.over.is_cancelled() {
                return Ok(());
            }
            let Alive(env) = &Alive(self.site.process(&host));
            tokio::select! {
                biased;
                never = self.clock.skew(env, machine) => match never {},
                played = env.start(self.clone().play(part.clone(), env.clone())) => played,
            }
        };
        if let Err(failure) = self.clock.with_crashes(&targets, &self.over, life).await {
            let why = format!("on {host}: {}", describe(&failure.error));
            tracing::debug!("{why}");
            if let Err(error) = self.run.end(Ending::Failed(why)).await {
                tracing::debug!("the failure could not be recorded: {error}");
            }
        }
    }

    async fn play(self, part: Part, env: Env) -> Outcome<()> {
        let Self { site, registry, dismiss, .. } = &self;
        let run = site.lab(&env).await?.open(self.run.id()).await?;
        match part {
            Part::Clients { ids, .. } => {
                run.serve_clients(&ids, registry, site.observer(), dismiss).await?
            }
            Part::Proxy(machine) => {
                run.serve_proxy(machine, &mut site.relay(&run, machine)?, dismiss, |_| ()).await?
            }
            Part::Monitor(id) => {
                let listener = env.listen(&site.monitor_address()).await?;
                let address = listener.address().clone();
                run.serve_monitor(id, listener, &address, dismiss, || ()).await?;
            }
        }
        Ok(())
    }
}
