//! One store's keys and versions.

use std::borrow::Borrow;
use std::hash::{Hash, Hasher};

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::stored::StoredBytes;
use crate::pb::wire::{self, Fields, VersionParts};
use crate::{Causality, VectorClock, Versioned};

pub type Version<'a> = Versioned<&'a [u8]>;

const KEY_LENGTH: usize = size_of::<u32>();
/// Enough for a node or a lock of a run.
const INLINE_BYTES: usize = 78;

/// A key's length, the key, and its siblings in order of arrival. These are encoded as pb0 answers
/// a get, which thus only copies them.
pub enum Record {
    /// A short one lies in the table itself. Finding it then costs one cache miss less, and
    /// replacing it leaves no cold memory for the allocator to hand to the next request.
    Inline {
        length: u8,
        bytes: [u8; INLINE_BYTES],
    },
    Apart(StoredBytes),
}

/// One version in a record, as a [`Versioned`](crate::pb::Versioned) message.
#[derive(Clone, Copy)]
pub struct Sibling<'a>(pub &'a [u8]);

impl Record {
    /// It is encoded in `bytes`, an empty buffer that is left empty.
    fn new(key: &[u8], kept: &[Sibling], new: Option<&Version>, bytes: &mut Vec<u8>) -> Self {
        let new_length = new.map(|new| wire::versioned_length(new.value, &new.clock));
        let lengths = kept.iter().map(|sibling| sibling.0.len()).chain(new_length);
        let siblings_size: usize = lengths.map(wire::field_size).sum();
        bytes.reserve_exact(KEY_LENGTH + key.len() + siblings_size);
        bytes.extend_from_slice(&(key.len() as u32).to_ne_bytes());
        bytes.extend_from_slice(key);
        kept.iter().for_each(|sibling| wire::put_bytes(1, sibling.0, bytes));
        if let Some(new) = new {
            wire::put_versioned(1, new.value, &new.clock, bytes);
        }
        if bytes.len() > INLINE_BYTES {
            return Self::Apart(std::mem::take(bytes).into());
        }
        let length = bytes.len() as u8;
        let mut inline = [0; INLINE_BYTES];
        inline[..bytes.len()].copy_from_slice(bytes);
        bytes.clear();
        Self::Inline { length, bytes: inline }
    }

    fn bytes(&self) -> &[u8] {
        match self {
            Self::Inline { length, bytes } => &bytes[..usize::from(*length)],
            Self::Apart(bytes) => bytes,
        }
    }

    fn split(&self) -> (&[u8], &[u8]) {
        let Some((length, rest)) = self.bytes().split_first_chunk() else {
            return Default::default();
        };
        rest.split_at(u32::from_ne_bytes(*length) as usize)
    }

    pub fn key(&self) -> &[u8] {
        self.split().0
    }

    pub fn as_get_response(&self) -> &[u8] {
        self.split().1
    }

    pub fn siblings(&self) -> impl Iterator<Item = Sibling<'_>> {
        byte_fields(self.as_get_response()).map(Sibling)
    }

    pub fn versions(&self) -> impl Iterator<Item = Version<'_>> {
        self.siblings().map(Sibling::version)
    }
}

impl<'a> Sibling<'a> {
    /// The [`VectorClock`](crate::pb::VectorClock) message, which follows the value.
    pub fn encoded_clock(self) -> &'a [u8] {
        byte_fields(self.0).nth(1).unwrap_or_default()
    }

    fn version(self) -> Version<'a> {
        let mut parts = VersionParts::default();
        parts.merge_versioned(self.0).expect("a record holds only what it encoded itself");
        parts.finish()
    }
}

fn byte_fields(message: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut fields = Fields::of(message);
    std::iter::from_fn(move || fields.next_tag().ok()?.and_then(|_| fields.bytes().ok()))
}

impl Borrow<[u8]> for Record {
    fn borrow(&self) -> &[u8] {
        self.key()
    }
}

impl Hash for Record {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key().hash(state);
    }
}

impl PartialEq for Record {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Eq for Record {}

#[derive(Default)]
pub struct Table {
    records: FxHashSet<Record>,
    /// Where the next record is encoded.
    buffer: Vec<u8>,
}

impl Table {
    pub fn record(&self, key: &[u8]) -> Option<&Record> {
        self.records.get(key)
    }

    pub fn get(&self, key: &[u8]) -> Vec<Versioned> {
        self.record(key).into_iter().flat_map(Record::versions).map(owned).collect()
    }

    /// Returns false, and changes nothing, if a stored version covers the new one.
    pub fn put(&mut self, key: &[u8], new: &Version) -> bool {
        let mut kept = SmallVec::<[Sibling; 2]>::new();
        for stored in self.records.get(key).into_iter().flat_map(Record::siblings) {
            match stored.version().clock.compare(&new.clock) {
                Causality::Equal | Causality::After => return false,
                Causality::Concurrent => kept.push(stored),
                Causality::Before => {}
            }
        }
        let record = Record::new(key, &kept, Some(new), &mut self.buffer);
        drop(kept);
        self.records.replace(record);
        true
    }

    /// Removes the versions that `clock` covers, and says whether there were any.
    pub fn delete(&mut self, key: &[u8], clock: &VectorClock) -> bool {
        let Some(record) = self.records.take(key) else { return false };
        let is_kept = |sibling: &Sibling| !clock.covers(&sibling.version().clock);
        let kept: Vec<_> = record.siblings().filter(is_kept).collect();
        if !kept.is_empty() {
            self.records.insert(Record::new(key, &kept, None, &mut self.buffer));
        }
        kept.len() < record.siblings().count()
    }

    /// In order of key, so that nothing depends on the hasher.
    pub fn sorted(&self) -> Vec<&Record> {
        let mut records: Vec<_> = self.records.iter().collect();
        records.sort_unstable_by_key(|record| record.key());
        records
    }
}

pub fn owned(version: Version) -> Versioned {
    Versioned { value: bytes::Bytes::copy_from_slice(version.value), clock: version.clock }
}
