//! Holding a file to the counts in its header.

use super::numeral::is_digits;
use crate::error::{Parsed, Problem};
use crate::limits::{EDGES, NODES};
use crate::read::input::{Line, Sample};

/// The counts in a header, both within their limits.
#[derive(Clone, Copy)]
pub struct Counts {
    pub line: u64,
    pub nodes: usize,
    pub edges: usize,
}

impl Counts {
    pub fn parse(line: Line, nodes: Option<&str>, edges: Option<&str>) -> Parsed<Self> {
        let nodes = line.count(nodes, "the node count", NODES)?;
        let edges = line.count(edges, "the edge count", EDGES)?;
        Ok(Self { line: line.number, nodes, edges })
    }

    /// SNAP's comment `# Nodes: 4 Edges: 5`.
    pub fn in_comment(sample: &Sample) -> Parsed<Option<Self>> {
        for line in sample.lines().take_while(|line| !line.is_content()) {
            if let ["Nodes:", nodes, "Edges:", edges] = line.comment_words()[..]
                && is_digits(nodes)
                && is_digits(edges)
            {
                return Self::parse(line, Some(nodes), Some(edges)).map(Some);
            }
        }
        Ok(None)
    }

    /// Refuses a file that ends at `last_line` with too few edges.
    pub fn require_all(self, listed: usize, last_line: u64) -> Parsed<()> {
        let Self { line, edges, .. } = self;
        if listed >= edges {
            return Ok(());
        }
        let message =
            format!("the file ends after {listed} of the {edges} edges that line {line} declares");
        Err(Problem::at(last_line, message))
    }

    /// Refuses the edge on `line` if the `listed` ones before it are all that were declared.
    pub fn require_room(self, listed: usize, line: Line) -> Parsed<()> {
        let Self { line: header, edges, .. } = self;
        if listed < edges {
            return Ok(());
        }
        Err(line.problem(format!("more edges than the {edges} that line {header} declares")))
    }
}
