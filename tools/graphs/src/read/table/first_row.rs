//! An edge list's first row may be no edge: a header that only the whole file gives away, or
//! the counts of nodes and edges.

use super::columns::Layout;
use super::header::holds_edge_numbers;
use super::profile::{Column, Kind};
use super::{Delimiter, Fields, Row, counts_from};
use crate::error::{Parsed, Problem, excerpt};
use crate::read::listing::numeral::is_number;
use crate::read::listing::{Collector, Counts};

/// A row `NODES EDGES` or `NODES NODES EDGES`, as those two numbers.
pub fn as_counts(row: &Fields) -> Option<(u64, u64)> {
    match row.iter().map(|field| field.parse().ok()).collect::<Option<Vec<u64>>>()?[..] {
        [nodes, edges] => Some((nodes, edges)),
        [nodes, again, edges] if nodes == again => Some((nodes, edges)),
        _ => None,
    }
}

/// Refuses a first row that was read as an edge, if it could as well be something else.
pub fn refuse_doubt(layout: &Layout, delimiter: Delimiter, edges: &mut Collector) -> Parsed<()> {
    let [first, others @ ..] = layout.body else { return Ok(()) };
    let holds_figures = holds_edge_numbers(first) || first.fields.iter().skip(2).any(is_number);
    let other_reading = if may_be_counts(first, others, edges) {
        "the node and edge counts"
    } else if may_be_default_header(first, others, delimiter, edges)
        || (!holds_figures && edges.has_recurring_names() && edges.first_ends_recur() == [false; 2])
    {
        "a header"
    } else {
        return Ok(());
    };
    Err(doubt(first, other_reading))
}

pub fn doubt(row: &Row, other_reading: &str) -> Problem {
    let text = excerpt(row.line.text);
    row.line
        .problem(format!("{text} may be {other_reading} or an edge; pass --header or --no-header"))
}

fn may_be_counts(first: &Row, others: &[Row], edges: &Collector) -> bool {
    let Some((nodes, declared)) = as_counts(&first.fields) else { return false };
    let listed = edges.edge_count() as u64 - 1;
    let highest = edges.highest_after(1).map(u64::from);
    let is_within = |count| highest.is_some_and(|highest| highest <= count);
    let is_narrower =
        others.len() > 1 && others.iter().all(|row| row.fields.len() > first.fields.len());
    let is_complete = declared == listed || (declared.checked_mul(2) == Some(listed) && listed > 4);
    let fits_the_nodes = declared <= nodes.saturating_mul(nodes.saturating_sub(1));
    // A handful of edges may well start with the two highest nodes.
    let is_telling = listed >= 4 || declared > nodes.saturating_add(1);
    let is_cut_short =
        declared > listed && (first.fields.len() == 3 || (fits_the_nodes && is_telling));
    let is_reversed = nodes == listed && nodes > declared && is_within(declared);
    is_narrower || is_reversed || is_within(nodes) && (is_complete || is_cut_short)
}

/// pandas heads unnamed columns `0,1`.
fn may_be_default_header(
    first: &Row,
    others: &[Row],
    delimiter: Delimiter,
    edges: &mut Collector,
) -> bool {
    if others.len() < 2 || !counts_from(0, first.fields.iter()) {
        return false;
    }
    let tops_floats = (0..first.fields.len()).any(|column| {
        let cells = Column::of(others, column).cells;
        cells.iter().all(|cell| matches!(Kind::of(cell), Kind::Float | Kind::Fraction))
    });
    let is_path =
        others.iter().zip(1..).all(|(row, from)| counts_from(from, row.fields.iter().take(2)));
    tops_floats
        || match edges.first_ends_recur() {
            [false, false] => delimiter != Delimiter::Space || others.len() > 2,
            [false, true] => delimiter == Delimiter::Comma && !is_path && others.len() >= 5,
            [true, _] => false,
        }
}

/// Nothing tells pandas' header from the edge `0,1`, which is much likelier.
pub fn warning(layout: &Layout, delimiter: Delimiter) -> Option<String> {
    let [first, others @ ..] = layout.body else { return None };
    let is_repeated = others.iter().any(|row| row.fields == first.fields);
    (delimiter == Delimiter::Comma && counts_from(0, first.fields.iter()) && !is_repeated).then(|| {
        let line = first.line.number;
        format!("line {line} is read as an edge, which --no-header confirms; if it is pandas' header, pass --header")
    })
}

/// The counts in a header such as Gset's, if they are those of the edges that follow.
pub fn declared_counts(header: &Row, edges: &Collector, last_line: u64) -> Parsed<Option<Counts>> {
    let Some((nodes, _)) = as_counts(&header.fields) else { return Ok(None) };
    // pandas' `0,1` counts nothing.
    if nodes == 0 {
        return Ok(None);
    }
    let counts =
        Counts::parse(header.line, header.fields.iter().next(), header.fields.iter().last())?;
    let listed = edges.edge_count();
    counts.require_all(listed, last_line)?;
    // Some files list both directions but count each edge once.
    Ok((listed == counts.edges || listed == 2 * counts.edges).then_some(counts))
}
