//! Gathers a graph from a format that declares its nodes, each with an id and perhaps a label.

use passive_program::NodeId;

use super::edges::Listing;
use super::interner::Interner;
use super::names;
use super::numeral::is_digits;
use crate::error::{Parsed, Problem, excerpt};
use crate::limits::NODES;

pub struct Declared {
    ids: Interner,
    nodes: Vec<Node>,
    pub listing: Listing,
}

struct Node {
    first_line: u64,
    is_declared: bool,
    label: Box<str>,
}

impl Declared {
    pub fn new(weighted: bool) -> Self {
        Self { ids: Interner::new(), nodes: Vec::new(), listing: Listing::new(0, weighted) }
    }

    /// The node with this id. It may be declared later.
    pub fn node(&mut self, id: &str, line: u64) -> Parsed<NodeId> {
        let node = self.ids.intern_one(id);
        if node as usize == self.nodes.len() {
            let checked = names::check(id).and_then(|()| NODES.check(u64::from(node) + 1));
            checked.map_err(|message| Problem::at(line, message))?;
            self.nodes.push(Node { first_line: line, is_declared: false, label: "".into() });
        }
        Ok(node)
    }

    pub fn declare(&mut self, id: &str, line: u64) -> Parsed<NodeId> {
        let node = self.node(id, line)?;
        if std::mem::replace(&mut self.nodes[node as usize].is_declared, true) {
            return Err(Problem::at(line, format!("the node {} is declared twice", excerpt(id))));
        }
        Ok(node)
    }

    pub fn label(&mut self, node: NodeId, label: &str) {
        self.nodes[node as usize].label = label.trim().into();
    }

    pub fn edge(&mut self, [a, b]: [&str; 2], weight: Option<&str>, line: u64) -> Parsed<()> {
        let edge = (self.node(a, line)?, self.node(b, line)?);
        self.listing.push(edge, || weight, line)
    }

    pub fn finish(self) -> Parsed<Listing> {
        let Self { ids, nodes, mut listing } = self;
        let ids = ids.into_names();
        if nodes.iter().any(|node| node.is_declared)
            && let Some((node, id)) =
                nodes.iter().zip(ids.iter()).find(|(node, _)| !node.is_declared)
        {
            let message = format!("an edge ends at {}, which is not among the nodes", excerpt(id));
            return Err(Problem::at(node.first_line, message));
        }
        // Tools make up ids such as 0 or n0, and keep the user's name in a label.
        let made_up = ids.iter().all(|id| is_digits(id.strip_prefix('n').unwrap_or(id)));
        let labels = nodes.iter().map(|node| &*node.label);
        let labels = if made_up { names::from_labels(labels).map_err(Problem::new)? } else { None };
        listing.remarks.extend(labels.is_some().then(|| "nodes named by their labels".to_owned()));
        listing.name_nodes(labels.unwrap_or(ids));
        Ok(listing)
    }
}
