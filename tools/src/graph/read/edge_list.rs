//! Edge lists: an edge on each row, perhaps under a title and a header, among other columns.

use super::collector::Collector;
use super::counts::Counts;
use super::fields::{self, Delimiter, Fields, Row};
use super::ids::{IdCheck, is_spreadsheet_error};
use super::layout::Layout;
use super::lines::{Line, Lines, Sample};
use super::numeral::is_number;
use super::preamble::{holds_edge_numbers, names_ends};
use super::{Listing, ReadArgs};
use crate::graph::error::{Parsed, Problem, excerpt};
use crate::graph::limits::LINE_BYTES;

pub fn read(lines: &mut Lines, sample: &Sample, args: &ReadArgs) -> Parsed<Listing> {
    let delimiter = args.delimiter.unwrap_or_else(|| Delimiter::of(sample));
    let commented_counts = Counts::in_comment(sample)?;
    let rows = fields::rows(sample, delimiter);
    let layout = Layout::of(&rows, sample, delimiter, args)?;
    let body = &rows[layout.preamble.len()..];
    if !args.insists_on_edges() {
        refuse_matrix(body, &layout)?;
    }
    let mut reader = Reader {
        args,
        delimiter,
        layout: &layout,
        collector: Collector::new(args.ids),
        ids: IdCheck::new(args.ids),
        commented_edge: None,
    };
    reader.read_rows(lines)?;
    reader.ids.refuse_stray_words()?;
    if let (None, Some(first), None) = (args.header(), body.first(), layout.header) {
        reader.refuse_doubtful_first_row(first)?;
    }
    if let Some(counts) = commented_counts.or(reader.counts_in_header()?) {
        counts.require_all(reader.collector.edge_count(), lines.number())?;
        reader.collector.declare(counts);
    }
    let mut listing = reader.finish()?;
    if delimiter == Delimiter::Space && layout.header.is_none() && !args.insists_on_edges() {
        listing.warnings.extend(ignored_words(body));
    }
    Ok(listing)
}

/// In `New York Boston` the third word is no weight.
fn ignored_words(body: &[Row]) -> Option<String> {
    let wordy = |row: &&Row| row.fields.len() > 2 && !is_number(row.fields.get(2));
    let row = body.iter().filter(|row| !holds_edge_numbers(row)).find(wordy)?;
    Some(format!(
        "line {}: {} is ignored; quote names that hold spaces, or pass --columns",
        row.line.number,
        excerpt(row.fields.get(2))
    ))
}

struct Reader<'a> {
    args: &'a ReadArgs,
    delimiter: Delimiter,
    layout: &'a Layout<'a>,
    collector: Collector,
    ids: IdCheck,
    /// The first comment that could be an edge from a node such as `#rust`.
    commented_edge: Option<u64>,
}

