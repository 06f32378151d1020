//! Adjacency lists as networkx writes them: a node, then its neighbours.

use super::collector::Collector;
use super::fields::{Delimiter, Fields};
use super::lines::{Lines, Sample};
use super::{Listing, ReadArgs};
use crate::graph::error::Parsed;

pub fn read(lines: &mut Lines, sample: &Sample, args: &ReadArgs) -> Parsed<Listing> {
    let delimiter = args.delimiter.unwrap_or_else(|| Delimiter::of(sample));
    let mut collector = Collector::new(args.ids);
    let mut fields = Fields::default();
    if args.header() == Some(true) {
        lines.next_content()?;
    }
    while let Some(line) = lines.next_content()? {
        if !fields.split(line.text, delimiter) {
            return Err(line.problem("a quote is never closed"));
        }
        if delimiter == Delimiter::Space && line.text.contains(" {") {
            return Err(line.problem("edge attributes have no place in an adjacency list"));
        }
        let mut names = fields.filled();
        let Some(first) = names.next() else { continue };
        // Written by hand, the node often ends in a colon.
        let node = first.strip_suffix(':').unwrap_or(first);
        collector
            .node(node)
            .and_then(|()| names.try_for_each(|neighbour| collector.edge(node, neighbour)))
            .map_err(|message| line.problem(message))?;
    }
    collector.finish()
}
