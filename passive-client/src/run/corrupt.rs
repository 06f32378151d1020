//! Corrupting a run's nodes on purpose.

use std::sync::Mutex;
use std::time::Duration;

use bytes::Bytes;

use super::client::{Journal, nanos};
use super::signal::lock;
use super::store::{BATCH_KEYS, Need, Replicas, Writer};
use super::{Run, RunError};
use crate::{Dice, NodeId, Registry};

impl Run {
    /// Gives a `share` of the nodes (0 to 1) arbitrary states, as an outside writer would. Calls
    /// for one run must not overlap.
    ///
    /// `purpose` decides, with the run's seed, the nodes and their states. `elapsed` tells the
    /// run's time. Returns that time at the last write.
    pub async fn corrupt(
        &self,
        registry: &Registry,
        share: f64,
        purpose: Duration,
        elapsed: impl Fn() -> Duration + Sync,
    ) -> Result<Duration, RunError> {
        let rules = registry.rules(self.settings())?;
        let graph = self.patiently().retry(|| self.read_graph()).await?;
        let mut dice = Dice::new(self.settings().seed, "corrupt", nanos(purpose));
        let journal = Mutex::new(Journal::default());
        for batch in draw(graph.nodes().collect(), share, &mut dice).chunks(BATCH_KEYS) {
            let read = || self.replicas().read_many(self.keys.nodes(batch), Need::Reachable);
            let mut writes = Vec::new();
            for (&node, copies) in batch.iter().zip(self.patiently().retry(read).await?) {
                let value = rules.random(&self.place(node, graph.neighbours(node)), &mut dice);
                let bytes = Bytes::copy_from_slice(&value);
                let version = Writer::as_outsider(&copies.key, bytes, &copies.clock())?;
                let (journal, elapsed) = (&journal, &elapsed);
                writes.push(async move {
                    let write = || self.replicas().write(&copies.key, &version, Need::Reachable);
                    self.patiently().retry(write).await?;
                    let counter = copies.record().version.counter;
                    lock(journal).add_move(elapsed(), node, &value, counter, Vec::new());
                    Ok(())
                });
            }
            Replicas::in_parallel(writes).await?;
        }
        let (ended, journal) = (elapsed(), std::mem::take(&mut *lock(&journal)));
        self.store_outsider_journal(journal).await?;
        Ok(ended)
    }

    async fn store_outsider_journal(&self, mut journal: Journal) -> Result<(), RunError> {
        journal.close_chunk();
        let writer = Journal::outsider_id(self);
        let mut index = Journal::count_chunks(self, writer, Need::Reachable).await?;
        while let Some(chunk) = journal.oldest_chunk() {
            let write = || Journal::write_chunk(self, writer, index, chunk.clone());
            self.patiently().retry(write).await?;
            journal.drop_oldest_chunk();
            index += 1;
        }
        Ok(())
    }
}

fn draw(mut nodes: Vec<NodeId>, share: f64, dice: &mut Dice) -> Vec<NodeId> {
    let count = ((share * nodes.len() as f64).ceil() as usize).min(nodes.len());
    for place in 0..count {
        let drawn = place + dice.below((nodes.len() - place) as u64) as usize;
        nodes.swap(place, drawn);
    }
    nodes.truncate(count);
    nodes
}
