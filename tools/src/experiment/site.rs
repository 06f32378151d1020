//! Where `vlab run` puts its roles: all on this machine, in real time.

use std::sync::Arc;
use std::time::SystemTime;

use passive_client::run::{Lab, Relay, Run, SectionObserver};
use tokio::sync::Mutex;
use voldemort_proto::env::{Address, Env};
use voldemort_proto::standin::{self, Call, StandIn};
use voldemort_proto::{Client, ClientConfig};

use super::{ProxyRelay, explain};
use crate::commands::connect;
use crate::exit::Outcome;
use crate::results::Backend;

pub const STANDIN_NODES: usize = 3;

/// Hosts for the roles of a run, and the cluster that they share.
pub trait Site: Clone + Send + Sync + 'static {
    type Relay: Relay + 'static;

    /// Starts a process on the host `name`.
    fn process(&self, name: &str) -> Env;

    /// A process's own connection to the store.
    fn lab(&self, env: &Env) -> impl Future<Output = Outcome<Lab>> + Send;

    fn relay(&self, run: &Run, machine: u32) -> Outcome<Self::Relay>;

    /// What a monitor binds.
    fn monitor_address(&self) -> Address;

    /// The run's own cluster, if it has one. It goes away with the run, so it needs no cleaning.
    fn standin(&self) -> Option<&Mutex<StandIn>>;

    /// Has `hook` decide the fate of each request to that cluster.
    async fn intercept(&self, hook: impl FnMut(&Call) -> standin::Fault + Send + 'static) {
        if let Some(standin) = self.standin() {
            standin.lock().await.set_faults(hook);
        }
    }

    fn observer(&self) -> Option<Arc<dyn SectionObserver>> {
        None
    }
}

#[derive(Clone)]
pub struct LocalSite {
    config: ClientConfig,
    store: String,
    standin: Option<Arc<Mutex<StandIn>>>,
}

impl LocalSite {
    /// Without a cluster of the user's, starts a stand-in.
    pub async fn new(cluster: Option<ClientConfig>, store: &str) -> Outcome<Self> {
        let (config, standin) = match cluster {
            Some(config) => (config, None),
            None => {
                let standin = StandIn::start(&Env::real(), STANDIN_NODES).await?;
                (ClientConfig::new(standin.bootstrap()), Some(Arc::new(standin.into())))
            }
        };
        Ok(Self { config, store: store.to_owned(), standin })
    }
}

impl Site for LocalSite {
    type Relay = ProxyRelay;

    fn process(&self, _: &str) -> Env {
        Env::skewable()
    }

    async fn lab(&self, env: &Env) -> Outcome<Lab> {
        join_lab(env, self.config.clone(), &self.store).await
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

pub async fn join_lab(env: &Env, config: ClientConfig, store: &str) -> Outcome<Lab> {
    let client = Client::connect(config.env(env.clone())).await.map_err(connect::explain)?;
    Lab::new(env, client, store).map_err(explain)
}

/// Connects in real time, and says so if the cluster's addresses cannot work from here.
pub async fn open_lab(config: ClientConfig, store: &str) -> Outcome<Lab> {
    Lab::new(&Env::real(), connect::connect(config).await?, store).map_err(explain)
}

pub async fn backend_of(lab: &Lab) -> Outcome<Backend> {
    let is_standin = lab.client().is_standin().await.map_err(connect::explain)?;
    Ok(if is_standin { Backend::Standin } else { Backend::Voldemort })
}

pub fn warn_of_single_replica(lab: &Lab) {
    if lab.replica_count() == 1 {
        tracing::warn!("{}", crate::results::SINGLE_REPLICA_WARNING);
    }
}

/// The date, for people, and enough randomness that no two runs meet.
pub fn new_run_id() -> String {
    let date = humantime::format_rfc3339_seconds(SystemTime::now()).to_string().replace('-', "");
    format!("{}-{:08x}", &date[..8], Env::real().unique() as u32)
}
