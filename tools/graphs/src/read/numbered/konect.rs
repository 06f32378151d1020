//! KONECT: `% sym|asym|bip WEIGHTS`, perhaps `% EDGES NODES NODES`, then an edge list.

use crate::error::{Parsed, Problem};
use crate::limits::{self, NODES};
use crate::read::args::Ids;
use crate::read::args::ReadArgs;
use crate::read::input::{Lines, Sample};
use crate::read::listing::numeral::is_whole;
use crate::read::listing::{Collector, Counts, Listing};

pub fn resembles(sample: &Sample) -> bool {
    let mut comments = sample.lines().take_while(|line| !line.is_content());
    comments.any(|line| matches!(line.comment_words()[..], ["sym" | "asym" | "bip", _]))
}

pub fn read(lines: &mut Lines, args: &ReadArgs) -> Parsed<Listing> {
    let mut collector = Collector::new(Some(Ids::Text), args.wants_own_weights()?);
    // The two sides of a bipartite graph both count from 1, so their names need a prefix.
    let mut prefixes: Option<[&str; 2]> = None;
    let mut declared = None;
    while let Some(line) = lines.next()? {
        if line.is_content() {
            let mut words = line.words();
            let ends = [words.next(), words.next()];
            for end in ends {
                line.whole_number(end, "a node number")?;
            }
            let [a, b] = ends.map(Option::unwrap_or_default);
            let weight = || line.weight(2);
            match prefixes {
                Some([left, right]) => {
                    let sides = [format!("{left}{a}"), format!("{right}{b}")];
                    collector.edge([&sides[0], &sides[1]], weight, line.number)?;
                }
                None => collector.edge([a, b], weight, line.number)?,
            }
        } else if collector.edge_count() == 0 {
            match line.comment_words()[..] {
                ["bip", ..] => prefixes = Some(["L", "R"]),
                [edges, left, right] if [edges, left, right].into_iter().all(is_whole) => {
                    let right = line.count(Some(right), "the node count", NODES)?;
                    declared = Some((Counts::parse(line, Some(left), Some(edges))?, right));
                }
                _ => {}
            }
        }
    }
    if let Some((counts, right_nodes)) = declared
        && !args.ignore_counts
    {
        counts.require_all(collector.edge_count(), lines.number())?;
        match prefixes {
            None => collector.declare(counts),
            Some(prefixes) => {
                limits::check_unnamed_nodes(counts.nodes + right_nodes, collector.edge_count())
                    .map_err(|message| Problem::at(counts.line, message))?;
                for (prefix, nodes) in prefixes.into_iter().zip([counts.nodes, right_nodes]) {
                    for node in 1..=nodes {
                        collector.node(&format!("{prefix}{node}"), counts.line)?;
                    }
                }
            }
        }
    }
    let mut listing = collector.finish()?;
    listing.remarks.extend(prefixes.map(|[a, b]| format!("bipartite with sides {a} and {b}")));
    Ok(listing)
}
