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
mod dump;
mod error;
pub(crate) mod messages;
mod sorter;

use std::sync::Arc;
use std::time::Duration;

pub use checks::{check_delete, check_store, check_truncate};
use connection::Connection;
pub use dump::Dump;
pub use error::{AdminError, Cause, Hazard, InvalidRequest};
use futures_util::future::join_all;
use messages::{Request, Text, kind};

use crate::env::{Address, Env};
use crate::{Client, Cluster, ErrorCode, Node, StoreDefinition, Stores};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

/// A server makes a file of this name for each store.
const MAX_NAME: usize = 200;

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

    /// Sets how long a node may stay silent; 30 seconds at first.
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
        join_all(self.nodes.iter().map(|node| self.ask(node, Connection::stores))).await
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
        Ok(self.change(&self.nodes, &request, has_it).await)
    }

    /// Deletes a store and its data. A node without it answers error 3.
    ///
    /// No node is changed unless all pass [`check_delete`].
    pub async fn delete_store(&self, name: &str) -> Vec<NodeReport> {
        let delete_store = Some(Text { text: name.to_owned() });
        let request = Request { kind: kind::DELETE_STORE, delete_store, ..Request::default() };
        self.destroy(name, &request, check_delete).await
    }

    /// Removes every key of a store. A node without it answers error 1.
    ///
    /// No node is changed unless all pass [`check_truncate`].
    pub async fn truncate(&self, name: &str) -> Vec<NodeReport> {
        let truncate = Some(Text { text: name.to_owned() });
        let request = Request { kind: kind::TRUNCATE, truncate, ..Request::default() };
        self.destroy(name, &request, check_truncate).await
    }

    /// Reads every key of a store, merged over the nodes. Each of them must answer.
    pub fn dump(&self, store: &StoreDefinition) -> Dump {
        Dump::new(self.clone(), store)
    }

    /// Sends `request` to the nodes that list their stores, if `check` passes every list.
    async fn destroy(
        &self,
        name: &str,
        request: &Request,
        check: fn(&Stores, &str) -> Result<(), Hazard>,
    ) -> Vec<NodeReport> {
        let mut reports = Vec::new();
        let mut answered = Vec::new();
        let mut lacking = Vec::new();
        let mut hazard = None;
        for (node, listed) in self.nodes.iter().zip(self.stores().await) {
            match listed.outcome {
                Ok(stores) => {
                    hazard = hazard.or(check(&stores, name).err());
                    lacking.extend((!stores.lists(name)).then_some(node.id()));
                    answered.push(node.clone());
                }
                Err(error) => reports.push(NodeReport { node: node.id(), outcome: Err(error) }),
            }
        }
        if let Some(hazard) = hazard {
            reports
                .extend(answered.iter().map(|it| self.unsent(it, Cause::Unsafe(hazard.clone()))));
        } else {
            let lacks_it = |error: &AdminError| lacking.contains(&error.node);
            reports.extend(self.change(&answered, request, lacks_it).await);
        }
        reports.sort_by_key(|report| report.node);
        reports
    }

    /// Tries one node at a time until one takes `request`, so that it can harm no more than one.
    /// `is_moot` tells the errors of a node that had nothing to change.
    async fn change(
        &self,
        nodes: &[Node],
        request: &Request,
        is_moot: impl Fn(&AdminError) -> bool,
    ) -> Vec<NodeReport> {
        let send = |node| self.ask(node, |connection| connection.change(request));
        let mut reports = Vec::new();
        let mut rest = nodes.iter();
        while let Some(first) = rest.next() {
            let report = send(first).await;
            let others = match &report.outcome {
                Ok(()) => join_all(rest.by_ref().map(send)).await,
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

    async fn ask<T, F>(&self, node: &Node, ask: impl FnOnce(Connection) -> F) -> NodeReport<T>
    where
        F: Future<Output = Result<T, Cause>>,
    {
        let outcome = match Connection::open(&self.env, node.admin_address(), self.timeout).await {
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
