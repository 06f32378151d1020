//! What a run measured, under the names of `result.json`.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::relapse::Relapse;
use super::steady::SteadyFault;
use super::timeline::Recovery;
use super::violations::PredicateReport;
use crate::records::Counters;
use crate::spec::RunSpec;

/// How a run came out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Verdict {
    /// It terminated, and its answer passed the check.
    Converged,
    /// It reached its time limit, or was stopped in livelock.
    Timeout,
    /// It terminated, and its answer failed the check.
    Wrong,
    /// Something broke.
    #[default]
    Failed,
    /// It was stopped, or its processes were killed.
    Interrupted,
}

/// Everything that a run measured. What was not measured is `None`.
///
/// The fields are stored under these names, which `docs/results.md` explains. Add; never rename.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[expect(missing_docs)]
pub struct Figures {
    /// To the end of the run, the detector's delay included. They are read apart, because serde_json's
    /// arbitrary precision refuses a number such as `1e-05` in a flattened struct.
    #[serde(flatten, skip_deserializing)]
    pub whole_run: Counts,
    pub verdict: Verdict,
    pub reason: Option<String>,
    /// Whether the program has a check that judged the answer; `None` without an answer.
    pub checked: Option<bool>,
    pub warnings: Vec<String>,
    /// The run's id.
    pub run: String,
    pub vlab_version: String,
    pub vlab_commit: Option<String>,
    /// The tightness asked for, if a sweep chose its number of seeds by the results.
    pub until_ci: Option<f64>,
    pub nodes: usize,
    pub edges: usize,
    pub max_degree: usize,
    pub cut_edges: usize,
    /// `None` unless a fault could change the graph.
    pub final_edges: Option<usize>,
    pub convergence_s: Option<f64>,
    pub first_convergence_s: Option<f64>,
    pub elapsed_s: f64,
    /// Also of a run that timed out, which would have taken at least so long.
    pub last_change_s: Option<f64>,
    pub termination_delay_s: Option<f64>,
    pub start_skew_s: f64,
    pub wall_s: f64,
    pub load_s: Option<f64>,
    pub total_s: Option<f64>,
    pub livelock: bool,
    /// Up to the last change. Unlike the totals, these do not depend on how long the detector took.
    pub at_convergence: Option<Counts>,
    /// Whether every client reported to the end and none restarted. If not, the counts are too low.
    pub counters_complete: bool,
    pub control_requests: u64,
    pub detector_readings: u64,
    pub detector_repairs: u64,
    pub first_switch_s: Option<f64>,
    /// When each client that changed to sequential consistency did so, in ascending order.
    pub switch_times_s: Vec<f64>,
    pub detection_p50_ms: Option<f64>,
    pub detection_p99_ms: Option<f64>,
    /// The monitors that died, restarted or could not be reached.
    pub lost_monitors: Vec<u32>,
    /// Moves that the program could not have made in the true state. The next two add up to it.
    pub cvfs: Option<u64>,
    pub cvfs_stale_replica: Option<u64>,
    pub cvfs_overtaken: Option<u64>,
    /// Those that rest on an order which the skew between two processes' clocks could reverse.
    pub close_cvfs: Option<u64>,
    /// Why they were not counted.
    pub cvfs_unknown: Option<String>,
    /// Of a program that never falls silent, the time from the start that was judged.
    pub observed_s: Option<f64>,
    /// The share of that time, from the first legitimate state on, in which the states were so.
    pub legitimate_share: Option<f64>,
    pub relapses: Option<u64>,
    pub relapses_by_cvf: Option<u64>,
    /// Up to a thousand of them, in order.
    pub first_relapses: Vec<Relapse>,
    pub stale_writes: Option<u64>,
    pub write_conflicts: Option<u64>,
    pub close_conflicts: Option<u64>,
    /// Of all predicates together, if the whole run is known.
    pub violations: Option<u64>,
    pub watched_predicates: Vec<PredicateReport>,
    pub restarted: Vec<String>,
    /// In the order in which they struck, and then the faults that never did.
    pub recoveries: Vec<Recovery>,
    pub steady_faults: Vec<SteadyFault>,
    /// The share of the time that the proxies' lateness made up.
    pub late_share: Option<f64>,
    /// Whether that is too much for the times to count.
    pub distorted: bool,
    /// If so, what was asked for and achieved, in words.
    pub distortion: Option<String>,
    /// One for each machine, in real time.
    pub proxies: Vec<delay_proxy::Stats>,
}

