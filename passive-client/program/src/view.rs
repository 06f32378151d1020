//! What one node knows when its rules are fired.

use std::borrow::Cow;

use super::{Instance, Param};
use crate::NodeId;

/// Where a node sits in the graph.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Place<'a> {
    /// The node itself.
    pub node: NodeId,
    /// Its neighbours, in ascending order.
    pub neighbours: &'a [NodeId],
    /// The largest degree in the whole graph.
    pub max_degree: usize,
    instance: Option<&'a Instance>,
}

/// What a node has read: its own state and its neighbours', which may be stale.
#[derive(Debug)]
pub struct View<'a, S> {
    place: Place<'a>,
    state: &'a S,
    around: &'a [S],
    distant: &'a [(NodeId, S)],
}

impl<'a> Place<'a> {
    /// A place, for testing a program. It stands for a graph without weights, names or parameters,
    /// whose root is 0. [`Instance::place`] gives one that has them.
    pub fn new(node: NodeId, neighbours: &'a [NodeId], max_degree: usize) -> Self {
        Self { node, neighbours, max_degree, instance: None }
    }

    pub(super) fn within(self, instance: &'a Instance) -> Self {
        Self { instance: Some(instance), ..self }
    }

    /// The number of nodes in the whole graph.
    pub fn node_count(&self) -> usize {
        match self.instance {
            Some(instance) => instance.graph().node_count(),
            None => self.neighbours.iter().copied().fold(self.node, NodeId::max) as usize + 1,
        }
    }

    /// Whether this node is the root.
    pub fn is_root(&self) -> bool {
        self.node == self.instance.map_or(0, Instance::root)
    }

    /// The node as the input names it.
    pub fn name(&self) -> Cow<'a, str> {
        match self.instance {
            Some(instance) => instance.graph().name(self.node),
            None => self.node.to_string().into(),
        }
    }

    /// The weight of the edge to `neighbour`; 1 without weights.
    pub fn weight(&self, neighbour: NodeId) -> f64 {
        self.instance.map_or(1.0, |instance| instance.graph().weight(self.node, neighbour))
    }

    /// The value of a parameter that [`Program::params`](crate::Program::params) declares.
    pub fn param(&self, name: &str) -> Option<&'a Param> {
        self.instance?.param(name)
    }

    /// Where `neighbour` sits, if it is one: its name, its weights and its own neighbours.
    pub fn of_neighbour(&self, neighbour: NodeId) -> Option<Self> {
        self.neighbours.binary_search(&neighbour).ok()?;
        Some(self.instance?.place(neighbour))
    }
}

impl std::fmt::Debug for Place<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Place")
            .field("node", &self.node)
            .field("neighbours", &self.neighbours)
            .field("max_degree", &self.max_degree)
            .finish_non_exhaustive()
    }
}

impl<'a, S> View<'a, S> {
    /// A view, with one state in `around` for each neighbour. For testing a program.
    pub fn new(place: Place<'a>, state: &'a S, around: &'a [S]) -> Self {
        Self { place, state, around, distant: &[] }
    }

    /// Adds the nodes two hops away with their states, in ascending order.
    pub fn with_distant(self, distant: &'a [(NodeId, S)]) -> Self {
        Self { distant, ..self }
    }

    /// The node's own number.
    pub fn node(&self) -> NodeId {
        self.place.node
    }

    /// Where the node sits.
    pub fn place(&self) -> &Place<'a> {
        &self.place
    }

    /// The node's own state.
    pub fn state(&self) -> &'a S {
        self.state
    }

    /// Each neighbour with its state, in ascending order.
    pub fn neighbours(&self) -> impl DoubleEndedIterator<Item = (NodeId, &'a S)> + use<'a, S> {
        self.place.neighbours.iter().copied().zip(self.around)
    }

    /// The state of `node`, if it is a neighbour.
    pub fn neighbour(&self, node: NodeId) -> Option<&'a S> {
        self.around.get(self.place.neighbours.binary_search(&node).ok()?)
    }

    /// Each node exactly two hops away with its state, in ascending order. At radius 1 there is
    /// none.
    pub fn distant(&self) -> impl Iterator<Item = (NodeId, &'a S)> + use<'a, S> {
        self.distant.iter().map(|(node, state)| (*node, state))
    }

    /// The state of `node`, if it is within the program's radius.
    pub fn state_of(&self, node: NodeId) -> Option<&'a S> {
        if node == self.place.node {
            return Some(self.state);
        }
        self.neighbour(node).or_else(|| {
            let index = self.distant.binary_search_by_key(&node, |(other, _)| *other).ok()?;
            Some(&self.distant[index].1)
        })
    }
}
