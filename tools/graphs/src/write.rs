//! Writes a graph for other tools.

use std::io::{self, Write};

use passive_program::{Graph, NodeId};
use quick_xml::escape::escape;

use crate::cell::csv_cell;

/// The first line of an edge list that vlab wrote.
pub(crate) const CONVERTED_MARK: &str = "# vlab graph convert";
/// The last column of a sheet that vlab wrote.
pub(crate) const ISOLATED_COLUMN: &str = "isolated_node";

/// A format that vlab writes.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Target {
    /// One edge on each line, then each node that has none.
    Edgelist,
    /// GraphML, for Gephi, Cytoscape, networkx and igraph.
    Graphml,
    /// DOT, for Graphviz.
    Dot,
}

/// Named values for each node.
#[derive(Default)]
pub struct NodeAttributes {
    pub names: Vec<String>,
    /// For each node, one value for each name. An empty one is left out.
    pub values: Vec<Vec<String>>,
}

impl NodeAttributes {
    /// The node's values, each with the place of its name.
    fn of(&self, node: NodeId) -> impl Iterator<Item = (usize, &String)> {
        let values = self.values.get(node as usize).into_iter().flatten();
        values.enumerate().filter(|(_, value)| !value.is_empty())
    }

    /// Numbers are declared as such, so that Gephi can rank by them. `007` stays text.
    fn graphml_type(&self, place: usize) -> &'static str {
        let values = || self.values.iter().map(|row| &row[place]).filter(|value| !value.is_empty());
        let is_long =
            |value: &String| value.parse().is_ok_and(|number: i64| number.to_string() == *value);
        let is_double = |value: &String| value.contains('.') && value.parse::<f64>().is_ok();
        if values().all(is_long) {
            "long"
        } else if values().all(|value| is_long(value) || is_double(value)) {
            "double"
        } else {
            "string"
        }
    }
}

pub fn graph(
    out: &mut dyn Write,
    target: Target,
    graph: &Graph,
    attributes: &NodeAttributes,
) -> io::Result<()> {
    match target {
        Target::Edgelist => writeln!(out, "{CONVERTED_MARK}").and_then(|()| edges(out, graph)),
        Target::Graphml => graphml(out, graph, attributes),
        Target::Dot => dot(out, graph, attributes),
    }
}

/// An edge list under its counts, by which the reader notices a copy that was cut short.
pub fn edges(out: &mut dyn Write, graph: &Graph) -> io::Result<()> {
    writeln!(out, "# Nodes: {} Edges: {}", graph.node_count(), graph.edge_count())?;
    if graph.is_weighted() {
        writeln!(out, "# source target weight")?;
    }
    let name = |node| field(graph.name(node).into_owned());
    for (a, b) in graph.edges() {
        write!(out, "{} {}", name(a), name(b))?;
        if graph.is_weighted() {
            write!(out, " {}", graph.weight(a, b))?;
        }
        writeln!(out)?;
    }
    let mut lone_nodes = graph.nodes().filter(|&node| graph.degree(node) == 0);
    lone_nodes.try_for_each(|node| writeln!(out, "{}", name(node)))
}

/// A CSV file for spreadsheets: a row for each edge, then one for each node that has none.
pub fn sheet(out: &mut dyn Write, graph: &Graph) -> io::Result<()> {
    let (weight_column, gap) = if graph.is_weighted() { ("weight,", ",,,") } else { ("", ",,") };
    writeln!(out, "source,target,{weight_column}{ISOLATED_COLUMN}")?;
    let name = |node| field(csv_cell(&graph.name(node)).into_owned());
    for (a, b) in graph.edges() {
        write!(out, "{},{},", name(a), name(b))?;
        if graph.is_weighted() {
            write!(out, "{},", graph.weight(a, b))?;
        }
        writeln!(out)?;
    }
    let mut lone_nodes = graph.nodes().filter(|&node| graph.degree(node) == 0);
    lone_nodes.try_for_each(|node| writeln!(out, "{gap}{}", name(node)))
}

fn field(name: String) -> String {
    let is_plain = !name.contains(|c: char| c.is_whitespace() || "\"#(,".contains(c))
        && !name.starts_with(['[', '{', '<', '\u{feff}']);
    if is_plain { name } else { format!("\"{}\"", name.replace('"', "\"\"")) }
}

fn graphml(out: &mut dyn Write, graph: &Graph, attributes: &NodeAttributes) -> io::Result<()> {
    writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
    writeln!(out, r#"<graphml xmlns="http://graphml.graphdrawing.org/xmlns">"#)?;
    for (place, name) in attributes.names.iter().enumerate() {
        let name = xml_text(name);
        let kind = attributes.graphml_type(place);
        writeln!(
            out,
            r#"  <key id="d{place}" for="node" attr.name="{name}" attr.type="{kind}"/>"#
        )?;
    }
    if graph.is_weighted() {
        writeln!(out, r#"  <key id="weight" for="edge" attr.name="weight" attr.type="double"/>"#)?;
    }
    writeln!(out, r#"  <graph edgedefault="undirected">"#)?;
    let id = |node| xml_text(&graph.name(node));
    for node in graph.nodes() {
        write!(out, r#"    <node id="{}">"#, id(node))?;
        for (place, value) in attributes.of(node) {
            write!(out, r#"<data key="d{place}">{}</data>"#, xml_text(value))?;
        }
        writeln!(out, "</node>")?;
    }
    for (a, b) in graph.edges() {
        write!(out, r#"    <edge source="{}" target="{}">"#, id(a), id(b))?;
        if graph.is_weighted() {
            write!(out, r#"<data key="weight">{}</data>"#, graph.weight(a, b))?;
        }
        writeln!(out, "</edge>")?;
    }
    writeln!(out, "  </graph>\n</graphml>")
}

/// XML has no way to write most control characters.
fn xml_text(text: &str) -> String {
    let is_forbidden = |c| matches!(c, '\0'..='\x08' | '\x0b' | '\x0c' | '\x0e'..='\x1f' | '\u{fffe}' | '\u{ffff}');
    escape(text.replace(is_forbidden, "\u{fffd}")).into_owned()
}

fn dot(out: &mut dyn Write, graph: &Graph, attributes: &NodeAttributes) -> io::Result<()> {
    let quoted = |text: &str| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""));
    let id = |node| quoted(&graph.name(node));
    writeln!(out, "graph {{")?;
    for node in graph.nodes() {
        let pairs = attributes.of(node).map(|(place, value)| {
            format!("{}={}", quoted(&attributes.names[place]), quoted(value))
        });
        match pairs.collect::<Vec<_>>().join(", ") {
            list if list.is_empty() => writeln!(out, "  {};", id(node))?,
            list => writeln!(out, "  {} [{list}];", id(node))?,
        }
    }
    for (a, b) in graph.edges() {
        write!(out, "  {} -- {}", id(a), id(b))?;
        if graph.is_weighted() {
            write!(out, " [weight={}]", graph.weight(a, b))?;
        }
        writeln!(out, ";")?;
    }
    writeln!(out, "}}")
}
