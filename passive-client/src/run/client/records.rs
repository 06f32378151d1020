//! The program's traffic: through the machine's proxy, at the mode's quorums, tried until it works.

use std::collections::BTreeMap;
use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use futures_util::FutureExt;
use voldemort_proto::env::Address;
use voldemort_proto::{Client, ClientConfig, Quorum, RawStore, VectorClock, Versioned};

use super::session::Session;
use super::{Bulletin, Counters};
use crate::NodeId;
use crate::planted::{self, Bug};
use crate::run::signal::{Signal, lock};
use crate::run::store::{Copies, Need, Patience, Record, Replicas, Slot, merged_clock};
use crate::run::{Mode, Role, Route, RunError, Settings};

/// Which replicas an operation uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// The mode's quorums, on the run's route.
    Quorum,
    /// Every reachable replica; the newest version wins.
    Strong,
}

pub struct Records {
    pub session: Arc<Session>,
    bulletin: Arc<Signal<Bulletin>>,
    connection: Mutex<Arc<Connection>>,
    reconnecting: tokio::sync::Mutex<()>,
}

struct Connection {
    client: Client,
    store: RawStore,
    replicas: Replicas,
    links: BTreeMap<u16, String>,
    /// Requests that setting up took, which are not the program's.
    setup_requests: u64,
}

/// Connections to open to each node before the start, so that no handshake is timed.
fn warm_connections(settings: &Settings, own_nodes: usize) -> usize {
    const SPARE: usize = 3;
    match (settings.mode, settings.route) {
        (Mode::Fast, _) => settings.in_flight.min(own_nodes + SPARE),
        (_, Route::Master) => SPARE,
        // Each near answer leaves a request open to every far node.
        (_, Route::Fanout) => {
            let near = settings.near_rtt.max(Duration::from_micros(500));
            SPARE + (settings.far_rtt.div_duration_f64(near).ceil() as usize).min(128)
        }
    }
}

/// The proxy's links, or without a proxy the nodes themselves.
fn node_addresses(
    session: &Session,
    links: &BTreeMap<u16, String>,
) -> Result<Vec<(u16, Address)>, RunError> {
    let proxy = Role::Proxy(session.run.settings().machine_of(session.id));
    let through_proxy = |(node, direct)| match links.get(&node).map(|link| link.parse()) {
        Some(Err(error)) => Err(RunError::record(&session.run.keys.status(proxy), error)),
        Some(Ok(link)) => Ok((node, link)),
        None => Ok((node, direct)),
    };
    session.run.lab.node_addresses().into_iter().map(through_proxy).collect()
}

impl Connection {
    async fn open(session: &Session, links: BTreeMap<u16, String>) -> Result<Self, RunError> {
        let (lab, settings) = (&session.run.lab, session.run.settings());
        let warm = warm_connections(settings, session.share.nodes.len());
        let timeout = settings.timeout + 2 * settings.far_rtt;
        let pool_size =
            if settings.mode == Mode::Fast { settings.in_flight } else { 2 * warm + 16 };
        let addresses = node_addresses(session, &links)?;
        // Any node can bootstrap, so the one that the user named may be down by now.
        let config =
            ClientConfig::new(addresses.iter().map(|(_, address)| address.clone()).collect());
        let config = config.env(lab.env.clone()).connect_timeout(timeout).request_timeout(timeout);
        let config =
            addresses.into_iter().fold(config, |config, (node, at)| config.node_address(node, at));
        let client = Client::connect(config.pool_size(pool_size)).await?;
        let plain = client.raw_store(&lab.store_name)?.plain();
        let (reads, writes) = settings.quorum_for(lab.replica_count());
        let route = match settings.route {
            Route::Master => voldemort_proto::Route::Master,
            Route::Fanout => voldemort_proto::Route::Fanout,
        };
        let store = plain.clone().with_route(route).with_quorum(Quorum::new(reads, writes))?;
        client.warm(warm).await;
        let replicas = Replicas::new(lab.env.clone(), plain, settings.far_rtt);
        Ok(Self { setup_requests: client.stats().requests, client, store, replicas, links })
    }

