//! What a run measured, under the names of `result.json`.

use std::time::Duration;

use passive_client::run::{Collected, Counters, Manifest, Pick, RunSpec, Verdict};
use serde::{Deserialize, Serialize};

use super::{PredicateFigures, Recoveries, Recovery, SteadyFault};
use crate::spec::{Backend, Experiment, Names};

pub const SINGLE_REPLICA_WARNING: &str =
    "the store keeps one replica of each key (N=1), so the modes cannot differ in consistency";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Figures {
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
    /// To the end of the run, the detector's delay included. These are written as flat fields.
    #[serde(skip)]
    pub whole_run: Counts,
    /// Up to the last change.
    pub at_convergence: Option<Counts>,
    pub counters_complete: bool,
    pub control_requests: u64,
    pub detector_readings: u64,
    pub detector_repairs: u64,
    pub detection_p50_ms: Option<f64>,
    pub detection_p99_ms: Option<f64>,
    pub lost_monitors: Vec<u32>,
    pub stale_writes: Option<u64>,
    pub write_conflicts: Option<u64>,
    pub close_conflicts: Option<u64>,
    /// Of all predicates together.
    pub violations: Option<u64>,
    pub watched_predicates: Vec<PredicateFigures>,
    pub restarted: Vec<String>,
    pub recoveries: Vec<Recovery>,
    pub steady_faults: Vec<SteadyFault>,
    /// One for each machine, in real time.
    pub proxies: Vec<delay_proxy::Stats>,
}

/// What the clients and monitors counted over some part of a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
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
    pub notices: Option<u64>,
    pub refusals: Option<u64>,
    pub time_share: Option<TimeShare>,
}

/// Shares of the clients' time, which add up to 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TimeShare {
    pub locks: f64,
    pub reads: f64,
    pub writes: f64,
    pub backoff: f64,
}

/// The real time that the steps took, which only `vlab run` can know.
#[derive(Clone, Copy, Debug)]
pub struct RealTimes {
    pub loading: Duration,
    pub running: Duration,
    pub total: Duration,
}

pub fn livelock_advice(spec: &RunSpec) -> &'static str {
    match (spec.program.as_str(), spec.pick) {
        ("coloring", Pick::Least | Pick::Random | Pick::Greedy) => {
            "--pick by-id breaks the tie between neighbours that move together"
        }
        _ => {
            "a mode with locks keeps neighbours from moving together, and --time-limit lets a run go on"
        }
    }
}

fn seconds(time: Option<Duration>) -> Option<f64> {
    time.map(|time| time.as_secs_f64())
}

impl Counts {
    /// Without what the monitors count.
    fn of_clients(counters: &Counters) -> Self {
        let spent = [counters.lock_ns, counters.read_ns, counters.write_ns, counters.backoff_ns];
        let total: f64 = spent.iter().map(|&nanos| nanos as f64).sum();
        let [locks, reads, writes, backoff] = spent.map(|nanos| nanos as f64 / total);
        Self {
            time_share: (total > 0.0).then_some(TimeShare { locks, reads, writes, backoff }),
            // The other counters have the same names in both types.
            ..Self::deserialize(serde_json::json!(counters)).unwrap_or_default()
        }
    }

    fn of_whole_run(collected: &Collected) -> Self {
        let monitors = collected.monitors.as_ref();
        let saw_everything =
            |stats: &&monitor::Stats| collected.lost_monitors.is_empty() && stats.uncertain == 0;
        Self {
            overlaps: monitors.filter(saw_everything).map(|stats| stats.overlaps),
            notices: monitors.map(|stats| stats.notices),
            refusals: monitors.map(|stats| stats.refusals),
            ..Self::of_clients(&collected.counters)
        }
    }

    fn at_convergence(collected: &Collected) -> Option<Self> {
        let counted = collected.at_convergence.as_ref()?;
        Some(Self {
            overlaps: Self::of_whole_run(collected).overlaps.and(counted.overlaps),
            notices: counted.notices,
            refusals: counted.refusals,
            ..Self::of_clients(&counted.counters)
        })
    }
}

