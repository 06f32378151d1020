//! Connecting to a cluster, and the errors of a client with the flag that mends them.

use futures_util::future::join_all;
use voldemort_proto::env::Address;
use voldemort_proto::{Cause, Client, ClientConfig, Cluster, Error};

use crate::exit::{Failure, Outcome};
use crate::output::shell_word;

pub(crate) const NODE_ADDR_VARIABLE: &str = "VLAB_NODE_ADDR";
const NODE_ADDR_HINT: &str = "give each node's real address with --node-addr ID=HOST[:PORT]";

/// Bootstraps, and fails if a remote cluster's nodes can only be dialled on its own loopback.
pub async fn connect(config: ClientConfig) -> Outcome<Client> {
    let client = bootstrap(config).await?;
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

/// Reads the metadata, whether or not the nodes can be reached.
pub async fn bootstrap(config: ClientConfig) -> Outcome<Client> {
    let client = Client::connect(config).await.map_err(explain)?;
    if std::env::var_os(NODE_ADDR_VARIABLE).is_some() {
        refuse_way_around_proxy(&client).await?;
    }
    Ok(client)
}

/// A proxy advertises addresses of its own, and the nodes behind it theirs. A variable that was set
/// for those nodes would take the traffic off the proxy, and so the delay out of every figure.
async fn refuse_way_around_proxy(client: &Client) -> Outcome<()> {
    let cluster = client.cluster();
    let dialled = cluster.nodes().iter().filter_map(|node| {
        client.address_of(node.id()).filter(|dialled| dialled != node.address())
    });
    // Without such an address or an answer from one, no traffic goes that way.
    let Ok(direct) = Client::connect(ClientConfig::new(dialled.collect())).await else {
        return Ok(());
    };
    if addresses(&direct.cluster()) == addresses(&cluster) {
        return Ok(());
    }
    Err(Failure::bad_input(format_args!(
        "{NODE_ADDR_VARIABLE} leads to nodes that advertise other addresses than the bootstrap URL \
         does, as when it leads around a proxy. Unset it; if you do want those nodes, name them \
         with --node-addr"
    )))
}

fn addresses(cluster: &Cluster) -> Vec<&Address> {
    cluster.nodes().iter().map(|node| node.address()).collect()
}

/// A client's error with its exit code and, where there is one, the way out.
pub fn explain(error: Error) -> Failure {
    let cannot_connect = |cause: &Cause| matches!(cause, Cause::Connect(_));
    match &error {
        Error::UnknownStore { name, .. } => Failure::bad_input(format_args!(
            "{error}. Choose one with --store, or add it: vlab store add {} --replicas N",
            shell_word(name)
        )),
        Error::Config(_) | Error::Clock(_) | Error::TooLarge(_) | Error::ReadOnly(_) => {
            Failure::bad_input(error)
        }
        _ if error.failures().iter().any(|failure| cannot_connect(&failure.cause)) => {
            Failure::failed(format_args!(
                "{error}. `vlab cluster info` tells a node that is down from one that was taken \
                 offline. If the cluster advertises addresses that do not work from here, \
                 {NODE_ADDR_HINT}"
            ))
        }
        _ => error.into(),
    }
}

/// How to reach one store of a cluster.
#[derive(Clone)]
pub struct ClusterAccess {
    pub config: ClientConfig,
    pub store: String,
    /// The flags that tell another `vlab` process the same.
    pub flags: Vec<String>,
}
