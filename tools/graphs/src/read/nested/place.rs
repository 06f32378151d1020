//! Where in the text a thing is, and the refusals that all the grammars share.

use crate::error::{Parsed, Problem, excerpt};
use crate::limits::NESTING;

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

    pub fn at(&mut self, offset: usize) -> u64 {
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

pub fn check_nesting(depth: usize, line: u64) -> Parsed<()> {
    NESTING.check(depth as u64).map(drop).map_err(|message| Problem::at(line, message))
}

pub fn second_graph(line: u64) -> Problem {
    Problem::at(line, "a second graph starts here; keep one in a file")
}
