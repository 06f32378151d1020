//! Reading a whole store.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use bytes::Bytes;

use super::connection::Connection;
use super::{Admin, AdminError};
use crate::versioned::drop_superseded;
use crate::{StoreDefinition, Versioned};

/// Engines that read one partition without scanning the others.
const PARTITIONED_ENGINES: [&str; 2] = ["bdb", "read-only"];

/// Each fetch costs a server tens of milliseconds, and a ring may have thousands of partitions.
const MAX_FETCHES: usize = 64;

type Entries = BTreeMap<Bytes, Vec<Versioned>>;

/// The keys of a store, each once, with the versions that no replica supersedes.
///
/// For `bdb` and `read-only` stores it holds one partition in memory at a time, or a 64th of the
/// ring if that is more. Other engines scan everything for each fetch, so they are read at once.
/// It is not a snapshot.
#[derive(Debug)]
pub struct Dump {
    admin: Admin,
    store: String,
    /// The partitions of each fetch still to come, the next one last.
    batches: Vec<Vec<i32>>,
    fetched: Entries,
}

impl Dump {
    pub(super) fn new(admin: Admin, store: &StoreDefinition) -> Self {
        let partitions: Vec<_> = (0..admin.cluster.partition_count() as i32).collect();
        let partitioned = PARTITIONED_ENGINES.contains(&store.persistence.as_str());
        let size = partitions.len().div_ceil(if partitioned { MAX_FETCHES } else { 1 });
        let batches = partitions.chunks(size).rev().map(Vec::from).collect();
        Self { admin, store: store.name.clone(), batches, fetched: Entries::new() }
    }

    /// The next key and its siblings, the winner first. After an error, calling it again retries.
    pub async fn next(&mut self) -> Result<Option<(Bytes, Vec<Versioned>)>, AdminError> {
        loop {
            if let Some(entry) = self.fetched.pop_first() {
                return Ok(Some(entry));
            }
            let Some(partitions) = self.batches.last() else { return Ok(None) };
            self.fetched = self.fetch(partitions).await?;
            self.batches.pop();
        }
    }

    async fn fetch(&self, partitions: &[i32]) -> Result<Entries, AdminError> {
        let entries = Mutex::new(Entries::new());
        let merge = |key, version| {
            let mut entries = entries.lock().unwrap_or_else(PoisonError::into_inner);
            let versions: &mut Vec<_> = entries.entry(key).or_default();
            if !versions.contains(&version) {
                versions.reserve_exact(1);
                versions.push(version);
            }
        };
        let fetch = |connection: Connection| connection.fetch(&self.store, partitions, merge);
        self.admin.on_each_node(fetch).await.into_iter().try_for_each(|report| report.outcome)?;
        let mut entries = entries.into_inner().unwrap_or_else(PoisonError::into_inner);
        entries.values_mut().for_each(drop_superseded);
        Ok(entries)
    }
}
