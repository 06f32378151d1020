//! Managing stores over Voldemort's admin protocol, ad1.
//!
//! A server applies an admin request to itself alone, so [`Admin`] sends each one to every node and
//! reports node by node. A change goes to one node first, and to the rest only if that one took it.
//! Nothing is rolled back when some of them fail.
//!
//! ```
//! use voldemort_proto::admin::Admin;
//! use voldemort_proto::{StoreDefinition, env::Env};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let standin = voldemort_proto::standin::StandIn::start(&Env::real(), 3).await?;
//! # let cluster = standin.cluster().clone();
//! let admin = Admin::new(&Env::real(), cluster);
//! for report in admin.add_store(&StoreDefinition::new("photos", 2)).await? {
//!     report.outcome?;
//! }
//! # Ok(())
//! # }
//! ```

mod checks;
mod connection;
mod destroy;
mod dump;
mod error;
pub(crate) mod messages;
mod sorter;

use std::sync::Arc;
use std::time::Duration;

pub use checks::{check_delete, check_store, check_truncate};
use connection::{Connection, Port};
pub use dump::Dump;
pub use error::{AdminError, Cause, Hazard, InvalidRequest};
use futures_util::future::join_all;
use messages::{Request, Text, kind};

use crate::env::{Address, Env};
use crate::{Client, Cluster, ErrorCode, Node, ServerState, StoreDefinition, Stores};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

/// How a request went on one node.
#[derive(Debug)]
#[non_exhaustive]
pub struct NodeReport<T = ()> {
    /// The node's id.
    pub node: u16,
    /// Its answer.
    pub outcome: Result<T, AdminError>,
}

/// The admin ports of a cluster. It keeps no connection between calls.
#[derive(Clone, Debug)]
pub struct Admin {
    env: Env,
    /// The nodes at the addresses to dial.
    cluster: Arc<Cluster>,
    advertised: Arc<Cluster>,
    nodes: Vec<Node>,
    timeout: Duration,
}

impl Admin {
    /// Acts on every node of `cluster`, at the admin address given there.
    pub fn new(env: &Env, cluster: Cluster) -> Self {
        let nodes = cluster.nodes().to_vec();
        let cluster = Arc::new(cluster);
        Self {
            env: env.clone(),
            advertised: Arc::clone(&cluster),
            cluster,
            nodes,
            timeout: DEFAULT_TIMEOUT,
        }
    }

    /// Sets how long a node may take over a small request; 30 seconds at first.
    ///
    /// A scan or a change may take longer, as long as the node still answers such requests.
    #[must_use]
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Acts on these nodes alone.
    pub fn only(&self, ids: &[u16]) -> Result<Self, InvalidRequest> {
        if let Some(&id) = ids.iter().find(|&&id| self.cluster.node(id).is_none()) {
            return Err(InvalidRequest::UnknownNode(id));
        }
        let nodes = self.cluster.nodes().iter().filter(|node| ids.contains(&node.id()));
        Ok(Self { nodes: nodes.cloned().collect(), ..self.clone() })
    }

    /// The nodes that it acts on, in the order of its reports.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// Each node's own list of stores.
    pub async fn stores(&self) -> Vec<NodeReport<Stores>> {
        join_all(
            self.nodes
                .iter()
                .map(|node| self.ask(node, async |mut it: Connection| it.stores().await)),
        )
        .await
    }

    /// What each node says that it is doing.
    pub async fn states(&self) -> Vec<NodeReport<ServerState>> {
        join_all(
            self.nodes
                .iter()
                .map(|node| self.ask(node, async |mut it: Connection| it.state().await)),
        )
        .await
    }

    /// Adds a store, which is usable at once. A node that has the name already answers error 3.
    pub async fn add_store(
        &self,
        store: &StoreDefinition,
    ) -> Result<Vec<NodeReport>, InvalidRequest> {
        check_store(store, &self.cluster)?;
        let add_store = Some(Text { text: store.to_xml() });
        let request = Request { kind: kind::ADD_STORE, add_store, ..Request::default() };
        let has_it = |error: &AdminError| {
            matches!(error.cause, Cause::Refused { code: ErrorCode::OPERATION_FAILED, .. })
        };
        let add = |node| self.send(node, &request);
        Ok(self.change(&self.nodes, add, has_it).await)
    }

    /// Tries one node at a time until one takes the change, so that it can harm no more than one.
    /// `is_moot` tells the errors of a node that had nothing to change.
    async fn change<'a, F: Future<Output = NodeReport>>(
        &self,
        nodes: &'a [Node],
        send: impl Fn(&'a Node) -> F,
        is_moot: impl Fn(&AdminError) -> bool,
    ) -> Vec<NodeReport> {
        let mut reports = Vec::new();
        let mut rest = nodes.iter();
        while let Some(first) = rest.next() {
            let report = send(first).await;
            let others = match &report.outcome {
                Ok(()) => join_all(rest.by_ref().map(&send)).await,
                Err(error) if matches!(error.cause, Cause::Unreachable(_)) || is_moot(error) => {
                    Vec::new()
                }
                Err(_) => {
                    let spare = |node| self.unsent(node, Cause::Spared { after: first.id() });
                    rest.by_ref().map(spare).collect()
                }
            };
            reports.push(report);
            reports.extend(others);
        }
        reports
    }

    async fn send(&self, node: &Node, request: &Request) -> NodeReport {
        self.ask(node, async |mut connection: Connection| connection.change(request).await).await
    }

    async fn ask<T, F>(&self, node: &Node, ask: impl FnOnce(Connection) -> F) -> NodeReport<T>
    where
        F: Future<Output = Result<T, Cause>>,
    {
        let address = node.admin_address().clone();
        let port = Port { env: self.env.clone(), address, timeout: self.timeout };
        let outcome = match port.open().await {
            Ok(connection) => ask(connection).await,
            Err(cause) => Err(cause),
        };
        NodeReport { node: node.id(), outcome: outcome.map_err(|cause| self.blame(node, cause)) }
    }

    fn unsent(&self, node: &Node, cause: Cause) -> NodeReport {
        NodeReport { node: node.id(), outcome: Err(self.blame(node, cause)) }
    }

    fn blame(&self, node: &Node, cause: Cause) -> AdminError {
        AdminError {
            node: node.id(),
            address: node.admin_address().clone(),
            advertised: self.advertised.node(node.id()).unwrap_or(node).admin_address().clone(),
            cause,
        }
    }
}

/// The admin ports of a client's cluster, at the addresses that its settings give them.
impl From<&Client> for Admin {
    fn from(client: &Client) -> Self {
        let cluster = client.cluster().readdressed(|node| {
            let admin = client.admin_address_of(node.id());
            let admin = admin.unwrap_or_else(|| node.admin_address().clone());
            let data = client.address_of(node.id()).unwrap_or_else(|| node.address().clone());
            (Address::new(admin.host(), data.port()), admin.port())
        });
        Self { advertised: client.cluster(), ..Self::new(&client.config().env, cluster) }
    }
}
