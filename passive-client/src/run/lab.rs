//! A store that holds runs, and one run in it.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use voldemort_proto::env::{Address, Env};
use voldemort_proto::{Client, VectorClock, Versioned};

use super::detector::Holds;
use super::roles::Roster;
use super::store::{Keys, Need, Patience, RUN_LIST, Replicas, Share, whole_graph};
use super::{RunError, Settings};
use crate::dice::Fingerprint;
use crate::{Graph, Place};

/// The format of a run's records.
pub(super) const FORMAT: u64 = 1;

/// How long a step that somebody is waiting on retries a failing store.
const SHORT_PATIENCE: Duration = Duration::from_secs(3);

/// A connection to the store that holds the runs. Its traffic does not go through a run's proxies.
#[derive(Clone, Debug)]
pub struct Lab {
    pub(super) env: Env,
    pub(super) client: Client,
    pub(super) store_name: Arc<str>,
    pub(super) replicas: Replicas,
}

/// What every role must know of a run. It is written first and deleted last.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Manifest {
    format: u64,
    /// What the run is asked to do.
    pub settings: Settings,
    /// The number of nodes in the graph.
    pub nodes: usize,
    /// The number of edges.
    pub edges: usize,
    /// The number of edges between two clients.
    pub cut_edges: usize,
    /// The largest degree.
    pub max_degree: usize,
    /// The graph's [`checksum`](Graph::checksum).
    pub graph_checksum: String,
    /// When the run was created, by the loader's wall clock, since 1970.
    pub created: Duration,
    pub(super) share_chunks: Vec<u32>,
    pub(super) label_chunks: u32,
}

/// One run in a store.
#[derive(Clone, Debug)]
pub struct Run {
    pub(super) lab: Lab,
    pub(super) id: Arc<str>,
    pub(super) keys: Keys,
    pub(super) manifest: Arc<Manifest>,
    /// What a detector on this handle saw last: all that is left to collect if the store dies.
    pub(super) last_seen: Arc<Mutex<Option<Roster>>>,
    pub(super) holds: Arc<Holds>,
}

impl Lab {
    /// Uses `store` through `client`, which must have been made under `env`.
    pub fn new(env: &Env, client: Client, store: &str) -> Result<Self, RunError> {
        let replicas = Replicas::new(env.clone(), client.raw_store(store)?.plain(), Duration::ZERO);
        Ok(Self { env: env.clone(), client, store_name: store.into(), replicas })
    }

    /// The client underneath.
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// How many copies of each key the store keeps.
    pub fn replica_count(&self) -> usize {
        self.replicas.store().replicas(&RUN_LIST).len()
    }

    /// The ids of the runs in the store, sorted.
    pub async fn runs(&self) -> Result<Vec<String>, RunError> {
        let copies = self.replicas.read(RUN_LIST, Need::Reachable).await?;
        let ids = copies.versions().filter_map(|entry| str::from_utf8(&entry.value).ok());
        let mut ids: Vec<_> = ids.filter(|id| check_id(id).is_ok()).map(str::to_owned).collect();
        ids.sort();
        ids.dedup();
        Ok(ids)
    }

    /// Finds the run `id`.
    pub async fn open(&self, id: &str) -> Result<Run, RunError> {
        check_id(id)?;
        let key = Keys::new(id).manifest();
        let stored = self.briefly().retry(|| self.replicas.read_value(key.clone())).await?;
        let stored = stored.ok_or_else(|| RunError::NoSuchRun(id.to_owned()))?;
        let unusable = |error| RunError::record(&key, error);
        let fields: serde_json::Value = serde_json::from_slice(&stored).map_err(unusable)?;
        if let Some(found) = fields["format"].as_u64().filter(|&found| found > FORMAT) {
            return Err(RunError::NewerFormat { run: id.to_owned(), found });
        }
        let manifest: Manifest = serde_json::from_value(fields).map_err(unusable)?;
        manifest.settings.check(usize::MAX).map_err(|error| RunError::record(&key, error))?;
        if manifest.share_chunks.len() != manifest.settings.clients as usize {
            return Err(RunError::record(&key, "it does not have a share for each client"));
        }
        Ok(Run::new(self, id, manifest))
    }

    /// Each node with the address at which this process reaches it.
    pub(super) fn node_addresses(&self) -> Vec<(u16, Address)> {
        let ids: Vec<_> = self.client.cluster().nodes().iter().map(|node| node.id()).collect();
        ids.into_iter().filter_map(|id| Some((id, self.client.address_of(id)?))).collect()
    }

    pub(super) fn briefly(&self) -> Patience {
        Patience::new(&self.env, Some(SHORT_PATIENCE))
    }
}

