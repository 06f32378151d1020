//! LGL: a line `# NODE`, then one line for each neighbour, perhaps with a weight.

use rustc_hash::FxHashSet;

use super::profile::Kind;
use crate::error::Parsed;
use crate::read::args::ReadArgs;
use crate::read::input::{Line, Lines, Sample};
use crate::read::listing::numeral::is_number;
use crate::read::listing::{Collector, Listing};

enum Entry<'a> {
    Node(&'a str),
    Neighbour(&'a str, Option<&'a str>),
}

fn entry(line: Line<'_>) -> Option<Entry<'_>> {
    match line.text.split_whitespace().take(3).collect::<Vec<_>>()[..] {
        ["#", node] => Some(Entry::Node(node)),
        _ if line.text.trim_start().starts_with('#') => None,
        [neighbour] => Some(Entry::Neighbour(neighbour, None)),
        [neighbour, weight] if is_number(weight) => Some(Entry::Neighbour(neighbour, Some(weight))),
        _ => None,
    }
}

fn is_filled(line: Line) -> bool {
    !line.text.trim().is_empty()
}

/// Whether every line keeps LGL's rules. Refuses what could as well be edges under comments.
pub fn resembles(sample: &Sample) -> Parsed<bool> {
    let lines = || sample.lines().filter(|&line| is_filled(line));
    let entries: Option<Vec<Entry>> = lines().map(entry).collect();
    let Some(entries @ [Entry::Node(_), ..]) = entries.as_deref() else { return Ok(false) };
    let mut nodes = FxHashSet::default();
    let mut neighbours = Vec::new();
    for entry in entries {
        match *entry {
            Entry::Node(node) => drop(nodes.insert(node)),
            Entry::Neighbour(neighbour, weight) => neighbours.push((neighbour, weight)),
        }
    }
    // `1,2` is an edge under a comment.
    if neighbours.is_empty() || neighbours.iter().all(|(name, _)| name.contains([',', ';', '|'])) {
        return Ok(false);
    }
    let nodes_recur = neighbours.iter().any(|(neighbour, _)| nodes.contains(neighbour));
    let may_be_edges =
        neighbours.iter().all(|&(a, b)| b.is_some_and(|b| Kind::of(a) == Kind::of(b)));
    let are_numbered = nodes.len() > 1 && nodes.iter().all(|node| is_number(node));
    match lines().next() {
        _ if nodes_recur && !may_be_edges => Ok(true),
        Some(first) if !may_be_edges || are_numbered => Err(first.problem(
            "this line may name a node or be a comment; pass --format lgl or --format edgelist",
        )),
        _ => Ok(false),
    }
}

pub fn read(lines: &mut Lines, args: &ReadArgs) -> Parsed<Listing> {
    let mut collector = Collector::new(args.ids, args.wants_own_weights()?);
    let mut node = String::new();
    while let Some(line) = lines.next_where(is_filled)? {
        match entry(line) {
            Some(Entry::Node(name)) => {
                name.clone_into(&mut node);
                collector.node(name, line.number)?;
            }
            Some(Entry::Neighbour(neighbour, weight)) if !node.is_empty() => {
                collector.edge([&node, neighbour], || weight, line.number)?;
            }
            _ => {
                return Err(
                    line.expected("`# NODE`, or after it `NEIGHBOUR WEIGHT`", Some(line.text))
                );
            }
        }
    }
    collector.finish()
}
