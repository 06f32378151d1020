//! The program's operations: each is counted, and tried until it works.

mod resend;

use std::collections::BTreeMap;
use std::pin::pin;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::FutureExt;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use voldemort_proto::{VectorClock, Versioned};

use super::machine::{Machine, Polled};
use super::session::Session;
use crate::NodeId;
use crate::error::RunError;
use crate::planted::{self, Bug};
use crate::records::{Record, Slot, merged_clock};
use crate::store::{Access, ControlStore, Copies, Need, ProgramStore, Retry, Traffic, in_parallel};

pub struct CountingStore {
    pub session: Arc<Session>,
    /// For connecting, and for the barrier's reads. Nothing is written through it.
    control: ControlStore,
    machine: Arc<Machine>,
    program: Mutex<Arc<ProgramStore>>,
    reconnecting: tokio::sync::Mutex<()>,
    /// Each slot's latest write, until every replica is known to have it.
    unsettled: Mutex<FxHashMap<Slot, Versioned>>,
}

fn node_links(polled: &Polled) -> Option<BTreeMap<u16, String>> {
    Some(polled.links.as_ref()?.nodes.clone())
}

impl CountingStore {
    /// Waits for the machine's proxy, if the run has proxies, and connects through it.
    pub async fn connect(
        control: ControlStore,
        session: Arc<Session>,
        machine: Arc<Machine>,
    ) -> Result<Self, RunError> {
        let open = || async {
            let links = machine.polled.wait_for(node_links).await;
            ProgramStore::open(&control, session.id, session.nodes.len(), links).await
        };
        Ok(Self {
            program: Mutex::new(Arc::new(control.retry().run(open).await?)),
            reconnecting: tokio::sync::Mutex::default(),
            unsettled: Mutex::default(),
            session,
            control,
            machine,
        })
    }

    /// The current connection.
    pub fn program(&self) -> Arc<ProgramStore> {
        Arc::clone(&self.program.lock())
    }

    pub fn replica_count(&self) -> usize {
        self.control.lab.replica_count()
    }

    /// A restarted proxy listens on new ports.
    async fn follow_proxy(&self) {
        let Ok(_alone) = self.reconnecting.try_lock() else { return };
        let links = self.machine.polled.read(node_links);
        let Some(links) = links.filter(|links| *links != self.program().links) else { return };
        let session = &self.session;
        match ProgramStore::open(&self.control, session.id, session.nodes.len(), links).await {
            Ok(fresh) => {
                let old = std::mem::replace(&mut *self.program.lock(), Arc::new(fresh));
                let mut measured = session.measured();
                measured.traffic = Traffic::default();
                old.traffic().add_to(&mut measured.report.counters);
                measured.report.server_outages += old.server_outages();
            }
            Err(error) => tracing::debug!("cannot reach the new proxy: {error}"),
        }
    }

