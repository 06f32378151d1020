//! Removing a run from a store that has no prefix scan and no tombstones.
//!
//! The keys follow from the manifest and the shares, so those go last: a cleaning that is cut
//! short can be started again.

use std::collections::BTreeSet;

use bytes::Bytes;

use super::client::Journal;
use super::lab::{check_id, list_entry};
use super::store::{BATCH_KEYS, Need, RUN_LIST, Replicas, Share, Slot};
use super::{Lab, Role, Run, RunError, Skip};

/// How often a key may come back, through a put that was still under way, before cleaning fails.
const PASSES: usize = 10;

impl Lab {
    /// Stops the run `id`, waits for its roles to leave, and deletes its keys from every replica.
    pub async fn clean(&self, id: &str) -> Result<(), RunError> {
        check_id(id)?;
        match self.open(id).await {
            Ok(run) => run.clean().await?,
            // Its loading was cut short before the manifest, or its cleaning after it.
            Err(RunError::NoSuchRun(_)) if self.runs().await?.iter().any(|run| run == id) => {}
            Err(error) => return Err(error),
        }
        let (nodes, entry) = (self.replicas.store().replicas(&RUN_LIST).to_vec(), list_entry(id)?);
        self.replicas.delete_from(nodes, &RUN_LIST, &entry.clock).await
    }
}

impl Run {
    async fn clean(&self) -> Result<(), RunError> {
        match self.stop().await {
            Ok(()) | Err(RunError::NotLoaded(_)) => {}
            Err(error) => return Err(error),
        }
        self.lab.client.flush().await;
        self.delete(vec![self.keys.command()]).await?;

        let node_count = self.manifest.nodes as u32;
        self.delete_slots((0..node_count).map(Slot::Node)).await?;
        if self.settings().skip != Skip::None {
            self.delete_slots((0..node_count).map(Slot::NeighbourChange)).await?;
            self.delete_slots((0..node_count).map(Slot::QuietSince)).await?;
        }
        for (client, &chunks) in (0..).zip(&self.manifest.share_chunks) {
            if self.settings().mode.locks() {
                self.delete_locks(client).await?;
            }
            self.delete_numbered(chunks, |chunk| self.keys.share(client, chunk)).await?;
        }
        for writer in 0..=Journal::outsider_id(self) {
            let chunks = Journal::count_chunks(self, writer, Need::All).await?;
            self.delete_numbered(chunks, |chunk| self.keys.journal(writer, chunk)).await?;
        }
        self.delete_numbered(self.manifest.label_chunks, |chunk| self.keys.labels(chunk)).await?;
        let statuses = self.every_role().into_iter().map(|role| self.keys.status(role));
        self.delete(statuses.chain([self.keys.command()]).collect()).await?;
        self.delete(vec![self.keys.manifest()]).await
    }

    async fn delete_locks(&self, client: u32) -> Result<(), RunError> {
        let share = match self.read_share(client).await {
            // No client ran without its share, and a share is deleted after its locks.
            Err(RunError::Record { .. }) => Share::default(),
            share => share?,
        };
        self.delete_slots(self.edge_slots(&share)).await
    }

    fn edge_slots(&self, share: &Share) -> impl Iterator<Item = Slot> + use<> {
        let edges: Vec<_> = share.cut_edges().collect();
        let mut slots: Vec<_> = edges.iter().map(|&(own, other)| Slot::Lock(own, other)).collect();
        if self.settings().markers {
            slots.extend(edges.iter().map(|&(own, other)| Slot::Marker(own, other)));
        }
        slots.into_iter()
    }

    /// A role that was cut off while its run was cleaned may have brought keys back since. Nobody
    /// else can find those, so it deletes them itself. Only a client has a `share`.
    pub(super) async fn remove_traces(&self, role: Role, share: &Share) -> Result<(), RunError> {
        let nodes = || share.nodes.iter().copied();
        self.delete_slots(nodes().map(Slot::Node)).await?;
        self.delete_slots(self.edge_slots(share)).await?;
        if self.settings().skip != Skip::None {
            self.delete_slots(nodes().map(Slot::QuietSince)).await?;
            self.delete_slots(share.neighbours.iter().copied().map(Slot::NeighbourChange)).await?;
        }
        self.delete(vec![self.keys.status(role), self.keys.command()]).await
    }

    async fn delete_slots(&self, mut slots: impl Iterator<Item = Slot>) -> Result<(), RunError> {
        loop {
            let batch: BTreeSet<_> = slots.by_ref().take(BATCH_KEYS).collect();
            let batch: Vec<_> = batch.into_iter().map(|slot| self.keys.slot(slot)).collect();
            if batch.is_empty() {
                return Ok(());
            }
            self.delete(batch).await?;
        }
    }

    /// From the last to the first, so that what is left can still be counted.
    async fn delete_numbered(
        &self,
        count: u32,
        key: impl Fn(u32) -> Bytes,
    ) -> Result<(), RunError> {
        for number in (0..count).rev() {
            self.delete(vec![key(number)]).await?;
        }
        Ok(())
    }

    /// Deletes, and reads again until every replica says that the keys are gone.
    async fn delete(&self, mut keys: Vec<Bytes>) -> Result<(), RunError> {
        for _ in 0..PASSES {
            let read = || self.replicas().read_many(keys.clone(), Need::All);
            let mut left = self.lab.briefly().retry(read).await?;
            left.retain(|copies| copies.newest().is_some());
            if left.is_empty() {
                return Ok(());
            }
            let delete = |copies| self.lab.briefly().retry(move || self.replicas().delete(copies));
            Replicas::in_parallel(left.iter().map(delete).collect::<Vec<_>>()).await?;
            keys = left.into_iter().map(|copies| copies.key).collect();
        }
        Err(RunError::record(&keys[0], "something keeps writing it, so it cannot be deleted"))
    }
}
