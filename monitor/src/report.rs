//! What clients tell monitors, and what they hear back.

use std::time::Duration;

/// An edge as (smaller node id, larger node id). Both clients must spell it the same way.
///
/// For a property that is not about a graph, any pair that names one of its predicates.
pub type Edge = (u32, u32);

/// One client's stay in the critical section of one edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Section {
    /// The edge whose lock is held.
    pub edge: Edge,
    /// 0 for the owner of `edge.0`, 1 for the owner of `edge.1`.
    /// In a [`Conjunction`](crate::detect::Conjunction), the number of the local predicate.
    pub side: u8,
    /// This side's count of finished sections, plus one. It must rise, and may jump.
    pub n: u64,
    /// The other side's count of finished sections, as read while taking the lock.
    pub seen: u64,
}

/// One of this client's nodes, for [`Reporter::announce`](crate::Reporter::announce).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OwnNode {
    /// The node's id, as edges spell it.
    pub id: u32,
    /// Its highest version, written or about to be. Neighbours get no grant until they read it.
    pub version: u64,
    /// Its neighbours that belong to other clients.
    pub foreign_neighbours: Vec<u32>,
}

/// A notice, as [`Reporter::take_notices`](crate::Reporter::take_notices) gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Notice {
    /// The attempt that it is for, which may be over.
    pub attempt: u64,
    /// When it arrived, on the reporter's monotonic clock.
    pub at: Duration,
    /// Whether it was this attempt's report that completed the conflict.
    pub is_detection: bool,
}

/// A wish to write a node, as it concerns one of the node's cut edges.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Intent {
    /// The cut edge.
    pub edge: Edge,
    /// 0 if the node to be written is `edge.0`, 1 if it is `edge.1`.
    pub side: u8,
    /// The version that the write will have.
    pub write: u64,
    /// The version of the neighbour on which the write rests.
    pub read: u64,
}

/// The outcome of [`Reporter::request_grant`](crate::Reporter::request_grant).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Answer {
    /// Every monitor agreed: write.
    Granted,
    /// A monitor disagreed: do not write the new value.
    Refused(Refusal),
    /// A monitor was not connected, was lost, or took too long: do not write the new value.
    NoAnswer,
}

/// Why a monitor refused a write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Refusal {
    /// The neighbour has announced a newer version than the one read. Read it again.
    Stale {
        /// The edge to that neighbour.
        edge: Edge,
        /// The version that a read must reach.
        announced: u64,
    },
    /// A side has not announced its version to this monitor yet. Only waiting helps.
    Unannounced {
        /// The edge in question.
        edge: Edge,
    },
}

/// The version that one side of an edge has written or is about to write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Announcement {
    pub edge: Edge,
    pub side: u8,
    pub version: u64,
}

/// Which of `shards` monitors watches `edge`. The hash is part of the wire format.
pub(crate) fn shard_of(edge: Edge, shards: u32) -> u32 {
    let key = u64::from(edge.0) << 32 | u64::from(edge.1);
    let mixed = key.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mixed = (mixed ^ mixed >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (((mixed >> 32) * u64::from(shards)) >> 32) as u32
}
