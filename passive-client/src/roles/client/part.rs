//! A client's part of a graph that may change.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use passive_program::Rules;

use crate::error::RunError;
use crate::records::Share;
use crate::store::{ControlStore, Topology};
use crate::{NodeId, Place};

/// A client's nodes with their neighbours and rules, between two changes of the graph.
pub struct Part {
    pub share: Share,
    pub rules: Arc<dyn Rules>,
    pub max_degree: usize,
}

impl Part {
    pub fn of(topology: &Topology, nodes: &[NodeId]) -> Self {
        Self {
            share: Share::of(topology.reach(), nodes),
            rules: Arc::clone(&topology.rules),
            max_degree: topology.max_degree,
        }
    }

    pub fn place(&self, index: usize) -> Place<'_> {
        Place::new(self.share.nodes[index], self.share.neighbours_of(index), self.max_degree)
    }
}

/// What one process knows of the graph's changes. It learns of each ahead of its time.
pub struct ChangingGraph(Mutex<Known>);

struct Known {
    /// The one that holds, and those to come.
    topologies: VecDeque<Arc<Topology>>,
    /// The pairs of nodes that any change has made read each other.
    added: BTreeSet<(NodeId, NodeId)>,
}

impl ChangingGraph {
    pub fn new(first: Topology) -> Self {
        Self(Mutex::new(Known { topologies: [Arc::new(first)].into(), added: BTreeSet::new() }))
    }

    /// Reads the changes that it does not know yet. Calls must not overlap.
    pub async fn catch_up(&self, control: &ControlStore) -> Result<(), RunError> {
        let Some(mut latest) = self.0.lock().topologies.back().cloned() else { return Ok(()) };
        for change in control.read_graph_changes(latest.changes).await?.chunks(1) {
            let next = Arc::new(latest.after(change)?);
            let mut known = self.0.lock();
            known.added.extend(next.reach().edges_beyond(latest.reach()));
            known.topologies.push_back(Arc::clone(&next));
            latest = next;
        }
        Ok(())
    }

    /// The graph that holds at `elapsed`, which must not go back.
    pub fn at(&self, elapsed: Duration) -> Arc<Topology> {
        let topologies = &mut self.0.lock().topologies;
        while topologies.get(1).is_some_and(|next| next.since <= elapsed) {
            topologies.pop_front();
        }
        Arc::clone(&topologies[0])
    }

    /// The added edges from `share` to other clients, as (own node, neighbour).
    pub fn added_cut_edges(&self, share: &Share) -> Vec<(NodeId, NodeId)> {
        let is_own = |node| share.index_of(node).is_some();
        let known = self.0.lock();
        let both_ways = known.added.iter().flat_map(|&(a, b)| [(a, b), (b, a)]);
        both_ways.filter(|&(own, other)| is_own(own) && !is_own(other)).collect()
    }
}
