//! `result.json`. Fields may be added, never renamed; what was not measured is null.

use std::time::Duration;

use passive_client::run::{Collected, Mode, Pick, Route, Run, Settings, Skip, Start, Verdict};
use serde::{Deserialize, Serialize};

use crate::exit::{Exit, Outcome};
use crate::experiment::{Names, Notes, Recovery};

pub const FORMAT: u32 = 1;

pub const SINGLE_REPLICA_WARNING: &str =
    "the store keeps one replica of each key (N=1), so the modes cannot differ in consistency";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Backend {
    Voldemort,
    #[default]
    Standin,
    Sim,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RunResult {
    pub format: u32,
    pub verdict: Verdict,
    pub backend: Backend,
    pub program: String,
    pub mode: Mode,
    pub route: Route,
    pub seed: u64,
    pub nodes: usize,
    pub edges: usize,
    pub convergence_s: Option<f64>,
    pub wall_s: f64,
    pub gets: u64,
    pub puts: u64,
    pub moves: u64,
    pub overlaps: Option<u64>,
    pub aborts: u64,
    #[serde(flatten)]
    pub setup: Setup,
    #[serde(flatten)]
    pub details: Details,
}

/// The settings that can change a figure, besides those at the head of the result.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Setup {
    pub graph: String,
    pub graph_checksum: String,
    pub partition: String,
    pub clients: u32,
    pub machines: u32,
    pub rtt: Option<String>,
    pub replicas: usize,
    pub required_reads: usize,
    pub required_writes: usize,
    pub start: Start,
    pub pick: Pick,
    pub skip: Skip,
    pub audit: bool,
    pub time_limit_s: Option<f64>,
    pub server_time_s: Option<f64>,
    pub faults: Vec<String>,
    /// This and the next three are null or false in the modes without monitors.
    pub monitors: Option<u32>,
    pub monitor_rtt: Option<String>,
    pub markers: bool,
    pub clock_test: bool,
    pub skew_bound_s: Option<f64>,
    pub in_flight: Option<usize>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Details {
    pub reason: Option<String>,
    pub warnings: Vec<String>,
    pub run: String,
    pub vlab_version: String,
    pub max_degree: usize,
    pub cut_edges: usize,
    pub elapsed_s: f64,
    pub termination_delay_s: Option<f64>,
    pub start_skew_s: f64,
    pub load_s: Option<f64>,
    pub total_s: Option<f64>,
    pub livelock: bool,
    pub counters_complete: bool,
    pub version_reads: u64,
    pub requests: u64,
    pub control_requests: u64,
    pub visits: u64,
    pub skips: u64,
    pub sweeps: u64,
    pub escalations: u64,
    pub retries: u64,
    pub pool_waits: u64,
    pub skipped_reads: u64,
    pub write_backs: u64,
    pub detector_readings: u64,
    pub detector_repairs: u64,
    pub time_share: Option<TimeShare>,
    pub notices: Option<u64>,
    pub refusals: Option<u64>,
    pub detection_p50_ms: Option<f64>,
    pub detection_p99_ms: Option<f64>,
    pub lost_monitors: Vec<u32>,
    pub stale_writes: Option<u64>,
    pub write_conflicts: Option<u64>,
    pub close_conflicts: Option<u64>,
    pub restarted: Vec<String>,
    pub recoveries: Vec<Recovery>,
    /// One for each machine, in real time.
    pub proxies: Vec<delay_proxy::Stats>,
}

/// Shares of the clients' time, which add up to 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TimeShare {
    pub locks: f64,
    pub reads: f64,
    pub writes: f64,
    pub backoff: f64,
}

pub fn livelock_warning(settings: &Settings) -> String {
    let cure = match (settings.program.as_str(), settings.pick) {
        ("coloring", pick) if pick != Pick::Coin => {
            "--pick coin breaks the tie between neighbours that move together"
        }
        _ => "--time-limit ends such a run",
    };
    format!("nodes keep moving and the run gets no closer, which looks like a livelock; {cure}")
}

