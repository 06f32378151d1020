//! Roles on this machine, in real time.

use std::sync::Arc;

use passive_client::run::{Lab, Run};
use tokio::sync::Mutex;
use vlab_console::cluster::{self, ClusterAccess};
use vlab_console::exit::Outcome;
use vlab_experiment::lab::explain_run;
use vlab_experiment::spec::Setup;
use voldemort_proto::env::{Address, Env};
use voldemort_proto::standin::{Options, StandIn};
use voldemort_proto::{Client, ClientConfig, StoreDefinition};

use super::{ProxyRelay, Testbed};

/// The store that holds the runs on servers of their own.
pub const OWN_STORE: &str = "vlab";

#[derive(Clone)]
pub struct Local {
    pub cluster: ClusterAccess,
    standin: Option<Arc<Mutex<StandIn>>>,
}

impl Local {
    pub fn on(cluster: ClusterAccess) -> Self {
        Self { cluster, standin: None }
    }

    pub async fn with_own_servers(setup: &Setup) -> Outcome<Self> {
        let standin = start_servers(&Env::real(), setup).await?;
        let urls: Vec<_> = standin.bootstrap().iter().map(|node| format!("tcp://{node}")).collect();
        let cluster = ClusterAccess {
            config: ClientConfig::new(standin.bootstrap()),
            store: OWN_STORE.to_owned(),
            flags: vec![format!("--bootstrap={}", urls.join(",")), format!("--store={OWN_STORE}")],
        };
        Ok(Self { cluster, standin: Some(Arc::new(standin.into())) })
    }
}

impl Testbed for Local {
    type Relay = ProxyRelay;

    fn new_env(&self, _: &str) -> Env {
        Env::skewable()
    }

    async fn lab(&self, env: &Env) -> Outcome<Lab> {
        join_lab(env, self.cluster.config.clone(), &self.cluster.store).await
    }

    fn relay(&self, run: &Run, machine: u32) -> Outcome<ProxyRelay> {
        ProxyRelay::start(run, machine, None)
    }

    fn monitor_address(&self) -> Address {
        Address::new("127.0.0.1", 0)
    }

    fn standin(&self) -> Option<&Mutex<StandIn>> {
        self.standin.as_deref()
    }
}

pub async fn start_servers(env: &Env, setup: &Setup) -> Outcome<StandIn> {
    let store = StoreDefinition::new(OWN_STORE, setup.replicas);
    Ok(StandIn::start_with(env, Options::new(setup.servers).with_store(store)).await?)
}

pub async fn join_lab(env: &Env, config: ClientConfig, store: &str) -> Outcome<Lab> {
    let client = Client::connect(config.env(env.clone())).await.map_err(cluster::explain)?;
    Lab::new(env, client, store).map_err(explain_run)
}
