//! Node-link JSON: `{"nodes": [{"id": ..}], "edges": [{"source": .., "target": ..}]}`.
//!
//! The same reader takes D3's `links`, Cytoscape's `elements`, networkx's `adjacency`, and a bare
//! list of edges. Values stay slices of the text, which keeps their spelling and their line.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::attributes::{is_label, is_weight, may_be_weight};
use super::place::{LineFinder, check_nesting};
use crate::error::{Parsed, Problem};
use crate::read::args::ReadArgs;
use crate::read::listing::numeral::is_digits;
use crate::read::listing::{Declared, Listing};

/// The keys that may hold an edge's ends.
const END_KEYS: [[&str; 2]; 4] = [["source", "target"], ["from", "to"], ["src", "dst"], ["u", "v"]];

pub fn resembles(start: &str) -> bool {
    let start = start.trim_start();
    let in_list = start.strip_prefix('[').unwrap_or(start).trim_start();
    in_list.strip_prefix('{').is_some_and(|members| members.trim_start().starts_with(['"', '}']))
}

struct Object<'a>(BTreeMap<String, &'a RawValue>);

impl<'a> Object<'a> {
    fn find(&self, is_wanted: impl Fn(&str) -> bool) -> Option<&'a RawValue> {
        self.0.iter().find(|(key, _)| is_wanted(key)).map(|(_, &value)| value)
    }

    /// The first of these members that is there, whatever its letter case.
    fn get(&self, keys: &[&str]) -> Option<&'a RawValue> {
        keys.iter().find_map(|wanted| self.find(|key| key.eq_ignore_ascii_case(wanted)))
    }
}

struct Reader<'a> {
    args: &'a ReadArgs,
    lines: LineFinder<'a>,
    graph: Declared,
    /// The declared nodes' ids, in their order.
    ids: Vec<Cow<'a, str>>,
    /// Whether an end that is a number counts through the nodes, as in D3. It does unless a node's
    /// own id could be meant.
    numbers_are_positions: bool,
}

pub fn read(text: &str, args: &ReadArgs) -> Parsed<Listing> {
    let mut reader = Reader {
        args,
        lines: LineFinder::new(text),
        graph: Declared::new(args.weight_column().is_some()),
        ids: Vec::new(),
        numbers_are_positions: false,
    };
    reader.check_nesting(text)?;
    let whole = reader.parse(text)?;
    reader.graph(whole)?;
    reader.graph.finish()
}

impl<'a> Reader<'a> {
    fn graph(&mut self, value: &'a RawValue) -> Parsed<()> {
        if is_list(value) {
            return self.list(value)?.into_iter().try_for_each(|edge| self.edge(edge));
        }
        let graph = Object(self.parse(value.get())?);
        let edges = graph.get(&["edges", "links"]);
        let adjacency = graph.get(&["adjacency"]);
        if edges.or(adjacency).is_none() {
            let inner = graph.get(&["elements", "graph"]);
            let inner = inner.ok_or_else(|| self.lacks("object", "`edges` or `links`", value))?;
            return self.graph(inner);
        }
        if let Some(nodes) = graph.get(&["nodes", "vertices"]) {
            let nodes = self.list(nodes)?;
            self.numbers_are_positions = !nodes.is_empty();
            nodes.into_iter().try_for_each(|node| self.node(node))?;
        }
        if let Some(edges) = edges {
            self.list(edges)?.into_iter().try_for_each(|edge| self.edge(edge))?;
        }
        adjacency.map_or(Ok(()), |rows| self.adjacency(rows))
    }

    fn node(&mut self, value: &'a RawValue) -> Parsed<()> {
        let line = self.lines.of(value.get());
        let (id, name, label) = if value.get().starts_with('{') {
            let node = self.members(value)?;
            (node.get(&["id", "key"]), node.get(&["name"]), node.find(is_label).and_then(text_of))
        } else {
            (Some(value), None, None)
        };
        if id.and_then(text_of).is_some_and(|id| is_digits(&id))
            || name.is_some_and(|name| id.is_none() && is_digits(name.get()))
        {
            self.numbers_are_positions = false;
        }
        let id = id.or(name);
        let position = self.ids.len();
        let id = id.map_or_else(|| Ok(position.to_string().into()), |id| self.id(id))?;
        let node = self.graph.declare(&id, line)?;
        self.graph.label(node, &label.unwrap_or_default());
        self.ids.push(id);
        Ok(())
    }

    fn edge(&mut self, value: &'a RawValue) -> Parsed<()> {
        let line = self.lines.of(value.get());
        let (ends, weight) = if is_list(value) {
            match self.list(value)?[..] {
                [a, b] => (Some([a, b]), None),
                [a, b, more] if more.get().starts_with('{') => {
                    let attributes = self.members(more)?;
                    (Some([a, b]), self.weight(&attributes, ["", ""]))
                }
                [a, b, weight] => (Some([a, b]), self.args.wants_own_weights()?.then_some(weight)),
                _ => (None, None),
            }
        } else {
            let edge = self.members(value)?;
            let asked = self.args.columns.as_ref().map(|[a, b]| [a.as_str(), b.as_str()]);
            let mut keys =
                asked.into_iter().chain(END_KEYS.into_iter().filter(|_| asked.is_none()));
            let found = keys.find_map(|[a, b]| Some(([a, b], [edge.get(&[a])?, edge.get(&[b])?])));
            let (keys, ends) = found.unzip();
            (ends, self.weight(&edge, keys.unwrap_or_default()))
        };
        let what = "`source` and `target`; --columns names other keys";
        let [a, b] = ends.ok_or_else(|| self.lacks("edge", what, value))?;
        let ends = [self.end(a)?, self.end(b)?];
        self.graph.edge([&ends[0], &ends[1]], weight.and_then(text_of).as_deref(), line)
    }