fn seconds(time: Option<Duration>) -> Option<f64> {
    time.map(|time| time.as_secs_f64())
}

impl RunResult {
    /// The settings of a result, before anything is measured.
    pub fn planned(
        settings: &Settings,
        backend: Backend,
        replicas: usize,
        checksum: &str,
    ) -> Outcome<Self> {
        let (notes, is_monitored) = (Notes::of(settings)?, settings.mode.is_monitored());
        let (required_reads, required_writes) = settings.quorum_for(replicas);
        let compares_clocks = settings.clock_test || settings.skip != Skip::None;
        let setup = Setup {
            graph: notes.graph,
            graph_checksum: checksum.to_owned(),
            partition: notes.partition,
            clients: settings.clients,
            machines: settings.machines,
            rtt: notes.delays.rtt.as_ref().map(ToString::to_string),
            replicas,
            required_reads,
            required_writes,
            start: settings.start,
            pick: settings.pick,
            skip: settings.skip,
            audit: settings.audit,
            time_limit_s: seconds(settings.time_limit),
            server_time_s: seconds(notes.server_time),
            faults: notes.faults.iter().map(ToString::to_string).collect(),
            monitors: is_monitored.then_some(settings.monitors),
            monitor_rtt: (is_monitored && settings.proxied)
                .then(|| notes.delays.to_monitor().rtt.to_string()),
            markers: settings.markers,
            clock_test: settings.clock_test,
            skew_bound_s: seconds(compares_clocks.then_some(settings.skew_bound)),
            in_flight: (settings.mode == Mode::Fast).then_some(settings.in_flight),
        };
        let Settings { mode, route, seed, .. } = *settings;
        Ok(Self {
            format: FORMAT,
            backend,
            program: settings.program.clone(),
            mode,
            route,
            seed,
            setup,
            ..Self::default()
        })
    }

    pub fn of(run: &Run, backend: Backend, collected: &Collected, names: &Names) -> Outcome<Self> {
        let (manifest, counters) = (run.manifest(), collected.counters);
        let planned = Self::planned(
            run.settings(),
            backend,
            run.lab().replica_count(),
            &manifest.graph_checksum,
        )?;
        let monitors = collected.monitors.as_ref();
        let saw_everything =
            |stats: &&monitor::Stats| collected.lost_monitors.is_empty() && stats.uncertain == 0;
        Ok(Self {
            verdict: collected.verdict,
            nodes: manifest.nodes,
            edges: manifest.edges,
            convergence_s: seconds(collected.convergence),
            wall_s: collected.elapsed.as_secs_f64(),
            gets: counters.gets,
            puts: counters.puts,
            moves: counters.moves,
            overlaps: monitors.filter(saw_everything).map(|stats| stats.overlaps),
            aborts: counters.aborts,
            details: Details::of(run, collected, names),
            ..planned
        })
    }

    /// What only `vlab run` can know.
    pub fn add_real_times(&mut self, loading: Duration, running: Duration, total: Duration) {
        (self.details.load_s, self.details.total_s) =
            (seconds(Some(loading)), seconds(Some(total)));
        if self.backend == Backend::Sim {
            self.wall_s = running.as_secs_f64();
        }
    }

    /// The first setting in which `other` differs, with both values.
    pub fn differing_setting(&self, other: &Self) -> Option<String> {
        let settings = |result: &Self| {
            let Self { backend, program, mode, route, seed, setup, .. } = result;
            let head = serde_json::json!({"backend": backend, "program": program, "mode": mode, "route": route, "seed": seed});
            [head, serde_json::json!(setup)]
                .into_iter()
                .flat_map(|part| part.as_object().cloned().unwrap_or_default())
        };
        let differing = settings(self).zip(settings(other)).find(|(ours, theirs)| ours != theirs);
        differing
            .map(|((name, ours), (_, theirs))| format!("{name} is {ours} there and {theirs} here"))
    }

    /// Whether running it again could only repeat the experiment, and not complete it.
    pub fn is_finished(&self) -> bool {
        matches!(self.verdict, Verdict::Converged | Verdict::Timeout | Verdict::Wrong)
    }

