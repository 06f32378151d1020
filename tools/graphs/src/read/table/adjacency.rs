//! Adjacency lists as networkx writes them: a node, then its neighbours.

use rustc_hash::FxHashSet;

use super::header::names_ends;
use super::ids::IdCheck;
use super::rows::{Row, Table};
use super::split::Splitter;
use crate::error::{Parsed, Problem, excerpt};
use crate::read::args::ReadArgs;
use crate::read::input::Lines;
use crate::read::listing::numeral::{is_number, is_whole};
use crate::read::listing::{Collector, Listing};

/// Whether the rows are a node and its neighbours. Refuses those that could as well be edges.
pub fn resembles(table: &Table) -> Parsed<bool> {
    let rows = &table.rows[..];
    if is_from_networkx(table) || rows.iter().all(|row| row.fields.get(0).ends_with(':')) {
        return Ok(!rows.is_empty());
    }
    refuse_weighted_neighbours(rows)?;
    let heads: FxHashSet<&str> = rows.iter().map(|row| row.fields.get(0)).collect();
    let is_numeric = is_whole(rows[0].fields.get(0));
    let is_alike =
        |id: &str| if is_numeric { is_whole(id) } else { !is_number(id) && !id.is_empty() };
    let wide = rows.iter().find(|row| row.fields.len() > 2);
    let Some(wide) = wide.filter(|_| heads.len() == rows.len() && !names_ends(&rows[0].fields))
    else {
        return Ok(false);
    };
    if !rows.iter().flat_map(|row| row.fields.iter()).all(is_alike) {
        return Ok(false);
    }
    let widths: FxHashSet<usize> = rows.iter().map(|row| row.fields.len()).collect();
    let pairs = rows.iter().filter(|row| row.fields.len() == 2).count();
    let all_have_rows =
        rows.iter().flat_map(|row| row.fields.filled()).all(|id| heads.contains(id));
    if widths.len() >= 3 && 2 * pairs <= rows.len() && (all_have_rows || !table.is_whole_file) {
        return Ok(true);
    }
    let is_regular = is_mirrored(rows, &heads) || (all_have_rows && wide.fields.len() > 3);
    // Two rows may be an edge index, which the reader of edge lists asks about.
    if is_even(rows) && (!is_regular || rows.len() == 2) {
        return Ok(false);
    }
    let names = if is_numeric { "" } else { ", unless they are names that need double quotes" };
    Err(wide.line.problem(format!(
        "these {} fields may be a node with its neighbours or an edge with more columns{names}; \
         pass --format adjlist or --format edgelist",
        wide.fields.len()
    )))
}

/// networkx stamps its adjacency lists, and not its edge lists, with the time.
fn is_from_networkx(table: &Table) -> bool {
    table.sample.lines().take(3).any(|line| line.text.starts_with("# GMT "))
}

/// Refuses neighbours such as `b,3` and `b:0.5`, where the nodes are called `b`.
fn refuse_weighted_neighbours(rows: &[Row]) -> Parsed<()> {
    let heads: FxHashSet<&str> =
        rows.iter().map(|row| row.fields.get(0).trim_end_matches(':')).collect();
    let mut neighbours = rows
        .iter()
        .flat_map(|row| row.fields.filled().skip(1).map(move |neighbour| (row, neighbour)));
    let names_a_node = |neighbour: &str| {
        let (node, weight) = neighbour.rsplit_once([',', ':', ';', '='])?;
        (is_number(weight) && !heads.contains(neighbour)).then(|| heads.contains(node))
    };
    if neighbours.clone().all(|(_, neighbour)| names_a_node(neighbour).is_some())
        && let Some((row, neighbour)) =
            neighbours.find(|(_, neighbour)| names_a_node(neighbour) == Some(true))
    {
        return Err(row.line.problem(format!(
            "{} is a neighbour with a weight; write one edge on each line, as `A B WEIGHT`",
            excerpt(neighbour)
        )));
    }
    Ok(())
}

