//! Reading and writing every replica of a key, past the quorums under study.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::{self, FuturesUnordered, StreamExt, TryStreamExt};
use voldemort_proto::env::Env;
use voldemort_proto::{Error, RawStore, VectorClock, Versioned};

use super::Copies;
use crate::error::RunError;
use crate::records::Writer;

/// Keys in one getAll. Voldemort's rate no longer grows beyond this.
pub const BATCH_KEYS: usize = 1000;
/// Keys that bulk writing, repairing and deleting work on at once.
const KEYS_IN_FLIGHT: usize = 32;

/// Which replicas must answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    All,
    /// At least one, and all that answer in good time.
    Reachable,
}

#[derive(Clone, Debug)]
pub struct Replicas {
    env: Env,
    store: RawStore,
    /// How long stragglers get once most replicas have answered.
    grace: Duration,
    requests: Arc<AtomicU64>,
}

impl Replicas {
    pub fn new(env: Env, store: RawStore, far_rtt: Duration) -> Self {
        let grace = Duration::from_millis(500) + 4 * far_rtt;
        Self { env, store, grace, requests: Arc::default() }
    }

    /// The same store, with a request count of its own.
    pub fn counted_apart(&self) -> Self {
        Self { requests: Arc::default(), ..self.clone() }
    }

    pub fn requests(&self) -> u64 {
        self.requests.load(Relaxed)
    }

    pub fn store(&self) -> &RawStore {
        &self.store
    }

    /// Asks `nodes` at once. Gives the answers in the order of the nodes, and the last failure.
    async fn ask<T, F: Future<Output = Result<T, Error>>>(
        &self,
        nodes: impl IntoIterator<Item = u16>,
        need: Need,
        request: impl Fn(u16) -> F,
    ) -> Result<(Vec<(u16, T)>, Option<Error>), Error> {
        let labelled = |node| {
            let answer = request(node);
            async move { (node, answer.await) }
        };
        let mut open: FuturesUnordered<_> = nodes.into_iter().map(labelled).collect();
        let asked = open.len();
        self.requests.fetch_add(asked as u64, Relaxed);
        let mut answers = Vec::new();
        let mut failure = None;
        let mut deadline = None;
        loop {
            let next = match deadline {
                Some(deadline) => self.env.timeout_at(deadline, open.next()).await.unwrap_or(None),
                None => open.next().await,
            };
            match next {
                Some((node, Ok(answer))) => answers.push((node, answer)),
                Some((_, Err(error))) => failure = Some(error),
                None => break,
            }
            // With more nodes than replicas, one straggler too many would leave a key unread.
            let few_open = 2 * open.len() < asked.min(self.store.replication_factor());
            if need == Need::Reachable && few_open && failure.is_none() {
                deadline.get_or_insert_with(|| self.env.now() + self.grace);
            }
        }
        answers.sort_by_key(|(node, _)| *node);
        match failure {
            Some(error) if need == Need::All || answers.is_empty() => Err(error),
            failure => Ok((answers, failure)),
        }
    }

    pub async fn read(&self, key: Bytes, need: Need) -> Result<Copies, RunError> {
        Ok(self.read_many(vec![key], need).await?.pop().unwrap_or_default())
    }

    /// Reads from one replica only; `turn` says which.
    pub async fn read_in_turn(&self, key: Bytes, turn: usize) -> Result<Vec<Versioned>, RunError> {
        let nodes = self.store.replicas(&key);
        self.requests.fetch_add(1, Relaxed);
        let replica = self.store.replica(nodes[turn % nodes.len()]);
        Ok(self.env.timeout(self.grace, replica.get(key)).await.unwrap_or(Ok(Vec::new()))?)
    }

