//! Roles on simulated hosts, in virtual time.

use std::sync::Arc;

use parking_lot::Mutex;
use passive_client::run::{Lab, Run};
use vlab_console::exit::Outcome;
use vlab_experiment::spec::Setup;
use voldemort_proto::ClientConfig;
use voldemort_proto::env::sim::{Hosts, Sim};
use voldemort_proto::env::{Address, Env};
use voldemort_proto::standin::{Call, Fault, StandIn};

use super::Testbed;
use super::local::{OWN_STORE, join_lab, start_servers};
use super::proxy::LinkPlan;
use super::server_queues::ServerQueues;
use super::sim_links::{Routes, SimulatedRelay, Wiring};

#[derive(Clone)]
pub struct Simulated {
    hosts: Hosts,
    bootstrap: Vec<Address>,
    routes: Arc<Mutex<Routes>>,
    standin: Arc<tokio::sync::Mutex<StandIn>>,
    queues: Option<Arc<Mutex<ServerQueues>>>,
}

impl Simulated {
    pub async fn with_own_servers(sim: &Sim, setup: &Setup) -> Outcome<Self> {
        let env = sim.host("servers");
        let queues = ServerQueues::of(setup, &env);
        let in_thread = queues.as_ref().map(ServerQueues::thread_time).unwrap_or_default();
        let server_time = setup.server_time.unwrap_or_default().saturating_sub(in_thread);
        let routes = Arc::<Mutex<Routes>>::default();
        sim.set_network(Wiring { routes: Arc::clone(&routes), server_share: server_time / 2 });
        let standin = start_servers(&env, setup).await?;
        let simulated = Self {
            hosts: sim.hosts(),
            bootstrap: standin.bootstrap(),
            routes,
            standin: Arc::new(standin.into()),
            queues: queues.map(|queues| Arc::new(queues.into())),
        };
        if simulated.queues.is_some() {
            simulated.intercept(|_| Fault::Serve).await;
        }
        Ok(simulated)
    }
}

impl Testbed for Simulated {
    type Relay = SimulatedRelay;

    fn new_env(&self, name: &str) -> Env {
        self.hosts.host(name)
    }

    async fn lab(&self, env: &Env) -> Outcome<Lab> {
        join_lab(env, ClientConfig::new(self.bootstrap.clone()), OWN_STORE).await
    }

    fn relay(&self, run: &Run, machine: u32) -> Outcome<SimulatedRelay> {
        let plan = LinkPlan::new(run, machine)?;
        Ok(SimulatedRelay::new(self.hosts.host("proxy"), Arc::clone(&self.routes), plan))
    }

    fn monitor_address(&self) -> Address {
        Address::new("0.0.0.0", 0)
    }

    fn standin(&self) -> Option<&tokio::sync::Mutex<StandIn>> {
        Some(&self.standin)
    }

    /// A request that a fault holds back or loses takes no thread.
    async fn intercept(&self, mut hook: impl FnMut(&Call) -> Fault + Send + 'static) {
        let queues = self.queues.clone();
        self.standin.lock().await.set_faults(move |call| match (hook(call), &queues) {
            (Fault::Serve, Some(queues)) => {
                Fault::Delay(queues.lock().admit(call.node, call.keys.len()))
            }
            (fault, _) => fault,
        });
    }
}
