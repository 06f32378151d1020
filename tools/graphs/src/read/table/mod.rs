//! Formats that are nothing but rows of ids. No mark tells them apart, so most of the doubt
//! about a file is here.

pub mod adjacency;
pub mod brackets;
mod columns;
mod delimiter;
pub mod edge_index;
pub mod edge_list;
mod evidence;
mod first_row;
mod header;
mod ids;
pub mod lgl;
pub mod matrix;
mod profile;
pub mod sif;
mod split;

pub use delimiter::Delimiter;
pub use split::Fields;
use split::Splitter;

use super::ReadArgs;
use super::input::{Line, Sample};
use crate::error::Parsed;

/// The first line of an edge list that vlab wrote, which is taken as it stands.
pub const CONVERTED_MARK: &str = "# vlab graph convert";

const SAMPLE_ROWS: usize = 2000;

/// The start of a file, split into fields.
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
    pub fn of(sample: &'a Sample, args: &ReadArgs) -> Parsed<Self> {
        match args.delimiter {
            Some(delimiter) => Ok(Self::split(sample, delimiter)),
            None if is_converted(sample) => Ok(Self::split(sample, Delimiter::Space)),
            None => delimiter::choose(sample),
        }
    }

    fn split(sample: &'a Sample, delimiter: Delimiter) -> Self {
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

    fn remark(&self) -> String {
        format!("separated by {}", self.delimiter.plural())
    }
}

pub fn is_converted(sample: &Sample) -> bool {
    sample.lines().next().is_some_and(|line| line.text == CONVERTED_MARK)
}

/// The median number of fields; 0 without rows.
fn usual_width(rows: &[Row]) -> usize {
    let mut widths: Vec<usize> = rows.iter().map(|row| row.fields.len()).collect();
    widths.sort_unstable();
    widths.get(widths.len() / 2).copied().unwrap_or(0)
}

/// Whether the cells are 0, 1, 2 and so on from `first`, as pandas and R label by default.
fn counts_from<'a>(first: usize, cells: impl Iterator<Item = &'a str>) -> bool {
    cells.zip(first..).all(|(cell, number)| cell.parse() == Ok(number))
}
