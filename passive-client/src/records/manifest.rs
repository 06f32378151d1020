//! The record from which every other key of a run follows.

use std::time::Duration;

use bytes::Bytes;
use passive_program::{Prepared, Rules, Value};
use prost::Message;
use serde::{Deserialize, Serialize};

use super::packed::{Packing, Paging};
use super::{Condition, Keys, Share, encode_instance};
use crate::error::RunError;
use crate::spec::{FORMAT, Monitoring, RunSpec, Start};
use crate::{Dice, Graph, NodeId, Place, ProgramError};

/// Far below Voldemort's limit on a value, and quick to send.
pub const CHUNK_BYTES: usize = 512 * 1024;
/// On a larger graph, a packed run would spend more on a journal of its moves than on making them.
const MOST_NODES_JOURNALED: usize = 1_000_000;

/// What every role must know of a run. It is written first and deleted last.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Manifest {
    format: u64,
    /// What the run is asked to do.
    pub settings: RunSpec,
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
    pub(crate) share_chunks: Vec<u32>,
    pub(crate) label_chunks: u32,
    /// The chunks of the graph with its weights and names. `None` if the shares say it all.
    #[serde(default)]
    pub(crate) instance_chunks: Option<u32>,
    /// At radius 2 the shares hold the square of the graph, which has this many edges.
    #[serde(default)]
    pub(crate) square_edges: Option<usize>,
    /// The terms of each predicate.
    #[serde(default)]
    pub(crate) conditions: Vec<Vec<Condition>>,
    /// `None` if each node has a key of its own.
    #[serde(default)]
    pub(crate) packing: Option<Packing>,
}

impl Manifest {
    pub(crate) fn new(
        settings: RunSpec,
        program: &Prepared,
        graph: &Graph,
        owners: &[u32],
        labels: &[u8],
        created: Duration,
    ) -> Self {
        let is_cut = |&(a, b): &(u32, u32)| owners[a as usize] != owners[b as usize];
        let chunks = |length: usize| length.div_ceil(CHUNK_BYTES) as u32;
        let radius = program.radius;
        // A changed graph is written out at the end, and must keep its weights.
        let needs_instance =
            program.local_rules.is_none() || (settings.changes_graph && graph.is_weighted());
        let reach = graph.reach(radius);
        let shares = Share::split(&reach, owners, settings.clients);
        let cut_edges = graph.edges().filter(is_cut).count();
        let packing = settings.is_packed().then(|| {
            let cut_edges =
                if radius == 1 { cut_edges } else { reach.edges().filter(is_cut).count() };
            Packing::new(owners, settings.clients, cut_edges, settings.logs_reads())
        });
        Self {
            format: FORMAT,
            settings,
            nodes: graph.node_count(),
            edges: graph.edge_count(),
            cut_edges,
            max_degree: graph.max_degree(),
            graph_checksum: graph.checksum(),
            created,
            share_chunks: shares.iter().map(|share| chunks(share.encoded_len())).collect(),
            label_chunks: chunks(labels.len()),
            instance_chunks: needs_instance.then(|| chunks(encode_instance(graph).len())),
            square_edges: (radius == 2).then(|| reach.edge_count()),
            conditions: Vec::new(),
            packing,
        }
    }

