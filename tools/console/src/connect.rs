//! The flags that name a cluster and a store.

use std::time::Duration;

use delay_proxy::model::parse_duration;
use voldemort_proto::{Client, ClientConfig, NodeOverride, Quorum, RawStore, Route};

use crate::cluster::{ClusterAccess, NODE_ADDR_VARIABLE};
pub use crate::cluster::{connect, explain};
use crate::exit::{Failure, Outcome};

#[derive(Clone, Debug, clap::Args)]
pub struct ClusterArgs {
    /// One or more nodes to read the cluster's layout from: tcp://HOST:PORT[,...].
    #[arg(long, global = true, env = "VLAB_BOOTSTRAP", value_name = "URL")]
    pub bootstrap: Option<String>,
    /// Dial this address for a node, not the one it advertises. Repeat it, or use commas.
    #[arg(long, global = true, env = NODE_ADDR_VARIABLE, value_name = "ID=HOST[:PORT]")]
    #[arg(value_delimiter = ',')]
    pub node_addr: Vec<NodeOverride>,
    /// How long a node may take over one request.
    #[arg(long, global = true, env = "VLAB_TIMEOUT", default_value = "5s")]
    #[arg(value_name = "DURATION", value_parser = parse_positive_duration)]
    pub timeout: Duration,
}

#[derive(Clone, Debug, clap::Args)]
pub struct StoreArg {
    /// The store's name.
    #[arg(long, global = true, env = "VLAB_STORE", default_value = "vlab", value_name = "NAME")]
    pub store: String,
}

/// How `kv` and `bench` reach the replicas.
#[derive(Clone, Debug, clap::Args)]
pub struct RoutingArgs {
    /// master, as the Java client does, or fanout, which asks all replicas at once.
    #[arg(long, global = true, default_value_t)]
    pub route: Route,
    /// How many replicas must answer a read and a write [default: the store's own, but all
    /// for a delete].
    #[arg(long, global = true, value_name = "R,W")]
    pub quorum: Option<Quorum>,
    /// This machine's zone, whose replicas a zone-routed store asks first [default: the first].
    #[arg(long, global = true, env = "VLAB_ZONE", value_name = "ID")]
    zone: Option<u16>,
}

impl RoutingArgs {
    pub fn apply(&self, config: ClientConfig) -> ClientConfig {
        let config = self.quorum.into_iter().fold(config.route(self.route), ClientConfig::quorum);
        self.zone.into_iter().fold(config, ClientConfig::zone)
    }
}

impl ClusterArgs {
    /// The settings for the cluster named, or `None` without `--bootstrap`.
    fn optional_config(&self) -> Outcome<Option<ClientConfig>> {
        let Some(urls) = self.bootstrap.as_deref() else { return Ok(None) };
        let config: ClientConfig = urls.parse().map_err(explain)?;
        let config = config.request_timeout(self.timeout).connect_timeout(self.timeout);
        Ok(Some(self.node_addr.iter().cloned().fold(config, ClientConfig::node_override)))
    }

    pub fn config(&self) -> Outcome<ClientConfig> {
        self.optional_config()?.ok_or_else(|| {
            Failure::bad_input("name a cluster with --bootstrap tcp://HOST:PORT or VLAB_BOOTSTRAP")
        })
    }

    pub fn optional_access(&self, store: &StoreArg) -> Outcome<Option<ClusterAccess>> {
        self.bootstrap.as_ref().map(|_| self.access(store)).transpose()
    }

    pub fn access(&self, StoreArg { store }: &StoreArg) -> Outcome<ClusterAccess> {
        let config = self.config()?;
        let mut flags = vec![
            format!("--bootstrap={}", self.bootstrap.as_deref().unwrap_or_default()),
            format!("--store={store}"),
            format!("--timeout={}ns", self.timeout.as_nanos()),
        ];
        flags.extend(self.node_addr.iter().map(|node| format!("--node-addr={node}")));
        Ok(ClusterAccess { config, store: store.clone(), flags })
    }

    pub async fn connect(&self) -> Outcome<Client> {
        connect(self.config()?).await
    }
}

impl StoreArg {
    pub fn open(&self, client: &Client) -> Outcome<RawStore> {
        client.raw_store(&self.store).map_err(explain)
    }
}

pub fn parse_positive_duration(text: &str) -> Result<Duration, String> {
    match parse_duration(text) {
        Ok(Duration::ZERO) => Err("it must be longer than zero".to_owned()),
        parsed => parsed.map_err(|error| error.to_string()),
    }
}
