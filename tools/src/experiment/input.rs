//! The graph of a run, divided among its clients.

use std::borrow::Cow;
use std::sync::Arc;

use passive_client::run::{RunError, Settings};
use passive_client::{Graph, NodeId, Registry};

use super::{TrialArgs, explain};
use crate::exit::{Failure, OrBadInput, Outcome};

pub struct Input {
    pub seed: u64,
    pub source: Arc<Source>,
    pub clients: u32,
    pub owners: Vec<u32>,
}

/// A graph as it was read or generated. A file is read once for all seeds.
pub struct Source {
    pub graph: Graph,
    pub checksum: String,
    pub names: Names,
}

/// The nodes as the input names them; empty if each is named by its number.
#[derive(Default)]
pub struct Names(Vec<String>);

impl Names {
    pub fn decode(bytes: &[u8]) -> serde_json::Result<Self> {
        serde_json::from_slice(if bytes.is_empty() { b"[]" } else { bytes }).map(Self)
    }

    pub fn encode(&self) -> serde_json::Result<Vec<u8>> {
        serde_json::to_vec(&self.0)
    }

    pub fn get(&self, node: NodeId) -> Cow<'_, str> {
        self.0.get(node as usize).map_or_else(|| node.to_string().into(), Cow::from)
    }
}

impl Input {
    /// `earlier` is the input of another seed, whose graph serves again if it came from a file.
    pub fn prepare(args: &TrialArgs, seed: u64, earlier: Option<&Self>) -> Outcome<Self> {
        let source = match earlier.filter(|_| !args.graph.depends_on_seed()) {
            Some(earlier) => Arc::clone(&earlier.source),
            None => Arc::new(Source::load(args, seed)?),
        };
        let usual = Settings::default()
            .clients
            .min(source.graph.node_count().try_into().unwrap_or(u32::MAX));
        let in_file = args
            .partition
            .parts()
            .or_bad_input()?
            .map(|parts| parts.try_into().unwrap_or(u32::MAX));
        let clients = args.clients.or(in_file).unwrap_or(usual);
        let owners = args.partition.assign(&source.graph, clients as usize, seed).or_bad_input()?;
        Ok(Self { seed, source, clients, owners })
    }

    /// Refuses an unknown program, or a graph on which it cannot end.
    pub fn admit(&self, registry: &Registry, settings: &Settings) -> Outcome<()> {
        registry.admit(settings, &self.source.graph).map_err(|error| match error {
            RunError::GraphRefused(why) => {
                Failure::bad_input(why.describe(|node| self.source.names.get(node).into()))
            }
            error => explain(error),
        })
    }
}

impl Source {
    fn load(args: &TrialArgs, seed: u64) -> Outcome<Self> {
        let loaded = args.graph.load(&args.read, seed).or_bad_input()?;
        let (graph, spec) = (loaded.graph, &args.graph);
        if graph.node_count() == 0 {
            return Err(Failure::bad_input(format_args!("{spec} has no nodes")));
        }
        if !spec.depends_on_seed() {
            tracing::info!(
                "{spec}: {}; {} nodes, {} edges; dropped {} self-loops and {} duplicates",
                loaded.description,
                graph.node_count(),
                graph.edge_count(),
                loaded.self_loops,
                loaded.duplicates,
            );
        }
        loaded.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
        let name = |node| loaded.labels.get(node).to_string();
        let is_numbered = graph.nodes().all(|node| name(node) == node.to_string());
        let names = Names(if is_numbered { Vec::new() } else { graph.nodes().map(name).collect() });
        Ok(Self { checksum: graph.checksum(), graph, names })
    }
}
