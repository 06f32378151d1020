//! GML: lists of keys and values, as in `graph [ node [ id 0 ] edge [ source 0 target 0 ] ]`.

use html_escape::decode_html_entities;
use winnow::Parser;
use winnow::combinator::{alt, delimited, repeat};
use winnow::error::EmptyError;
use winnow::token::{take_till, take_while};

use super::attributes::{is_label, is_weight, may_be_weight};
use super::place::{LineFinder, check_nesting, second_graph};
use crate::error::{Parsed, Problem};
use crate::read::args::ReadArgs;
use crate::read::listing::{Declared, Listing};

type Lexed<T> = Result<T, EmptyError>;

fn skip_blanks(rest: &mut &str) {
    let comment = ('#', take_till(0.., ['\n', '\r'])).take();
    let blank = alt((take_while(1.., char::is_whitespace), comment));
    let _: Lexed<()> = repeat(0.., blank).parse_next(rest);
}

fn key<'a>(rest: &mut &'a str) -> Lexed<&'a str> {
    take_while(1.., |c: char| c.is_alphanumeric() || "_.-".contains(c)).parse_next(rest)
}

/// A string without its quotes, or a number.
fn scalar<'a>(rest: &mut &'a str) -> Lexed<&'a str> {
    let bare = take_till(1.., |c: char| c.is_whitespace() || "[]\"".contains(c));
    alt((delimited('"', take_till(0.., '"'), '"'), bare)).parse_next(rest)
}

/// Whether `graph [` comes first, after keys such as `Creator` and `Version`.
pub fn resembles(mut rest: &str) -> bool {
    for _ in 0..4 {
        skip_blanks(&mut rest);
        let Ok(key) = key(&mut rest) else { break };
        skip_blanks(&mut rest);
        if rest.starts_with('[') || scalar(&mut rest).is_err() {
            return key.eq_ignore_ascii_case("graph") && rest.starts_with('[');
        }
    }
    false
}

/// What a node or an edge has said of itself.
#[derive(Default)]
struct Item<'a> {
    line: u64,
    id: Option<&'a str>,
    label: Option<&'a str>,
    source: Option<&'a str>,
    target: Option<&'a str>,
    weight: Option<&'a str>,
    other_number: Option<&'a str>,
}

pub fn read(text: &str, args: &ReadArgs) -> Parsed<Listing> {
    let mut lines = LineFinder::new(text);
    let mut graph = Declared::new(args.weight_column().is_some());
    let mut has_graph = false;
    // The keys of the lists that are open.
    let mut open: Vec<&str> = Vec::new();
    let mut item = Item::default();
    let mut rest = text;
    loop {
        skip_blanks(&mut rest);
        if rest.is_empty() && open.is_empty() {
            return graph.finish();
        }
        if let Some(after) = rest.strip_prefix(']').filter(|_| !open.is_empty()) {
            if let [outer, kind] = open[..]
                && outer.eq_ignore_ascii_case("graph")
            {
                item.add_to(&mut graph, kind)?;
            }
            open.pop();
            rest = after;
            continue;
        }
        let key = key(&mut rest).map_err(|_| lines.expected("a key or `]`", rest))?;
        skip_blanks(&mut rest);
        if let Some(after) = rest.strip_prefix('[') {
            let line = lines.of(key);
            check_nesting(open.len() + 1, line)?;
            match open.len() {
                0 if key.eq_ignore_ascii_case("graph") && has_graph => {
                    return Err(second_graph(line));
                }
                0 => has_graph |= key.eq_ignore_ascii_case("graph"),
                1 => item = Item { line, ..Item::default() },
                _ => {}
            }
            open.push(key);
            rest = after;
        } else {
            let value = scalar(&mut rest).map_err(|_| lines.expected("a value", rest))?;
            if open.len() == 2 {
                item.set(key, value, args);
            }
        }
    }
}

impl<'a> Item<'a> {
    fn set(&mut self, key: &'a str, value: &'a str, args: &ReadArgs) {
        if is_weight(key, args) {
            self.weight = Some(value);
        }
        if may_be_weight(key, value) {
            self.other_number = Some(key);
        }
        if is_label(key) {
            self.label.get_or_insert(value);
        }
        let places =
            [("id", &mut self.id), ("source", &mut self.source), ("target", &mut self.target)];
        if let Some((_, place)) =
            places.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(key))
        {
            *place = Some(value);
        }
    }

    fn add_to(&self, graph: &mut Declared, kind: &str) -> Parsed<()> {
        let lacks = |key: &str| Problem::at(self.line, format!("this {kind} has no `{key}`"));
        if kind.eq_ignore_ascii_case("node") {
            let node = graph.declare(self.id.ok_or_else(|| lacks("id"))?, self.line)?;
            let label = self.label.unwrap_or_default();
            // Strings are escaped as in HTML.
            graph.label(node, &decode_html_entities(label));
        } else if kind.eq_ignore_ascii_case("edge") {
            let source = self.source.ok_or_else(|| lacks("source"))?;
            let target = self.target.ok_or_else(|| lacks("target"))?;
            if let Some(key) = self.other_number {
                graph.listing.other_numbers.get_or_insert_with(|| key.to_owned());
            }
            graph.edge([source, target], self.weight, self.line)?;
        }
        Ok(())
    }
}
