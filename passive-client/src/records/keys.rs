//! The keys of a run.

use std::sync::Arc;

use bytes::Bytes;
use passive_program::Fingerprint;
use voldemort_proto::{VectorClock, Versioned};

use crate::NodeId;
use crate::error::RunError;
use crate::spec::Role;

/// Has one sibling for each run.
pub const RUN_LIST: Bytes = Bytes::from_static(b"vlab/runs");

pub fn check_id(id: &str) -> Result<(), RunError> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    if (1..=64).contains(&id.len()) && id.chars().all(allowed) {
        return Ok(());
    }
    Err(RunError::Settings(format!(
        "{id:?} is not a run id: that is 1 to 64 letters, digits, dots, dashes and underscores"
    )))
}

/// A run's entry in the list. One counter rises as the other falls, so the clocks of any two runs
/// are concurrent: adding and removing runs at once loses none, without reading the list first.
pub fn list_entry(id: &str) -> Result<Versioned, RunError> {
    let mut hash = Fingerprint::default();
    hash.add(id.as_bytes());
    let rising = 1 + hash.0 % (VectorClock::MAX_COUNTER - 1);
    let clock = VectorClock::from_entries([(0, rising), (1, VectorClock::MAX_COUNTER - rising)]);
    Ok(Versioned::new(id.to_owned(), clock.map_err(|error| RunError::record(&RUN_LIST, error))?))
}

/// A record that the clients write while the program runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Slot {
    Node(NodeId),
    /// The first node's side of the lock on its edge to the second.
    Lock(NodeId, NodeId),
    /// The first node's marker on its edge to the second.
    Marker(NodeId, NodeId),
    /// When a neighbour of this node last changed: the paper's `nbr_change`.
    NeighbourChange(NodeId),
    /// When this node was last found quiet: the paper's `nd_change`.
    QuietSince(NodeId),
    /// In the packed layout, the states of many nodes.
    Page(u32),
    /// A block of that page.
    Block(u32, u32),
}

impl Slot {
    pub fn holds_states(&self) -> bool {
        matches!(self, Self::Node(_) | Self::Page(_) | Self::Block(..))
    }
}

#[derive(Clone, Debug)]
pub struct Keys {
    prefix: Arc<str>,
}

fn digits(number: u32) -> usize {
    number.checked_ilog10().unwrap_or(0) as usize + 1
}

impl Keys {
    pub fn new(run: &str) -> Self {
        Self { prefix: format!("vlab/{run}/").into() }
    }

    /// Built without `format!`, and at its exact length: there is one for every request.
    fn key(&self, kind: &str, numbers: &[u32]) -> Bytes {
        let mut key = Vec::with_capacity(self.length(kind, numbers));
        self.append(&mut key, kind, numbers);
        key.into()
    }

    fn length(&self, kind: &str, numbers: &[u32]) -> usize {
        self.prefix.len() + kind.len() + numbers.iter().map(|&n| 1 + digits(n)).sum::<usize>()
    }

    fn append(&self, key: &mut Vec<u8>, kind: &str, numbers: &[u32]) {
        key.extend_from_slice(self.prefix.as_bytes());
        key.extend_from_slice(kind.as_bytes());
        for &number in numbers {
            key.push(b'/');
            key.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
        }
    }

    pub fn slot(&self, slot: Slot) -> Bytes {
        match slot {
            Slot::Node(node) => self.key("node", &[node]),
            Slot::Lock(own, other) => self.key("lock", &[own, other]),
            Slot::Marker(own, other) => self.key("marker", &[own, other]),
            Slot::NeighbourChange(node) => self.key("nbr_change", &[node]),
            Slot::QuietSince(node) => self.key("nd_change", &[node]),
            Slot::Page(page) => self.key("page", &[page]),
            Slot::Block(page, block) => self.key("block", &[page, block]),
        }
    }

    pub fn is_slot(&self, key: &[u8]) -> bool {
        let kinds = ["node/", "lock/", "marker/", "nbr_change/", "nd_change/", "page/", "block/"];
        key.strip_prefix(self.prefix.as_bytes())
            .is_some_and(|rest| kinds.iter().any(|kind| rest.starts_with(kind.as_bytes())))
    }

    /// They share one allocation.
    pub fn nodes(&self, nodes: &[NodeId]) -> Vec<Bytes> {
        let mut all = Vec::with_capacity(nodes.len() * self.length("node", &[NodeId::MAX]));
        nodes.iter().for_each(|&node| self.append(&mut all, "node", &[node]));
        let mut all = Bytes::from(all);
        nodes.iter().map(|&node| all.split_to(self.length("node", &[node]))).collect()
    }

    pub fn manifest(&self) -> Bytes {
        self.key("manifest", &[])
    }

    pub fn command(&self) -> Bytes {
        self.key("command", &[])
    }

    pub fn share(&self, client: u32, chunk: u32) -> Bytes {
        self.key("share", &[client, chunk])
    }

    pub fn labels(&self, chunk: u32) -> Bytes {
        self.key("labels", &[chunk])
    }

    pub fn owners(&self, chunk: u32) -> Bytes {
        self.key("owners", &[chunk])
    }

    pub fn instance(&self, chunk: u32) -> Bytes {
        self.key("instance", &[chunk])
    }

    pub fn graph_change(&self, index: u32) -> Bytes {
        self.key("change", &[index])
    }

    pub fn journal(&self, client: u32, chunk: u32) -> Bytes {
        self.key("journal", &[client, chunk])
    }

    pub fn status(&self, role: Role) -> Bytes {
        match role {
            Role::Owner => self.key("owner", &[]),
            Role::Detector => self.key("detector", &[]),
            Role::Client(id) => self.key("client", &[id]),
            Role::Proxy(machine) => self.key("proxy", &[machine]),
            Role::Monitor(id) => self.key("monitor", &[id]),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn numbers_are_decimal(own: u32, other in 0..1100u32) {
            let key = Keys::new("r").slot(Slot::Lock(own, other));
            proptest::prop_assert_eq!(key, format!("vlab/r/lock/{own}/{other}"));
            let keys = Keys::new("r");
            let nodes = [own, other];
            proptest::prop_assert_eq!(keys.nodes(&nodes), nodes.map(|node| keys.slot(Slot::Node(node))));
        }
    }
}
