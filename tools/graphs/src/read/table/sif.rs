//! Cytoscape's SIF: a node, a relation and the related nodes on each row, or a lone node.

use rustc_hash::FxHashSet;

use super::header::names_ends;
use super::profile::Kind;
use super::rows::{Row, Table};
use super::split::Splitter;
use crate::error::{Parsed, Problem};
use crate::read::args::ReadArgs;
use crate::read::input::Lines;
use crate::read::listing::{Collector, Listing};

pub const MAY_BE_RELATION: &str =
    "the second field may be a relation between nodes; if so, pass --format sif";

/// Refuses rows whose second words are never nodes, unless two columns could name every edge.
pub fn refuse_as_other_format(table: &Table) -> Parsed<()> {
    let rows = &table.rows;
    let linking: Vec<&Row> = rows.iter().filter(|row| row.fields.len() > 1).collect();
    let relations: FxHashSet<&str> = linking.iter().map(|row| row.fields.get(1)).collect();
    let mut nodes =
        rows.iter().flat_map(|row| row.fields.iter().take(1).chain(row.fields.iter().skip(2)));
    let Some(first) = linking.first() else { return Ok(()) };
    let is_uneven = rows.iter().skip(1).any(|row| row.fields.len() != first.fields.len());
    let has_many_targets =
        rows.iter().any(|row| row.fields.get(0) == first.fields.get(3) && row.fields.len() > 3);
    let is_sif = (is_uneven || has_many_targets)
        && relations.len() < linking.len()
        && linking.iter().all(|row| row.fields.len() > 2 && !names_ends(&row.fields))
        && linking.iter().all(|row| Kind::of(row.fields.get(2)) == Kind::of(row.fields.get(0)))
        && relations.iter().all(|relation| Kind::of(relation) == Kind::Word)
        && !nodes.any(|node| relations.contains(node));
    if is_sif {
        return Err(first.line.problem(MAY_BE_RELATION));
    }
    Ok(())
}

pub fn read(lines: &mut Lines, table: &Table, args: &ReadArgs) -> Parsed<Listing> {
    let mut collector = Collector::new(args.ids, args.wants_own_weights()?);
    let mut splitter = Splitter::new(table.delimiter);
    let has_header = table.rows.first().is_some_and(|row| names_ends(&row.fields));
    if args.header().unwrap_or(has_header) {
        splitter.next_row(lines)?;
    }
    while let Some(line) = splitter.next_row(lines)? {
        match splitter.fields.filled().collect::<Vec<_>>()[..] {
            [node] => collector.node(node, line)?,
            [node, _relation, ref others @ ..] if !others.is_empty() => {
                others.iter().try_for_each(|other| collector.edge([node, other], || None, line))?;
            }
            _ => return Err(Problem::at(line, "expected a node, a relation and another node")),
        }
    }
    collector.finish()
}
