//! What the parts of a detector share.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::hold::Holds;
use crate::membership::{Clock, Members};

/// What a detector shares with the rest of its own process. Clones are the same handle.
#[derive(Clone, Debug, Default)]
pub struct Handle {
    pub holds: Holds,
    last_seen: Arc<Mutex<Option<Members>>>,
}

impl Handle {
    /// The roles as the detector saw them last: all that is left to collect if the store dies.
    pub fn last_seen(&self) -> Option<Members> {
        self.last_seen.lock().clone()
    }

    pub(super) fn remember(&self, members: Members) {
        *self.last_seen.lock() = Some(members);
    }
}

/// What the coordinator and the search tell each other.
#[derive(Debug, Default)]
pub struct Shared {
    pub clock: Option<Clock>,
    /// Every client reports a quiet sweep.
    pub is_quiet: bool,
    /// That, or no client has moved a node lately.
    pub is_calm: bool,
    pub barrier_asked: u64,
    /// The latest barrier that every client has answered.
    pub barrier_answered: u64,
    /// How many changes of the graph every client has followed.
    pub graph_changes: u32,
    pub last_change: Duration,
    pub readings: u64,
    pub repairs: u64,
    pub enabled: Option<usize>,
    pub search_blocked: Option<String>,
    /// Servers that were found without the run's records, until the coordinator has noted them.
    pub emptied_servers: BTreeSet<u16>,
}

impl Shared {
    pub fn elapsed(&self, now: Duration) -> Duration {
        self.clock.map_or(Duration::ZERO, |clock| clock.elapsed(now))
    }
}