/// Whether the rows have one width, apart from a first that holds counts or names.
fn is_even(rows: &[Row]) -> bool {
    let first = &rows[0].fields;
    let is_header = rows.len() > 2
        && (first.len() == 2 || first.get(0) == first.get(1) || rows[0].line.text.starts_with(' '));
    let body = &rows[usize::from(is_header)..];
    body.iter().all(|row| row.fields.len() == body[0].fields.len())
}

/// Whether the nodes list each other, as in a regular graph.
fn is_mirrored(rows: &[Row], heads: &FxHashSet<&str>) -> bool {
    let pairs: FxHashSet<(&str, &str)> = rows
        .iter()
        .flat_map(|row| row.fields.iter().skip(1).map(|id| (row.fields.get(0), id)))
        .collect();
    let mut known = pairs.iter().filter(|(_, b)| heads.contains(b)).peekable();
    known.peek().is_some() && known.all(|&(a, b)| a != b && pairs.contains(&(b, a)))
}

pub fn read(lines: &mut Lines, table: &Table, args: &ReadArgs) -> Parsed<Listing> {
    let mut collector = Collector::new(args.ids, args.wants_own_weights()?);
    let mut ids = IdCheck::new(args.ids);
    let mut splitter = Splitter::new(table.delimiter);
    match args.header() {
        Some(true) => drop(splitter.next_row(lines)?),
        Some(false) => {}
        None => refuse_header(&table.rows)?,
    }
    refuse_weighted_neighbours(&table.rows)?;
    let mut row_count = 0;
    while let Some(line) = splitter.next_row(lines)? {
        row_count += 1;
        if splitter.fields.attributes().next().is_some() || splitter.fields.get(1).ends_with('}') {
            return Err(Problem::at(line, "edge attributes have no place in an adjacency list"));
        }
        let mut names = splitter.fields.filled().filter(|&name| name != ":");
        let first = names.next().unwrap_or_default();
        // Written by hand, the node often ends in a colon.
        let node = first.strip_suffix(':').unwrap_or(first);
        if node.contains(": ") {
            let message = format!(
                "{} may be a node and its first neighbour; separate all by the same mark",
                excerpt(node)
            );
            return Err(Problem::at(line, message));
        }
        collector.node(&ids.check([node, node], line)?[0], line)?;
        for neighbour in names {
            let [a, b] = ids.check([node, neighbour], line)?;
            collector.edge([&a, &b], || None, line)?;
        }
    }
    ids.refuse_stray_words()?;
    let listing = collector.finish()?;
    if is_from_networkx(table) && listing.nodes != row_count {
        return Err(Problem::new(format!(
            "networkx writes a row for each node, but {row_count} rows name {} nodes: the file is \
             cut short, or has names that hold {} and need double quotes",
            listing.nodes,
            table.delimiter.plural()
        )));
    }
    Ok(listing)
}

fn refuse_header(rows: &[Row]) -> Parsed<()> {
    let [first, others @ ..] = rows else { return Ok(()) };
    let starts_with_number = |row: &Row| is_whole(row.fields.get(0).trim_end_matches(':'));
    let is_name = |cell: &str| ["node", "vertex"].contains(&&*cell.to_lowercase());
    if first.fields.get(0).is_empty() && others.iter().any(|row| !row.fields.get(0).is_empty()) {
        return Err(first.line.problem(
            "this is the header of a table with numbered rows, not a node and its neighbours",
        ));
    }
    let tops_numbers =
        !starts_with_number(first) && others.len() > 1 && others.iter().all(starts_with_number);
    if tops_numbers || names_ends(&first.fields) || is_name(first.fields.get(0)) {
        let text = excerpt(first.line.text);
        return Err(first
            .line
            .problem(format!("{text} may be a header or a node; pass --header or --no-header")));
    }
    Ok(())
}
