//! A run's graph at one time, with the program's rules on it.

use std::sync::Arc;
use std::time::Duration;

use passive_program::{Prepared, Rules};

use super::{ControlStore, Need};
use crate::error::RunError;
use crate::records::{GraphChange, States, graph_after};
use crate::{Graph, NodeId, Place, ProgramError};

pub struct Topology {
    /// How many changes have led to it, and the time of the last.
    pub changes: u32,
    pub since: Duration,
    pub graph: Graph,
    pub rules: Arc<dyn Rules>,
    pub max_degree: usize,
    /// At radius 2.
    square: Option<Graph>,
    program: Arc<Prepared>,
    root: Option<String>,
}

impl Topology {
    pub fn new(
        program: Arc<Prepared>,
        graph: Graph,
        root: Option<String>,
    ) -> Result<Self, ProgramError> {
        let rules = match &program.local_rules {
            Some(rules) => Arc::clone(rules),
            None => program.on(graph.clone(), root.as_deref())?,
        };
        Ok(Self {
            changes: 0,
            since: Duration::ZERO,
            max_degree: graph.max_degree(),
            square: (program.radius > 1).then(|| graph.reach(program.radius).into_owned()),
            graph,
            rules,
            program,
            root,
        })
    }

    /// `changes` must follow those that have led to this one.
    pub fn after(&self, changes: &[GraphChange]) -> Result<Self, ProgramError> {
        Ok(Self {
            changes: self.changes + changes.len() as u32,
            since: changes.last().map_or(self.since, GraphChange::time),
            ..Self::new(
                Arc::clone(&self.program),
                graph_after(&self.graph, changes),
                self.root.clone(),
            )?
        })
    }

    /// The graph that joins each node to those that it reads.
    pub fn reach(&self) -> &Graph {
        self.square.as_ref().unwrap_or(&self.graph)
    }

    pub fn place(&self, node: NodeId) -> Place<'_> {
        Place::new(node, self.reach().neighbours(node), self.max_degree)
    }

    /// Whether `node` is enabled, given the states of all nodes.
    pub fn is_enabled(&self, node: NodeId, states: &States) -> Result<bool, ProgramError> {
        let place = self.place(node);
        self.rules.is_enabled(
            place,
            states.get(node as usize),
            &mut states.gather(place.neighbours),
        )
    }
}

impl ControlStore {
    /// The graph that the run was loaded with.
    pub async fn first_topology(&self, program: Arc<Prepared>) -> Result<Topology, RunError> {
        let graph = self.read_instance().await?;
        Topology::new(program, graph, self.spec().root.clone()).map_err(RunError::GraphRefused)
    }

    /// The changes of the graph after the first `known`. The last ones may still lie ahead.
    pub async fn read_graph_changes(&self, known: u32) -> Result<Vec<GraphChange>, RunError> {
        let mut changes = Vec::new();
        if !self.spec().changes_graph {
            return Ok(changes);
        }
        loop {
            let key = self.keys.graph_change(known + changes.len() as u32);
            let copies = self.replicas().read(key, Need::Reachable).await?;
            let Some(stored) = copies.newest() else { break };
            let change = GraphChange::read(&stored.value, self.manifest.nodes);
            changes.push(change.map_err(|reason| RunError::record(&copies.key, reason))?);
        }
        Ok(changes)
    }
}
