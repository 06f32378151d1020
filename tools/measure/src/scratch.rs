//! The keys that a measurement writes, listed in the store so that `vlab clean` can find them.

use std::collections::BTreeMap;
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::join_all;
use futures_util::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep};
use vlab_console::connect::explain;
use vlab_console::exit::{Exit, Failure, Outcome, describe};
use vlab_console::fit::admit_store;
use vlab_console::process;
use voldemort_proto::env::Env;
use voldemort_proto::{Client, Quorum, RawStore, VectorClock, Versioned};

/// It has one sibling for each measurement whose keys may exist.
const LIST: &str = "vlab/measurements";
/// The id in an entry's clock that counts its signs of life.
const BEATS: u16 = 2;
const HEARTBEAT: Duration = Duration::from_secs(1);
/// A measurement that is silent for this long has died.
const SILENCE: Duration = Duration::from_secs(4);
/// How long a measurement that has ended waits for a node to come back.
const PATIENCE: Duration = Duration::from_secs(20);
const BATCH_KEYS: usize = 500;
const DELETES_AT_ONCE: usize = 64;

/// The keys `vlab/COMMAND/ID/OWNER/CALLER/KEY`, with the last three counted from 0.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Scratch {
    command: String,
    id: u64,
    owners: u32,
    callers: u32,
    keys: u32,
}

impl Scratch {
    pub(crate) fn new(command: &str, owners: u32, callers: u32, keys: u32) -> Self {
        let id = 1 + Env::real().unique() % (VectorClock::MAX_COUNTER - 1);
        Self { command: command.to_owned(), id, owners, callers, keys }
    }

    /// As in `bench/00c0ffee00c0ffee`.
    pub fn name(&self) -> String {
        format!("{}/{:016x}", self.command, self.id)
    }

    pub(crate) fn prefix(&self, owner: u32) -> String {
        format!("vlab/{}/{owner}/", self.name())
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = Bytes> {
        (0..self.owners).flat_map(|owner| keys_under(self.prefix(owner), self.callers, self.keys))
    }

    /// One counter rises as the other falls, so that the entries of any two measurements are siblings.
    fn clock(&self, beats: u64) -> Outcome<VectorClock> {
        let falling = VectorClock::MAX_COUNTER.saturating_sub(self.id);
        Ok(VectorClock::from_entries([(0, self.id), (1, falling), (BEATS, beats)])?)
    }

    async fn list(&self, store: &RawStore, beats: u64) -> Outcome<()> {
        let now = Env::real().unix_time().as_millis() as i64;
        let entry =
            Versioned::new(serde_json::to_vec(self)?, self.clock(beats)?.with_timestamp(now));
        // A plain put leaves no hint, which could bring the entry back later.
        store.plain().put_exact(LIST, entry).await.map_err(explain)
    }

    /// Does `work`, and then removes the keys, whether it ended well, failed or was interrupted.
    /// `finish` must stop whatever may still be writing them.
    pub(crate) async fn lend<S, T>(
        &self,
        client: &Client,
        store: &str,
        mut state: S,
        work: impl AsyncFnOnce(&mut S) -> Outcome<T>,
        finish: impl AsyncFnOnce(S),
    ) -> Outcome<T> {
        admit_store(client, store)?;
        let store = client.raw_store(store).map_err(explain)?;
        let interruption = process::interruption()?;
        self.list(&store, 1).await?;
        let heartbeat = Env::real().start(self.clone().beat(store.clone()));
        let outcome = interruption.run_until_cancelled(work(&mut state)).await;
        finish(state).await;
        drop(heartbeat);
        client.flush().await;
        if let Err(failure) = self.remove_patiently(&store).await {
            tracing::warn!(
                "keys under vlab/{}/ remain: {}. `vlab clean --yes` removes them once every node is back",
                self.name(),
                describe(&failure.error)
            );
        }
        client.flush().await;
        match outcome {
            Some(outcome) if !interruption.is_cancelled() => outcome,
            _ => Err(Failure::failed("interrupted").at_least(Exit::Interrupted)),
        }
    }

    async fn beat(self, store: RawStore) {
        for beats in 2.. {
            sleep(HEARTBEAT).await;
            // The cluster may be failing on purpose.
            let _ = self.list(&store, beats).await;
        }
    }

    async fn remove_patiently(&self, store: &RawStore) -> Outcome<()> {
        let mut give_up_at = None;
        while let Err(failure) = self.remove(store).await {
            if Instant::now() >= *give_up_at.get_or_insert(Instant::now() + PATIENCE) {
                return Err(failure);
            }
            sleep(HEARTBEAT).await;
        }
        Ok(())
    }

    /// Removes the keys from every replica, and only then the entry in the list.
    pub async fn remove(&self, store: &RawStore) -> Outcome<()> {
        let replicas = store.replication_factor();
        let everywhere = store.plain().with_quorum(Quorum::new(replicas, replicas));
        let everywhere = everywhere.map_err(explain)?;
        // A put that timed out can land after its key's delete, so a second pass looks again.
        for _ in 0..2 {
            let mut keys = self.keys().peekable();
            while keys.peek().is_some() {
                let found = everywhere.get_all(keys.by_ref().take(BATCH_KEYS)).await;
                let found = stream::iter(found.map_err(explain)?.into_keys());
                let deletes = found.map(|key| store.delete(key)).buffer_unordered(DELETES_AT_ONCE);
                deletes.try_for_each(async |_| Ok(())).await.map_err(explain)?;
            }
        }
        let every_beat = self.clock(VectorClock::MAX_COUNTER)?;
        everywhere.delete_version(LIST, every_beat).await.map(drop).map_err(explain)
    }

    /// The measurements that were killed, or that could not reach every node when they ended.
    pub async fn abandoned(store: &RawStore) -> Vec<Self> {
        let mut silent = Self::listed(store).await;
        if !silent.is_empty() {
            sleep(SILENCE).await;
            let later = Self::listed(store).await;
            silent.retain(|id, (beats, _)| later.get(id).is_some_and(|(again, _)| again == beats));
        }
        silent.into_values().map(|(_, measurement)| measurement).collect()
    }

    /// The entries on the nodes that answer, by id, each with its highest count of beats.
    async fn listed(store: &RawStore) -> BTreeMap<u64, (Option<u64>, Self)> {
        let nodes = store.replicas(LIST.as_bytes());
        let reads = nodes.into_iter().map(async |node| store.plain().replica(node).get(LIST).await);
        let mut entries: Vec<_> = join_all(reads).await.into_iter().flatten().flatten().collect();
        entries.sort_by_key(|entry| entry.clock.counter(BEATS));
        let readable = entries.iter().filter_map(|entry| {
            let measurement: Self = serde_json::from_slice(&entry.value).ok()?;
            Some((measurement.id, (entry.clock.counter(BEATS), measurement)))
        });
        readable.collect()
    }
}

/// The keys `CALLER/KEY` under `prefix`, one caller's after another's.
pub(crate) fn keys_under(prefix: String, callers: u32, keys: u32) -> impl Iterator<Item = Bytes> {
    let places = (0..callers).flat_map(move |caller| (0..keys).map(move |key| (caller, key)));
    places.map(move |(caller, key)| format!("{prefix}{caller}/{key}").into())
}