    fn traffic(&self) -> Counters {
        let stats = self.client.stats();
        Counters {
            requests: stats.requests - self.setup_requests,
            pool_waits: stats.pool_waits,
            skipped_reads: stats.skipped_reads,
            ..Counters::default()
        }
    }
}

impl Records {
    /// Waits for the machine's proxy, if the run has proxies, and connects through it.
    pub async fn connect(
        session: Arc<Session>,
        bulletin: Arc<Signal<Bulletin>>,
    ) -> Result<Self, RunError> {
        let open = || async {
            let links = bulletin.wait_for(|known| Some(known.links.as_ref()?.nodes.clone())).await;
            Connection::open(&session, links).await
        };
        let connection = Mutex::new(Arc::new(session.run.patiently().retry(open).await?));
        Ok(Self { session, bulletin, connection, reconnecting: tokio::sync::Mutex::default() })
    }

    fn connection(&self) -> Arc<Connection> {
        Arc::clone(&lock(&self.connection))
    }

    /// What the current connection's pools have counted.
    pub fn traffic(&self) -> Counters {
        self.connection().traffic()
    }

    /// Waits for the writes that W<N has left running.
    pub async fn flush(&self) {
        self.connection().client.flush().await;
    }

    /// A restarted proxy listens on new ports.
    async fn follow_proxy(&self) {
        let Ok(_alone) = self.reconnecting.try_lock() else { return };
        let links = self.bulletin.read(|known| Some(known.links.as_ref()?.nodes.clone()));
        let Some(links) = links.filter(|links| *links != self.connection().links) else { return };
        match Connection::open(&self.session, links).await {
            Ok(fresh) => {
                let old = std::mem::replace(&mut *lock(&self.connection), Arc::new(fresh));
                self.session.count(|counters| *counters += old.traffic());
            }
            Err(error) => tracing::debug!("cannot reach the new proxy: {error}"),
        }
    }

    async fn persist<T, F>(&self, attempt: impl Fn(Arc<Connection>) -> F) -> Result<T, RunError>
    where
        F: Future<Output = Result<T, RunError>>,
    {
        let mut streak = None;
        loop {
            match attempt(self.connection()).await {
                Ok(value) => {
                    if streak.is_some() {
                        self.session.announce(|report| report.waiting_for = None);
                    }
                    return Ok(value);
                }
                // Boxed, so that this rare path does not swell the future of every request.
                Err(error) => Box::pin(self.recover(error, &mut streak)).await?,
            }
        }
    }

    async fn recover(
        &self,
        error: RunError,
        streak: &mut Option<Patience>,
    ) -> Result<(), RunError> {
        self.session.count(|counters| counters.retries += 1);
        self.session.tally().report.waiting_for = Some(error.to_string());
        // When to give up is for the detector to say.
        streak
            .get_or_insert_with(|| Patience::new(self.session.run.env(), None))
            .endure(error)
            .await?;
        self.follow_proxy().await;
        Ok(())
    }

    /// The siblings of `slot`.
    pub async fn get(&self, slot: Slot, access: Access) -> Result<Vec<Versioned>, RunError> {
        let versions = match access {
            Access::Quorum => {
                let get =
                    |via: Arc<Connection>| async move { Ok(via.store.get(self.key(slot)).await?) };
                self.persist(get).await?
            }
            Access::Strong => Box::pin(self.copies(slot)).await?.versions().cloned().collect(),
        };
        self.session.count_operations(|counters| counters.gets += 1);
        Ok(versions)
    }

    pub async fn get_node(&self, node: NodeId, access: Access) -> Result<Record, RunError> {
        Ok(Record::of(&self.get(Slot::Node(node), access).await?))
    }

