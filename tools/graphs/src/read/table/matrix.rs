//! Adjacency matrices, with or without names for the rows and the columns.

use rustc_hash::FxHashSet;

use super::profile::{Column, number};
use super::rows::{Row, Table, counts_from};
use super::split::Splitter;
use crate::error::{Parsed, Problem, excerpt};
use crate::read::args::ReadArgs;
use crate::read::input::Lines;
use crate::read::listing::{Collector, Listing};

/// Where the cells are.
struct Frame<'a> {
    /// The columns' names, without the corner. Empty if there is no header.
    names: Vec<&'a str>,
    body: &'a [Row<'a>],
    /// 1 if each row starts with its node's name; otherwise 0.
    label_columns: usize,
    size: usize,
}

impl<'a> Frame<'a> {
    fn of(table: &'a Table<'a>, args: &ReadArgs) -> Option<Self> {
        let titles = table.rows.iter().take_while(|row| row.fields.filled().count() < 2).count();
        let rows = &table.rows[titles..];
        let [first, second, ..] = rows else { return None };
        let top = &first.fields;
        let is_word = |cell: &str| value(cell).is_none();
        let is_distinct = top.iter().collect::<FxHashSet<_>>().len() == top.len();
        let is_numbered = match table.is_whole_file {
            true => is_distinct && rows.len() == top.len() + 1 && !top.iter().any(is_word),
            false => (0..=1).any(|from| counts_from(from, top.iter())),
        };
        let is_headed = args.header().unwrap_or(
            is_numbered
                || top.len() + 1 == second.fields.len()
                || top.iter().skip(1).any(is_word)
                || (is_word(top.get(0)) && !is_word(second.fields.get(0)))
                || top.get(0).is_empty(),
        );
        let body = &rows[usize::from(is_headed)..];
        let labels = Column::of(body, 0);
        let is_named = |label: &&str| top.iter().skip(1).any(|name| name == *label);
        let has_corner = is_headed
            && !is_numbered
            && (top.get(0).is_empty() || labels.cells.iter().all(is_named));
        let has_extra_column = match is_headed {
            true => top.len() + 1 == second.fields.len(),
            false if table.is_whole_file => top.len() == body.len() + 1 && labels.never_repeats(),
            false => body.len() > 3 && labels.counts_rows(),
        };
        let has_labels = has_corner || has_extra_column || is_word(labels.cells[0]);
        let label_columns = usize::from(has_labels);
        let names: Vec<&str> = top.iter().skip(has_corner.into()).filter(|_| is_headed).collect();
        let size = if is_headed { names.len() } else { top.len() - label_columns };
        Some(Self { names, body, label_columns, size })
    }

    fn cell(&self, row: usize, column: usize) -> Option<f64> {
        value(self.body[row].fields.get(self.label_columns + column))
    }
}

/// Zero for no edge.
fn value(cell: &str) -> Option<f64> {
    match cell {
        "0" | "False" | "FALSE" | "false" => Some(0.0),
        "1" | "True" | "TRUE" | "true" => Some(1.0),
        _ => number(cell),
    }
}

fn is_bit(cell: &str) -> bool {
    value(cell).is_some_and(|value| value == 0.0 || value == 1.0)
}

/// Whether the table is square, and has cells or names that no list of edges would.
pub fn resembles(table: &Table, args: &ReadArgs) -> bool {
    let Some(frame) = Frame::of(table, args) else { return false };
    let Frame { body, label_columns, size, ref names } = frame;
    let is_square = if table.is_whole_file { body.len() == size } else { body.len() < size };
    if !is_square {
        return false;
    }
    let cells = || body.iter().flat_map(|row| row.fields.iter().skip(label_columns));
    let has_same_names = label_columns == 1
        && names.iter().any(|name| value(name).is_none())
        && !names.contains(&"")
        && body.iter().all(|row| names.contains(&row.fields.get(0)));
    if has_same_names {
        return cells().all(|cell| cell.is_empty() || value(cell).is_some());
    }
    let is_symmetric = (0..body.len()).all(|a| {
        frame.cell(a, a) == Some(0.0)
            && (0..a).all(|b| frame.cell(a, b).is_some() && frame.cell(a, b) == frame.cell(b, a))
    });
    size > 3
        && body.len() > 3
        && body.iter().all(|row| row.fields.len() == label_columns + size)
        && (is_symmetric || cells().all(is_bit))
}

