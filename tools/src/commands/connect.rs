//! The flags that name a cluster and a store, and errors that say which flag to change.

use std::time::Duration;

use futures_util::future::join_all;
use voldemort_proto::{Cause, Client, ClientConfig, Error, NodeOverride, Quorum, RawStore, Route};

use crate::exit::{Failure, Outcome};

const NODE_ADDR_HINT: &str = "give each node's real address with --node-addr ID=HOST[:PORT]";

#[derive(Clone, Debug, clap::Args)]
pub struct ClusterArgs {
    /// One or more nodes to read the cluster's layout from: tcp://HOST:PORT[,...].
    #[arg(long, global = true, env = "VLAB_BOOTSTRAP", value_name = "URL")]
    pub bootstrap: Option<String>,
    /// Dial this address for a node, not the one it advertises. Repeat it, or use commas.
    #[arg(long, global = true, env = "VLAB_NODE_ADDR", value_name = "ID=HOST[:PORT]")]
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
    /// How many replicas must answer a read and a write [default: the store's own].
    #[arg(long, global = true, value_name = "R,W")]
    quorum: Option<Quorum>,
    /// This machine's zone; zone-routed stores then ask its replicas first.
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
    pub fn optional_config(&self) -> Outcome<Option<ClientConfig>> {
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

    pub async fn connect(&self) -> Outcome<Client> {
        connect(self.config()?).await
    }
}

impl StoreArg {
    pub fn open(&self, client: &Client) -> Outcome<RawStore> {
        client.raw_store(&self.store).map_err(explain)
    }
}

/// Bootstraps, and fails if a remote cluster's nodes can only be dialled on its own loopback.
pub async fn connect(config: ClientConfig) -> Outcome<Client> {
    let client = Client::connect(config).await.map_err(explain)?;
    let pings = join_all(client.loopback_nodes().into_iter().map(|node| client.ping(node))).await;
    // The cluster may be on this very machine, under the machine's public name.
    if pings.iter().any(Result::is_ok) {
        tracing::warn!(
            "the cluster advertises loopback; if it is on another machine, {NODE_ADDR_HINT}"
        );
    } else if !pings.is_empty() {
        let failures =
            pings.iter().filter_map(|ping| ping.as_ref().err()).flat_map(Error::failures);
        let failures: Vec<String> = failures.map(ToString::to_string).collect();
        return Err(Failure::failed(format_args!(
            "the cluster advertises loopback addresses ({}); {NODE_ADDR_HINT}",
            failures.join("; ")
        )));
    }
    Ok(client)
}

/// A client's error with its exit code and, where there is one, the way out.
pub fn explain(error: Error) -> Failure {
    let cannot_connect = |cause: &Cause| matches!(cause, Cause::Connect(_));
    match &error {
        Error::UnknownStore { name, .. } => Failure::bad_input(format_args!(
            "{error}. Choose one with --store, or add it: vlab store add {} --replicas N",
            shell_word(name)
        )),
        Error::Config(_) | Error::Clock(_) | Error::TooLarge(_) => Failure::bad_input(error),
        _ if error.failures().iter().any(|failure| cannot_connect(&failure.cause)) => {
            Failure::failed(format_args!(
                "{error}. If the cluster advertises addresses that do not work from here, {NODE_ADDR_HINT}"
            ))
        }
        _ => error.into(),
    }
}

fn shell_word(text: &str) -> String {
    let plain = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    if !text.is_empty() && text.chars().all(plain) {
        return text.to_owned();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}

pub fn parse_positive_duration(text: &str) -> Result<Duration, String> {
    match humantime::parse_duration(text) {
        Ok(duration) if duration.is_zero() => Err("it must be longer than zero".to_owned()),
        parsed => parsed.map_err(|error| error.to_string()),
    }
}