    /// Several nodes at the mode's quorum, in one request to each replica concerned.
    pub async fn get_nodes(&self, nodes: &[NodeId]) -> Result<Vec<Record>, RunError> {
        let keys = &self.session.run.keys.nodes(nodes);
        let get_all =
            |via: Arc<Connection>| async move { Ok(via.store.get_all(keys.clone()).await?) };
        let found = self.persist(get_all).await?;
        self.session.count_operations(|counters| counters.gets += nodes.len() as u64);
        Ok(keys.iter().map(|key| Record::of(found.get(key).into_iter().flatten())).collect())
    }

    /// Every reachable replica's copies of `keys`. Laggards are brought up to date.
    pub async fn get_and_repair(&self, keys: &[Bytes]) -> Result<Vec<Copies>, RunError> {
        let read = |via: Arc<Connection>| async move {
            let all = via.replicas.read_many(keys.to_vec(), Need::Reachable).await?;
            let lagging = all.iter().filter(|copies| !copies.agree());
            let repairs: Vec<_> =
                lagging.map(|copies| via.replicas.repair(copies, Need::Reachable)).collect();
            self.session.count(|counters| counters.write_backs += repairs.len() as u64);
            Replicas::in_parallel(repairs).await?;
            Ok(all)
        };
        let all = self.persist(read).await?;
        self.session.count_operations(|counters| counters.gets += keys.len() as u64);
        Ok(all)
    }

    async fn copies(&self, slot: Slot) -> Result<Copies, RunError> {
        let read = |via: Arc<Connection>| async move {
            via.replicas.read(self.key(slot), Need::Reachable).await
        };
        self.persist(read).await
    }

    fn key(&self, slot: Slot) -> Bytes {
        self.session.run.keys.slot(slot)
    }

    /// The merge of the clocks of `slot`.
    pub async fn read_version(&self, slot: Slot, access: Access) -> Result<VectorClock, RunError> {
        let clock = match access {
            Access::Quorum => {
                let read = |via: Arc<Connection>| async move {
                    Ok(via.store.get_versions(self.key(slot)).await?)
                };
                merged_clock(&self.persist(read).await?)
            }
            Access::Strong => Box::pin(self.copies(slot)).await?.clock(),
        };
        self.session.count(|counters| counters.version_reads += 1);
        Ok(clock)
    }

    /// Reads the version and then writes, as the paper's client does.
    pub async fn put(
        &self,
        slot: Slot,
        value: Bytes,
        access: Access,
    ) -> Result<Versioned, RunError> {
        let seen = self.read_version(slot, access).await?;
        self.put_over(slot, value, seen, self.session.writer.next_counter(), access).await
    }

    /// Writes one of this client's own slots above `seen`, under `counter` or a higher one.
    pub async fn put_over(
        &self,
        slot: Slot,
        value: Bytes,
        mut seen: VectorClock,
        counter: u64,
        access: Access,
    ) -> Result<Versioned, RunError> {
        let key = self.key(slot);
        loop {
            let version = self.session.writer.stamp(&key, value.clone(), &seen, counter)?;
            let mut put = pin!(self.try_put(&key, &version, access));
            let goes_on = planted::is(Bug::EarlyRelease)
                && matches!(slot, Slot::Node(_))
                && put.as_mut().now_or_never().is_none();
            if goes_on || put.await? {
                self.session.note_write(slot, &version);
                return Ok(version.clone());
            }
            // Somebody else has written, or a retry has met its own first try. Either way, go above.
            seen = version.clock.merged(&Box::pin(self.copies(slot)).await?.clock());
        }
    }

    /// False if the store holds this version or a later one.
    pub async fn try_put(
        &self,
        key: &Bytes,
        version: &Versioned,
        access: Access,
    ) -> Result<bool, RunError> {
        let put = |via: Arc<Connection>| async move {
            if access == Access::Strong {
                return Box::pin(via.replicas.write(key, version, Need::Reachable)).await;
            }
            match via.store.put_exact(key.clone(), version.clone()).await {
                Err(error) if error.is_obsolete() => Ok(false),
                result => Ok(result.map(|()| true)?),
            }
        };
        let taken = self.persist(put).await?;
        self.session.count_operations(|counters| counters.puts += 1);
        Ok(taken)
    }
}
