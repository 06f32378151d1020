//! One store's keys and versions.

use std::borrow::Borrow;
use std::collections::HashSet;
use std::hash::{Hash, Hasher};

use smallvec::SmallVec;

use crate::native::wire::{Reader, put_blob, put_version, version_length};
use crate::{VectorClock, Versioned};

pub type Version<'a> = Versioned<&'a [u8]>;

/// A key and its siblings in one allocation, in the native encoding, in order of arrival.
pub struct Record(Box<[u8]>);

impl Record {
    fn new(key: &[u8], versions: &[Version]) -> Self {
        let lengths = versions.iter().map(|version| version_length(&version.clock, version.value));
        let mut bytes = Vec::with_capacity(4 + key.len() + lengths.sum::<usize>());
        put_blob(key, &mut bytes);
        for version in versions {
            put_version(&version.clock, version.value, &mut bytes);
        }
        Self(bytes.into())
    }

    fn split(&self) -> (&[u8], Reader<'_>) {
        let mut reader = Reader(&self.0);
        (reader.blob().unwrap_or_default(), reader)
    }

    pub fn key(&self) -> &[u8] {
        self.split().0
    }

    pub fn versions(&self) -> impl Iterator<Item = Version<'_>> {
        let mut reader = self.split().1;
        std::iter::from_fn(move || reader.version().ok())
    }

    fn not_covered_by(&self, clock: &VectorClock) -> SmallVec<[Version<'_>; 2]> {
        self.versions().filter(|version| !clock.covers(&version.clock)).collect()
    }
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
pub struct Table(HashSet<Record>);

impl Table {
    pub fn get(&self, key: &[u8]) -> Vec<Versioned> {
        let versions = self.0.get(key).into_iter().flat_map(Record::versions);
        versions.map(owned).collect()
    }

    /// Returns false, and changes nothing, if a stored version covers the new one.
    pub fn put(&mut self, key: &[u8], new: &Version) -> bool {
        let mut versions = SmallVec::<[Version; 2]>::new();
        for stored in self.0.get(key).into_iter().flat_map(Record::versions) {
            if stored.clock.covers(&new.clock) {
                return false;
            } else if !new.clock.covers(&stored.clock) {
                versions.push(stored);
            }
        }
        versions.push(new.clone());
        let record = Record::new(key, &versions);
        drop(versions);
        self.0.replace(record);
        true
    }

    /// Removes the versions that `clock` covers, and says whether there were any.
    pub fn delete(&mut self, key: &[u8], clock: &VectorClock) -> bool {
        let Some(record) = self.0.take(key) else { return false };
        let kept = record.not_covered_by(clock);
        if !kept.is_empty() {
            self.0.insert(Record::new(key, &kept));
        }
        kept.len() < record.versions().count()
    }

    /// In order of key, so that nothing depends on the hasher's seed.
    pub fn sorted(&self) -> Vec<&Record> {
        let mut records: Vec<_> = self.0.iter().collect();
        records.sort_unstable_by_key(|record| record.key());
        records
    }
}

pub fn owned(version: Version) -> Versioned {
    Versioned { value: bytes::Bytes::copy_from_slice(version.value), clock: version.clock }
}
