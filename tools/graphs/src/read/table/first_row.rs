//! An edge list's first row may be no edge: a header that only the whole file gives away, or
//! the counts of nodes and edges.

use super::columns::Layout;
use super::header::holds_edge_numbers;
use super::rows::{Row, as_counts, counts_from};
use crate::error::{Parsed, excerpt};
use crate::read::listing::Collector;
use crate::read::listing::numeral::is_number;

/// Refuses a first row that was read as an edge, if it could as well be something else.
pub fn refuse_doubt(layout: &Layout, is_sheet: bool, edges: &mut Collector) -> Parsed<()> {
    let [first, others @ ..] = layout.body else { return Ok(()) };
    let holds_figures = holds_edge_numbers(first) || first.fields.iter().skip(2).any(is_number);
    // pandas heads unnamed columns `0,1`. If that edge comes again, both readings agree.
    let may_number_columns = is_sheet && !others.is_empty() && counts_from(0, first.fields.iter());
    let other_reading = if may_be_counts(first, others, edges) {
        "the node and edge counts"
    } else if may_number_columns && !edges.first_edge_recurs() {
        "pandas' header"
    } else if !holds_figures && edges.only_first_edge_stands_apart() {
        "a header"
    } else {
        return Ok(());
    };
    let text = excerpt(first.line.text);
    let message = format!("{text} may be {other_reading} or an edge; pass --header or --no-header");
    Err(first.line.problem(message))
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
