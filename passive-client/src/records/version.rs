//! Versions of records that have one writer.
//!
//! The writer merges every clock that it has seen and raises one entry, whose counter is
//! `incarnation << 32 | sequence`. A dead process's late put thus never beats a live one's.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use bytes::Bytes;
use passive_program::{Fingerprint, Stored, Value};
use voldemort_proto::{VectorClock, Versioned};

use crate::error::RunError;

const OWNER_ENTRY: u16 = VectorClock::MAX_ID;
/// Raised by whoever writes a record that is not theirs.
const OUTSIDER_ENTRY: u16 = OWNER_ENTRY - 1;

/// A total order that agrees with the order of clocks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    /// The owner's counter.
    pub counter: u64,
    /// The sum of all other counters, which an outside write raises.
    pub outside: u64,
}

impl Version {
    /// That of a record which only the loader has written.
    pub const LOADED: Self = Self { counter: 1, outside: 0 };

    pub fn of(clock: &VectorClock) -> Self {
        clock.entries().iter().fold(Self::default(), |version, &(id, counter)| match id {
            OWNER_ENTRY => Self { counter, ..version },
            _ => Self { outside: version.outside.saturating_add(counter), ..version },
        })
    }
}

/// The sibling that counts, whatever the order of the list and the writers' wall clocks.
pub fn winner<'a>(versions: impl IntoIterator<Item = &'a Versioned>) -> Option<&'a Versioned> {
    versions
        .into_iter()
        .max_by_key(|one| (Version::of(&one.clock), one.clock.entries(), &one.value))
}

pub fn merged_clock<'a>(clocks: impl IntoIterator<Item = &'a VectorClock>) -> VectorClock {
    let mut clocks = clocks.into_iter();
    let first = clocks.next().cloned().unwrap_or_default();
    clocks.fold(first, |all, clock| all.merged(clock))
}

/// A node's record, cut loose from the buffer that it arrived in.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Record {
    pub version: Version,
    pub value: Option<Value>,
}

impl Record {
    pub fn of<'a>(versions: impl IntoIterator<Item = &'a Versioned>) -> Self {
        winner(versions).map_or_else(Self::default, |newest| Self {
            version: Version::of(&newest.clock),
            value: Some(Value::from_slice(&newest.value)),
        })
    }

    pub fn stored(&self) -> Stored<'_> {
        self.value.as_deref()
    }

    /// As a page lists it. The greater of two entries is the one that counts.
    pub fn entry(&self) -> (Version, Stored<'_>) {
        (self.version, self.stored())
    }
}

/// A hash of all nodes' states.
pub fn fingerprint<'a>(states: impl Iterator<Item = Stored<'a>>) -> u64 {
    let mut hash = Fingerprint::default();
    states.for_each(|state| hash.add(state.unwrap_or_default()));
    hash.0
}

/// Numbers one process's writes.
#[derive(Debug)]
pub struct Writer {
    last: AtomicU64,
}

impl Writer {
    /// Loading writes as incarnation 0.
    pub fn new(incarnation: u32) -> Self {
        Self { last: AtomicU64::new(Self::base(incarnation)) }
    }

    /// What an incarnation's counters start above.
    pub fn base(incarnation: u32) -> u64 {
        u64::from(incarnation) << 32
    }

    pub fn next_counter(&self) -> u64 {
        self.last.fetch_add(1, Relaxed) + 1
    }

    /// `value` above everything in `seen`, under `counter` unless `seen` has got that far.
    pub fn stamp(
        &self,
        key: &[u8],
        value: Bytes,
        seen: &VectorClock,
        counter: u64,
    ) -> Result<Versioned, RunError> {
        let counter = counter.max(Version::of(seen).counter.saturating_add(1));
        let clock = seen.with_counter(OWNER_ENTRY, counter);
        let clock = clock.map_err(|error| RunError::record(key, error))?;
        self.last.fetch_max(counter, Relaxed);
        Ok(Versioned::new(value, clock))
    }

    /// `value` as the next write of a record that nobody else has written.
    pub fn fresh(&self, key: &[u8], value: Bytes) -> Result<Versioned, RunError> {
        self.stamp(key, value, &VectorClock::new(), self.next_counter())
    }

    /// `value` above everything in `seen`, leaving the owner's counter alone.
    pub fn as_outsider(
        key: &[u8],
        value: Bytes,
        seen: &VectorClock,
    ) -> Result<Versioned, RunError> {
        let clock = seen.incremented(OUTSIDER_ENTRY);
        Ok(Versioned::new(value, clock.map_err(|error| RunError::record(key, error))?))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use voldemort_proto::Causality;

    use super::*;

    fn clocks() -> impl Strategy<Value = VectorClock> {
        let entry = (prop::sample::select(vec![0, 1, OUTSIDER_ENTRY, OWNER_ENTRY]), 1..4u64);
        prop::collection::vec(entry, 0..4).prop_map(|e| VectorClock::from_entries(e).unwrap())
    }

    proptest! {
        #[test]
        fn a_later_clock_has_a_higher_version(a in clocks(), b in clocks()) {
            if a.compare(&b) == Causality::After {
                prop_assert!(Version::of(&a) > Version::of(&b));
            }
        }

        #[test]
        fn the_winner_ignores_list_order(list in prop::collection::vec((clocks(), "[ab]"), 1..5)) {
            let list: Vec<_> = list.into_iter().map(|(clock, text)| Versioned::new(text, clock)).collect();
            prop_assert_eq!(winner(&list), winner(list.iter().rev()));
        }

        #[test]
        fn a_stamp_supersedes_what_was_seen(seen in clocks()) {
            let stamped = Writer::new(0).stamp(b"k", Bytes::new(), &seen, 1).unwrap();
            prop_assert_eq!(stamped.clock.compare(&seen), Causality::After);
        }
    }
}
