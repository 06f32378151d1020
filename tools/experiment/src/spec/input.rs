//! The graph of a run, divided among its clients.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::PathBuf;
use std::sync::Arc;

use passive_client::run::{RunError, RunSpec};
use passive_client::{Graph, Registry};
use vlab_console::exit::{Failure, OrBadInput, Outcome};
use vlab_graphs::{GraphSpec, PartFile, PartitionSpec, ReadArgs};

use super::flags::usual_clients;
use super::{Experiment, RunFlags, StartRows, checksum, faults};
use crate::lab::explain_run;

pub struct Input {
    pub source: Arc<NamedGraph>,
    pub clients: u32,
    /// Each node's client.
    pub owners: Vec<u32>,
    /// `None` unless the run starts from an answer.
    pub start: Option<Arc<StartRows>>,
}

/// A graph as it was read or generated.
pub struct NamedGraph {
    pub graph: Graph,
    pub checksum: String,
    pub names_checksum: Option<String>,
}

impl NamedGraph {
    pub fn new(graph: Graph) -> Outcome<Self> {
        let names = graph.names();
        let names_checksum = if names.is_empty() { None } else { Some(checksum(names.encode()?)) };
        Ok(Self { checksum: graph.checksum(), names_checksum, graph })
    }

    pub fn load(spec: &GraphSpec, args: &ReadArgs, seed: u64) -> Outcome<Self> {
        let loaded = spec.load(args, seed).or_bad_input()?;
        if loaded.graph.node_count() == 0 {
            return Err(Failure::bad_input(format_args!("{spec} has no nodes")));
        }
        if loaded.format.is_some() {
            tracing::info!("{spec}: {}", loaded.account());
        }
        Self::new(loaded.graph)
    }
}

impl Input {
    /// Draws or reads the input of an earlier run again.
    pub fn again(Experiment { run, setup }: &Experiment) -> Outcome<Self> {
        let graph: GraphSpec = setup.graph.parse().map_err(Failure::bad_input)?;
        let partition: PartitionSpec = setup.partition.parse().map_err(Failure::bad_input)?;
        let mut read = ReadArgs::default();
        read.weights =
            setup.weights.as_deref().map(str::parse).transpose().map_err(Failure::bad_input)?;
        let source = NamedGraph::load(&graph, &read, setup.graph_seed.unwrap_or(run.seed))?;
        Inputs::default().divide(source.into(), &partition, Some(run.clients), run.seed)
    }

    /// Refuses an input whose contents are not those that `spec` describes.
    pub fn check_is_of(&self, Experiment { setup, .. }: &Experiment) -> Outcome<()> {
        let changed = if self.source.checksum != setup.graph_checksum {
            &setup.graph
        } else if setup
            .partition_checksum
            .as_ref()
            .is_some_and(|then| *then != self.partition_checksum())
        {
            &setup.partition
        } else if self.start.as_ref().map(|rows| rows.checksum()) != setup.start_checksum {
            setup.start_file.as_deref().unwrap_or("the start")
        } else {
            return Ok(());
        };
        Err(Failure::bad_input(format_args!(
            "{changed} has changed: its checksum is not the run's"
        )))
    }

    pub fn partition_checksum(&self) -> String {
        checksum(self.owners.iter().flat_map(|owner| owner.to_le_bytes()).collect::<Vec<_>>())
    }

    /// Refuses an unknown program, a graph on which it cannot end, a start that it cannot read, and
    /// a fault that cannot strike this graph.
    pub fn admit(&self, registry: &Registry, spec: &Experiment) -> Outcome<()> {
        self.admit_graph(registry, &spec.run)?;
        if let Some(rows) = &self.start {
            rows.states(&spec.run, &self.source, registry)?;
        }
        faults::rehearse(spec, &self.source, registry)
    }

    pub(super) fn admit_graph(&self, registry: &Registry, spec: &RunSpec) -> Outcome<()> {
        spec.admit(registry, &self.source.graph).map_err(|error| match error {
            RunError::GraphRefused(why) => {
                Failure::bad_input(why.describe(|node| self.source.graph.names().get(node).into()))
            }
            error => explain_run(error),
        })
    }
}