    /// Also notes a number that could be the weight, under a key other than those of the `ends`.
    fn weight(&mut self, edge: &Object<'a>, ends: [&str; 2]) -> Option<&'a RawValue> {
        for (key, value) in &edge.0 {
            let is_end = ends.iter().any(|end| end.eq_ignore_ascii_case(key));
            if !is_end && may_be_weight(key, value.get().trim_matches('"')) {
                self.graph.listing.other_numbers.get_or_insert_with(|| key.clone());
            }
        }
        edge.find(|key| is_weight(key, self.args))
    }

    /// One list of neighbours for each node.
    fn adjacency(&mut self, value: &'a RawValue) -> Parsed<()> {
        let rows = self.list(value)?;
        if rows.len() != self.ids.len() {
            return Err(self.lacks("adjacency", "row for each node", value));
        }
        for (node, row) in rows.into_iter().enumerate() {
            for entry in self.list(row)? {
                let line = self.lines.of(entry.get());
                let neighbour = self.members(entry)?;
                let id =
                    neighbour.get(&["id"]).ok_or_else(|| self.lacks("neighbour", "`id`", entry))?;
                let id = self.id(id)?;
                let weight = self.weight(&neighbour, ["", ""]).and_then(text_of);
                self.graph.edge([&self.ids[node], &id], weight.as_deref(), line)?;
            }
        }
        Ok(())
    }

    fn end(&mut self, value: &'a RawValue) -> Parsed<Cow<'a, str>> {
        // D3 puts the nodes themselves into the links of a graph that it has drawn.
        if value.get().starts_with('{') {
            let id = self.members(value)?.get(&["id", "name"]);
            return id.map_or(Err(self.lacks("end", "`id`", value)), |id| self.id(id));
        }
        match value.get().parse::<usize>() {
            Ok(position) if self.numbers_are_positions => {
                let what = "the position of a node, counted from 0";
                let id = self.ids.get(position).cloned();
                id.ok_or_else(|| self.lines.expected(what, value.get()))
            }
            _ => self.id(value),
        }
    }

    fn id(&mut self, value: &'a RawValue) -> Parsed<Cow<'a, str>> {
        text_of(value).ok_or_else(|| self.lines.expected("a node's id", value.get()))
    }

    /// An object's members, with those that Cytoscape and graphology keep one level down.
    fn members(&mut self, value: &'a RawValue) -> Parsed<Object<'a>> {
        let mut object = Object(self.parse(value.get())?);
        if let Some(inner) = object.get(&["data", "attributes"])
            && inner.get().starts_with('{')
        {
            let outer = std::mem::replace(&mut object.0, self.parse(inner.get())?);
            object.0.extend(outer);
        }
        Ok(object)
    }

    fn list(&mut self, value: &'a RawValue) -> Parsed<Vec<&'a RawValue>> {
        self.parse(value.get())
    }

    fn parse<T: Deserialize<'a>>(&mut self, text: &'a str) -> Parsed<T> {
        serde_json::from_str(text).map_err(|error| {
            let line = self.lines.of(text) + error.line().saturating_sub(1) as u64;
            let message = error.to_string();
            Problem::at(
                line,
                message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause),
            )
        })
    }

    fn lacks(&mut self, kind: &str, what: &str, value: &RawValue) -> Problem {
        Problem::at(self.lines.of(value.get()), format!("this {kind} has no {what}"))
    }

    /// serde_json passes over raw values of any depth.
    fn check_nesting(&mut self, text: &str) -> Parsed<()> {
        let mut depth = 0_usize;
        let mut in_string = false;
        let mut bytes = text.bytes().enumerate();
        while let Some((offset, byte)) = bytes.next() {
            match byte {
                b'\\' => drop(bytes.next()),
                b'"' => in_string = !in_string,
                b'[' | b'{' if !in_string => {
                    depth += 1;
                    check_nesting(depth, self.lines.at(offset))?;
                }
                b']' | b'}' if !in_string => depth = depth.saturating_sub(1),
                _ => {}
            }
        }
        Ok(())
    }
}

fn is_list(value: &RawValue) -> bool {
    value.get().starts_with('[')
}

/// A string's text, a number as it is spelt, or a list, which networkx makes of a tuple.
fn text_of(value: &RawValue) -> Option<Cow<'_, str>> {
    let json = value.get();
    match json.as_bytes().first()? {
        b'"' if !json.contains('\\') => Some(json[1..json.len() - 1].into()),
        b'"' => serde_json::from_str::<String>(json).ok().map(Cow::from),
        b'[' => {
            let items: Vec<&RawValue> = serde_json::from_str(json).ok()?;
            let items: Option<Vec<Cow<str>>> = items.into_iter().map(text_of).collect();
            Some(format!("({})", items?.join(", ")).into())
        }
        b'{' | b'n' => None,
        // The same id may be an integer among the nodes and a float in the edges.
        _ => Some(json.strip_suffix(".0").unwrap_or(json).into()),
    }
}
