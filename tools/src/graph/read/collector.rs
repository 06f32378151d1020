//! Gathers edges between named nodes, and numbers the nodes.

use passive_client::NodeId;

use super::args::Ids;
use super::counts::Counts;
use super::interner::Interner;
use super::numeral::{self, Numeral};
use super::{Edge, Listing, lookalikes};
use crate::graph::error::{Parsed, Problem, excerpt};
use crate::graph::labels::{Names, Naming};
use crate::graph::limits::{EDGES, NAME_BYTES, NODES};

/// Marks an entry that only names a node.
const NO_NEIGHBOUR: NodeId = NodeId::MAX;

/// Stands in an entry for a name that waits in the batch.
const WAITING: NodeId = 0;
const BATCH_NAMES: usize = 256;

/// While every id is a small plain number, `entries` holds the ids themselves and nothing is
/// hashed. The first other id brings in the `interner`, whose numbers they hold from then on.
pub struct Collector {
    ids: Option<Ids>,
    entries: Vec<Edge>,
    lone_entries: usize,
    interner: Option<Interner>,
    /// The names in the entries from `numbered_entries` on.
    batch: Names,
    numbered_entries: usize,
    declared: Option<Counts>,
}

impl Collector {
    pub fn new(ids: Option<Ids>) -> Self {
        Self {
            ids,
            entries: Vec::new(),
            lone_entries: 0,
            interner: None,
            batch: Names::default(),
            numbered_entries: 0,
            declared: None,
        }
    }

    pub fn edge(&mut self, a: &str, b: &str) -> Result<(), String> {
        let edge = match (self.as_itself(a), self.as_itself(b)) {
            (Some(a), Some(b)) => (a, b),
            _ => (self.enqueue(a)?, self.enqueue(b)?),
        };
        self.push(edge)
    }

    /// Adds a node that may have no edge.
    pub fn node(&mut self, name: &str) -> Result<(), String> {
        let node = self.as_itself(name).map_or_else(|| self.enqueue(name), Ok)?;
        self.lone_entries += 1;
        self.push((node, NO_NEIGHBOUR))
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

    /// Whether the first edge shares no node with the others, although some of those do.
    pub fn first_edge_stands_apart(&mut self) -> bool {
        self.number_batch();
        let Some((&(a, b), others)) = self.entries.split_first() else { return false };
        let shared =
            self.interner.as_ref().is_some_and(|names| names.len() < 2 * self.entries.len());
        a != b && shared && !ends(others).any(|node| node == a || node == b)
    }

    pub fn finish(mut self) -> Parsed<Listing> {
        self.number_batch();
        let mut warnings = Vec::new();
        let (nodes, naming) = match self.interner.take() {
            None => self.number_small_ids(),
            Some(interner) => {
                let names = self.sort_if_numeric(interner.into_names(), &mut warnings)?;
                (names.len(), Naming::Text(names))
            }
        };
        NODES.check(nodes as u64).map_err(Problem::new)?;
        if let Some(Counts { line, nodes: declared, .. }) = self.declared
            && declared != nodes
        {
            warnings.push(format!("line {line} declares {declared} nodes, but {nodes} are named"));
        }
        self.entries.retain(|&(_, b)| b != NO_NEIGHBOUR);
        Ok(Listing { nodes, edges: self.entries, naming, remarks: Vec::new(), warnings })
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
        if name.len() > NAME_BYTES {
            return Err(format!(
                "{} is longer than the limit of {NAME_BYTES} bytes",
                excerpt(name)
            ));
        }
        if name.bytes().any(|byte| byte.is_ascii_control()) {
            return Err(format!("{} holds a line break or a control character", excerpt(name)));
        }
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

    fn number_small_ids(&mut self) -> (usize, Naming) {
        let highest = ends(&self.entries).max().unwrap_or(0);
        let mut present = vec![0_u64; highest as usize / 64 + 1];
        ends(&self.entries).for_each(|id| present[id as usize / 64] |= 1 << (id % 64));

        let first = u32::from(present[0] & 1 == 0);
        if let Some(Counts { nodes, .. }) = self.declared
            && (highest as usize) < first as usize + nodes
        {
            renumber(&mut self.entries, |id| id - first);
            return (nodes, Naming::CountingFrom(first));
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
        (numbers.len(), Naming::Numbers(numbers))
    }

    fn sort_if_numeric(&mut self, names: Names, warnings: &mut Vec<String>) -> Parsed<Names> {
        let numerals =
            names.iter().zip(0..).map(|(name, node)| Some((Numeral::parse(name)?, node)));
        let Some(mut order) = numerals.collect::<Option<Vec<(Numeral, NodeId)>>>() else {
            warnings.extend(lookalikes::warning(&names).filter(|_| self.ids.is_none()));
            return Ok(names);
        };
        order.sort_unstable();
        if let (None, Some(pair)) = (self.ids, order.windows(2).find(|pair| pair[0].0 == pair[1].0))
        {
            let (a, b) = (names.get(pair[0].1), names.get(pair[1].1));
            let both = format!("{} and {}", excerpt(a), excerpt(b));
            // Leading zeros may well tell codes apart; a point comes from a column of floats.
            if a.contains('.') || b.contains('.') {
                return Err(Problem::new(format!(
                    "{both} may be one node or two; pass --ids number or --ids text"
                )));
            }
            warnings.push(format!("{both} are read as two nodes; --ids number makes them one"));
        }
        let mut sorted = Names::default();
        let mut new_numbers = vec![0; names.len()];
        for same in order.chunk_by(|a, b| self.ids == Some(Ids::Number) && a.0 == b.0) {
            let node = sorted.push(names.get(same[0].1));
            same.iter().for_each(|&(_, old)| new_numbers[old as usize] = node);
        }
        renumber(&mut self.entries, |old| new_numbers[old as usize]);
        Ok(sorted)
    }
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

fn renumber(entries: &mut [Edge], mut new_number: impl FnMut(NodeId) -> NodeId) {
    for (a, b) in entries {
        *a = new_number(*a);
        if *b != NO_NEIGHBOUR {
            *b = new_number(*b);
        }
    }
}
