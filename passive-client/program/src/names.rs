//! What the input calls the nodes.

use std::borrow::Cow;
use std::ops::Index;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A node's number, from 0 to the node count less one.
pub type NodeId = u32;

/// The nodes' names, in order. It is empty if each node goes by its number.
///
/// The names lie end to end, since a `String` for each would take three times the memory.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Names {
    text: String,
    ends: Vec<usize>,
}

impl Names {
    /// Names the next node, and returns it.
    pub fn push(&mut self, name: &str) -> NodeId {
        self.text.push_str(name);
        self.ends.push(self.text.len());
        self.len() as NodeId - 1
    }

    /// The name of `node`; its number, if it was given none.
    pub fn get(&self, node: NodeId) -> Cow<'_, str> {
        if (node as usize) < self.len() { self[node].into() } else { node.to_string().into() }
    }

    /// The node called `name`, in a graph of `nodes` nodes.
    pub fn find(&self, name: &str, nodes: usize) -> Option<NodeId> {
        (0..nodes as NodeId).find(|&node| self.get(node) == name)
    }

    /// How many names were given.
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Whether each node goes by its number.
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// The names that were given.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> {
        (0..self.len() as NodeId).map(|node| &self[node])
    }

    /// The names as a run stores them: a JSON list.
    pub fn encode(&self) -> serde_json::Result<Vec<u8>> {
        serde_json::to_vec(self)
    }

    /// Reads what [`encode`](Self::encode) wrote. A run that stored nothing has no names.
    pub fn decode(bytes: &[u8]) -> serde_json::Result<Self> {
        if bytes.is_empty() { Ok(Self::default()) } else { serde_json::from_slice(bytes) }
    }
}

/// The name that a node was given.
impl Index<NodeId> for Names {
    type Output = str;

    #[inline]
    fn index(&self, node: NodeId) -> &str {
        let start = node.checked_sub(1).map_or(0, |before| self.ends[before as usize]);
        &self.text[start..self.ends[node as usize]]
    }
}

impl<Name: AsRef<str>> FromIterator<Name> for Names {
    fn from_iter<All: IntoIterator<Item = Name>>(all: All) -> Self {
        let mut names = Self::default();
        for name in all {
            names.push(name.as_ref());
        }
        names
    }
}

impl Serialize for Names {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

impl<'de> Deserialize<'de> for Names {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Vec::<String>::deserialize(deserializer).map(Self::from_iter)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::Names;
    use crate::Graph;

    proptest! {
        #[test]
        fn names_are_stored_as_a_json_list(list in prop::collection::vec(".{0,4}", 0..6)) {
            let names = Names::from_iter(&list);
            prop_assert!(names.iter().eq(&list));
            prop_assert_eq!(names.encode().unwrap(), serde_json::to_vec(&list).unwrap());
            prop_assert_eq!(Names::decode(&names.encode().unwrap()).unwrap(), names);
        }
    }

    #[test]
    fn names_that_are_the_numbers_are_not_kept() {
        let pair = Graph::from_edges(2, &[(0, 1)]);
        assert_eq!(pair.clone().with_names(["0", "1"]), pair);
        assert_eq!(pair.name(1), "1");
        assert_eq!(pair.with_names(["0", "01"]).name(1), "01");
    }
}