/// Refuses, as a list of edges, rows that may be a matrix.
pub fn refuse_as_edges(body: &[Row]) -> Parsed<()> {
    let width = body.iter().map(|row| row.fields.len()).max().unwrap_or(0);
    if body.len() < 3 || width < 3 {
        return Ok(());
    }
    // Rows may start with their node's name, and the first may number the columns.
    let cells = || body[1..].iter().flat_map(|row| row.fields.iter().skip(1));
    let are_bits = cells().all(is_bit) && (width > 3 || body.len() <= 4);
    let is_square = |rows: &[Row], indent: usize| {
        let is_zero =
            |(index, row): (usize, &Row)| value(row.fields.get(indent + index)) == Some(0.0);
        rows.len() >= 3 && rows.len() + indent == width && rows.iter().enumerate().all(is_zero)
    };
    let zeros = cells().filter(|cell| value(cell) == Some(0.0)).count();
    let is_sparse = width > 4 && 2 * zeros > cells().count();
    if are_bits
        || is_sparse
        || (0..=1).any(|indent| is_square(body, indent) || is_square(&body[1..], indent))
    {
        return Err(body[0].line.problem(
            "this may be an adjacency matrix; pass --format matrix, or --format edgelist if each \
             row is an edge",
        ));
    }
    Ok(())
}

pub fn read(lines: &mut Lines, table: &Table, args: &ReadArgs) -> Parsed<Listing> {
    let frame =
        Frame::of(table, args).ok_or_else(|| Problem::new("it holds no square of numbers"))?;
    let Frame { size, label_columns, .. } = frame;
    let first_line = frame.body[0].line.number;
    let is_headed = !frame.names.is_empty();
    let mut names: Vec<String> = frame.names.iter().map(|&name| name.to_owned()).collect();
    let mut rows = Vec::new();
    let mut splitter = Splitter::new(table.delimiter);
    while let Some(line) = splitter.next_row(lines)? {
        let fields = &splitter.fields;
        if line < first_line {
            continue;
        }
        let width = fields.len() - label_columns;
        // Under names, a sheet may leave the zeros out.
        let may_be_blank = is_headed && label_columns == 1;
        if width > size || (width < size && !may_be_blank) || rows.len() == size {
            let message = format!(
                "row {} with {width} cells does not fit a square of {size} by {size}",
                rows.len() + 1
            );
            return Err(Problem::at(line, message));
        }
        let mut entries = Vec::new();
        for (column, cell) in fields.iter().skip(label_columns).enumerate() {
            let weight = if cell.is_empty() && may_be_blank { Some(0.0) } else { value(cell) };
            let weight = weight.ok_or_else(|| {
                Problem::at(line, format!("expected a number, found {}", excerpt(cell)))
            })?;
            entries.extend((weight != 0.0).then(|| (column, cell.to_owned())));
        }
        let name = match names.get(rows.len()) {
            _ if label_columns == 1 => fields.get(0).to_owned(),
            Some(name) => name.clone(),
            None => rows.len().to_string(),
        };
        names.extend((!is_headed).then(|| name.clone()));
        rows.push((line, name, entries));
    }
    if rows.len() < size {
        let message = format!("a graph's matrix is square, not {} by {size}", rows.len());
        return Err(Problem::at(lines.number(), message));
    }
    let mut collector = Collector::new(args.ids, args.wants_own_weights()?);
    names.iter().try_for_each(|name| collector.node(name, first_line))?;
    let mut unmatched: FxHashSet<&String> = names.iter().collect();
    for (line, name, entries) in &rows {
        if !unmatched.remove(name) {
            let message =
                format!("the row {} comes twice, or has no column of that name", excerpt(name));
            return Err(Problem::at(*line, message));
        }
        for (column, cell) in entries {
            collector.edge([name, &names[*column]], || Some(cell), *line)?;
        }
    }
    collector.finish()
}
