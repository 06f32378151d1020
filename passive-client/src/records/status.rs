//! The record that each role keeps of itself.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use voldemort_proto::Versioned;

use super::{Counters, Version};
use crate::NodeId;
use crate::error::RunError;
use crate::spec::Role;

/// What a role has measured so far.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Report {
    Owner,
    Client(Box<ClientReport>),
    Proxy(ProxyReport),
    Monitor(Box<MonitorReport>),
    Detector(DetectorReport),
}

/// A role's record. Each rewrite is a sign of life.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Status {
    /// Tells two processes apart that claim one role.
    pub nonce: u64,
    /// 1 for the first process in this role.
    pub incarnation: u32,
    pub left: bool,
    pub failure: Option<String>,
    pub control_requests: u64,
    pub report: Report,
}

impl Status {
    pub fn decode(key: &[u8], stored: &Versioned) -> Result<(Version, Self), RunError> {
        let status = serde_json::from_slice(&stored.value);
        Ok((Version::of(&stored.clock), status.map_err(|error| RunError::record(key, error))?))
    }
}

/// What a role had counted at some time of the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Snapshot<T> {
    pub at: Duration,
    pub counts: T,
}

impl Report {
    /// The time of the role's snapshot, if it has one.
    pub fn snapshot_time(&self) -> Option<Duration> {
        match self {
            Self::Client(client) => Some(client.at_last_change?.at),
            Self::Monitor(monitor) => Some(monitor.at_last_change?.at),
            _ => None,
        }
    }
}

/// A client's own account of itself.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ClientReport {
    pub counters: Counters,
    pub at_last_change: Option<Snapshot<Counters>>,
    pub nodes: usize,
    pub is_ready: bool,
    pub is_armed: bool,
    /// Whether it took over in mid-run. The counters then lack its predecessor's last moments.
    pub has_rejoined: bool,
    /// The run's time when it reported.
    pub elapsed: Option<Duration>,
    pub clock_lag: Duration,
    pub last_change: Option<Duration>,
    /// Whether its last sweep found nothing enabled, and it has not moved since.
    pub is_quiet: bool,
    pub last_sweep_moves: u64,
    pub last_sweep_stays: Stays,
    /// Moves to a state that the node had not been in lately.
    pub novel_moves: u64,
    /// A few nodes that keep returning to earlier states, with the time of their latest move.
    pub cycling: Vec<(NodeId, Duration)>,
    /// When it first changed to sequential consistency.
    pub switched_at: Option<Duration>,
    /// How often it gave a server up for down.
    pub server_outages: u64,
    /// The latest barrier that it has answered.
    pub barrier: u64,
    pub waiting_for: Option<String>,
    pub journaled_moves: u64,
    /// When its journal was full.
    pub journal_end: Option<Duration>,
    /// The store has its journal up to this time.
    pub journal_stored_until: Duration,
    /// From when moves of a predecessor may be missing there.
    pub journal_gap: Option<Duration>,
    /// Whether a predicate names one of its nodes.
    pub has_terms: bool,
    /// How many changes of the graph it has followed.
    pub graph_changes: u32,
    pub monitors: Option<monitor::ReporterStats>,
}

/// The nodes that were enabled in one sweep, and whose steps changed nothing.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Stays {
    /// The first few.
    pub nodes: Vec<NodeId>,
    /// Whether any of those steps drew from the dice, so that the next may change something.
    pub by_chance: bool,
}

impl Stays {
    const NAMED: usize = 8;

    pub fn add(&mut self, node: NodeId, by_chance: bool) {
        self.by_chance |= by_chance;
        if self.nodes.len() < Self::NAMED && !self.nodes.contains(&node) {
            self.nodes.push(node);
        }
    }
}

/// How a run is getting on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Progress {
    /// The run's time; `None` before the start.
    pub elapsed: Option<Duration>,
    /// Moves so far.
    pub moves: u64,
    /// Gets and puts so far.
    pub operations: u64,
    /// Sweeps that the slowest client has finished.
    pub sweeps: u64,
    /// Clients whose last sweep found nothing to do.
    pub quiet_clients: u32,
    /// Enabled nodes when the whole graph was last read.
    pub enabled: Option<usize>,
    /// The roles and replicas that are missing, and why.
    pub waiting_for: Vec<String>,
    /// Whether the same nodes stay enabled, and reach no new states.
    pub livelock: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct DetectorReport {
    pub progress: Progress,
    pub readings: u64,
    pub repairs: u64,
    /// How long the start took to write.
    pub start_write: Duration,
    /// Whether every role had restarted, so that a wall clock had to bridge the gap.
    pub used_wall_clock: bool,
    pub incidents: Vec<Incident>,
}

/// Something that befell the run, and when the detector saw it first and last.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Incident {
    pub what: String,
    pub first: Duration,
    pub last: Duration,
}

impl Incident {
    pub fn silence_of(role: Role) -> String {
        format!("{role} was silent")
    }
}

/// Where the clients of one machine dial, as `host:port`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Links {
    /// Empty without a proxy.
    pub nodes: BTreeMap<u16, String>,
    pub monitors: BTreeMap<u32, String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ProxyReport {
    pub links: Links,
    pub counters: serde_json::Value,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct MonitorReport {
    pub address: String,
    pub stats: monitor::Stats,
    /// Overlaps, notices and refusals.
    pub at_last_change: Option<Snapshot<[u64; 3]>>,
    /// It stands apart because older records have only those three.
    pub false_alarms_at_last_change: u64,
}
