//! Formats with a grammar. They are parsed in memory, and a line may be of any length.

pub mod dot;
pub mod gml;
pub mod json;
pub mod xml;

use super::listing::Listing;
use super::{Format, ReadArgs};
use crate::error::{Parsed, Problem, excerpt};
use crate::limits::NESTING;

type Reader = fn(&str, &ReadArgs) -> Parsed<Listing>;

/// None for the formats that are read line by line.
pub fn reader(format: Format) -> Option<Reader> {
    match format {
        Format::Graphml | Format::Gexf => Some(xml::read),
        Format::Gml => Some(gml::read),
        Format::Dot => Some(dot::read),
        Format::Json => Some(json::read),
        _ => None,
    }
}

/// Finds the line of a place in the text, quickly if it is near the last place.
pub struct LineFinder<'a> {
    text: &'a str,
    offset: usize,
    line: u64,
}

impl<'a> LineFinder<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, offset: 0, line: 1 }
    }

    fn at(&mut self, offset: usize) -> u64 {
        let bytes = self.text.as_bytes();
        let offset = offset.min(bytes.len());
        let between = &bytes[offset.min(self.offset)..offset.max(self.offset)];
        let breaks = between.iter().filter(|&&byte| byte == b'\n').count() as u64;
        self.line = if offset < self.offset { self.line - breaks } else { self.line + breaks };
        self.offset = offset;
        self.line
    }

    /// The line on which `part`, a slice of the text, starts.
    pub fn of(&mut self, part: &str) -> u64 {
        self.at(part.as_ptr().addr().saturating_sub(self.text.as_ptr().addr()))
    }

    /// Refuses the text where `rest` of it remains.
    pub fn expected(&mut self, what: &str, rest: &str) -> Problem {
        let found = rest.lines().next().map_or("the end of the file".to_owned(), excerpt);
        Problem::at(self.of(rest), format!("expected {what}, found {found}"))
    }
}

fn check_nesting(depth: usize, line: u64) -> Parsed<()> {
    NESTING.check(depth as u64).map(drop).map_err(|message| Problem::at(line, message))
}

fn second_graph(line: u64) -> Problem {
    Problem::at(line, "a second graph starts here; keep one in a file")
}

/// Whether an attribute is the one that `--weights` names.
fn is_weight(attribute: &str, args: &ReadArgs) -> bool {
    args.weight_column().is_some_and(|wanted| wanted.eq_ignore_ascii_case(attribute))
}

/// Whether an attribute may hold a node's name.
fn is_label(attribute: &str) -> bool {
    ["name", "label"].iter().any(|known| known.eq_ignore_ascii_case(attribute))
}
