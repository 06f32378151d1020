//! The problem that one run solves, and each node's place in it.

use std::borrow::Cow;

use super::param::Params;
use crate::{Graph, NodeId, Param};

/// A graph with its root, and the values of the program's parameters.
#[derive(Clone, Debug)]
pub struct Instance {
    graph: Graph,
    root: NodeId,
    max_degree: usize,
    pub(crate) params: Params,
}

impl Instance {
    /// An instance without parameters, as a run would make it. For testing a program.
    pub fn new(graph: Graph, root: NodeId) -> Self {
        Self { max_degree: graph.max_degree(), graph, root, params: Params::new() }
    }

    /// Sets a parameter.
    pub fn with_param(mut self, name: &str, value: Param) -> Self {
        self.params.insert(name.to_owned(), value);
        self
    }

    /// The graph, with its weights and names.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// The root.
    pub fn root(&self) -> NodeId {
        self.root
    }

    /// The value of a parameter that the program declares.
    pub fn param(&self, name: &str) -> Option<&Param> {
        self.params.get(name)
    }

    /// Where `node` sits.
    pub fn place(&self, node: NodeId) -> Place<'_> {
        Place {
            instance: Some(self),
            ..Place::new(node, self.graph.neighbours(node), self.max_degree)
        }
    }
}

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

impl<'a> Place<'a> {
    /// A place, for testing a program. It stands for a graph without weights, names or parameters,
    /// whose root is 0. [`Instance::place`] gives one that has them.
    pub fn new(node: NodeId, neighbours: &'a [NodeId], max_degree: usize) -> Self {
        Self { node, neighbours, max_degree, instance: None }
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
