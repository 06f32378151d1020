//! Which text can name a node, and the order of the named nodes.

use passive_program::{Names, NodeId};
use rustc_hash::FxHashSet;

use super::numeral::Numeral;
use crate::error::excerpt;
use crate::limits::NAME_BYTES;
use crate::loaded::Edge;

/// Stands for the second end in an entry that only names a node.
pub const NO_NEIGHBOUR: NodeId = NodeId::MAX;

#[inline]
pub fn check(name: &str) -> Result<(), String> {
    let fault = match name {
        "" => "is an empty name".to_owned(),
        _ if name.len() > NAME_BYTES => format!("is longer than the limit of {NAME_BYTES} bytes"),
        _ if name.bytes().all(|byte| matches!(byte, b' '..=b'~')) => return Ok(()),
        _ if name.contains(|c: char| c.is_ascii_control()) => {
            "holds a line break or a control character".to_owned()
        }
        // The decoder puts this for every byte that it cannot read, which would merge names.
        _ if name.contains(char::REPLACEMENT_CHARACTER) => {
            "is in another encoding; name it, such as --encoding windows-1252".to_owned()
        }
        _ => return Ok(()),
    };
    Err(format!("{} {fault}", excerpt(name)))
}

pub fn of_numbers(numbers: impl IntoIterator<Item = u32>) -> Names {
    numbers.into_iter().map(|number| number.to_string()).collect()
}

/// The labels as names, unless one is missing, repeated or not on one line.
pub fn from_labels<'a>(labels: impl Iterator<Item = &'a str>) -> Result<Option<Names>, String> {
    let mut names = Names::default();
    let mut seen = FxHashSet::default();
    for label in labels {
        if label.is_empty() || label.contains(char::is_control) || !seen.insert(label) {
            return Ok(None);
        }
        check(label)?;
        names.push(label);
    }
    Ok(Some(names))
}

/// Sorts names that are all whole numbers, and renumbers the edges to match.
///
/// With `merge`, the spellings of one number become one node.
pub fn in_order(names: Names, merge: bool, edges: &mut [Edge]) -> Names {
    let numerals = names.iter().zip(0..).map(|(name, node)| Some((Numeral::parse(name)?, node)));
    let Some(mut order) = numerals.collect::<Option<Vec<(Numeral, NodeId)>>>() else {
        return names;
    };
    order.sort_unstable();
    let mut sorted = Names::default();
    let mut new_numbers = vec![0; names.len()];
    for same in order.chunk_by(|a, b| merge && a.0 == b.0) {
        let node = sorted.push(&names[same[0].1]);
        same.iter().for_each(|&(_, old)| new_numbers[old as usize] = node);
    }
    renumber(edges, |old| new_numbers[old as usize]);
    sorted
}

pub fn renumber(edges: &mut [Edge], mut new_number: impl FnMut(NodeId) -> NodeId) {
    for (a, b) in edges {
        *a = new_number(*a);
        if *b != NO_NEIGHBOUR {
            *b = new_number(*b);
        }
    }
}