    /// Decodes the manifest of the run `id`, unless no run can have it.
    pub(crate) fn decode(id: &str, stored: &[u8]) -> Result<Self, RunError> {
        let key = Keys::new(id).manifest();
        let unusable = |error| RunError::record(&key, error);
        let fields: serde_json::Value = serde_json::from_slice(stored).map_err(unusable)?;
        if let Some(found) = fields["format"].as_u64().filter(|&found| found > FORMAT) {
            return Err(RunError::NewerFormat { run: id.to_owned(), found });
        }
        let mut manifest: Self = serde_json::from_value(fields).map_err(unusable)?;
        // Before format 3 every run named a threshold, and only `adaptive` heeded it.
        if manifest.format < 3 && manifest.settings.plan().monitoring != Monitoring::Switches {
            manifest.settings.switch_after = None;
        }
        manifest.settings.validate(usize::MAX).map_err(|error| RunError::record(&key, error))?;
        if manifest.share_chunks.len() != manifest.settings.clients as usize {
            return Err(RunError::record(&key, "it does not have a share for each client"));
        }
        if manifest.conditions.iter().flatten().any(|term| term.node as usize >= manifest.nodes) {
            return Err(RunError::record(&key, "a predicate names a node that the graph lacks"));
        }
        if manifest.packing.as_ref().is_some_and(|it| !it.suits(manifest.settings.clients)) {
            return Err(RunError::record(&key, "its pages do not fit its clients"));
        }
        Ok(manifest)
    }

    /// The chunks of the record that names each node's client, which only a packed run has.
    pub(crate) fn owner_chunks(&self) -> u32 {
        let length = self.packing.as_ref().map_or(0, |_| Paging::encoded_length(self.nodes));
        length.div_ceil(CHUNK_BYTES) as u32
    }

    /// The keys that hold the nodes' states, in batches of one page or of so many nodes.
    pub(crate) fn state_keys<'a>(
        &'a self,
        keys: &'a Keys,
        nodes_per_batch: usize,
    ) -> Box<dyn Iterator<Item = Vec<Bytes>> + Send + 'a> {
        if let Some(packing) = &self.packing {
            let of_page = |page| packing.slots_of(page).map(|slot| keys.slot(slot)).collect();
            return Box::new((0..packing.page_count()).map(of_page));
        }
        let batch = move |first: usize| {
            let nodes = first as NodeId..self.nodes.min(first + nodes_per_batch) as NodeId;
            keys.nodes(&nodes.collect::<Vec<_>>())
        };
        Box::new((0..self.nodes).step_by(nodes_per_batch).map(batch))
    }

    /// Without a journal of the moves there is no curve of enabled nodes.
    pub(crate) fn journals_moves(&self) -> bool {
        let spec = &self.settings;
        let is_needed = spec.logs_reads() || spec.times_recovery || !spec.predicates.is_empty();
        is_needed || self.packing.is_none() || self.nodes <= MOST_NODES_JOURNALED
    }

    /// How many hops away a node reads.
    pub(crate) fn radius(&self) -> u8 {
        if self.square_edges.is_some() { 2 } else { 1 }
    }

    /// The state that `node` is loaded with, unless the run is given its states.
    pub(crate) fn first_state(
        &self,
        rules: &dyn Rules,
        graph: &Graph,
        node: NodeId,
    ) -> Result<Value, ProgramError> {
        match self.settings.start {
            Start::Zero => rules.start(node),
            Start::File => Err(ProgramError::new("the states to start from are missing")),
            Start::Random => {
                let mut dice = Dice::new(self.settings.seed, "start", node.into());
                rules.random(&Place::new(node, graph.neighbours(node), self.max_degree), &mut dice)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Registry;
    use crate::spec::Mode;

    #[test]
    fn the_threshold_of_an_older_format_holds_only_in_adaptive() {
        let threshold = |format, mode| {
            let spec = RunSpec { mode, switch_after: Some(3), ..RunSpec::default() };
            let program = spec.prepare(&Registry::standard()).unwrap();
            let graph = Graph::from_edges(1, &[]);
            let manifest = Manifest::new(spec, &program, &graph, &[0], &[], Duration::ZERO);
            let stored = serde_json::to_vec(&Manifest { format, ..manifest }).unwrap();
            Manifest::decode("run", &stored).unwrap().settings.switch_after
        };
        assert_eq!(threshold(1, Mode::Rollback), None);
        assert_eq!(threshold(1, Mode::Adaptive), Some(3));
        assert_eq!(threshold(FORMAT, Mode::Rollback), Some(3));
    }
}
