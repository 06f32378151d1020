//! GraphML and GEXF, which both have `<node id>` and `<edge source target>`.
//!
//! The parser only splits the text into tags. It reads no DTD, so an entity that a file defines
//! is an error and can neither expand nor name another file.

use std::borrow::Cow;
use std::error::Error;

use passive_program::NodeId;
use quick_xml::XmlVersion;
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};
use rustc_hash::FxHashSet;

use super::attributes::{is_label, is_weight};
use super::place::{LineFinder, check_nesting, second_graph};
use crate::error::{Parsed, Problem};
use crate::read::args::ReadArgs;
use crate::read::listing::{Declared, Listing};

pub fn resembles(start: &str) -> bool {
    let marks = ["<?xml", "<graph", "<gexf", "<!--", "<!DOCTYPE", "<!doctype", "<html"];
    marks.iter().any(|mark| start.trim_start().starts_with(mark))
}

/// An element that is open.
enum Element {
    Root,
    Node(NodeId),
    Edge {
        ends: [String; 2],
        weight: Option<String>,
        line: u64,
    },
    /// The declaration of the attribute that holds the weights.
    WeightKey,
    /// The text of this element is its parent's label, weight or default weight.
    Value(String),
    Other,
}

struct Reader<'a> {
    args: &'a ReadArgs,
    graph: Declared,
    open: Vec<Element>,
    graphs: usize,
    /// GEXF says this of a group of attributes, and GraphML of each.
    declares_for_edges: bool,
    label_keys: FxHashSet<String>,
    /// networkx declares one key for each type of number.
    weight_keys: FxHashSet<String>,
    default_weight: Option<String>,
}

pub fn read(text: &str, args: &ReadArgs) -> Parsed<Listing> {
    let mut parser = quick_xml::Reader::from_str(text);
    parser.config_mut().expand_empty_elements = true;
    let mut lines = LineFinder::new(text);
    let mut reader = Reader {
        args,
        graph: Declared::new(args.weight_column().is_some()),
        open: Vec::new(),
        graphs: 0,
        declares_for_edges: true,
        label_keys: FxHashSet::default(),
        weight_keys: FxHashSet::default(),
        default_weight: None,
    };
    loop {
        let line = lines.at(parser.buffer_position() as usize);
        let bad = |error: &dyn Error| ill_formed(line, error);
        match parser.read_event().map_err(|error| bad(&error))? {
            Event::Start(tag) => reader.start(&Tag { tag, line })?,
            Event::End(_) => reader.end()?,
            Event::Text(text) => reader.text(&text),
            Event::CData(text) => reader.text(&text),
            Event::GeneralRef(name) => {
                reader.text(&unescape(&format!("&{};", &*name)).map_err(|error| bad(&error))?);
            }
            Event::Eof if reader.open.is_empty() => return reader.graph.finish(),
            Event::Eof => return Err(Problem::at(line, "the file ends inside an element")),
            _ => {}
        }
    }
}

/// The parser keeps the details in the error's source.
fn ill_formed(line: u64, error: &dyn Error) -> Problem {
    Problem::at(line, error.source().unwrap_or(error))
}

struct Tag<'a> {
    tag: BytesStart<'a>,
    line: u64,
}

impl Tag<'_> {
    fn get(&self, name: &str) -> Parsed<Option<Cow<'_, str>>> {
        let found =
            self.tag.try_get_attribute(name).map_err(|error| ill_formed(self.line, &error))?;
        let value = found.map(|attribute| attribute.normalized_value(XmlVersion::Implicit1_0));
        value.transpose().map_err(|error| ill_formed(self.line, &error))
    }

    fn require(&self, name: &str) -> Parsed<Cow<'_, str>> {
        self.get(name)?.ok_or_else(|| Problem::at(self.line, format!("this tag has no `{name}`")))
    }
}

