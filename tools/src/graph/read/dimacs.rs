//! DIMACS: `p edge NODES EDGES`, then `e A B` lines, or `a A B WEIGHT` for arcs.

use passive_client::Graph;

use super::Listing;
use super::counts::Counts;
use super::lines::{Line, Lines, Sample};
use super::numeral::is_whole;
use crate::graph::error::{Parsed, Problem};
use crate::graph::limits::EDGES;

fn is_content(line: Line) -> bool {
    line.is_content() && !line.text.trim_start_matches([' ', '\t', '"']).starts_with(['c', 'C'])
}

/// Whether a `p` line opens the file, or `e` lines that have lost theirs.
pub fn resembles(sample: &Sample) -> bool {
    let mut lines = sample.lines().filter(|&line| is_content(line)).peekable();
    let Some(first) = lines.peek() else { return false };
    match first.words().take(5).collect::<Vec<_>>()[..] {
        ["p", _, nodes, _] => is_whole(nodes),
        _ => lines.all(|line| {
            let words: Vec<&str> = line.words().take(4).collect();
            matches!(words[..], ["e", a, b] if is_whole(a) && is_whole(b))
        }),
    }
}

pub fn read(lines: &mut Lines) -> Parsed<Listing> {
    let line = lines.next_where(is_content)?.ok_or_else(|| Problem::new("it has no `p` line"))?;
    let counts = match line.words().collect::<Vec<_>>()[..] {
        ["p", _, nodes, edges] | ["p", nodes, edges] => {
            Counts::parse(line, Some(nodes), Some(edges))?
        }
        _ => return Err(line.expected("`p edge NODES EDGES`", Some(line.text))),
    };
    let mut edges = Vec::new();
    while let Some(line) = lines.next_where(is_content)? {
        let mut words = line.words().peekable();
        match words.next_if(|word| !is_whole(word)) {
            // The PACE challenges leave the letter out.
            Some("e" | "a") | None => {}
            // Node weights and coordinates.
            Some("n" | "v" | "d" | "x") => continue,
            other => return Err(line.expected("`e` and two nodes", other)),
        }
        edges
            .push((line.node(words.next(), counts.nodes)?, line.node(words.next(), counts.nodes)?));
        EDGES.check(edges.len() as u64).map_err(|message| line.problem(message))?;
    }
    counts.require_all(edges.len(), lines.number())?;
    let mut listing = Listing::counting_from_one(counts.nodes, edges);
    // Some files list both directions but count each edge once.
    if listing.edges.len() > counts.edges {
        let distinct = Graph::from_edges(counts.nodes, &listing.edges).edge_count();
        if distinct != counts.edges {
            let Counts { line, edges, .. } = counts;
            let listed = listing.edges.len();
            listing
                .warnings
                .push(format!("line {line} declares {edges} edges, but {listed} follow"));
        }
    }
    Ok(listing)
}