impl Reader<'_> {
    fn read_rows(&mut self, lines: &mut Lines) -> Parsed<()> {
        let preamble_end = self.layout.preamble.last().map_or(0, |row| row.line.number);
        let mut fields = Fields::default();
        while let Some(line) = lines.next()? {
            let number = line.number;
            if line.is_comment() && self.is_skipped_comment(line, &mut fields) {
                continue;
            }
            let mut closed = fields.split(line.text, self.delimiter);
            while !closed {
                let more = lines.next()?.filter(|_| fields.byte_count() <= LINE_BYTES);
                let more = more.ok_or_else(|| Problem::at(number, "a quote is never closed"))?;
                closed = fields.resume(more.text, self.delimiter);
            }
            // Files that were joined end to end repeat their header.
            if number > preamble_end && fields.len() > 0 && Some(&fields) != self.layout.header {
                self.add(&fields, number).map_err(|message| Problem::at(number, message))?;
            }
        }
        Ok(())
    }

    fn add(&mut self, fields: &Fields, line: u64) -> Result<(), String> {
        let [a, b] = self.layout.columns.map(|column| fields.get(column));
        if a.is_empty() || b.is_empty() {
            let found = excerpt(&fields.filled().collect::<Vec<_>>().join(" "));
            return Err(format!(
                "expected an edge's two nodes, separated by {}, found {found}; \
                 if a row may name a lone node, pass --format adjlist",
                self.delimiter.plural()
            ));
        }
        if fields.len() > self.layout.width && !self.args.insists_on_edges() {
            return Err(format!(
                "{} fields, where other rows have {}; quote a name that holds {}, or pass \
                 --format edgelist to ignore further fields, or --format adjlist if they are neighbours",
                fields.len(),
                self.layout.width,
                self.delimiter.plural()
            ));
        }
        if matches!(b, "->" | "--" | "<->" | "=>") && self.args.columns.is_none() {
            return Err(format!("{b:?} is no node; pass --columns 1,3"));
        }
        let [a, b] = self.ids.check([a, b], line)?;
        self.collector.edge(&a, &b)
    }

    /// A spreadsheet's `#N/A` starts like a comment, but is a bad row.
    fn is_skipped_comment(&mut self, line: Line, fields: &mut Fields) -> bool {
        fields.split(line.text, self.delimiter);
        let first = fields.get(0);
        if fields.len() == self.layout.width
            && first.chars().nth(1).is_some_and(char::is_alphabetic)
            && (self.collector.edge_count() > 0 || !names_ends(fields))
        {
            self.commented_edge.get_or_insert(line.number);
        }
        !is_spreadsheet_error(first)
    }

    fn refuse_doubtful_first_row(&mut self, first: &Row) -> Parsed<()> {
        let edges = self.collector.edge_count();
        let fits = |(nodes, declared): (u64, u64)| {
            let within =
                self.collector.highest_after(1).is_some_and(|highest| u64::from(highest) <= nodes);
            within
                && (declared + 1 == edges as u64
                    || (first.fields.len() == 3 && declared >= edges as u64))
        };
        let holds_figures = holds_edge_numbers(first) || first.fields.iter().skip(2).any(is_number);
        let other_reading = if as_counts(&first.fields).is_some_and(fits) {
            "the node and edge counts"
        } else if !holds_figures && self.collector.first_edge_stands_apart() {
            "a header"
        } else {
            return Ok(());
        };
        Err(first.line.problem(format!(
            "{} may be an edge or {other_reading}; pass --no-header or --header",
            excerpt(first.line.text)
        )))
    }

    fn counts_in_header(&self) -> Parsed<Option<Counts>> {
        let Some(header) = self.layout.preamble.last() else { return Ok(None) };
        let highest = self.collector.highest_after(0).map(u64::from);
        match as_counts(&header.fields) {
            Some((nodes, _)) if highest.is_some_and(|highest| highest <= nodes) => {
                Counts::parse(header.line, header.fields.iter().next(), header.fields.iter().last())
                    .map(Some)
            }
            _ => Ok(None),
        }
    }

    fn finish(self) -> Parsed<Listing> {
        let Layout { preamble, header, columns: [a, b], width } = *self.layout;
        let mut listing = self.collector.finish()?;
        listing.remarks.push(format!("separated by {}", self.delimiter.plural()));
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

/// A row `NODES EDGES` or `NODES NODES EDGES`, as those two numbers.
fn as_counts(row: &Fields) -> Option<(u64, u64)> {
    match row.iter().map(|field| field.parse().ok()).collect::<Option<Vec<u64>>>()?[..] {
        [nodes, edges] => Some((nodes, edges)),
        [nodes, again, edges] if nodes == again => Some((nodes, edges)),
        _ => None,
    }
}

fn refuse_matrix(body: &[Row], layout: &Layout) -> Parsed<()> {
    let is_bit = |field: &str| field.parse().is_ok_and(|value: f64| value == 0.0 || value == 1.0);
    let bits = |row: &Row| row.fields.len() >= 3 && row.fields.iter().skip(1).all(is_bit);
    // Rows may start with their node's name.
    let indent = layout.width.saturating_sub(body.len());
    let zero_diagonal =
        |(index, row): (usize, &Row)| row.fields.get(indent + index).parse() == Ok(0.0);
    let square = body.len() >= 3 && layout.width >= body.len();
    if square && (body.iter().all(bits) || body.iter().enumerate().all(zero_diagonal)) {
        return Err(body[0].line.problem(
            "this looks like an adjacency matrix, which vlab does not read; \
             if it is an edge list, pass --format edgelist",
        ));
    }
    Ok(())
}
