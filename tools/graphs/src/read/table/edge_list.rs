//! Edge lists: an edge on each row, perhaps under a title and a header, among other columns.

use super::columns::{Layout, WeightPlace};
use super::header::names_ends;
use super::ids::{IdCheck, is_spreadsheet_error};
use super::split::Splitter;
use super::{Delimiter, Fields, Row, Table, brackets, first_row, is_converted};
use crate::error::{Parsed, Problem, excerpt};
use crate::read::ReadArgs;
use crate::read::args::Ids;
use crate::read::input::{Line, Lines};
use crate::read::listing::numeral::is_digits;
use crate::read::listing::{Collector, Counts, Listing};

pub fn read(lines: &mut Lines, table: &Table, args: &ReadArgs) -> Parsed<Listing> {
    let mut counts = Counts::in_comment(table.sample)?;
    if is_converted(table.sample) {
        return read_converted(lines, counts, args);
    }
    let layout = Layout::of(table, args)?;
    let is_undecided = args.header().is_none() && layout.header.is_none();
    if let [first, _, ..] = layout.body
        && is_undecided
        && first.fields.len() == 1
        && is_digits(first.fields.get(0))
    {
        return Err(first.line.problem("one number is no edge; if it is a count, pass --header"));
    }
    let mut reader = Reader {
        args,
        delimiter: table.delimiter,
        layout: &layout,
        weight_place: args.weight_column().map(|asked| layout.weight_place(asked)).transpose()?,
        collector: Collector::new(args.ids, args.weight_column().is_some()),
        ids: IdCheck::new(args.ids),
        commented_edge: None,
    };
    reader.read_rows(lines)?;
    if is_undecided {
        first_row::refuse_doubt(&layout, table.delimiter, &mut reader.collector)?;
    }
    reader.ids.refuse_stray_words()?;
    if let (None, Some(header)) = (counts, layout.header) {
        counts = first_row::declared_counts(header, &reader.collector, lines.number())?;
    }
    if let Some(counts) = counts {
        counts.require_all(reader.collector.edge_count(), lines.number())?;
        reader.collector.declare(counts);
    }
    let mut listing = reader.finish(table)?;
    listing.warnings.extend(first_row::warning(&layout, table.delimiter).filter(|_| is_undecided));
    Ok(listing)
}

/// Each row is `A B`, `A B WEIGHT` or a lone node, whatever the names look like.
fn read_converted(lines: &mut Lines, counts: Option<Counts>, args: &ReadArgs) -> Parsed<Listing> {
    let mut collector = Collector::new(Some(Ids::Text), args.wants_own_weights()?);
    let mut splitter = Splitter::new(Delimiter::Space);
    while let Some(line) = lines.next_where(|line| !line.text.starts_with('#'))? {
        let is_closed = splitter.start(line.text);
        let row = &splitter.fields;
        match row.len() {
            0 if is_closed => {}
            1 if is_closed => collector.node(row.get(0), line.number)?,
            2 | 3 if is_closed => {
                collector.edge([row.get(0), row.get(1)], || Some(row.get(2)), line.number)?
            }
            _ => return Err(line.expected("an edge or a lone node", Some(line.text))),
        }
    }
    counts.map_or(Ok(()), |counts| counts.require_all(collector.edge_count(), lines.number()))?;
    collector.finish()
}

struct Reader<'a> {
    args: &'a ReadArgs,
    delimiter: Delimiter,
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
        let mut splitter = Splitter::new(self.delimiter);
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
            WeightPlace::Attribute(name) => fields.attribute(name),
        };
        self.collector.edge([&a, &b], weight, line)
    }

    /// Why a row with too few or too many fields is no edge.
    fn misfit(&self, fields: &Fields) -> String {
        let separators = self.delimiter.plural();
        let Layout { ends: [a, b], width, .. } = *self.layout;
        // Under a header, or beside other columns, the rows are not a node and its neighbours.
        let may_be_adjacency = self.layout.header.is_none() && width == 2;
        let is_pair = |row: &Row| row.fields.len() == 1 && brackets::resembles(row.line.text);
        if self.layout.body.last().is_some_and(is_pair) {
            return "rows in brackets may have only comments above them".into();
        }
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
        if fields.len() == self.layout.width
            && first.chars().nth(1).is_some_and(char::is_alphabetic)
            && (self.collector.edge_count() > 0 || !names_ends(fields))
        {
            self.commented_edge.get_or_insert(line.number);
        }
        !is_spreadsheet_error(first)
    }

    fn finish(self, table: &Table) -> Parsed<Listing> {
        let Layout { preamble, header, ends: [a, b], width, .. } = *self.layout;
        let mut listing = self.collector.finish()?;
        listing.remarks.push(table.remark());
        if let Some(last) = preamble.last() {
            let what = if header.is_some() { "header on" } else { "title up to" };
            listing.remarks.push(format!("{what} line {}", last.line.number));
        }
        if width > 2 {
            listing.remarks.push(format!("ends in columns {} and {} of {width}", a + 1, b + 1));
        }
        listing.warnings.extend(self.ids.warning());
        if self.ids.met_words() {
            let skipped = self.commented_edge.map(|line| {
                format!(
                    "line {line} is skipped as a comment; if it is an edge, quote its first name"
                )
            });
            let title = preamble.last().filter(|_| header.is_none()).map(|row| {
                let line = row.line.number;
                format!(
                    "line {line} is skipped as a title; if it names a node, pass --format adjlist"
                )
            });
            listing.warnings.extend(skipped.into_iter().chain(title));
        }
        Ok(listing)
    }
}