    pub fn exit(&self) -> Exit {
        match self.verdict {
            Verdict::Converged => Exit::Done,
            Verdict::Timeout => Exit::TimeLimit,
            Verdict::Wrong => Exit::WrongAnswer,
            Verdict::Interrupted => Exit::Interrupted,
            _ => Exit::Failed,
        }
    }
}

impl Details {
    fn of(run: &Run, collected: &Collected, names: &Names) -> Self {
        let (counters, monitors, audit) =
            (collected.counters, collected.monitors.as_ref(), collected.audit);
        let detection_ms = |share| Some(monitors?.detection.quantile(share)?.as_secs_f64() * 1e3);
        let spent = [counters.lock_ns, counters.read_ns, counters.write_ns, counters.backoff_ns]
            .map(|ns| ns as f64);
        let total: f64 = spent.iter().sum();
        let [locks, reads, writes, backoff] = spent.map(|part| part / total);
        let proxies = collected
            .proxies
            .iter()
            .filter_map(|stats| delay_proxy::Stats::deserialize(stats).ok());
        let mut details = Self {
            reason: collected
                .reason
                .as_ref()
                .map(|why| why.describe(|node| names.get(node).into())),
            warnings: collected.warnings.clone(),
            run: run.id().to_owned(),
            vlab_version: env!("CARGO_PKG_VERSION").to_owned(),
            max_degree: run.manifest().max_degree,
            cut_edges: run.manifest().cut_edges,
            elapsed_s: collected.elapsed.as_secs_f64(),
            termination_delay_s: seconds(collected.detection_delay),
            start_skew_s: collected.start_skew.as_secs_f64(),
            load_s: None,
            total_s: None,
            livelock: collected.livelock,
            counters_complete: collected.counters_are_complete,
            version_reads: counters.version_reads,
            requests: counters.requests,
            control_requests: collected.control_requests,
            visits: counters.visits,
            skips: counters.skips,
            sweeps: counters.sweeps,
            escalations: counters.escalations,
            retries: counters.retries,
            pool_waits: counters.pool_waits,
            skipped_reads: counters.skipped_reads,
            write_backs: counters.write_backs,
            detector_readings: collected.detector_readings,
            detector_repairs: collected.detector_repairs,
            time_share: (total > 0.0).then_some(TimeShare { locks, reads, writes, backoff }),
            notices: monitors.map(|stats| stats.notices),
            refusals: monitors.map(|stats| stats.refusals),
            detection_p50_ms: detection_ms(0.5),
            detection_p99_ms: detection_ms(0.99),
            lost_monitors: collected.lost_monitors.clone(),
            stale_writes: audit.map(|audit| audit.stale_writes),
            write_conflicts: audit.map(|audit| audit.conflicts),
            close_conflicts: audit.map(|audit| audit.close_conflicts),
            restarted: collected.restarted.iter().map(ToString::to_string).collect(),
            recoveries: Vec::new(),
            proxies: proxies.collect(),
        };
        details.add_warnings(run, collected);
        details
    }

    fn add_warnings(&mut self, run: &Run, collected: &Collected) {
        if run.lab().replica_count() == 1 {
            self.warnings.push(SINGLE_REPLICA_WARNING.to_owned());
        }
        if self.livelock && collected.verdict != Verdict::Converged {
            self.warnings.push(livelock_warning(run.settings()));
        }
        if let Some(stats) = collected.monitors.as_ref().filter(|stats| stats.uncertain > 0) {
            let seen = stats.overlaps;
            self.warnings.push(format!(
                "reports came too late for the monitors to count every overlap; they saw {seen}"
            ));
        }
        let late: Vec<_> = self.proxies.iter().flat_map(delay_proxy::Stats::warnings).collect();
        if let Some(first) = late.first() {
            let links = late.len();
            self.warnings.push(format!(
                "the proxies could not keep up ({links} findings under `proxies`), for one: {first}"
            ));
        }
    }
}