impl Figures {
    pub fn of(
        spec: &Experiment,
        id: &str,
        manifest: &Manifest,
        collected: &Collected,
        names: &Names,
    ) -> Self {
        let monitors = collected.monitors.as_ref();
        let detection_ms = |share| Some(monitors?.detection.quantile(share)?.as_secs_f64() * 1e3);
        let proxies = collected.proxies.iter().map(delay_proxy::Stats::deserialize);
        let audit = collected.audit;
        let recoveries = Recoveries::of(spec, collected);
        let mut figures = Self {
            verdict: collected.verdict,
            reason: collected
                .reason
                .as_ref()
                .map(|why| why.describe(|node| names.get(node).into())),
            checked: matches!(collected.verdict, Verdict::Converged | Verdict::Wrong)
                .then_some(!collected.is_unchecked),
            warnings: [collected.warnings.clone(), recoveries.warnings()].concat(),
            run: id.to_owned(),
            vlab_version: crate::release::VERSION.to_owned(),
            vlab_commit: crate::release::commit().map(str::to_owned),
            until_ci: None,
            nodes: manifest.nodes,
            edges: manifest.edges,
            max_degree: manifest.max_degree,
            cut_edges: manifest.cut_edges,
            final_edges: collected.final_graph.as_ref().map(|graph| graph.edge_count()),
            convergence_s: seconds(collected.convergence),
            first_convergence_s: seconds(recoveries.first_convergence),
            elapsed_s: collected.elapsed.as_secs_f64(),
            last_change_s: Some(collected.last_change.as_secs_f64()),
            termination_delay_s: seconds(collected.detection_delay),
            start_skew_s: collected.start_skew.as_secs_f64(),
            wall_s: collected.elapsed.as_secs_f64(),
            load_s: None,
            total_s: None,
            livelock: collected.livelock,
            whole_run: Counts::of_whole_run(collected),
            at_convergence: Counts::at_convergence(collected),
            counters_complete: collected.counters_are_complete,
            control_requests: collected.control_requests,
            detector_readings: collected.detector_readings,
            detector_repairs: collected.detector_repairs,
            detection_p50_ms: detection_ms(0.5),
            detection_p99_ms: detection_ms(0.99),
            lost_monitors: collected.lost_monitors.clone(),
            stale_writes: audit.map(|audit| audit.stale_writes),
            write_conflicts: audit.map(|audit| audit.conflicts),
            close_conflicts: audit.map(|audit| audit.close_conflicts),
            violations: PredicateFigures::total(collected),
            watched_predicates: PredicateFigures::all_of(&spec.run, collected),
            restarted: collected.restarted.iter().map(ToString::to_string).collect(),
            recoveries: recoveries.strikes,
            steady_faults: recoveries.steady,
            proxies: proxies.filter_map(Result::ok).collect(),
        };
        figures.explain_livelock(&spec.run);
        figures.add_warnings(spec, collected);
        figures
    }

    pub fn add_real_times(&mut self, times: RealTimes, backend: Backend) {
        self.load_s = Some(times.loading.as_secs_f64());
        self.total_s = Some(times.total.as_secs_f64());
        if backend == Backend::Sim {
            self.wall_s = times.running.as_secs_f64();
        }
    }

    fn explain_livelock(&mut self, spec: &RunSpec) {
        if !self.livelock || self.verdict == Verdict::Converged {
            return;
        }
        let advice = livelock_advice(spec);
        let was_stopped_for_it = self.verdict == Verdict::Timeout && spec.time_limit.is_none();
        match &mut self.reason {
            Some(reason) if was_stopped_for_it => *reason += &format!("; {advice}"),
            _ => self.warnings.push(format!(
                "nodes keep moving and the run gets no closer, which looks like a livelock; {advice}"
            )),
        }
    }

    fn add_warnings(&mut self, spec: &Experiment, collected: &Collected) {
        if spec.setup.replicas == 1 {
            self.warnings.push(SINGLE_REPLICA_WARNING.to_owned());
        }
        let whole = collected.monitors.as_ref().filter(|_| collected.lost_monitors.is_empty());
        if let Some(stats) = whole.filter(|stats| stats.uncertain > 0) {
            let seen = stats.overlaps;
            self.warnings.push(format!(
                "reports came too late for the monitors to count every overlap; they saw {seen}"
            ));
        }
        let late: Vec<_> = self.proxies.iter().flat_map(delay_proxy::Stats::warnings).collect();
        if let Some(first) = late.first() {
            let links = late.len();
            self.warnings.push(format!(
                "the proxies could not keep up ({links} findings under `proxies`), for one: {first}; \
                 use fewer clients on each host, or --sim"
            ));
        }
    }
}
