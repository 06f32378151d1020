//! The edge lists that vlab wrote itself. They are taken as they stand, whatever the names look like.

use super::args::{Delimiter, Ids, ReadArgs};
use super::input::{Line, Lines};
use super::listing::{Collector, Counts, Listing};
use super::table::split::Splitter;
use crate::cell::cell_text;
use crate::error::Parsed;
use crate::write::{CONVERTED_MARK, ISOLATED_COLUMN};

/// What separates the fields, if the first line of a file that starts so shows it to be vlab's.
pub fn delimiter(start: &str) -> Option<Delimiter> {
    let text = start.split(['\n', '\r']).next()?;
    let words: Vec<&str> = Line { number: 1, text }.words().collect();
    match words[..] {
        // A spreadsheet may have saved it with its own separator.
        ["source", "target", .., ISOLATED_COLUMN] => {
            Delimiter::ALL.into_iter().find(|delimiter| delimiter.split(text).count() > 1)
        }
        _ => (text == CONVERTED_MARK).then_some(Delimiter::Space),
    }
}

/// Each row is `A B`, `A B WEIGHT` or a lone node.
pub fn read(mut lines: Lines, delimiter: Delimiter, args: &ReadArgs) -> Parsed<Listing> {
    let sample = lines.sample()?;
    let counts = Counts::in_comment(&sample)?;
    let columns = sample.lines().next().map_or(0, |header| header.words().count());
    let is_sheet = delimiter != Delimiter::Space;
    let mut collector = Collector::new(Some(Ids::Text), args.wants_own_weights()?);
    let mut splitter = Splitter::new(delimiter);
    splitter.keeps_spaces = true;
    let is_row = |line: Line| line.number > 1 && (is_sheet || !line.text.starts_with('#'));
    while let Some(line) = lines.next_where(is_row)? {
        let is_closed = splitter.start(line.text);
        let fields = &splitter.fields;
        let cells = fields.filled().map(|cell| if is_sheet { cell_text(cell) } else { cell });
        // In a sheet, a lone node has the last column to itself.
        let is_last_filled = is_sheet && fields.len() >= columns;
        let has_ends = !fields.get(0).is_empty() && !fields.get(1).is_empty();
        match cells.collect::<Vec<_>>()[..] {
            [] if is_closed => {}
            [node] if is_closed && (!is_sheet || is_last_filled) => {
                collector.node(node, line.number)?;
            }
            [a, b] | [a, b, _] if is_closed && has_ends && !is_last_filled => {
                collector.edge([a, b], || Some(fields.get(2)), line.number)?;
            }
            _ => return Err(line.expected("an edge or a lone node", Some(line.text))),
        }
    }
    if let Some(counts) = counts
        && !args.ignore_counts
    {
        counts.require_all(collector.edge_count(), lines.number())?;
    }
    collector.finish()
}
