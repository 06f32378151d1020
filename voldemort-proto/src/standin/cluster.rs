//! A whole cluster in one process.

use std::sync::Arc;

use parking_lot::Mutex;

use super::server::bind;
use super::{Call, Fault, Server, StandInNode, StartError};
use crate::env::{Address, Env};
use crate::{Cluster, MetadataError, Node, StoreDefinition, Stores};

const CLUSTER_NAME: &str = "vlab-standin";
const PARTITIONS_PER_NODE: usize = 4;

/// How to start a [`StandIn`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// How many nodes. Their ids count from 0.
    pub nodes: usize,
    /// The local address to listen on; `127.0.0.1` at first.
    pub host: String,
    /// The host that `cluster.xml` names, if it is not `host`.
    pub advertise: Option<String>,
    /// Node i listens on this port + 2i, with its admin port next. 0, as at first, takes free ones.
    pub port: u16,
    /// The stores; [`default_stores`] at first.
    pub stores: Stores,
}

impl Options {
    /// So many nodes on free loopback ports.
    pub fn new(nodes: usize) -> Self {
        let host = "127.0.0.1".to_owned();
        let stores = default_stores(nodes);
        Self { nodes, host, advertise: None, port: 0, stores }
    }

    /// These options with one more store, or with a new definition of one.
    #[must_use]
    pub fn with_store(self, store: StoreDefinition) -> Self {
        Self { stores: self.stores.iter().cloned().chain([store]).collect(), ..self }
    }
}

/// The stores `vlab` and `test`: N=3 or the node count if that is less, R=1, W=1, strings.
pub fn default_stores(nodes: usize) -> Stores {
    let names = ["vlab", "test"].into_iter();
    names.map(|name| StoreDefinition::new(name, nodes.min(3)).with_quorum(1, 1)).collect()
}

/// A cluster with node i at the i-th address and admin port. Each node owns four partitions, and
/// partition p is on node p modulo the node count.
pub fn layout(places: impl IntoIterator<Item = (Address, u16)>) -> Result<Cluster, MetadataError> {
    let places: Vec<_> = places.into_iter().collect();
    let count = places.len();
    let nodes = (0..=u16::MAX).zip(places).map(|(id, (address, admin_port))| {
        let partitions = (id..=u16::MAX).step_by(count).take(PARTITIONS_PER_NODE);
        Node::new(id, address, admin_port, partitions.collect())
    });
    Cluster::new(CLUSTER_NAME, nodes.collect(), Vec::new())
}

/// A running cluster. Dropping it stops every node.
///
/// The methods that take a node's id panic if there is no such node.
#[derive(Debug)]
#[must_use = "dropping a stand-in stops it"]
pub struct StandIn {
    env: Env,
    host: String,
    cluster: Cluster,
    nodes: Vec<StandInNode>,
    servers: Vec<Option<Server>>,
}

impl StandIn {
    /// Starts so many nodes on free loopback ports, with the [`default_stores`].
    pub async fn start(env: &Env, nodes: usize) -> Result<Self, StartError> {
        Self::start_with(env, Options::new(nodes)).await
    }

    /// Starts a cluster as `options` say.
    pub async fn start_with(env: &Env, options: Options) -> Result<Self, StartError> {
        let Options { nodes, host, advertise, port, stores } = options;
        if nodes > (port.max(1)..=u16::MAX).len() / 2 {
            return Err(StartError::Ports { port, nodes });
        }
        let local = |offset| Address::new(&host, if port == 0 { 0 } else { port + offset });
        let mut ports = Vec::new();
        for index in 0..nodes as u16 {
            ports.push(bind(env, [local(2 * index), local(2 * index + 1)]).await?);
        }
        let cluster = layout(ports.iter().map(|[socket, admin]| {
            let host = advertise.as_deref().unwrap_or(socket.address().host());
            (Address::new(host, socket.address().port()), admin.address().port())
        }))?;
        let nodes =
            cluster.nodes().iter().map(|node| StandInNode::new(&cluster, node.id(), &stores));
        let nodes = nodes.collect::<Result<Vec<_>, _>>()?;
        let servers = nodes.iter().zip(ports);
        let servers = servers.map(|(node, ports)| Some(Server::start(env, node, ports))).collect();
        Ok(Self { env: env.clone(), host, cluster, nodes, servers })
    }

    /// Every node's address, in order of id.
    pub fn bootstrap(&self) -> Vec<Address> {
        self.cluster.nodes().iter().map(|node| node.address().clone()).collect()
    }

    /// What the nodes give as `cluster.xml`.
    pub fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    /// The nodes in order of id, to look at their data or to plant some.
    pub fn nodes(&self) -> &[StandInNode] {
        &self.nodes
    }

    /// One node.
    pub fn node(&self, id: u16) -> &StandInNode {
        &self.nodes[usize::from(id)]
    }

    /// Gives all nodes the one `hook`; see [`StandInNode::set_faults`].
    pub fn set_faults(&self, hook: impl FnMut(&Call) -> Fault + Send + 'static) {
        let hook = Arc::new(Mutex::new(hook));
        for node in &self.nodes {
            let hook = Arc::clone(&hook);
            node.set_faults(move |call| hook.lock()(call));
        }
    }

    /// Closes a node's ports and connections. It keeps its data.
    pub async fn stop_node(&mut self, id: u16) {
        if let Some(server) = self.servers[usize::from(id)].take() {
            server.stop().await;
        }
    }

    /// Starts a node again on the same ports, after stopping it if it runs.
    pub async fn restart_node(&mut self, id: u16) -> Result<(), StartError> {
        self.stop_node(id).await;
        self.servers[usize::from(id)] = Some(self.node(id).serve_on(&self.env, &self.host).await?);
        Ok(())
    }
}
