//! Comparing what the replicas of a key hold.
//!
//! Voldemort keeps no tombstones, so a key's clock starts again after a delete. A replica that
//! missed the delete then holds the higher clock, and only the timestamps show that it is stale.

use std::fmt;

use crate::Versioned;
use crate::versioned::{Version, drop_replaced, merged_clock};

/// Two versions of a key that cannot be siblings, of which neither may replace the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Conflict {
    /// They are different values under one clock.
    SameClock,
    /// The one with the lower clock was written later.
    WrittenLater,
}

impl Conflict {
    /// The first conflict among `versions`, such as those that a get returns.
    pub fn among(versions: &[Versioned]) -> Option<Self> {
        Self::among_any(versions)
    }

    pub(crate) fn among_any<V: Version>(versions: &[V]) -> Option<Self> {
        versions.iter().find_map(|version| Self::involving(version, versions))
    }

    fn involving<V: Version>(version: &V, others: &[V]) -> Option<Self> {
        others.iter().find_map(|other| Self::over(version, other).or(Self::over(other, version)))
    }

    /// Why `higher` may not replace `lower`, although its clock covers that of `lower`.
    fn over<V: Version>(higher: &V, lower: &V) -> Option<Self> {
        if higher.clock() == lower.clock() {
            return (higher.value() != lower.value()).then_some(Self::SameClock);
        }
        let written = higher.clock().timestamp();
        // A writer that gives no time leaves 0, which proves nothing.
        let is_older = written != 0 && written < lower.clock().timestamp();
        (is_older && higher.clock().covers(lower.clock())).then_some(Self::WrittenLater)
    }
}

impl fmt::Display for Conflict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::SameClock => "different values share one clock",
            Self::WrittenLater => {
                "a value with a lower clock was written later, as after a delete that a replica missed"
            }
        })
    }
}

/// Keeps the siblings and both sides of each conflict, with the one written last first.
pub(crate) fn reconcile<V: Version>(versions: &mut Vec<V>) {
    drop_replaced(versions, |higher, lower| {
        higher.clock().covers(lower.clock()) && Conflict::over(higher, lower).is_none()
    });
}

/// The value written last, under a clock that covers all of `versions`.
///
/// It differs from [`resolve`](crate::resolve) only in a [`Conflict`], where that picks the higher
/// clock as the Java client does, and so may pick a value that was deleted.
pub fn latest(mut versions: Vec<Versioned>) -> Option<Versioned> {
    if versions.len() < 2 {
        return versions.pop();
    }
    reconcile(&mut versions);
    let clock = merged_clock(&versions)?;
    Some(Versioned { value: versions.swap_remove(0).value, clock })
}

/// How one replica's copy of a key stands to the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CopyState {
    /// It has every version.
    Current,
    /// It lacks a version.
    Behind,
    /// It has nothing, so either it missed a put or another replica missed a delete.
    Absent,
    /// It has every version, but another replica is [absent](Self::Absent).
    Unconfirmed,
    /// It holds one side of a conflict.
    InConflict(Conflict),
}

impl fmt::Display for CopyState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Current => "current",
            Self::Behind => "behind",
            Self::Absent => "absent",
            Self::Unconfirmed => "unconfirmed",
            Self::InConflict(Conflict::SameClock) => "diverged",
            Self::InConflict(Conflict::WrittenLater) => "conflict",
        })
    }
}

/// The versions of one key on each of some nodes. It collects from `(node, versions)` pairs.
#[derive(Clone, Debug, Default)]
pub struct Copies(Vec<(u16, Vec<Versioned>)>);

impl FromIterator<(u16, Vec<Versioned>)> for Copies {
    fn from_iter<I: IntoIterator<Item = (u16, Vec<Versioned>)>>(copies: I) -> Self {
        Self(copies.into_iter().collect())
    }
}

impl Copies {
    /// What one node holds.
    pub fn on(&self, node: u16) -> &[Versioned] {
        self.0.iter().find(|(id, _)| *id == node).map_or(&[], |(_, held)| held)
    }

    /// The siblings and both sides of each conflict, with the one written last first.
    pub fn versions(&self) -> Vec<Versioned> {
        self.versions_with(&[])
    }

    /// As [`versions`](Self::versions), as if another node held `more`.
    pub fn versions_with(&self, more: &[Versioned]) -> Vec<Versioned> {
        let mut versions = self.0.iter().flat_map(|(_, held)| held).chain(more).cloned().collect();
        reconcile(&mut versions);
        versions
    }

    /// The nodes that do not hold `version`.
    pub fn lacking(&self, version: &Versioned) -> impl Iterator<Item = u16> {
        self.0.iter().filter(move |(_, held)| !held.contains(version)).map(|(node, _)| *node)
    }

    /// Whether some nodes hold the key and others nothing, so that it may have been deleted.
    pub fn is_unconfirmed(&self) -> bool {
        let absent = self.0.iter().filter(|(_, held)| held.is_empty()).count();
        (1..self.0.len()).contains(&absent)
    }

    /// Each node, and how its copy stands to the others.
    pub fn states(&self) -> Vec<(u16, CopyState)> {
        let all = self.versions();
        let any_absent = self.0.iter().any(|(_, held)| held.is_empty());
        let state = |held: &[Versioned]| {
            let mut kept = all.iter().filter(|version| held.contains(version));
            match kept.find_map(|version| Conflict::involving(version, &all)) {
                Some(conflict) => CopyState::InConflict(conflict),
                None if all.is_empty() => CopyState::Current,
                None if held.is_empty() => CopyState::Absent,
                None if !all.iter().all(|version| held.contains(version)) => CopyState::Behind,
                None if any_absent => CopyState::Unconfirmed,
                None => CopyState::Current,
            }
        };
        self.0.iter().map(|(node, held)| (*node, state(held))).collect()
    }
}
