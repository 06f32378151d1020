//! Edge lists: an edge on each row, perhaps under a title and a header, among other columns.

use super::columns::{Layout, WeightPlace};
use super::first_row;
use super::header::names_ends;
use super::ids::{IdCheck, is_spreadsheet_error};
use super::rows::{Row, Table, as_counts};
use super::split::{Fields, Splitter};
use crate::error::{Parsed, Problem, excerpt};
use crate::read::args::{Delimiter, ReadArgs};
use crate::read::input::{Line, Lines};
use crate::read::listing::numeral::{is_digits, is_whole};
use crate::read::listing::{Collector, Counts, Listing};

/// A sheet, such as a CSV file, may have been typed or have pandas' header. Any other file is read
/// as SNAP and networkx would read it.
pub fn read(lines: &mut Lines, table: &Table, is_sheet: bool, args: &ReadArgs) -> Parsed<Listing> {
    let in_comment = Counts::in_comment(table.sample)?;
    let layout = Layout::of(table, args)?;
    let is_undecided = args.header().is_none() && layout.header.is_none();
    if let [first, _, ..] = layout.body
        && is_undecided
        && first.fields.len() == 1
        && is_digits(first.fields.get(0))
    {
        return Err(first.line.problem("one number is no edge; if it is a count, pass --header"));
    }
    let weight_place = args.weight_column().map(|asked| layout.weight_place(asked)).transpose();
    let mut reader = Reader {
        args,
        table,
        layout: &layout,
        weight_place: if args.seeks_weights() {
            weight_place.unwrap_or(None)
        } else {
            weight_place?
        },
        collector: Collector::new(args.ids, args.weight_column().is_some()),
        ids: IdCheck::new(args.ids),
        commented_edge: None,
    };
    reader.read_rows(lines)?;
    reader.refuse_skipped_nodes()?;
    let Reader { mut collector, ids, .. } = reader;
    ids.refuse_stray_words()?;
    if is_undecided {
        first_row::refuse_doubt(&layout, is_sheet, &mut collector)?;
    }
    // pandas' `0,1` counts nothing.
    let is_counts = |row: &&Row| as_counts(&row.fields).is_some_and(|(nodes, _)| nodes > 0);
    let in_row = layout.header.filter(is_counts).map(|Row { line, fields }| {
        Counts::parse(*line, fields.iter().next(), fields.iter().last())
    });
    if let Some(counts) = in_comment.or(in_row.transpose()?)
        && !args.ignore_counts
    {
        counts.require_all(collector.edge_count(), lines.number())?;
        collector.declare(counts);
    }
    let mut listing = collector.finish()?;
    if is_sheet && args.ids.is_none() {
        listing.refuse_lookalikes()?;
    }
    listing.other_numbers = layout.other_numbers();
    let Layout { preamble, header, ends: [a, b], width, .. } = layout;
    if let Some(last) = preamble.last() {
        let what = if header.is_some() { "header on" } else { "title up to" };
        listing.remarks.push(format!("{what} line {}", last.line.number));
    }
    if width > 2 {
        listing.remarks.push(format!("ends in columns {} and {} of {width}", a + 1, b + 1));
    }
    Ok(listing)
}

struct Reader<'a> {
    args: &'a ReadArgs,
    table: &'a Table<'a>,
    layout: &'a Layout<'a>,
    weight_place: Option<WeightPlace<'a>>,
    collector: Collector,
    ids: IdCheck,
    /// The first comment that could be an edge from a node such as `#rust`.
    commented_edge: Option<u64>,
}

impl Reader<'_> {
    fn read_rows(&mut self, lines: &mut Lines) -> Parsed<()> {
        let preamble_end = self.layout.preamble.last().map_or(0, |row| row.line.number);
        // Files that were joined end to end repeat their header. One of numbers may be an edge too.
        let header =
            self.layout.header.map(|row| &row.fields).filter(|names| !names.iter().all(is_digits));
        let mut splitter = Splitter::new(self.table.delimiter);
        while let Some(line) = lines.next()? {
            let number = line.number;
            let is_closed = splitter.start(line.text);
            if line.is_comment() && self.is_skipped_comment(line, &splitter.fields) {
                continue;
            }
            if !is_closed {
                splitter.finish_row(lines)?;
            }
            let fields = &splitter.fields;
            if number > preamble_end && fields.len() > 0 && Some(fields) != header {
                self.add(fields, number)?;
            }
        }
        Ok(())
    }

    fn add(&mut self, fields: &Fields, line: u64) -> Parsed<()> {
        let [a, b] = self.layout.ends.map(|column| fields.get(column));
        if a.is_empty()
            || b.is_empty()
            || (fields.len() > self.layout.width && !self.args.insists_on_edges())
        {
            return Err(Problem::at(line, self.misfit(fields)));
        }
        let [a, b] = self.ids.check([a, b], line)?;
        let weight = || match self.weight_place? {
            WeightPlace::Column(column) => Some(fields.get(column)),
            WeightPlace::Attribute(name) => Some(fields.attributes().find(|it| it.0 == name)?.1),
        };
        self.collector.edge([&a, &b], weight, line)
    }

    /// Why a row with too few or too many fields is no edge.
    fn misfit(&self, fields: &Fields) -> String {
        let separators = self.table.delimiter.plural();
        let Layout { ends: [a, b], width, .. } = *self.layout;
        let rows = &self.table.rows;
        let mut ids = rows.iter().flat_map(|row| row.fields.filled());
        // Not under a header, beside other columns, with words among numbers or without any pair.
        let may_be_adjacency = self.layout.header.is_none()
            && width == 2
            && (ids.clone().all(is_whole) || !ids.any(is_whole))
            && rows.iter().skip(1).any(|row| row.fields.len() > 1);
        let advice = if may_be_adjacency {
            "; if rows list a node and its neighbours, pass --format adjlist"
        } else {
            ""
        };
        if fields.len() > width {
            return format!(
                "{} fields, where other rows have {width}; put a name that holds {separators} in \
                 double quotes, or ignore further fields with --columns {},{}{advice}",
                fields.len(),
                a + 1,
                b + 1
            );
        }
        let found = excerpt(&fields.filled().collect::<Vec<_>>().join(" "));
        format!("expected an edge's two nodes, separated by {separators}, found {found}{advice}")
    }

    /// A spreadsheet's `#N/A` starts like a comment, but is a bad row.
    fn is_skipped_comment(&mut self, line: Line, fields: &Fields) -> bool {
        let first = fields.get(0);
        // Among spaces it is a comment, as in networkx.
        if self.table.delimiter != Delimiter::Space
            && fields.len() == self.layout.width
            && first.chars().nth(1).is_some_and(char::is_alphabetic)
            && (self.collector.edge_count() > 0 || !names_ends(fields))
        {
            self.commented_edge.get_or_insert(line.number);
        }
        !is_spreadsheet_error(first)
    }

    /// Where nodes are named by words, a line that was skipped may have named some.
    fn refuse_skipped_nodes(&self) -> Parsed<()> {
        if !self.ids.met_words() || self.args.insists_on_edges() {
            return Ok(());
        }
        if let Some(line) = self.commented_edge {
            let message = "if this is an edge, put its first name in double quotes; if it is a \
                           comment, pass --format edgelist";
            return Err(Problem::at(line, message));
        }
        match self.layout.preamble {
            [Row { line, .. }] if self.table.delimiter == Delimiter::Space && line.words().count() == 1 && self.layout.header.is_none() => Err(line.problem(
                "this may be a title or a lone node; pass --format edgelist or --format adjlist",
            )),
            _ => Ok(()),
        }
    }
}
