//! The nodes' states and the graph over time, going by acknowledged writes.

use passive_program::Value;

use crate::records::{GraphChange, Move, States};
use crate::store::Topology;
use crate::{Check, NodeId, ProgramError};

/// Everything that happened to a run's nodes and graph.
pub struct Events<'a> {
    pub first_topology: &'a Topology,
    pub first_states: Vec<Value>,
    /// In order of time, each with whether a fault wrote it.
    pub writes: Vec<(Move, bool)>,
    pub changes: &'a [GraphChange],
}

pub struct Replay<'a> {
    first_topology: &'a Topology,
    changed_topology: Option<Topology>,
    writes_to_come: &'a [(Move, bool)],
    changes_to_come: &'a [GraphChange],
    states: States,
    /// Each state's version, and whether a fault wrote it over that version.
    versions: Vec<(u64, bool)>,
    is_enabled: Vec<bool>,
    enabled: usize,
    /// The nodes whose guards must be looked at again.
    touched: Vec<NodeId>,
}

impl Events<'_> {
    pub fn replay(&self) -> Replay<'_> {
        let graph = &self.first_topology.graph;
        Replay {
            first_topology: self.first_topology,
            changed_topology: None,
            writes_to_come: &self.writes,
            changes_to_come: self.changes,
            states: self.first_states.iter().map(|state| Some(&state[..])).collect(),
            versions: vec![(0, false); graph.node_count()],
            is_enabled: vec![false; graph.node_count()],
            enabled: 0,
            touched: graph.nodes().collect(),
        }
    }
}

impl Replay<'_> {
    pub fn next_event(&self) -> Option<u64> {
        let write = self.writes_to_come.first().map(|(write, _)| write.nanos);
        write.into_iter().chain(self.changes_to_come.first().map(|change| change.nanos)).min()
    }

    /// Goes on to `nanos`, which must not lie behind.
    fn advance(&mut self, nanos: u64) -> Result<(), ProgramError> {
        let due = self.changes_to_come.partition_point(|change| change.nanos <= nanos);
        let (changes, later) = self.changes_to_come.split_at(due);
        self.changes_to_come = later;
        if !changes.is_empty() {
            let before = self.changed_topology.as_ref().unwrap_or(self.first_topology);
            self.changed_topology = Some(before.after(changes)?);
            self.touched = self.first_topology.graph.nodes().collect();
        }

        let due = self.writes_to_come.partition_point(|(write, _)| write.nanos <= nanos);
        let (writes, later) = self.writes_to_come.split_at(due);
        self.writes_to_come = later;
        let reach = self.changed_topology.as_ref().unwrap_or(self.first_topology).reach();
        for (write, is_fault) in writes {
            // A fault is acknowledged sooner than a delayed client, yet the version decides.
            let version = (write.version, *is_fault);
            if version >= self.versions[write.node as usize] {
                self.versions[write.node as usize] = version;
                self.states.set(write.node as usize, Some(&write.value));
                self.touched.push(write.node);
                self.touched.extend(reach.neighbours(write.node));
            }
        }
        Ok(())
    }

    /// How many nodes were enabled at `nanos`, which must not go back.
    pub fn enabled_at(&mut self, nanos: u64) -> Result<usize, ProgramError> {
        self.advance(nanos)?;
        self.touched.sort_unstable();
        self.touched.dedup();
        let topology = self.changed_topology.as_ref().unwrap_or(self.first_topology);
        for node in self.touched.drain(..) {
            let now = topology.is_enabled(node, &self.states)?;
            let before = std::mem::replace(&mut self.is_enabled[node as usize], now);
            self.enabled = self.enabled + usize::from(now) - usize::from(before);
        }
        Ok(self.enabled)
    }

    /// What the program's check says of the states at `nanos`, which must not go back.
    pub fn check_at(&mut self, nanos: u64) -> Result<Check, ProgramError> {
        self.advance(nanos)?;
        let topology = self.changed_topology.as_ref().unwrap_or(self.first_topology);
        let records: Vec<_> = self.states.iter().collect();
        topology.rules.check(&topology.graph, &records)
    }
}