    /// One getAll to each node. The copies come in the order of `keys`, which must differ.
    pub async fn read_many(&self, keys: Vec<Bytes>, need: Need) -> Result<Vec<Copies>, RunError> {
        let mut positions: BTreeMap<u16, Vec<usize>> = BTreeMap::new();
        let mut replica_counts = Vec::with_capacity(keys.len());
        for (position, key) in keys.iter().enumerate() {
            let nodes = self.store.replicas(key);
            replica_counts.push(nodes.len());
            nodes.iter().for_each(|&node| positions.entry(node).or_default().push(position));
        }
        let get_all = |node| {
            let wanted: Vec<_> = positions[&node].iter().map(|&at| keys[at].clone()).collect();
            async move { self.store.replica(node).get_all(wanted).await }
        };
        let nodes: Vec<_> = positions.keys().copied().collect();
        let (answers, failure) = self.ask(nodes, need, get_all).await?;

        let mut all: Vec<_> =
            keys.into_iter().map(|key| Copies { key, ..Copies::default() }).collect();
        for (node, mut found) in answers {
            for &at in &positions[&node] {
                let versions = found.remove(&all[at].key).unwrap_or_default();
                all[at].held.push((node, versions));
            }
        }
        for (copies, replicas) in all.iter_mut().zip(replica_counts) {
            copies.complete = copies.held.len() == replicas;
        }
        match failure {
            Some(error) if all.iter().any(|copies| copies.held.is_empty()) => Err(error.into()),
            _ => Ok(all),
        }
    }

    /// Absence is believed only from all replicas, since one may have come back empty.
    pub async fn read_surely(&self, key: Bytes) -> Result<Copies, RunError> {
        let copies = self.read(key.clone(), Need::Reachable).await?;
        if copies.newest().is_none() && !copies.complete {
            return self.read(key, Need::All).await;
        }
        Ok(copies)
    }

    pub async fn read_value(&self, key: Bytes) -> Result<Option<Bytes>, RunError> {
        Ok(self.read_surely(key).await?.newest().map(|newest| newest.value.clone()))
    }

    async fn write_to(
        &self,
        nodes: Vec<u16>,
        key: &Bytes,
        version: &Versioned,
        need: Need,
    ) -> Result<bool, RunError> {
        let put = |node| async move {
            match self.store.replica(node).put(key.clone(), version.clone()).await {
                Err(error) if error.is_obsolete() => Ok(false),
                result => result.map(|()| true),
            }
        };
        Ok(self.ask(nodes, need, put).await?.0.iter().all(|(_, taken)| *taken))
    }

    /// False if some replica already had this version or a later one.
    pub async fn write(
        &self,
        key: &Bytes,
        version: &Versioned,
        need: Need,
    ) -> Result<bool, RunError> {
        self.write_to(self.store.replicas(key).to_vec(), key, version, need).await
    }

    /// Brings the laggards up to the newest version.
    pub async fn repair(&self, copies: &Copies, need: Need) -> Result<(), RunError> {
        let Some(newest) = copies.newest() else { return Ok(()) };
        // No put can replace another value under the very same clock.
        if copies.versions().any(|other| other.clock == newest.clock && other.value != newest.value)
        {
            let above = Writer::as_outsider(&copies.key, newest.value.clone(), &copies.clock())?;
            return self.write(&copies.key, &above, need).await.map(drop);
        }
        match self.write_to(copies.laggards().collect(), &copies.key, newest, need).await {
            Err(error) if need == Need::Reachable && error.is_transient() => Ok(()),
            result => result.map(drop),
        }
    }

    pub async fn delete_from(
        &self,
        nodes: Vec<u16>,
        key: &Bytes,
        clock: &VectorClock,
    ) -> Result<(), RunError> {
        let delete =
            |node| async move { self.store.replica(node).delete(key.clone(), clock.clone()).await };
        self.ask(nodes, Need::All, delete).await?;
        Ok(())
    }
}

/// Runs the jobs, a bounded number at a time, until one fails.
pub async fn in_parallel<F>(jobs: impl IntoIterator<Item = F>) -> Result<(), RunError>
where
    F: Future<Output = Result<(), RunError>>,
{
    stream::iter(jobs).buffer_unordered(KEYS_IN_FLIGHT).try_collect().await
}
