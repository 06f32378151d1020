//! What the proxy measured about itself.

use serde::{Deserialize, Serialize};

/// Counters since the proxy started.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Stats {
    /// The version of this layout: 1.
    pub format: u32,
    /// Seconds since the start.
    pub uptime_s: f64,
    /// Whether every link kept up.
    pub kept_up: bool,
    /// The links, in the order in which they were added.
    pub links: Vec<LinkStats>,
}

/// One link's state and counters.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct LinkStats {
    /// The link's name; for a Voldemort node, its id.
    pub name: String,
    /// Where it listens. A node's admin port comes second.
    pub ports: Vec<PortStats>,
    /// The fault in force.
    pub fault: String,
    /// The bandwidth cap in force.
    pub bandwidth: String,
    /// Connections taken, not counting the refused ones.
    pub connections: u64,
    /// Connections open now.
    pub open: u64,
    /// Connections refused by a cut.
    pub refused: u64,
    /// Connections reset by a fault.
    pub resets: u64,
    /// Connections closed because the server could not be dialled.
    pub upstream_failures: u64,
    /// Whether both directions kept up.
    pub kept_up: bool,
    /// From the clients to the server.
    pub up: DirectionStats,
    /// From the server to the clients.
    pub down: DirectionStats,
}

/// A listener and the server behind it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct PortStats {
    /// What clients dial.
    pub listen: String,
    /// What the proxy dials.
    pub upstream: String,
}

/// One direction of a link. Every time in it is one-way.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct DirectionStats {
    /// The delay in force, in words.
    pub delay: String,
    /// Bytes delivered.
    pub bytes: u64,
    /// Bytes taken in and dropped: by a fault, or because the receiver had gone.
    pub lost_bytes: u64,
    /// Chunks (single reads) that were timed.
    pub chunks: u64,
    /// Chunks left out of the times, as a stall, a slow reader or a dial held them up.
    pub held_chunks: u64,
    /// How often the sender had to wait because the queue was full.
    pub pauses: u64,
    /// The delays that the chunks drew.
    pub asked_ms: Summary,
    /// From arrival to departure, including waits for earlier chunks and for the bandwidth cap.
    pub achieved_ms: Summary,
    /// From deadline to departure: the proxy's own error.
    pub late_ms: Summary,
}

/// A distribution of times, all zero if it is empty. The quantiles are rounded up by at most 0.1%.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names say it")]
pub struct Summary {
    pub mean: f64,
    pub min: f64,
    pub p50: f64,
    pub p99: f64,
    pub max: f64,
}

impl DirectionStats {
    /// Whether chunks were late by at most 0.25 ms plus 5% of the asked delay on average, and by
    /// ten times that at the 99th percentile.
    pub fn kept_up(&self) -> bool {
        let allowed = 0.25 + 0.05 * self.asked_ms.mean;
        self.late_ms.mean <= allowed && self.late_ms.p99 <= 10.0 * allowed
    }
}

impl Stats {
    /// The link with this name.
    pub fn link(&self, name: &str) -> Option<&LinkStats> {
        self.links.iter().find(|link| link.name == name)
    }

    /// A sentence for each direction of a link that did not keep up.
    pub fn warnings(&self) -> Vec<String> {
        let directions = self
            .links
            .iter()
            .flat_map(|link| [(&link.name, "to", &link.up), (&link.name, "from", &link.down)]);
        let late = directions.filter(|(_, _, direction)| !direction.kept_up());
        late.map(|(name, way, DirectionStats { asked_ms, late_ms, .. })| {
            format!(
                "the proxy could not keep up on link {name}: asked for {:.2} ms {way} the server, \
                 it was {:.2} ms late on average and {:.2} ms at p99",
                asked_ms.mean, late_ms.mean, late_ms.p99
            )
        })
        .collect()
    }
}