impl Reader<'_> {
    fn start(&mut self, tag: &Tag) -> Parsed<()> {
        let line = tag.line;
        check_nesting(self.open.len() + 1, line)?;
        let name = tag.tag.local_name().into_inner();
        let is_one_of = |keys: &FxHashSet<String>, attribute| {
            Ok(!keys.is_empty() && keys.contains(&*tag.get(attribute)?.unwrap_or_default()))
        };
        let element = match (self.open.last(), name) {
            (None, "graphml" | "gexf") => Element::Root,
            (None | Some(Element::Root), "graph") => {
                self.graphs += 1;
                if self.graphs > 1 {
                    return Err(second_graph(line));
                }
                Element::Other
            }
            (None, _) => return Err(Problem::at(line, format!("<{name}> starts no graph"))),
            (_, "hyperedge") => return Err(Problem::at(line, "vlab reads no hyperedges")),
            (_, "node") => self.node(tag)?,
            (_, "edge") => self.edge(tag)?,
            (_, "key") => self.key(tag, "attr.name")?,
            (_, "attributes") => {
                self.declares_for_edges = tag.get("class")?.is_some_and(|class| class == "edge");
                Element::Other
            }
            (_, "attribute") => self.key(tag, "title")?,
            (Some(Element::WeightKey), "default") => Element::Value(String::new()),
            (Some(Element::Node(_)), "data") if is_one_of(&self.label_keys, "key")? => {
                Element::Value(String::new())
            }
            (Some(Element::Edge { .. }), "data") if is_one_of(&self.weight_keys, "key")? => {
                Element::Value(String::new())
            }
            (_, "attvalue") if is_one_of(&self.weight_keys, "for")? => {
                if let [.., Element::Edge { weight, .. }, _] = &mut self.open[..] {
                    *weight = tag.get("value")?.map(Cow::into_owned);
                }
                Element::Other
            }
            _ => Element::Other,
        };
        // GEXF leaves out a weight of 1.
        if name == "gexf" && is_weight("weight", self.args) {
            self.default_weight = Some("1".into());
        }
        self.open.push(element);
        Ok(())
    }

    fn node(&mut self, tag: &Tag) -> Parsed<Element> {
        let node = self.graph.declare(&tag.require("id")?, tag.line)?;
        self.graph.label(node, &tag.get("label")?.unwrap_or_default());
        Ok(Element::Node(node))
    }

    fn edge(&self, tag: &Tag) -> Parsed<Element> {
        let ends = [tag.require("source")?.into_owned(), tag.require("target")?.into_owned()];
        let weight = if is_weight("weight", self.args) { tag.get("weight")? } else { None };
        Ok(Element::Edge { ends, weight: weight.map(Cow::into_owned), line: tag.line })
    }

    /// The declaration of an attribute, whose own name is in `naming`.
    fn key(&mut self, tag: &Tag, naming: &str) -> Parsed<Element> {
        let id = tag.require("id")?.into_owned();
        let name = tag.get(naming)?.unwrap_or(id.clone().into());
        if is_label(&name) {
            self.label_keys.insert(id.clone());
        }
        if is_weight(&name, self.args) && tag.get("for")?.as_deref() != Some("node") {
            self.weight_keys.insert(id);
            return Ok(Element::WeightKey);
        }
        let kind = tag.get("attr.type")?.or(tag.get("type")?).unwrap_or_default();
        let owner = tag.get("for")?;
        let is_of_edges = owner.map_or(self.declares_for_edges, |it| it == "edge" || it == "all");
        if is_of_edges && ["int", "integer", "long", "float", "double"].contains(&&*kind) {
            self.graph.listing.other_numbers.get_or_insert(name.into_owned());
        }
        Ok(Element::Other)
    }

    fn text(&mut self, text: &str) {
        if let Some(Element::Value(value)) = self.open.last_mut() {
            value.push_str(text);
        }
    }

    fn end(&mut self) -> Parsed<()> {
        match (self.open.pop(), self.open.last_mut()) {
            (Some(Element::Edge { ends: [a, b], weight, line }), _) => {
                let weight = weight.as_deref().or(self.default_weight.as_deref());
                self.graph.edge([&a, &b], weight, line)?;
            }
            (Some(Element::Value(value)), Some(Element::Node(node))) => {
                self.graph.label(*node, &value);
            }
            (Some(Element::Value(value)), Some(Element::Edge { weight, .. })) => {
                *weight = Some(value);
            }
            (Some(Element::Value(value)), _) => self.default_weight = Some(value),
            _ => {}
        }
        Ok(())
    }
}