/// What the clients and monitors counted over some part of a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[expect(missing_docs)]
pub struct Counts {
    pub gets: u64,
    pub puts: u64,
    pub moves: u64,
    pub overlaps: Option<u64>,
    pub aborts: u64,
    pub version_reads: u64,
    pub requests: u64,
    pub visits: u64,
    pub skips: u64,
    pub sweeps: u64,
    pub escalations: u64,
    pub switches: u64,
    pub retries: u64,
    pub pool_waits: u64,
    pub skipped_reads: u64,
    pub write_backs: u64,
    /// `overlaps` and `false_alarms` together.
    pub alarms: Option<u64>,
    pub false_alarms: Option<u64>,
    pub notices: Option<u64>,
    pub refusals: Option<u64>,
    pub time_share: Option<TimeShare>,
}

/// Shares of the clients' time. The first four add up to 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[expect(missing_docs)]
pub struct TimeShare {
    pub locks: f64,
    pub reads: f64,
    pub writes: f64,
    pub backoff: f64,
    /// In visits that were abandoned. That time counts under the first three too.
    pub aborted: Option<f64>,
}

impl Figures {
    /// From the start to the end.
    pub fn elapsed(&self) -> Duration {
        Duration::from_secs_f64(self.elapsed_s)
    }

    /// The most by which two clients' clocks can differ.
    pub(super) fn start_skew(&self) -> Duration {
        Duration::from_secs_f64(self.start_skew_s)
    }

    /// Gives the run a verdict that has a reason.
    pub fn judge(&mut self, verdict: Verdict, reason: impl Into<String>) {
        self.verdict = verdict;
        self.reason = Some(reason.into());
    }
}

impl Counts {
    /// Adds what the monitors found. The clock test cannot tell a false alarm from an overlap.
    pub(super) fn set_alarms(&mut self, spec: &RunSpec, overlaps: u64, false_alarms: u64) {
        self.overlaps = Some(overlaps);
        self.alarms = Some(overlaps.saturating_add(false_alarms));
        self.false_alarms = (!spec.clock_test).then_some(false_alarms);
    }

    /// Without what the monitors count.
    pub(super) fn of_clients(counters: &Counters) -> Self {
        let spent = [counters.lock_ns, counters.read_ns, counters.write_ns, counters.backoff_ns];
        let total: f64 = spent.iter().map(|&nanos| nanos as f64).sum();
        let [locks, reads, writes, backoff] = spent.map(|nanos| nanos as f64 / total);
        // Older clients counted their aborts, and did not time them.
        let is_timed = counters.aborts == 0 || counters.aborted_ns > 0;
        let aborted = is_timed.then_some(counters.aborted_ns as f64 / total);
        Self {
            gets: counters.gets,
            puts: counters.puts,
            moves: counters.moves,
            overlaps: None,
            aborts: counters.aborts,
            version_reads: counters.version_reads,
            requests: counters.requests,
            visits: counters.visits,
            skips: counters.skips,
            sweeps: counters.sweeps,
            escalations: counters.escalations,
            switches: counters.switches,
            retries: counters.retries,
            pool_waits: counters.pool_waits,
            skipped_reads: counters.skipped_reads,
            write_backs: counters.write_backs,
            alarms: None,
            false_alarms: None,
            notices: None,
            refusals: None,
            time_share: (total > 0.0).then_some(TimeShare {
                locks,
                reads,
                writes,
                backoff,
                aborted,
            }),
        }
    }
}