    async fn persist<T, F>(&self, attempt: impl Fn(Arc<ProgramStore>) -> F) -> Result<T, RunError>
    where
        F: Future<Output = Result<T, RunError>>,
    {
        let mut streak = None;
        loop {
            match attempt(self.program()).await {
                Ok(value) => {
                    let traffic = self.program.lock().traffic();
                    self.session.measured().traffic = traffic;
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

    async fn recover(&self, error: RunError, streak: &mut Option<Retry>) -> Result<(), RunError> {
        self.session.count(|counters| counters.retries += 1);
        self.session.measured().report.waiting_for = Some(error.to_string());
        // When to give up is for the detector to say.
        streak.get_or_insert_with(|| Retry::new(&self.session.env, None)).endure(error).await?;
        self.follow_proxy().await;
        Ok(())
    }

    /// The siblings of `slot`.
    pub async fn get(&self, slot: Slot, access: Access) -> Result<Vec<Versioned>, RunError> {
        let versions = match access {
            Access::Quorum | Access::Sequential => {
                let get = |via: Arc<ProgramStore>| async move {
                    Ok(via.quorum.get(self.key(slot)).await?)
                };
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

    /// Several keys at the mode's quorum, in one request to each replica concerned.
    pub async fn get_all(
        &self,
        keys: &[Bytes],
    ) -> Result<BTreeMap<Bytes, Vec<Versioned>>, RunError> {
        let get_all =
            |via: Arc<ProgramStore>| async move { Ok(via.quorum.get_all(keys.to_vec()).await?) };
        let found = self.persist(get_all).await?;
        self.session.count_operations(|counters| counters.gets += keys.len() as u64);
        Ok(found)
    }

    pub async fn get_nodes(&self, nodes: &[NodeId]) -> Result<Vec<Record>, RunError> {
        let keys = self.session.keys.nodes(nodes);
        let found = self.get_all(&keys).await?;
        Ok(keys.iter().map(|key| Record::of(found.get(key).into_iter().flatten())).collect())
    }

    /// Every reachable replica's copies of `keys`. Laggards are brought up to date.
    pub async fn get_and_repair(&self, keys: &[Bytes]) -> Result<Vec<Copies>, RunError> {
        let read = |via: Arc<ProgramStore>| async move {
            let all = via.replicas.read_many(keys.to_vec(), Need::Reachable).await?;
            let lagging = all.iter().filter(|copies| !copies.agree());
            let repairs: Vec<_> =
                lagging.map(|copies| via.replicas.repair(copies, Need::Reachable)).collect();
            self.session.count(|counters| counters.write_backs += repairs.len() as u64);
            in_parallel(repairs).await?;
            Ok(all)
        };
        let all = self.persist(read).await?;
        self.session.count_operations(|counters| counters.gets += keys.len() as u64);
        Ok(all)
    }

    async fn copies(&self, slot: Slot) -> Result<Copies, RunError> {
        let read = |via: Arc<ProgramStore>| async move {
            via.replicas.read(self.key(slot), Need::Reachable).await
        };
        self.persist(read).await
    }

    fn key(&self, slot: Slot) -> Bytes {
        self.session.keys.slot(slot)
    }

    /// The merge of the clocks of `slot`.
    pub async fn read_version(&self, slot: Slot, access: Access) -> Result<VectorClock, RunError> {
        let clock = match access {
            Access::Quorum | Access::Sequential => {
                let read = |via: Arc<ProgramStore>| async move {
                    Ok(via.quorum.get_versions(self.key(slot)).await?)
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
                self.note_write(slot, &version);
                return Ok(version.clone());
            }
            // Somebody else has written, or a retry has met its own first try. Either way, go above.
            seen = version.clock.merged(&Box::pin(self.copies(slot)).await?.clock());
        }
    }

    /// Writes one of its own slots above `seen`, and beside any write that `seen` does not cover.
    pub async fn put_beside(
        &self,
        slot: Slot,
        value: Bytes,
        seen: &VectorClock,
    ) -> Result<(), RunError> {
        let key = self.key(slot);
        let writer = &self.session.writer;
        let version = writer.stamp(&key, value, seen, writer.next_counter())?;
        // Only its own first try, or a write that rests on that, can make it obsolete.
        self.try_put(&key, &version, Access::Quorum).await?;
        self.note_write(slot, &version);
        Ok(())
    }

    fn note_write(&self, slot: Slot, written: &Versioned) {
        if slot.holds_states() || matches!(slot, Slot::Lock(..)) {
            self.unsettled.lock().insert(slot, written.clone());
        }
    }

    /// False if the store holds this version or a later one.
    pub async fn try_put(
        &self,
        key: &Bytes,
        version: &Versioned,
        access: Access,
    ) -> Result<bool, RunError> {
        let put = |via: Arc<ProgramStore>| async move { via.put(key, version, access).await };
        let taken = self.persist(put).await?;
        self.session.count_operations(|counters| counters.puts += 1);
        Ok(taken)
    }
}
