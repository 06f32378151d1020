//! The control handle of one run: direct, to every replica, and counted apart from the program.

use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use passive_program::{Prepared, Rules};
use prost::Message;
use tokio::sync::OnceCell;
use voldemort_proto::env::Env;

use super::{Lab, Need, Replicas, Retry};
use crate::error::RunError;
use crate::records::packed::Paging;
use crate::records::{
    Chunk, Command, Ending, Journal, Keys, Manifest, Rank, Share, Writer, check_id,
    decode_instance, to_json,
};
use crate::spec::RunSpec;
use crate::{Graph, Registry};

/// Journal chunks asked for at once.
const PROBES: u32 = 16;

#[derive(Clone, Debug)]
pub struct ControlStore {
    pub lab: Lab,
    pub id: Arc<str>,
    pub keys: Keys,
    pub manifest: Arc<Manifest>,
    pub(super) paging: Arc<OnceCell<Arc<Paging>>>,
    /// The graph in the shares, if this handle or a clone wrote them.
    pub loaded: Arc<OnceLock<Graph>>,
}

impl ControlStore {
    pub fn new(lab: &Lab, id: &str, manifest: Manifest) -> Self {
        Self {
            lab: lab.clone(),
            id: id.into(),
            keys: Keys::new(id),
            manifest: manifest.into(),
            paging: Arc::default(),
            loaded: Arc::default(),
        }
    }

    pub async fn open(lab: &Lab, id: &str) -> Result<Self, RunError> {
        check_id(id)?;
        let read = || lab.replicas.read_value(Keys::new(id).manifest());
        let stored = lab.brief_retry().run(read).await?;
        let stored = stored.ok_or_else(|| RunError::NoSuchRun(id.to_owned()))?;
        Ok(Self::new(lab, id, Manifest::decode(id, &stored)?))
    }

    pub fn spec(&self) -> &RunSpec {
        &self.manifest.settings
    }

    pub fn env(&self) -> &Env {
        &self.lab.env
    }

    pub fn replicas(&self) -> &Replicas {
        &self.lab.replicas
    }

    /// The same run, with a count of control requests of its own.
    pub fn counted_apart(&self) -> Self {
        let mut control = self.clone();
        control.lab.replicas = control.lab.replicas.counted_apart();
        control
    }

    /// Retries for as long as the run lets a role wait.
    pub fn retry(&self) -> Retry {
        Retry::new(self.env(), self.spec().give_up_after)
    }

    /// The run's program, before it is given a graph.
    pub fn program(&self, registry: &Registry) -> Result<Arc<Prepared>, RunError> {
        let program = self.spec().prepare(registry)?;
        if program.radius != self.manifest.radius() {
            return Err(RunError::Settings(format!(
                "{} reads at radius {}, and the run was created for radius {}",
                self.spec().program,
                program.radius,
                self.manifest.radius()
            )));
        }
        Ok(Arc::new(program))
    }

    /// The run's program on its first graph, which is read only if the program needs it.
    pub async fn rules(&self, registry: &Registry) -> Result<Arc<dyn Rules>, RunError> {
        let program = self.program(registry)?;
        if let Some(rules) = &program.local_rules {
            return Ok(Arc::clone(rules));
        }
        let graph = self.read_instance().await?;
        program.on(graph, self.spec().root.as_deref()).map_err(RunError::GraphRefused)
    }

    /// Writes a record that nobody writes again.
    pub async fn write_once(&self, key: Bytes, value: Bytes, need: Need) -> Result<(), RunError> {
        let version = Writer::new(0).fresh(&key, value)?;
        self.replicas().write(&key, &version, need).await.map(drop)
    }

    pub(super) async fn read_chunks(
        &self,
        count: u32,
        key: impl Fn(u32) -> Bytes,
    ) -> Result<Vec<u8>, RunError> {
        let mut bytes = Vec::new();
        for key in (0..count).map(key) {
            let read = || self.replicas().read_value(key.clone());
            let chunk = self.lab.brief_retry().run(read).await?;
            bytes.extend(chunk.ok_or_else(|| RunError::record(&key, "no replica has it"))?);
        }
        Ok(bytes)
    }

    pub async fn read_labels(&self) -> Result<Vec<u8>, RunError> {
        self.read_chunks(self.manifest.label_chunks, |chunk| self.keys.labels(chunk)).await
    }

    pub async fn read_share(&self, client: u32) -> Result<Share, RunError> {
        let chunks = self.manifest.share_chunks[client as usize];
        let bytes = self.read_chunks(chunks, |chunk| self.keys.share(client, chunk)).await?;
        Share::read(&bytes, self.manifest.nodes)
            .map_err(|reason| RunError::record(&self.keys.share(client, 0), reason))
    }

    /// The graph itself, with its weights and names if the program can see those.
    pub async fn read_instance(&self) -> Result<Graph, RunError> {
        let Some(chunks) = self.manifest.instance_chunks else { return self.read_graph().await };
        let bytes = self.read_chunks(chunks, |chunk| self.keys.instance(chunk)).await?;
        decode_instance(&bytes, self.manifest.nodes)
            .map_err(|reason| RunError::record(&self.keys.instance(0), reason))
    }

