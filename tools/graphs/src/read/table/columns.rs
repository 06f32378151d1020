//! Finds the columns of an edge list that hold the ends and the weights.

use super::evidence::{Evidence, part_of_a_name};
use super::profile::{Column, Kind};
use super::rows::{Row, Table, as_counts, usual_width};
use super::split::Fields;
use super::{edge_index, header, ids, matrix};
use crate::error::{Parsed, Problem, excerpt};
use crate::read::args::{Delimiter, ReadArgs};
use crate::read::listing::numeral::is_number;

/// Names of columns that are unlikely to hold an end, as [`header::key`] gives them.
const OTHER_NAMES: [&str; 17] = [
    "index",
    "edge",
    "no",
    "row",
    "weight",
    "count",
    "cost",
    "type",
    "relation",
    "interaction",
    "t",
    "ts",
    "time",
    "timestamp",
    "date",
    "day",
    "step",
];

pub struct Layout<'a> {
    /// The rows before the first edge.
    pub preamble: &'a [Row<'a>],
    /// The last of those, if it is no title.
    pub header: Option<&'a Row<'a>>,
    pub body: &'a [Row<'a>],
    pub ends: [usize; 2],
    /// The most fields that an edge's row should have.
    pub width: usize,
    /// The columns' names, from the header or from a comment.
    names: Fields,
    /// 1 if the names leave out a first column that labels the rows; otherwise 0.
    unnamed_columns: usize,
}

/// Where a row has its weight.
#[derive(Clone, Copy)]
pub enum WeightPlace<'a> {
    Column(usize),
    Attribute(&'a str),
}

impl<'a> Layout<'a> {
    pub fn of(table: &'a Table<'a>, args: &ReadArgs) -> Parsed<Self> {
        let (length, is_headed) = header::find(table, args);
        let (preamble, body) = table.rows.split_at(length);
        let header = preamble.last().filter(|_| is_headed);
        let names = header.map_or_else(|| names_in_comment(table, body), |row| row.fields.clone());
        let unnamed_columns =
            header.is_some_and(|header| leaves_out_row_labels(header, body)).into();
        let ends = first_used_columns(body, 0);
        let mut layout = Self { preamble, header, body, ends, width: 0, names, unnamed_columns };
        if !args.insists_on_edges() {
            let is_even = body.iter().all(|row| row.fields.len() == body[0].fields.len());
            // In an even table, tuples may be the ends, after a column of row numbers or times.
            if args.ids.is_none()
                && header.is_none()
                && (!is_even || table.delimiter == Delimiter::Space)
            {
                for Row { line, fields } in body {
                    ids::refuse_syntax(ends.map(|end| fields.get(end)))
                        .map_err(|why| line.problem(why))?;
                }
            }
            matrix::refuse_as_edges(body)?;
            if header.is_none() || !header::names_ends(&layout.names) {
                edge_index::refuse_as_edges(body, header.is_some())?;
            }
        }
        layout.ends = match &args.columns {
            Some([a, b]) => [layout.column("--columns", a)?, layout.column("--columns", b)?],
            None => layout.find_ends(table.delimiter, args)?,
        };
        if layout.ends[0] == layout.ends[1] {
            return Err(Problem::new("--columns names one column twice"));
        }
        // Most edges may lack the weight that some have.
        let is_weighted = |row: &Row| row.fields.len() == 3 && is_number(row.fields.get(2));
        let allowed = match header {
            Some(header) if table.delimiter != Delimiter::Space => header.fields.len(),
            _ if body.iter().any(is_weighted) => 3,
            _ => 0,
        };
        layout.width = usual_width(body).max(allowed).max(layout.ends[0].max(layout.ends[1]) + 1);
        Ok(layout)
    }

