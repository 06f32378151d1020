//! The problem that one run solves.

use super::param::Params;
use super::{Param, Place};
use crate::{Graph, NodeId};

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
        Place::new(node, self.graph.neighbours(node), self.max_degree).within(self)
    }
}
