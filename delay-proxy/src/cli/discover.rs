//! Finds the nodes of the cluster.

use futures_util::future::join_all;
use voldemort_proto::{Client, ClientConfig, Cluster, Error};

use super::{Args, Failure};

impl Args {
    /// What `--bootstrap`, `--node-addr` and `--timeout` say, or `None` without `--bootstrap`.
    pub fn client_config(&self) -> Result<Option<ClientConfig>, Failure> {
        let Some(urls) = &self.bootstrap else { return Ok(None) };
        let config: ClientConfig = urls.parse().map_err(Failure::bad_input)?;
        let config = config.request_timeout(self.timeout).connect_timeout(self.timeout);
        Ok(Some(self.node_addr.iter().cloned().fold(config, ClientConfig::node_override)))
    }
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
    let nodes = client.loopback_nodes();
    if nodes.is_empty() {
        return Ok(());
    }
    let advice = format!(
        "the nodes {nodes:?} advertise loopback; if they are on another host, give each one's \
         address with --node-addr ID=HOST[:PORT]"
    );
    if join_all(nodes.iter().map(|&id| client.ping(id))).await.iter().all(Result::is_err) {
        return Err(Failure::failed(advice));
    }
    tracing::warn!("{advice}");
    Ok(())
}
