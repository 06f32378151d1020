//! The routing client.
//!
//! An `async fn` is compiled again in each crate that polls it. So all but the shortest paths
//! return a `BoxFuture`, which is compiled once, here, and keeps the callers' futures small.

mod bootstrap;
mod coalesce;
mod config;
mod connection;
mod context;
mod delete;
mod delivery;
mod detached;
mod doubts;
mod exchange;
mod health;
mod hint;
mod order;
mod peer;
mod plan;
mod pool;
mod quorum;
mod raw;
mod read;
mod refresh;
mod replica;
mod request;
mod stats;
mod topology;
mod typed;
mod view;
mod write;

use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

pub use config::{ClientConfig, NodeOverride};
use context::Context;
use parking_lot::Mutex;
pub use quorum::{Quorum, Route};
pub use raw::RawStore;
use refresh::Unlisted;
pub use replica::Replica;
pub use stats::ClientStats;
use tokio::sync::Semaphore;
use topology::Topology;
pub use typed::Store;
use view::Shared;

use crate::env::Address;
use crate::{Cluster, Error, Node, Stores};

/// How many writes may be running for each connection of a pool, and at the least.
const WRITES_PER_CONNECTION: usize = 4;
const MIN_RUNNING_WRITES: usize = 256;

/// A cluster's metadata and a pool of connections to each node. Clones share both.
#[derive(Clone)]
pub struct Client(Arc<Shared>);

impl Client {
    /// Reads the cluster's metadata. One bootstrap node must be up; no other is dialled yet.
    pub async fn connect(config: ClientConfig) -> Result<Self, Error> {
        config.check()?;
        let (cluster, stores) = bootstrap::fetch(&config, &config.bootstrap).await?;
        config.check_against(&cluster)?;
        let running_writes = MIN_RUNNING_WRITES.max(WRITES_PER_CONNECTION * config.pool_size);
        let context = Arc::new(Context { config, counters: Default::default() });
        Ok(Self(Arc::new(Shared {
            topology: Mutex::new(Topology::new(&context, cluster, stores, &[])),
            connected_at: context.config.env.now(),
            polling: OnceLock::new(),
            context,
            views: Mutex::default(),
            refreshing: Default::default(),
            order: Arc::default(),
            write_slots: Arc::new(Semaphore::new(running_writes)),
            doubts: Default::default(),
        })))
    }

    /// The settings that it connected with.
    pub fn config(&self) -> &ClientConfig {
        &self.0.context.config
    }

    /// The nodes, as the cluster advertises them.
    pub fn cluster(&self) -> Arc<Cluster> {
        Arc::clone(&self.0.topology().cluster)
    }

    /// The stores' definitions.
    pub fn stores(&self) -> Arc<Stores> {
        Arc::clone(&self.0.topology().stores)
    }

    /// The address that is dialled for a node.
    pub fn address_of(&self, node: u16) -> Option<Address> {
        self.cluster().node(node).map(|node| self.config().address_of(node))
    }

    /// The address to dial for a node's admin port.
    pub fn admin_address_of(&self, node: u16) -> Option<Address> {
        self.cluster().node(node).map(|node| self.config().admin_address_of(node))
    }

    /// The nodes that would be dialled on this machine's loopback, as they advertise, although the
    /// cluster was reached at another address. They probably need a [`NodeOverride`].
    pub fn loopback_nodes(&self) -> Vec<u16> {
        let config = self.config();
        if config.bootstrap.iter().any(|url| url.is_loopback() || url.is_wildcard()) {
            return Vec::new();
        }
        let cluster = self.cluster();
        let local = |node: &&Node| {
            node.address().is_loopback() && config.address_of(node) == *node.address()
        };
        cluster.nodes().iter().filter(local).map(Node::id).collect()
    }

    /// A store, with keys and values passing through its serializers. Values are read as `V`.
    pub fn store<V>(&self, name: &str) -> Result<Store<V>, Error> {
        self.raw_store(name)?.typed()
    }

    /// A store, with keys and values as bytes.
    pub fn raw_store(&self, name: &str) -> Result<RawStore, Error> {
        RawStore::new(self.0.view(name)?)
    }

    /// Reads the metadata again, as is needed to see a store added since. A client does this by
    /// itself when a node says that a key has moved, and at
    /// [intervals](ClientConfig::metadata_interval).
    pub async fn refresh(&self) -> Result<(), Error> {
        self.0.refresh(Unlisted::Forget).await
    }

    /// Opens `connections` to each node that can be reached, up to the pool size, so that the
    /// first requests need not.
    pub async fn warm(&self, connections: usize) {
        self.0.topology().warm(connections).await;
    }

    /// The round trip to a node, measured on a connection of its own.
    pub async fn ping(&self, node: u16) -> Result<Duration, Error> {
        let topology = self.0.topology();
        let place = topology.cluster.place_of(node);
        let peer =
            &topology.peers[place.ok_or_else(|| config::unknown_node(&topology.cluster, node))?];
        peer.health().ping(self.config().request_timeout).await.map_err(|cause| {
            let mut tally = quorum::Tally::new(Quorum::new(1, 1).for_reads(1));
            tally.failed(peer.failure(cause));
            tally.missed("ping", false)
        })
    }

    /// Asks whether the cluster is this crate's stand-in rather than Voldemort.
    pub async fn is_standin(&self) -> Result<bool, Error> {
        bootstrap::is_standin(self.config()).await
    }

    /// Waits until every write begun so far has ended on all of its replicas.
    ///
    /// A write returns once W replicas have it and it has been sent to the others. This waits for
    /// their answers too, and for read repairs. Only the writes of a [plain](RawStore::plain) store
    /// need it before the program exits.
    pub async fn flush(&self) {
        self.0.order.flush().await;
    }

    /// The counters so far.
    pub fn stats(&self) -> ClientStats {
        self.0.context.counters.snapshot()
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("config", self.config()).finish_non_exhaustive()
    }
}
