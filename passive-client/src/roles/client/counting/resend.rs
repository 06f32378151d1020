//! Seeing to it that a client's writes stand on every replica.

use std::sync::Arc;

use bytes::Bytes;
use voldemort_proto::Versioned;

use super::CountingStore;
use crate::error::RunError;
use crate::records::{Slot, Version, winner};
use crate::store::{
    BATCH_KEYS, Copies, Need, ProgramStore, Replicas, in_parallel, unless_transient,
};

/// All clients settle at once, and each replica sends every page back. On a large graph, one batch
/// for each client would hold the graph's states six times over.
const BATCH_BYTES: usize = 1 << 20;

impl CountingStore {
    /// The promises of SEQ and strict mode rest on every replica; the other modes go on without one.
    fn need(&self) -> Need {
        let is_serializable = self.session.spec().plan().is_serializable();
        if is_serializable { Need::All } else { Need::Reachable }
    }

    fn replicas_to_mend<'a>(&'a self, via: &'a ProgramStore) -> &'a Replicas {
        if self.session.spec().earliest_timing { self.control.replicas() } else { &via.replicas }
    }

    /// What the replicas hold of some of this client's own slots.
    pub async fn inspect(&self, keys: Vec<Bytes>) -> Result<Vec<Copies>, RunError> {
        let keys = &keys;
        let read = |via: Arc<ProgramStore>| async move {
            self.replicas_to_mend(&via).read_many(keys.clone(), self.need()).await
        };
        self.persist(read).await
    }

    /// Writes one of them to every replica.
    pub async fn overwrite(&self, slot: Slot, version: Versioned) -> Result<(), RunError> {
        let key = &self.key(slot);
        let version = &version;
        let write = |via: Arc<ProgramStore>| async move {
            self.replicas_to_mend(&via).write(key, version, self.need()).await
        };
        self.persist(write).await?;
        self.note_write(slot, version);
        Ok(())
    }

    /// Sees every node's latest write on every replica. Looking is the detector's work, and so is
    /// spared the delay.
    pub async fn settle_nodes(&self) -> Result<(), RunError> {
        let settle = || async {
            let settled = self.settle(self.control.replicas(), Slot::holds_states, Need::All).await;
            if settled.is_err() {
                self.follow_proxy().await;
            }
            settled
        };
        self.control.retry().run(settle).await
    }

    /// For a client that has been blocked for long: a write of its own that every replica has
    /// lost may be what blocks the other side in turn.
    pub async fn resend_lost_writes(&self) -> Result<(), RunError> {
        let program = self.program();
        unless_transient(
            self.settle(self.replicas_to_mend(&program), |_| true, Need::Reachable).await,
        )
    }

    /// Sends the latest write of each chosen slot again to the replicas that lack it. A write is
    /// forgotten only once it has been seen on all of them, since a resend can be lost too.
    async fn settle(
        &self,
        look: &Replicas,
        is_chosen: fn(&Slot) -> bool,
        need: Need,
    ) -> Result<(), RunError> {
        let mut slots: Vec<_> = self.unsettled.lock().keys().copied().filter(is_chosen).collect();
        slots.sort_unstable();
        let program = self.program();
        let replicas = self.replicas_to_mend(&program);
        let mut slots = &slots[..];
        while !slots.is_empty() {
            let writes = self.next_batch(&mut slots);
            let keys = writes.iter().map(|(slot, _)| self.key(*slot)).collect();
            let all = look.read_many(keys, need).await?;
            let mut resends = Vec::new();
            for ((slot, written), copies) in writes.iter().zip(&all) {
                let version = |held: &[Versioned]| winner(held).map(|one| Version::of(&one.clock));
                let wanted = Some(Version::of(&written.clock));
                let mut unsettled = self.unsettled.lock();
                if copies.held.iter().any(|(_, held)| version(held) < wanted) {
                    resends.push(async move {
                        replicas.write(&copies.key, written, need).await.map(drop)
                    });
                } else if copies.complete && unsettled.get(slot) == Some(written) {
                    unsettled.remove(slot);
                }
            }
            self.session.count(|counters| counters.write_backs += resends.len() as u64);
            in_parallel(resends).await?;
        }
        Ok(())
    }

    /// Takes some slots off the front, and gives the latest writes of those that are unsettled.
    fn next_batch(&self, slots: &mut &[Slot]) -> Vec<(Slot, Versioned)> {
        let unsettled = self.unsettled.lock();
        let mut writes = Vec::new();
        let mut bytes = 0;
        for _ in 0..BATCH_KEYS {
            let Some(&slot) = slots.split_off_first() else { break };
            let Some(written) = unsettled.get(&slot) else { continue };
            writes.push((slot, written.clone()));
            bytes += written.value.len();
            if bytes >= BATCH_BYTES {
                break;
            }
        }
        writes
    }
}
