//! What a reporter counts.

use serde::{Deserialize, Serialize};

use crate::Latency;

/// One client's view of the monitors.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct ReporterStats {
    /// Notices received. One attempt can get several.
    pub notices: u64,
    /// Those of `notices` that came after their attempt had ended.
    pub late_notices: u64,
    /// Requests that every monitor granted.
    pub granted: u64,
    /// Requests refused for a stale read.
    pub refused_stale: u64,
    /// Requests refused because a side had not announced its version yet.
    pub refused_unannounced: u64,
    /// Requests that got no answer.
    pub unanswered: u64,
    /// From each `enter` that completed a conflict to its notice, on this client's clock.
    pub detection: Latency,
    /// One entry per monitor, by shard.
    pub monitors: Vec<LinkStats>,
}

/// One client's connection to one monitor.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct LinkStats {
    /// The address last given, if any.
    pub address: Option<String>,
    /// Whether the monitor is connected now.
    pub connected: bool,
    /// Connections that the monitor welcomed.
    pub connections: u64,
    /// Those of `connections` that have ended.
    pub losses: u64,
    /// Tries to connect that failed.
    pub failures: u64,
    /// Frames never sent: the monitor was not connected, or a limit was reached.
    pub dropped: u64,
    /// Frames queued on a connection that ended before the monitor confirmed them.
    pub unconfirmed: u64,
    /// Why the latest try failed or the latest connection ended.
    pub last_error: Option<String>,
}

impl ReporterStats {
    /// The shards whose monitor was never reached.
    pub fn unreachable(&self) -> Vec<u32> {
        self.shards(|link| link.connections == 0)
    }

    /// The shards whose monitor was lost at least once, even if it is back.
    pub fn lost(&self) -> Vec<u32> {
        self.shards(|link| link.losses > 0)
    }

    fn shards(&self, wanted: impl Fn(&LinkStats) -> bool) -> Vec<u32> {
        (0..).zip(&self.monitors).filter(|(_, link)| wanted(link)).map(|(shard, _)| shard).collect()
    }
}
