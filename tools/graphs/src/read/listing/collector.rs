//! Gathers edges between named nodes, and numbers the nodes.

use passive_program::{Names, NodeId};

use super::counts::Counts;
use super::edges::Listing;
use super::interner::Interner;
use super::names::{self, NO_NEIGHBOUR, renumber};
use super::numeral::{self, Numeral};
use super::weights::Weights;
use crate::error::{Parsed, Problem, excerpt};
use crate::limits::{self, EDGES, NODES};
use crate::loaded::Edge;
use crate::read::args::Ids;

/// Stands in an entry for a name that waits in the batch.
const WAITING: NodeId = 0;
const BATCH_NAMES: usize = 256;

/// While every id is a small plain number, `entries` holds the ids themselves and nothing is
/// hashed. The first other id brings in the `interner`, whose numbers they hold from then on.
pub struct Collector {
    ids: Option<Ids>,
    entries: Vec<Edge>,
    lone_entries: usize,
    weights: Weights,
    interner: Option<Interner>,
    /// The names in the entries from `numbered_entries` on.
    batch: Names,
    numbered_entries: usize,
    declared: Option<Counts>,
}

impl Collector {
    pub fn new(ids: Option<Ids>, weighted: bool) -> Self {
        Self {
            ids,
            entries: Vec::new(),
            lone_entries: 0,
            weights: Weights::new(weighted),
            interner: None,
            batch: Names::default(),
            numbered_entries: 0,
            declared: None,
        }
    }