pub(super) fn check_id(id: &str) -> Result<(), RunError> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    if (1..=64).contains(&id.len()) && id.chars().all(allowed) {
        return Ok(());
    }
    Err(RunError::Settings(format!(
        "{id:?} is not a run id: that is 1 to 64 letters, digits, dots, dashes and underscores"
    )))
}

/// A run's entry in the list. One counter rises as the other falls, so the clocks of any two runs
/// are concurrent: adding and removing runs at once loses none, without reading the list first.
pub(super) fn list_entry(id: &str) -> Result<Versioned, RunError> {
    let mut hash = Fingerprint::default();
    hash.add(id.as_bytes());
    let rising = 1 + hash.0 % (VectorClock::MAX_COUNTER - 1);
    let clock = VectorClock::from_entries([(0, rising), (1, VectorClock::MAX_COUNTER - rising)]);
    Ok(Versioned::new(id.to_owned(), clock.map_err(|error| RunError::record(&RUN_LIST, error))?))
}

impl Manifest {
    pub(super) fn new(
        settings: Settings,
        graph: &Graph,
        owners: &[u32],
        created: Duration,
    ) -> Self {
        let is_cut = |&(a, b): &(u32, u32)| owners[a as usize] != owners[b as usize];
        Self {
            format: FORMAT,
            settings,
            nodes: graph.node_count(),
            edges: graph.edge_count(),
            cut_edges: graph.edges().filter(is_cut).count(),
            max_degree: graph.max_degree(),
            graph_checksum: graph.checksum(),
            created,
            share_chunks: Vec::new(),
            label_chunks: 0,
        }
    }
}

impl Run {
    pub(super) fn new(lab: &Lab, id: &str, manifest: Manifest) -> Self {
        Self {
            lab: lab.clone(),
            id: id.into(),
            keys: Keys::new(id),
            manifest: Arc::new(manifest),
            last_seen: Arc::default(),
            holds: Arc::default(),
        }
    }

    /// The run's id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The run's manifest.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// What the run is asked to do.
    pub fn settings(&self) -> &Settings {
        &self.manifest.settings
    }

    /// The connection through which the run was found.
    pub fn lab(&self) -> &Lab {
        &self.lab
    }

    /// The bytes that were given to [`Lab::create`] as labels.
    pub async fn labels(&self) -> Result<Vec<u8>, RunError> {
        self.read_chunks(self.manifest.label_chunks, |chunk| self.keys.labels(chunk)).await
    }

    /// Whether `key` is one that this run's clients write for the program: a node, a lock, a
    /// marker or a hint.
    pub fn is_program_key(&self, key: &[u8]) -> bool {
        self.keys.is_slot(key)
    }

    pub(super) fn env(&self) -> &Env {
        &self.lab.env
    }

    pub(super) fn replicas(&self) -> &Replicas {
        &self.lab.replicas
    }

    /// The same run, with a count of control requests of its own.
    pub(super) fn counted_apart(&self) -> Self {
        let mut run = self.clone();
        run.lab.replicas = run.lab.replicas.counted_apart();
        run
    }

    /// A role's patience.
    pub(super) fn patiently(&self) -> Patience {
        Patience::new(self.env(), self.settings().give_up_after)
    }

    pub(super) fn place<'a>(&self, node: u32, neighbours: &'a [u32]) -> Place<'a> {
        Place::new(node, neighbours, self.manifest.max_degree)
    }

    async fn read_chunks(
        &self,
        count: u32,
        key: impl Fn(u32) -> Bytes,
    ) -> Result<Vec<u8>, RunError> {
        let mut bytes = Vec::new();
        for key in (0..count).map(key) {
            let chunk =
                self.lab.briefly().retry(|| self.replicas().read_value(key.clone())).await?;
            bytes.extend(chunk.ok_or_else(|| RunError::record(&key, "no replica has it"))?);
        }
        Ok(bytes)
    }

    pub(super) async fn read_share(&self, client: u32) -> Result<Share, RunError> {
        let chunks = self.manifest.share_chunks[client as usize];
        let bytes = self.read_chunks(chunks, |chunk| self.keys.share(client, chunk)).await?;
        Share::read(&bytes, self.manifest.nodes)
            .map_err(|reason| RunError::record(&self.keys.share(client, 0), reason))
    }

    pub(super) async fn read_graph(&self) -> Result<Graph, RunError> {
        let mut shares = Vec::new();
        for client in 0..self.settings().clients {
            shares.push(self.read_share(client).await?);
        }
        let graph = whole_graph(&shares, self.manifest.nodes);
        if graph.edge_count() != self.manifest.edges {
            return Err(RunError::record(&self.keys.manifest(), "the shares have other edges"));
        }
        Ok(graph)
    }
}

/// The text of a control record.
pub(super) fn to_json(key: &[u8], record: &impl Serialize) -> Result<Bytes, RunError> {
    serde_json::to_vec(record).map(Bytes::from).map_err(|error| RunError::record(key, error))
}
