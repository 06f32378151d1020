//! Finds the nodes of the cluster.

use futures_util::future::join_all;
use voldemort_proto::env::Address;
use voldemort_proto::{Client, ClientConfig, Cluster, Error};

use super::{Args, Failure};

impl Args {
    /// What `--bootstrap`, `--node-addr` and `--timeout` say, or `None` without `--bootstrap`.
    pub fn client_config(&self) -> Result<Option<ClientConfig>, Failure> {
        let Some(urls) = &self.bootstrap else { return Ok(None) };
        let config: ClientConfig = urls.parse().map_err(Failure::bad_input)?;
        let config = config.request_timeout(self.timeout).connect_timeout(self.timeout);
        let mut overrides =
            self.node_addr.iter().map(|text| text.trim()).filter(|text| !text.is_empty());
        overrides
            .try_fold(config, |config, text| {
                with_node_addr(config, text).ok_or_else(|| {
                    Failure::bad_input(format_args!(
                        "--node-addr takes ID=HOST[:PORT], not `{text}`"
                    ))
                })
            })
            .map(Some)
    }
}

fn with_node_addr(config: ClientConfig, text: &str) -> Option<ClientConfig> {
    let (id, place) = text.split_once('=')?;
    let id = id.parse().ok()?;
    Some(match place.parse() {
        Ok(address) => config.node_address(id, address),
        Err(_) => config.node_host(id, format!("{place}:0").parse::<Address>().ok()?.host()),
    })
}

/// The cluster, with each node at the address to dial from this host.
pub(super) async fn cluster(config: ClientConfig) -> Result<Cluster, Failure> {
    let client = Client::connect(config).await.map_err(|error| match error {
        Error::Config(_) => Failure::bad_input(error),
        _ => Failure::failed(error),
    })?;
    check_loopback(&client).await?;
    Ok(client.cluster().readdressed(|node| {
        let admin = client.admin_address_of(node.id());
        let address = client.address_of(node.id()).unwrap_or_else(|| node.address().clone());
        (address, admin.as_ref().unwrap_or(node.admin_address()).port())
    }))
}

/// Voldemort's sample clusters advertise `localhost`, which means nothing on another host.
async fn check_loopback(client: &Client) -> Result<(), Failure> {
    if client.config().bootstrap().iter().any(|url| url.is_loopback() || url.is_wildcard()) {
        return Ok(());
    }
    let cluster = client.cluster();
    let doubtful = cluster.nodes().iter().filter(|node| {
        node.address().is_loopback()
            && client.address_of(node.id()).as_ref() == Some(node.address())
    });
    let doubtful: Vec<_> = doubtful.collect();
    let Some(first) = doubtful.first() else { return Ok(()) };
    let advice = format!(
        "the cluster advertises loopback (node {} at {}); if it is on another host, give each \
         node's address with --node-addr ID=HOST[:PORT]",
        first.id(),
        first.address()
    );
    if join_all(doubtful.iter().map(|node| client.ping(node.id()))).await.iter().all(Result::is_err)
    {
        return Err(Failure::failed(advice));
    }
    tracing::warn!("{advice}");
    Ok(())
}
