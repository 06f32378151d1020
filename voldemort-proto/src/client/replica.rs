//! One node's copy of a store.

use std::collections::BTreeMap;

use bytes::Bytes;

use super::view::Options;
use super::{Quorum, RawStore, Route};
use crate::{Error, VectorClock, Versioned};

/// One node's copy of a store, for inspecting and repairing it. There is no quorum and no fallback.
///
/// Its writes stay in order with the client's other writes to the same key. The node answers
/// error 9 for a key that it is no replica of.
#[derive(Clone, Debug)]
pub struct Replica {
    node: u16,
    store: RawStore,
}

impl RawStore {
    /// One node's copy of this store.
    pub fn replica(&self, node: u16) -> Replica {
        let quorum = Some(Quorum::new(1, 1));
        let only = Some(node);
        let options =
            Options { route: Route::Master, quorum, coalesce: false, only, ..self.options };
        Replica { node, store: self.with(options) }
    }
}

impl Replica {
    /// The node's id.
    pub fn id(&self) -> u16 {
        self.node
    }

    /// The versions of `key` that this node holds.
    pub async fn get(&self, key: impl Into<Bytes>) -> Result<Vec<Versioned>, Error> {
        self.store.get(key).await
    }

    /// The versions of many keys. Absent keys are left out.
    pub async fn get_all(
        &self,
        keys: impl IntoIterator<Item = impl Into<Bytes>>,
    ) -> Result<BTreeMap<Bytes, Vec<Versioned>>, Error> {
        self.store.get_all(keys).await
    }

    /// Puts under exactly the clock given.
    pub async fn put(&self, key: impl Into<Bytes>, versioned: Versioned) -> Result<(), Error> {
        self.store.put_exact(key, versioned).await
    }

    /// Deletes the versions that `clock` covers. True if there were any.
    pub async fn delete(&self, key: impl Into<Bytes>, clock: VectorClock) -> Result<bool, Error> {
        self.store.delete_version(key, clock).await
    }
}
