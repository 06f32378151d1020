//! The program's handle: one client's connections through its machine's proxy.

use std::collections::BTreeMap;

use bytes::Bytes;
use voldemort_proto::{Client, ClientConfig, Quorum, RawStore, Versioned};

use super::{ControlStore, Need, Replicas};
use crate::error::RunError;
use crate::records::Counters;
use crate::spec::{Engine, Role, Route, RunSpec};

/// Which replicas an operation uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// The mode's quorums, on the run's route.
    Quorum,
    /// As `Quorum`, but a write waits for every replica.
    Sequential,
    /// Every reachable replica; the newest version wins.
    Strong,
}

pub struct ProgramStore {
    /// For [`Access::Quorum`].
    pub quorum: RawStore,
    /// For the writes of [`Access::Sequential`].
    sequential: RawStore,
    /// For [`Access::Strong`].
    pub replicas: Replicas,
    /// Where the proxy listened for each node when this was opened. Empty without a proxy.
    pub links: BTreeMap<u16, String>,
    client: Client,
    /// Requests that setting up took, which are not the program's.
    setup_requests: u64,
}

/// The counters that a client's pools keep.
#[derive(Clone, Copy, Default)]
pub struct Traffic {
    requests: u64,
    pool_waits: u64,
    skipped_reads: u64,
}

impl Traffic {
    pub fn add_to(self, counters: &mut Counters) {
        counters.requests += self.requests;
        counters.pool_waits += self.pool_waits;
        counters.skipped_reads += self.skipped_reads;
    }
}

/// The most connections that a client keeps to one node, if it opens `warm` before the start.
fn pool_size(spec: &RunSpec, warm: usize) -> usize {
    match spec.plan().engine {
        Engine::Fast => spec.in_flight,
        Engine::Paper => 2 * warm + 16,
    }
}

impl ProgramStore {
    pub async fn open(
        control: &ControlStore,
        client: u32,
        own_nodes: usize,
        links: BTreeMap<u16, String>,
    ) -> Result<Self, RunError> {
        let lab = &control.lab;
        let spec = control.spec();
        let proxy = control.keys.status(Role::Proxy(spec.machine_of(client)));
        let mut addresses = lab.node_addresses();
        for (node, address) in &mut addresses {
            if let Some(link) = links.get(node) {
                *address = link.parse().map_err(|error| RunError::record(&proxy, error))?;
            }
        }
        // Any node can bootstrap, so the one that the user named may be down by now.
        let bootstrap = addresses.iter().map(|(_, address)| address.clone()).collect();
        let warm = spec.connections_to_each_server(own_nodes);
        let mut config =
            ClientConfig::new(bootstrap).env(lab.env.clone()).pool_size(pool_size(spec, warm));
        for (node, address) in addresses {
            config = config.node_address(node, address);
        }
        let timeout = spec.request_timeout();
        let client =
            Client::connect(config.connect_timeout(timeout).request_timeout(timeout)).await?;
        let plain = client.raw_store(&lab.store_name)?.plain();
        let (reads, writes) = spec.quorum_for(lab.replica_count());
        let route = match spec.route {
            Route::Master => voldemort_proto::Route::Master,
            Route::Fanout => voldemort_proto::Route::Fanout,
        };
        let quorum = plain.clone().with_route(route).with_quorum(Quorum::new(reads, writes))?;
        let sequential = quorum.with_quorum(Quorum::new(reads, lab.replica_count()))?;
        client.warm(warm).await;
        let replicas = Replicas::new(lab.env.clone(), plain, spec.far_rtt);
        Ok(Self {
            setup_requests: client.stats().requests,
            client,
            quorum,
            sequential,
            replicas,
            links,
        })
    }

    /// False if the store holds this version or a later one.
    pub async fn put(
        &self,
        key: &Bytes,
        version: &Versioned,
        access: Access,
    ) -> Result<bool, RunError> {
        let store = match access {
            Access::Quorum => &self.quorum,
            Access::Sequential => &self.sequential,
            Access::Strong => {
                return Box::pin(self.replicas.write(key, version, Need::Reachable)).await;
            }
        };
        match store.put_exact(key.clone(), version.clone()).await {
            Err(error) if error.is_obsolete() => Ok(false),
            result => Ok(result.map(|()| true)?),
        }
    }

    /// Waits for the writes that W<N has left running.
    pub async fn flush(&self) {
        self.client.flush().await;
    }

    /// How often it has given a server up for down.
    pub fn server_outages(&self) -> u64 {
        self.client.stats().outages
    }

    /// What its pools have counted.
    pub fn traffic(&self) -> Traffic {
        let stats = self.client.stats();
        Traffic {
            requests: stats.requests - self.setup_requests,
            pool_waits: stats.pool_waits,
            skipped_reads: stats.skipped_reads,
        }
    }
}
