//! What every reader makes of its file.

use passive_program::{Graph, Names};

use super::weights::Weights;
use super::{lookalikes, names};
use crate::error::{Parsed, Problem};
use crate::limits::{self, EDGES};
use crate::loaded::{Edge, LabelledGraph};
use crate::read::args::{Format, ReadArgs};

/// The edges of a file as it lists them, with self-loops and repeats.
pub struct Listing {
    pub nodes: usize,
    pub edges: Vec<Edge>,
    pub(super) weights: Weights,
    /// `None` if only a header names the nodes, which then count from 1.
    pub(super) names: Option<Names>,
    /// Choices that the reader made, for the description.
    pub remarks: Vec<String>,
    /// A column or an attribute that is not called `weight`, but could hold weights.
    pub other_numbers: Option<String>,
}

impl Listing {
    /// No edges yet, among nodes that the file counts from 1.
    pub fn new(nodes: usize, weighted: bool) -> Self {
        Self {
            nodes,
            edges: Vec::new(),
            weights: Weights::new(weighted),
            names: None,
            remarks: Vec::new(),
            other_numbers: None,
        }
    }

    /// Adds an edge. Its weight is looked for only if the user asked for weights.
    pub fn push<'a>(
        &mut self,
        edge: Edge,
        weight: impl FnOnce() -> Option<&'a str>,
        line: u64,
    ) -> Parsed<()> {
        self.edges.push(edge);
        EDGES.check(self.edges.len() as u64).map_err(|message| Problem::at(line, message))?;
        self.weights.push(weight, line)
    }

    /// Gives the nodes these names, and puts them in the names' order.
    pub fn name_nodes(&mut self, names: Names) {
        let names = names::in_order(names, false, &mut self.edges);
        self.nodes = names.len();
        self.names = Some(names);
    }

    /// Refuses two names that are probably one node, typed in two ways.
    pub fn refuse_lookalikes(&self) -> Parsed<()> {
        self.names.iter().try_for_each(lookalikes::refuse)
    }

    /// `packaging` names the compression and the encoding, for the description.
    pub fn into_graph(
        self,
        format: Format,
        packaging: Vec<String>,
        args: &ReadArgs,
    ) -> Parsed<LabelledGraph> {
        let Self { nodes, edges, weights, names, mut remarks, other_numbers } = self;
        if nodes == 0 {
            return Err(Problem::new("it is empty: no node or edge was found"));
        }
        if names.is_none() {
            limits::check_unnamed_nodes(nodes, edges.len()).map_err(Problem::new)?;
        }
        let names = names.unwrap_or_else(|| names::of_numbers(1..=nodes as u32));
        let graph = Graph::from_edges(nodes, &edges).with_names(names.iter());
        let graph = if args.seeks_weights() {
            weights.attach_if_any(graph, &edges, other_numbers)?
        } else {
            weights.attach(graph, &edges)?
        };
        remarks.extend(graph.is_weighted().then(|| "with weights".to_owned()));
        let self_loops = edges.iter().filter(|(a, b)| a == b).count();
        Ok(LabelledGraph {
            self_loops: self_loops as u64,
            duplicates: (edges.len() - self_loops - graph.edge_count()) as u64,
            graph,
            format: Some(format),
            description: [vec![format.title().to_owned()], packaging, remarks].concat().join(", "),
            first_edge: edges.iter().copied().find(|(a, b)| a != b),
        })
    }
}
