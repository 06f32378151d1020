//! What a monitor counts.

use serde::{Deserialize, Serialize};

use crate::Latency;

/// One monitor's counters since it started.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Stats {
    /// Sections entered plus sections left.
    pub events: u64,
    /// Pairs of sections that met the test. Every real overlap does, and so do some near misses.
    pub overlaps: u64,
    /// Under [`Test::Markers`](crate::Test::Markers), the clean hand-overs that raised an alarm.
    pub false_alarms: u64,
    /// Sections reported too late to be judged exactly. Above 0, `overlaps` may be too low.
    pub uncertain: u64,
    /// Notices sent.
    pub notices: u64,
    /// Requests granted. A write needs one from each monitor of its edges.
    pub grants: u64,
    /// Requests refused, for either reason.
    pub refusals: u64,
    /// Those of `refusals` where a side had not announced its version yet.
    pub refusals_unannounced: u64,
    /// Connections closed for a malformed, oversized or cut-off frame.
    pub bad_frames: u64,
    /// Connections turned away: another run or shard, or an outdated caller.
    pub rejected: u64,
    /// Connections closed because the client did not read its replies.
    pub slow_clients: u64,
    /// Clients connected now.
    pub clients: u64,
    /// Sections entered and not yet left.
    pub open_sections: u64,
    /// Records of sections that detection holds now.
    pub retained: u64,
    /// Detection latency, as the clients measured it and reported it back.
    pub detection: Latency,
}

impl Stats {
    /// Adds another monitor's counters to these.
    pub fn merge(&mut self, other: &Self) {
        self.events += other.events;
        self.overlaps = self.overlaps.saturating_add(other.overlaps);
        self.false_alarms += other.false_alarms;
        self.uncertain += other.uncertain;
        self.notices += other.notices;
        self.grants += other.grants;
        self.refusals += other.refusals;
        self.refusals_unannounced += other.refusals_unannounced;
        self.bad_frames += other.bad_frames;
        self.rejected += other.rejected;
        self.slow_clients += other.slow_clients;
        self.clients += other.clients;
        self.open_sections += other.open_sections;
        self.retained += other.retained;
        self.detection.merge(&other.detection);
    }
}