    /// The graph that joins each node to those that it reads.
    async fn read_graph(&self) -> Result<Graph, RunError> {
        let other_edges = || RunError::record(&self.keys.manifest(), "the shares have other edges");
        // A second copy would cost a large run a seventh of its memory.
        if let Some(graph) = self.loaded.get() {
            for client in 0..self.spec().clients {
                let share = self.read_share(client).await?;
                if share != Share::of(graph, &share.nodes) {
                    return Err(other_edges());
                }
            }
            return Ok(graph.clone());
        }
        let mut edges = Vec::new();
        for client in 0..self.spec().clients {
            edges.extend(self.read_share(client).await?.edges().filter(|(a, b)| a < b));
        }
        let graph = Graph::from_edges(self.manifest.nodes, &edges);
        if graph.edge_count() != self.manifest.square_edges.unwrap_or(self.manifest.edges) {
            return Err(other_edges());
        }
        Ok(graph)
    }

    /// The chunks of the journal of `writer`, up to the first gap.
    pub async fn read_journal(&self, writer: u32, need: Need) -> Result<Vec<Bytes>, RunError> {
        let mut chunks = Vec::new();
        loop {
            let first = chunks.len() as u32;
            let keys = || (first..first + PROBES).map(|chunk| self.keys.journal(writer, chunk));
            let read = || self.replicas().read_many(keys().collect(), need);
            for copies in self.lab.brief_retry().run(read).await? {
                let Some(newest) = copies.newest() else { return Ok(chunks) };
                chunks.push(newest.value.clone());
            }
        }
    }

    /// The journal of `writer` as one message.
    pub async fn read_whole_journal(&self, writer: u32) -> Result<Chunk, RunError> {
        let mut journal = Chunk::default();
        let unusable = |reason: String| RunError::record(&self.keys.journal(writer, 0), reason);
        for chunk in self.read_journal(writer, Need::Reachable).await? {
            journal.merge(chunk).map_err(|error| unusable(error.to_string()))?;
        }
        let hit = journal.strikes.iter().flat_map(|strike| &strike.nodes_hit);
        let mut nodes = journal.moves.iter().map(|write| &write.node).chain(hit);
        if nodes.any(|&node| node as usize >= self.manifest.nodes) {
            return Err(unusable("it names a node that the graph lacks".to_owned()));
        }
        Ok(journal)
    }

    /// Stores `journal` in the journal of faults, from the chunk `next` on. It advances `next`.
    pub async fn store_fault_journal(
        &self,
        mut journal: Journal,
        next: &mut u32,
    ) -> Result<(), RunError> {
        journal.close_chunk();
        while let Some(chunk) = journal.oldest_chunk() {
            let key = self.keys.journal(self.fault_journal(), *next);
            self.retry()
                .run(|| self.write_once(key.clone(), chunk.clone(), Need::Reachable))
                .await?;
            journal.drop_oldest_chunk();
            *next += 1;
        }
        Ok(())
    }

    /// The keys of every journal, each from its first chunk to its last.
    pub async fn journal_keys(&self, need: Need) -> Result<Vec<Bytes>, RunError> {
        let mut keys = Vec::new();
        for writer in 0..=self.fault_journal() {
            let count = self.read_journal(writer, need).await?.len() as u32;
            keys.extend((0..count).map(|chunk| self.keys.journal(writer, chunk)));
        }
        Ok(keys)
    }

    /// The number of the journal that injected faults go to.
    pub fn fault_journal(&self) -> u32 {
        self.spec().clients
    }

    /// `None` once every replica says that there is no command.
    pub async fn read_command(&self) -> Result<Option<(Rank, Command)>, RunError> {
        let copies = self.replicas().read_surely(self.keys.command()).await?;
        Command::newest(&copies.key, copies.versions())
    }

    pub async fn expect_command(&self) -> Result<Command, RunError> {
        let found = self.lab.brief_retry().run(|| self.read_command()).await?;
        Ok(found.ok_or_else(|| self.not_loaded())?.1)
    }

    pub fn not_loaded(&self) -> RunError {
        RunError::NotLoaded(self.id.to_string())
    }

    /// Ends the run for `ending`, unless it has ended already.
    pub async fn end(&self, ending: Ending) -> Result<(), RunError> {
        let attempt = || async {
            let copies = self.replicas().read_surely(self.keys.command()).await?;
            let newest = Command::newest(&copies.key, copies.versions())?;
            let (_, command) = newest.ok_or_else(|| self.not_loaded())?;
            if command.ending.is_none() {
                let ended = Command { ending: Some(ending.clone()), ..command };
                let ended = to_json(&copies.key, &ended)?;
                let version = Writer::as_outsider(&copies.key, ended, &copies.clock())?;
                self.replicas().write(&copies.key, &version, Need::Reachable).await?;
            }
            Ok(())
        };
        self.lab.brief_retry().run(attempt).await
    }
}