    pub fn weight_place<'b>(&self, asked: &'b str) -> Parsed<WeightPlace<'b>> {
        let has_attributes = self.body.iter().any(|row| row.fields.attributes().next().is_some());
        let is_nameless = self.names.iter().all(is_number) && self.width == self.ends[1] + 2;
        match self.column("--weights", asked) {
            Ok(column) if self.ends.contains(&column) => {
                Err(Problem::new(format!("--weights: column {} holds an edge's end", column + 1)))
            }
            Ok(column) => Ok(WeightPlace::Column(column)),
            Err(_) if has_attributes => Ok(WeightPlace::Attribute(asked)),
            Err(_) if is_nameless && asked == "weight" => Ok(WeightPlace::Column(self.width - 1)),
            Err(problem) => Err(problem),
        }
    }

    /// What `--weights` would call the first numbers beside the ends, other than row labels.
    pub fn other_numbers(&self) -> Option<String> {
        let holds_numbers = |column: &usize| {
            let is_label = *column < self.ends[0] && header::key(self.name(*column)).is_empty();
            let mut cells = self.body.iter().map(|row| row.fields.get(*column));
            !self.ends.contains(column) && !is_label && cells.any(is_number)
        };
        let mut attributes = self.body.iter().flat_map(|row| row.fields.attributes());
        let attribute = attributes.find(|(_, value)| is_number(value)).map(|(name, _)| name.into());
        attribute.or((0..self.width).find(holds_numbers).map(|column| (column + 1).to_string()))
    }

    /// The column that a flag gives by its number or its name.
    fn column(&self, flag: &str, name: &str) -> Parsed<usize> {
        let numbered = name.parse::<usize>().ok().and_then(|number| number.checked_sub(1));
        let named = || Some(self.names.position(name)? + self.unnamed_columns);
        numbered.or_else(named).ok_or_else(|| Problem {
            line: self.header.map(|header| header.line.number),
            message: format!(
                "{flag}: no column is named {}; give its number, from 1",
                excerpt(name)
            ),
        })
    }

    fn name(&self, column: usize) -> &str {
        column.checked_sub(self.unnamed_columns).map_or("", |column| self.names.get(column))
    }

    fn find_ends(&self, delimiter: Delimiter, args: &ReadArgs) -> Parsed<[usize; 2]> {
        let Some(first_row) = self.header.or(self.body.first()) else { return Ok(self.ends) };
        let width = usual_width(self.body);
        let named_width = self.names.len() + self.unnamed_columns;
        // Spaces may be part of the columns' names, and a sheet may have columns without a name.
        let names_fit =
            if delimiter == Delimiter::Space { named_width == width } else { named_width >= width };
        let named = header::ends(&self.names, self.body)
            .map(|ends| ends.map(|end| end + self.unnamed_columns));
        if let Some(ends) = named.filter(|_| names_fit) {
            return Ok(ends);
        }
        let has_names = self.header.is_some() && names_fit;
        let last = Column::of(self.body, width.saturating_sub(1));
        if self.header.is_some() && named_width + 1 < width && last.kind == Kind::Word {
            return Err(first_row.line.problem(part_of_a_name(last.cells[0], delimiter)));
        }
        let is_index = |&column: &usize| {
            let cells = Column::of(self.body, column);
            let name = self.name(column);
            let is_unnamed = name.is_empty() || name.starts_with("Unnamed: ");
            has_names && is_unnamed && cells.kind.is_whole() && cells.never_repeats()
        };
        let indexes = (self.ends[0]..width.saturating_sub(2)).take_while(is_index).last();
        let ends = match named {
            Some(ends) if named_width < width => ends,
            _ => first_used_columns(self.body, indexes.map_or(0, |last| last + 1)),
        };
        let is_unlikely = |column| {
            let name = self.name(column).to_lowercase();
            let labels_rows =
                ["", "id"].contains(&&*name) && column == ends[0] && width > ends[1] + 1;
            has_names
                && (labels_rows
                    || (column == ends[0] && is_index(&column))
                    || OTHER_NAMES.contains(&&*header::key(&name)))
        };
        let is_counted = as_counts(&self.names).is_some_and(|(nodes, _)| nodes > 0);
        // That row is an error of its own.
        let lacks_an_end = self.body.iter().any(|row| row.fields.get(ends[1]).is_empty());
        let evidence = Evidence { body: self.body, ends, width };
        let doubt = if ends.into_iter().any(is_unlikely) {
            Some(evidence.advice())
        } else if args.insists_on_edges() || is_counted || lacks_an_end {
            None
        } else {
            evidence.split_names(delimiter, has_names).or_else(|| evidence.other_ends())
        };
        doubt.map_or(Ok(ends), |message| Err(first_row.line.problem(message)))
    }
}

/// R and pandas print a header without a name for the labels of the rows.
fn leaves_out_row_labels(header: &Row, body: &[Row]) -> bool {
    let is_printed = header.line.text.starts_with([' ', '\t']) && !header.fields.get(0).is_empty();
    let is_quoted = body.iter().all(|row| row.line.text.starts_with('"'));
    let labels = Column::of(body, 0);
    body.iter().all(|row| row.fields.len() == header.fields.len() + 1)
        && (is_printed || is_quoted)
        && labels.kind == Kind::Integer
        && labels.never_repeats()
}

/// The first two columns from `start` on that hold anything: a sheet may have empty ones.
fn first_used_columns(body: &[Row], start: usize) -> [usize; 2] {
    let first_used = |from: usize| {
        let used = |row: &Row| (from..row.fields.len()).find(|&at| !row.fields.get(at).is_empty());
        body.iter().filter_map(used).min().unwrap_or(from)
    };
    let first = first_used(start);
    [first, first_used(first + 1)]
}

/// A header that starts like a comment: `#,source,target` or `# t i j`.
fn names_in_comment(table: &Table, body: &[Row]) -> Fields {
    let comments = table.sample.lines().take_while(|line| !line.is_content());
    let last = comments.filter(|line| line.is_comment()).last();
    let names =
        last.map(|line| Fields::of(line.text.trim_start_matches(['#', '%']), table.delimiter));
    let fits =
        |names: &Fields| names.len() == usual_width(body) && header::ends(names, body).is_some();
    names.filter(fits).unwrap_or_default()
}