/// The inputs of a sweep. Each file is read once, so that all runs see the same contents, and
/// a pipe will do. Of what is drawn from a seed only the latest is kept.
#[derive(Default)]
pub struct Inputs {
    graph_files: HashMap<String, Arc<NamedGraph>>,
    part_files: HashMap<PathBuf, PartFile>,
    /// By the file and the names of the nodes, which are all that its rows depend on.
    start_files: HashMap<String, Option<Arc<StartRows>>>,
    latest_graph: Option<(String, Arc<NamedGraph>)>,
    latest_input: Option<(String, Arc<Input>)>,
}

impl Inputs {
    pub fn get(&mut self, flags: &RunFlags, seed: u64, registry: &Registry) -> Outcome<Arc<Input>> {
        let spec = flags.graph()?;
        let read = flags.program.read_args(&flags.read, registry)?;
        let graph_seed = flags.graph_seed.unwrap_or(seed);
        let drawn_from = (spec.depends_on_seed() || read.depends_on_seed()).then_some(graph_seed);
        let graph_key = format!("{spec} {read:?} {drawn_from:?}");
        let input_key =
            format!("{graph_key} {} {:?} {:?} {seed}", flags.partition, flags.clients, flags.start);
        if let Some((_, input)) = self.latest_input.as_ref().filter(|(key, _)| *key == input_key) {
            return Ok(Arc::clone(input));
        }

        let latest = self.latest_graph.take().filter(|(key, _)| *key == graph_key);
        self.latest_input = None;
        let graph = match latest {
            Some((_, graph)) => graph,
            None if spec.is_generated() => NamedGraph::load(spec, &read, graph_seed)?.into(),
            None => self.graph_in_file(spec, &read, graph_seed)?,
        };
        self.latest_graph = Some((graph_key, Arc::clone(&graph)));
        let start_key =
            format!("{:?} {} {:?}", flags.start, graph.graph.node_count(), graph.names_checksum);
        let start = match self.start_files.entry(start_key) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(new) => new.insert(flags.start.read(&graph)?.map(Arc::new)).clone(),
        };
        let input =
            Arc::new(Input { start, ..self.divide(graph, &flags.partition, flags.clients, seed)? });
        self.latest_input = Some((input_key, Arc::clone(&input)));
        Ok(input)
    }

    /// Random weights are drawn anew for each seed, on the edges that were read once.
    fn graph_in_file(
        &mut self,
        spec: &GraphSpec,
        read: &ReadArgs,
        seed: u64,
    ) -> Outcome<Arc<NamedGraph>> {
        let mut plain = read.clone();
        let random = plain.weights.take_if(|_| read.depends_on_seed());
        let key = format!("{spec} {plain:?} {}", random.is_some());
        let file = match self.graph_files.entry(key) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(NamedGraph::load(spec, read, seed)?.into()),
        };
        match random {
            Some(weights) => Ok(NamedGraph::new(weights.draw(file.graph.clone(), seed))?.into()),
            None => Ok(Arc::clone(file)),
        }
    }

    fn divide(
        &mut self,
        source: Arc<NamedGraph>,
        partition: &PartitionSpec,
        clients: Option<u32>,
        seed: u64,
    ) -> Outcome<Input> {
        let nodes = source.graph.node_count();
        let (clients, owners) = if let PartitionSpec::File(path) = partition {
            let file = match self.part_files.entry(path.clone()) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(PartFile::read(path).or_bad_input()?),
            };
            let clients = clients.unwrap_or(file.parts().try_into().unwrap_or(u32::MAX));
            (clients, file.owners(nodes, clients as usize))
        } else {
            let clients = clients.unwrap_or(usual_clients(nodes));
            (clients, partition.assign(&source.graph, clients as usize, seed))
        };
        Ok(Input { source, clients, owners: owners.or_bad_input()?, start: None })
    }
}