    /// Adds an edge. Its weight is looked for only if the user asked for weights.
    #[inline]
    pub fn edge<'a>(
        &mut self,
        [a, b]: [&str; 2],
        weight: impl FnOnce() -> Option<&'a str>,
        line: u64,
    ) -> Parsed<()> {
        let edge = match (self.as_itself(a), self.as_itself(b)) {
            (Some(a), Some(b)) => Ok((a, b)),
            _ => self.enqueue(a).and_then(|a| Ok((a, self.enqueue(b)?))),
        };
        edge.and_then(|edge| self.push(edge)).map_err(|message| Problem::at(line, message))?;
        self.weights.push(weight, line)
    }

    /// Adds a node that may have no edge.
    pub fn node(&mut self, name: &str, line: u64) -> Parsed<()> {
        let node = self.as_itself(name).map_or_else(|| self.enqueue(name), Ok);
        self.lone_entries += 1;
        let pushed = node.and_then(|node| self.push((node, NO_NEIGHBOUR)));
        pushed.map_err(|message| Problem::at(line, message))
    }

    /// Takes a header's node count, which may include nodes that no edge names.
    pub fn declare(&mut self, counts: Counts) {
        self.declared = Some(counts);
    }

    pub fn edge_count(&self) -> usize {
        self.entries.len() - self.lone_entries
    }

    /// The highest id after so many `edges`, if all are small plain numbers.
    pub fn highest_after(&self, edges: usize) -> Option<u32> {
        ends(self.entries.get(edges..)?).max().filter(|_| self.interner.is_none())
    }

    /// Whether the first edge is listed again, in either direction.
    pub fn first_edge_recurs(&mut self) -> bool {
        self.number_batch();
        let Some((&(a, b), others)) = self.entries.split_first() else { return false };
        others.contains(&(a, b)) || others.contains(&(b, a))
    }

    /// Whether nodes are named by words that recur, but no other edge has an end of the first.
    pub fn only_first_edge_stands_apart(&mut self) -> bool {
        self.number_batch();
        let Some((&(a, b), others)) = self.entries.split_first() else { return false };
        self.interner.as_ref().is_some_and(|names| names.len() < 2 * self.entries.len())
            && a != b
            && !ends(others).any(|node| node == a || node == b)
    }

    pub fn finish(mut self) -> Parsed<Listing> {
        self.number_batch();
        let (nodes, names) = match self.interner.take() {
            None => self.number_small_ids()?,
            Some(interner) => {
                let merge = self.ids == Some(Ids::Number);
                let names = names::in_order(interner.into_names(), merge, &mut self.entries);
                if self.ids.is_none() {
                    refuse_two_spellings(&names)?;
                }
                (names.len(), names)
            }
        };
        NODES.check(nodes as u64).map_err(Problem::new)?;
        if let Some(Counts { line, nodes: declared, .. }) = self.declared
            && declared != nodes
        {
            let message = format!(
                "it declares {declared} nodes, but {nodes} are named; --ignore-counts takes those"
            );
            return Err(Problem::at(line, message));
        }
        self.entries.retain(|&(_, b)| b != NO_NEIGHBOUR);
        Ok(Listing {
            nodes,
            edges: self.entries,
            weights: self.weights,
            names: Some(names),
            remarks: Vec::new(),
            other_numbers: None,
        })
    }

    fn push(&mut self, entry: Edge) -> Result<(), String> {
        self.entries.push(entry);
        if self.batch.len() >= BATCH_NAMES {
            self.number_batch();
            NODES.check(self.interner.as_ref().map_or(0, Interner::len) as u64)?;
        }
        EDGES.check(self.entries.len() as u64).map(drop)
    }

    fn as_itself(&self, name: &str) -> Option<NodeId> {
        if self.interner.is_none() { small_number(name) } else { None }
    }

    fn enqueue(&mut self, name: &str) -> Result<NodeId, String> {
        names::check(name)?;
        if self.ids == Some(Ids::Number) && !numeral::is_whole(name) {
            return Err(format!("expected a whole number as the id, found {}", excerpt(name)));
        }
        if self.interner.is_none() {
            self.interner = Some(Interner::new());
            for (a, b) in std::mem::take(&mut self.entries) {
                let mut waiting = |id: NodeId| match id {
                    NO_NEIGHBOUR => Ok(id),
                    _ => self.enqueue(&id.to_string()),
                };
                let entry = (waiting(a)?, waiting(b)?);
                self.push(entry)?;
            }
        }
        self.batch.push(name);
        Ok(WAITING)
    }

    fn number_batch(&mut self) {
        let Some(interner) = &mut self.interner else { return };
        let mut numbers = interner.intern_all(&std::mem::take(&mut self.batch)).into_iter();
        let waiting = &mut self.entries[self.numbered_entries..];
        renumber(waiting, |_| numbers.next().expect("the batch holds a name for each end"));
        self.numbered_entries = self.entries.len();
    }

    fn number_small_ids(&mut self) -> Parsed<(usize, Names)> {
        let highest = ends(&self.entries).max().unwrap_or(0);
        let mut present = vec![0_u64; highest as usize / 64 + 1];
        ends(&self.entries).for_each(|id| present[id as usize / 64] |= 1 << (id % 64));

        let first = u32::from(present[0] & 1 == 0);
        if let Some(Counts { nodes, .. }) = self.declared
            && (highest as usize) < first as usize + nodes
        {
            renumber(&mut self.entries, |id| id - first);
            limits::check_unnamed_nodes(nodes, self.edge_count()).map_err(Problem::new)?;
            return Ok((nodes, names::of_numbers(first..first + nodes as u32)));
        }
        let mut numbers = Vec::new();
        let mut before_word = Vec::with_capacity(present.len());
        for (&word, base) in present.iter().zip((0..).step_by(64)) {
            before_word.push(numbers.len() as u32);
            numbers.extend((0..64).filter(|bit| word >> bit & 1 == 1).map(|bit| base + bit));
        }
        renumber(&mut self.entries, |id| {
            let word = id as usize / 64;
            before_word[word] + (present[word] & ((1 << (id % 64)) - 1)).count_ones()
        });
        // Ids that count from 0 need no names.
        let nodes = numbers.len();
        let is_counted = nodes == highest as usize + 1;
        Ok((nodes, if is_counted { Names::default() } else { names::of_numbers(numbers) }))
    }
}

/// Some tools take `7` and `007` or `7.0` for one node, and others for two. Numbers are in order.
fn refuse_two_spellings(names: &Names) -> Parsed<()> {
    let mut neighbours = names.iter().zip(names.iter().skip(1));
    if names.iter().all(numeral::is_whole)
        && let Some((a, b)) = neighbours.find(|(a, b)| Numeral::parse(a) == Numeral::parse(b))
    {
        let [a, b] = [a, b].map(excerpt);
        let message =
            format!("{a} and {b} may be one node or two; pass --ids number or --ids text");
        return Err(Problem::new(message));
    }
    Ok(())
}

/// An id of at most eight digits that prints as it was written.
fn small_number(name: &str) -> Option<u32> {
    match name.as_bytes() {
        [b'0'] => Some(0),
        digits @ [b'1'..=b'9', ..] if digits.len() <= 8 => name.parse().ok(),
        _ => None,
    }
}

fn ends(entries: &[Edge]) -> impl Iterator<Item = NodeId> {
    entries.iter().flat_map(|&(a, b)| [a, b]).filter(|&node| node != NO_NEIGHBOUR)
}
