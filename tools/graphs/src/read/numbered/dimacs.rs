//! DIMACS: `p edge NODES EDGES`, then `e A B` lines, or `a A B WEIGHT` for arcs.
//!
//! The PACE challenges have other words after the `p`, and leave the `e` out.

use crate::error::{Parsed, Problem};
use crate::limits::NODES;
use crate::loaded::Edge;
use crate::read::args::ReadArgs;
use crate::read::input::{Line, Lines, Sample};
use crate::read::listing::numeral::is_whole;
use crate::read::listing::{Counts, Listing};

fn is_content(line: Line) -> bool {
    line.is_content() && !line.text.trim_start_matches([' ', '\t', '"']).starts_with(['c', 'C'])
}

/// Whether a `p` line opens the file, or `e` lines that have lost theirs.
pub fn resembles(sample: &Sample) -> bool {
    let mut lines = sample.lines().filter(|&line| is_content(line)).peekable();
    let Some(first) = lines.peek() else { return false };
    match first.words().take(5).collect::<Vec<_>>()[..] {
        ["p" | "P", _, nodes, edges, ..] => is_whole(nodes) && is_whole(edges),
        _ => lines.all(|line| {
            let words: Vec<&str> = line.words().take(3).collect();
            matches!(words[..], ["e", a, b] if is_whole(a) && is_whole(b) && a != b)
        }),
    }
}

/// The counts, and how many lines come between them and the edges.
fn header(line: Line) -> Parsed<(Counts, usize)> {
    let text = line.text.to_lowercase();
    let line = Line { text: &text, ..line };
    match line.words().collect::<Vec<_>>()[..] {
        ["p", kind @ ("cnf" | "wcnf" | "hs" | "htd"), ..] => {
            Err(line.problem(format!("`p {kind}` starts a formula or a hypergraph, not a graph")))
        }
        ["p", "ocr", left, right, edges, ref cutwidth @ ..] => {
            let mut counts = Counts::parse(line, Some(left), Some(edges))?;
            let nodes = counts.nodes + line.count(Some(right), "the node count", NODES)?;
            counts.nodes = NODES.check(nodes as u64).map_err(|message| line.problem(message))?;
            // A cutwidth comes with an ordering of the nodes, one on each line.
            Ok((counts, if cutwidth.is_empty() { 0 } else { nodes }))
        }
        ["p", _, nodes, edges] | ["p", nodes, edges] => {
            Ok((Counts::parse(line, Some(nodes), Some(edges))?, 0))
        }
        _ => Err(line.expected("`p edge NODES EDGES`", Some(line.text))),
    }
}

/// Which of the numbers after an edge's ends is its weight, if weights are wanted.
fn weight_offset(header: Line, args: &ReadArgs) -> Parsed<Option<usize>> {
    if !header.words().nth(1).is_some_and(|kind| kind.eq_ignore_ascii_case("min")) {
        return Ok(args.wants_own_weights()?.then_some(0));
    }
    // An arc of a flow problem has a lower bound, a capacity and a cost.
    match args.weight_column().map(str::to_lowercase).as_deref() {
        None => Ok(None),
        Some("capacity") => Ok(Some(1)),
        Some("cost") => Ok(Some(2)),
        Some(_) => Err(header.problem(
            "these arcs have a capacity and a cost; pass --weights capacity, --weights cost or \
             --weights none",
        )),
    }
}

pub fn read(lines: &mut Lines, args: &ReadArgs) -> Parsed<Listing> {
    let line = lines.next_where(is_content)?.ok_or_else(|| Problem::new("it has no `p` line"))?;
    let (counts, ordering) = header(line)?;
    let weight_offset = weight_offset(line, args)?;
    for _ in 0..ordering {
        if lines.next_where(is_content)?.is_none() {
            break;
        }
    }
    let mut listing = Listing::new(counts.nodes, weight_offset.is_some());
    while let Some(line) = lines.next_where(is_content)? {
        let mut words = line.words().peekable();
        let weight_place = match words.next_if(|word| !is_whole(word)) {
            None => 2,
            Some("e" | "a" | "E" | "A") => 3,
            // Node weights and coordinates.
            Some("n" | "v" | "d" | "x") => continue,
            other => return Err(line.expected("`e` and two nodes", other)),
        };
        let edge = line.edge(&mut words, counts.nodes)?;
        listing.push(edge, || line.weight(weight_place + weight_offset?), line.number)?;
    }
    if args.ignore_counts {
        return Ok(listing);
    }
    let listed = listing.edges.len();
    counts.require_all(listed, lines.number())?;
    // Some files list both directions but count each edge once.
    if listed > counts.edges && distinct(&listing.edges) != counts.edges {
        let Counts { line, edges, .. } = counts;
        let message =
            format!("it declares {edges} edges, but {listed} follow; --ignore-counts takes those");
        return Err(Problem::at(line, message));
    }
    Ok(listing)
}

fn distinct(edges: &[Edge]) -> usize {
    let proper = edges.iter().filter(|(a, b)| a != b);
    let mut ordered: Vec<Edge> = proper.map(|&(a, b)| (a.min(b), a.max(b))).collect();
    ordered.sort_unstable();
    ordered.dedup();
    ordered.len()
}
