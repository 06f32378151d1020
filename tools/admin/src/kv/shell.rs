//! What the actions of `vlab kv` share.

use bytes::Bytes;
use vlab_console::exit::Outcome;
use voldemort_proto::{Client, Conflict, RawStore, Versioned};

use super::notation::{Notation, Origin};

/// An open store, and how the user writes its data.
pub struct Shell {
    pub client: Client,
    pub store: RawStore,
    pub hex: bool,
    pub json: bool,
}

impl Shell {
    pub fn keys(&self) -> Notation {
        Notation::of_keys(&self.store.definition(), self.hex)
    }

    pub fn key(&self, text: &str) -> Outcome<Bytes> {
        self.keys().read(text.as_bytes(), Origin::Lookup)
    }

    pub fn values(&self) -> Notation {
        Notation::of_values(&self.store.definition(), self.hex)
    }

    /// True if `versions` are in conflict.
    pub fn warn_of_conflict(&self, key: &str, versions: &[Versioned]) -> bool {
        let Some(conflict) = Conflict::among(versions) else { return false };
        let n = self.store.replication_factor();
        tracing::warn!(
            "the replicas of {key:?} are in conflict and are left as they are: {conflict}. To \
             settle it, put the right value or delete the key, with --quorum {n},{n}"
        );
        true
    }

    pub fn address(&self, node: u16) -> String {
        self.client.address_of(node).map(|address| address.to_string()).unwrap_or_default()
    }
}
