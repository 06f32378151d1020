//! The start of a file, split into rows of fields.

use super::split::{Fields, Splitter};
use crate::read::args::Delimiter;
use crate::read::input::{Line, Sample};

pub const SAMPLE_ROWS: usize = 2000;

pub struct Table<'a> {
    pub sample: &'a Sample,
    pub delimiter: Delimiter,
    /// The first rows that hold anything.
    pub rows: Vec<Row<'a>>,
    pub is_whole_file: bool,
}

pub struct Row<'a> {
    pub line: Line<'a>,
    pub fields: Fields,
}

impl<'a> Table<'a> {
    pub fn split(sample: &'a Sample, delimiter: Delimiter) -> Self {
        let mut splitter = Splitter::new(delimiter);
        let mut lines = sample.lines();
        let mut rows = Vec::new();
        while rows.len() < SAMPLE_ROWS
            && let Some(line) = lines.find(|line| line.is_content())
        {
            let mut closed = splitter.start(line.text);
            while !closed && let Some(more) = lines.next() {
                closed = splitter.resume(more.text);
            }
            if splitter.fields.len() > 0 {
                rows.push(Row { line, fields: splitter.fields.clone() });
            }
        }
        let is_whole_file = sample.is_whole_file && rows.len() < SAMPLE_ROWS;
        Self { sample, delimiter, rows, is_whole_file }
    }
}

/// The median number of fields; 0 without rows.
pub fn usual_width(rows: &[Row]) -> usize {
    let mut widths: Vec<usize> = rows.iter().map(|row| row.fields.len()).collect();
    widths.sort_unstable();
    widths.get(widths.len() / 2).copied().unwrap_or(0)
}

/// Whether the cells are 0, 1, 2 and so on from `first`, as pandas and R label by default.
pub fn counts_from<'a>(first: usize, cells: impl Iterator<Item = &'a str>) -> bool {
    cells.zip(first..).all(|(cell, number)| cell.parse() == Ok(number))
}

/// A row `NODES EDGES` or `NODES NODES EDGES`, as those two numbers.
pub fn as_counts(row: &Fields) -> Option<(u64, u64)> {
    match row.iter().map(|field| field.parse().ok()).collect::<Option<Vec<u64>>>()?[..] {
        [nodes, edges] => Some((nodes, edges)),
        [nodes, again, edges] if nodes == again => Some((nodes, edges)),
        _ => None,
    }
}
