//! Reading nodes from every replica, and repairing the replicas that stay behind.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::stream::{self, StreamExt, TryStreamExt};
use passive_program::Prepared;

use crate::NodeId;
use crate::error::RunError;
use crate::records::{States, Version};
use crate::store::{BATCH_KEYS, ControlStore, Need, Topology, in_parallel};

const BATCHES_IN_FLIGHT: usize = 4;

pub struct Scanner {
    control: ControlStore,
    pub topology: Topology,
    /// When the replicas were first seen to differ on each node, and its newest version then.
    differing: BTreeMap<NodeId, (Version, Duration)>,
    pub repairs: u64,
}

/// Some nodes' newest states, and the nodes on which the replicas differ.
#[derive(Debug, PartialEq)]
pub struct Reading {
    pub states: States,
    /// Of each record that was read.
    pub versions: Vec<Version>,
    pub differing: Vec<NodeId>,
}

impl Reading {
    pub fn of_missing(nodes: usize) -> Self {
        Self { states: States::all_missing(nodes), versions: Vec::new(), differing: Vec::new() }
    }
}

impl Scanner {
    pub async fn new(control: &ControlStore, program: Arc<Prepared>) -> Result<Self, RunError> {
        let topology = control.first_topology(program).await?;
        Ok(Self { control: control.clone(), topology, differing: BTreeMap::new(), repairs: 0 })
    }

    /// Takes on every change of the graph so far, also one whose time has not come.
    pub async fn follow_graph(&mut self) -> Result<(), RunError> {
        let changes = self.control.read_graph_changes(self.topology.changes).await?;
        if !changes.is_empty() {
            self.topology = self.topology.after(&changes)?;
        }
        Ok(())
    }

    /// A replica that is behind for less than this is the staleness under study, and is left alone.
    fn tolerated_lag(&self) -> Duration {
        Duration::from_millis(250) + 8 * self.control.spec().far_rtt
    }

    pub async fn read(&mut self, nodes: &[NodeId]) -> Result<Reading, RunError> {
        let control = self.control.clone();
        let tolerated_lag = self.tolerated_lag();
        let read = |start: usize| {
            let batch = &nodes[start..nodes.len().min(start + BATCH_KEYS)];
            control.replicas().read_many(control.keys.nodes(batch), Need::All)
        };
        let mut batches = stream::iter((0..nodes.len()).step_by(BATCH_KEYS))
            .map(read)
            .buffered(BATCHES_IN_FLIGHT);
        let mut reading = Reading::of_missing(nodes.len());
        while let Some(batch) = batches.try_next().await? {
            let now = control.env().now();
            let mut repairs = Vec::new();
            for copies in &batch {
                let position = reading.versions.len();
                let node = nodes[position];
                let record = copies.record();
                if copies.agree() {
                    self.differing.remove(&node);
                } else {
                    reading.differing.push(node);
                    let (version, since) =
                        self.differing.entry(node).or_insert((record.version, now));
                    if *version != record.version {
                        *version = record.version;
                        *since = now;
                    } else if now - *since >= tolerated_lag {
                        repairs.push(control.replicas().repair(copies, Need::All));
                    }
                }
                reading.states.set(position, record.stored());
                reading.versions.push(record.version);
            }
            self.repairs += repairs.len() as u64;
            in_parallel(repairs).await?;
        }
        Ok(reading)
    }

    pub async fn read_all(&mut self) -> Result<Reading, RunError> {
        if let Some(packing) = &self.control.manifest.packing {
            return super::packed::read_all(&self.control, packing, self.topology.reach()).await;
        }
        self.read(&self.topology.graph.nodes().collect::<Vec<_>>()).await
    }

    /// The enabled nodes, given the states of all.
    pub fn enabled(&self, states: &States) -> Result<Vec<NodeId>, RunError> {
        let mut enabled = Vec::new();
        for node in self.topology.graph.nodes() {
            if self.topology.is_enabled(node, states)? {
                enabled.push(node);
            }
        }
        Ok(enabled)
    }

    /// Whether `node` is enabled, or the replicas differ on its neighbourhood. In a packed run,
    /// only a whole reading can tell.
    pub async fn is_unsettled(&mut self, node: NodeId) -> Result<bool, RunError> {
        if self.control.manifest.packing.is_some() {
            return Ok(false);
        }
        let nodes = [&[node], self.topology.reach().neighbours(node)].concat();
        let Reading { states, differing, .. } = self.read(&nodes).await?;
        let place = self.topology.place(node);
        let around = &mut states.iter().skip(1);
        Ok(!differing.is_empty() || self.topology.rules.is_enabled(place, states.get(0), around)?)
    }
}
