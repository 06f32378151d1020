//! Edges in columns, as PyG's `edge_index` has them: a row of sources, a row of targets, and
//! perhaps a row of weights.

use super::header::names_ends;
use super::ids::IdCheck;
use super::profile::Kind;
use super::rows::{Row, Table, counts_from};
use super::split::{Fields, Splitter};
use crate::error::{Parsed, Problem};
use crate::read::args::{Delimiter, ReadArgs};
use crate::read::input::Lines;
use crate::read::listing::{Collector, Listing};

/// Nobody keeps two edges with this many columns of ids.
const TELLING_WIDTH: usize = 8;

/// Whether there are just two long rows of ids, with repeats that no list of neighbours has.
pub fn resembles(table: &Table) -> bool {
    let [sources, targets] = &table.rows[..] else { return false };
    let mut ids: Vec<&str> = sources.fields.iter().collect();
    ids.sort_unstable();
    table.is_whole_file
        && ids.len() >= TELLING_WIDTH
        && ids.len() == targets.fields.len()
        && ids.array_windows().any(|[a, b]| a == b)
        && [sources, targets].iter().all(|row| row.fields.iter().all(|id| Kind::of(id).is_whole()))
}

/// Refuses, as a list of edges, a few rows that are wider than they are many.
pub fn refuse_as_edges(body: &[Row], is_headed: bool) -> Parsed<()> {
    let Some(first) = body.first().filter(|_| body.len() <= 4) else { return Ok(()) };
    let width = first.fields.len();
    // The first column may label the rows.
    let is_of_one_kind = |row: &&Row| {
        row.fields.iter().skip(2).all(|id| Kind::of(id) == Kind::of(row.fields.get(1)))
    };
    let is_one_kind = body.iter().filter(is_of_one_kind).count() >= body.len().min(2);
    let least_width = if body.len() == 2 && !is_headed { 3 } else { 5 };
    if width >= least_width && is_one_kind && body.iter().all(|row| row.fields.len() == width) {
        return Err(first.line.problem(
            "the edges may stand in columns, with the sources in one row and the targets in the \
             next; pass --format edge-index, or --format edgelist if each row is an edge",
        ));
    }
    Ok(())
}

pub fn read(lines: &mut Lines, table: &Table, args: &ReadArgs) -> Parsed<Listing> {
    let mut splitter = Splitter::new(table.delimiter);
    let mut rows = Vec::new();
    while let Some(line) = splitter.next_row(lines)? {
        if rows.len() == 4 {
            return Err(Problem::at(
                line,
                "expected no more than the sources, targets and weights",
            ));
        }
        rows.push((line, splitter.fields.clone()));
    }
    let mut has_labels = false;
    if let [(line, first), (_, second), _, ..] = &rows[..] {
        // pandas numbers the columns, and unless told otherwise the rows.
        has_labels = first.get(0).is_empty() || first.len() + 1 == second.len();
        if !has_labels && args.header().is_none() && counts_from(0, first.iter()) {
            return Err(Problem::at(
                *line,
                "this row may be a header or the sources; pass --header or --no-header",
            ));
        }
    }
    let header_rows = usize::from(args.header().unwrap_or(has_labels));
    let Some([(line, sources), (last_line, targets), weights @ ..]) = rows.get(header_rows..)
    else {
        return Err(Problem::new("expected a row of sources and a row of targets"));
    };
    if sources.len() != targets.len() {
        let message = format!("{} targets for {} sources", targets.len(), sources.len());
        return Err(Problem::at(*last_line, message));
    }
    let labels = format!("{}\t{}", sources.get(0), targets.get(0));
    has_labels |= names_ends(&Fields::of(&labels, Delimiter::Tab));
    let mut collector = Collector::new(args.ids, args.wants_own_weights()?);
    let mut ids = IdCheck::new(args.ids);
    for column in usize::from(has_labels)..sources.len() {
        let [a, b] = ids.check([sources.get(column), targets.get(column)], *line)?;
        collector.edge([&a, &b], || Some(weights.first()?.1.get(column)), *line)?;
    }
    ids.refuse_stray_words()?;
    collector.finish()
}
