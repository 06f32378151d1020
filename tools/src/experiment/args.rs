//! The flags that describe a run.

use std::fmt::Display;
use std::str::FromStr;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use delay_proxy::model::Delay;
use passive_client::run::{Mode, Pick, Route, Run, Settings, Skip, Start};
use serde::{Deserialize, Serialize};
use voldemort_proto::Quorum;

use super::delays::{Delays, Rtt};
use super::{Fault, Input};
use crate::commands::connect::parse_positive_duration;
use crate::exit::{Failure, Outcome};
use crate::graph::{GraphSpec, PartitionSpec, ReadArgs};

const LAYOUT: &str = "Clients and delays";
const VARIANTS: &str = "Variants";
const LIMITS: &str = "Limits";

#[derive(Clone, clap::Args)]
pub struct TrialArgs {
    /// A graph file, - for standard input, or regular:N[:DEGREE], social:N or planar:N.
    #[arg(long)]
    pub graph: GraphSpec,
    /// coloring, planar-coloring, matching or color-once.
    #[arg(long, default_value = "coloring", value_name = "NAME")]
    pub program: String,
    /// How clients execute it. `vlab run` takes a comma list and compares them.
    #[arg(long, default_value = "eve-as", value_delimiter = ',', value_parser = one_of::<Mode>(Mode::NAMES))]
    pub mode: Vec<Mode>,
    /// The states to start from.
    #[arg(long, default_value_t, value_parser = one_of::<Start>(Start::NAMES))]
    start: Start,
    /// Which free colour `coloring` takes. Without locks, only coin cannot livelock.
    #[arg(long, default_value_t, value_parser = one_of::<Pick>(Pick::NAMES))]
    pick: Pick,
    /// Decides generated graphs, partitions, random states, picks and delays.
    #[arg(long, default_value_t = 1)]
    pub seed: u64,
    /// Leave the run's keys in the store afterwards.
    #[arg(long)]
    pub keep: bool,
    /// Keep the clients up after convergence, mending corrupted records, until the run is stopped.
    #[arg(long)]
    pub watch: bool,
    /// The run's id [default: a new one].
    #[arg(long, value_name = "ID")]
    pub run_id: Option<String>,

    /// [default: 30, or the number of nodes if that is smaller]
    #[arg(long, help_heading = LAYOUT, value_name = "N", value_parser = role_count())]
    pub clients: Option<u32>,
    /// Client machines, each with its own proxy [default: 6, or the number of clients].
    #[arg(long, help_heading = LAYOUT, value_name = "N", value_parser = role_count())]
    machines: Option<u32>,
    /// sequential, random, metis, or a gpmetis part file.
    #[arg(long, help_heading = LAYOUT, default_value_t)]
    pub partition: PartitionSpec,
    /// Added round trip: 50ms, or NEAR/FAR, where machine m is near node m mod N only.
    #[arg(long, help_heading = LAYOUT, value_name = "DELAY[/DELAY]", allow_hyphen_values = true)]
    rtt: Option<Rtt>,
    /// master, as the Java client does, or fanout, as the paper says.
    #[arg(long, help_heading = LAYOUT, default_value_t, value_parser = one_of::<Route>(Route::NAMES))]
    route: Route,
    /// Replicas that must answer a read and a write [default: the mode's own].
    #[arg(long, help_heading = LAYOUT, value_name = "R,W")]
    quorum: Option<Quorum>,
    /// Monitors, in the rollback modes.
    #[arg(long, help_heading = LAYOUT, default_value_t = 3, value_name = "N", value_parser = role_count())]
    monitors: u32,
    /// Added round trip to the monitors [default: the far round trip].
    #[arg(long, help_heading = LAYOUT, value_name = "DELAY", allow_hyphen_values = true)]
    monitor_rtt: Option<Delay>,

    /// Log the versions read and written, and count the writes that rested on a superseded state.
    #[arg(long, help_heading = VARIANTS)]
    audit: bool,
    /// In the rollback modes, write two markers around each lock, as the paper's authors do.
    #[arg(long, help_heading = VARIANTS)]
    markers: bool,
    /// Let monitors compare wall-clock times, give or take --skew-bound, in place of counters.
    #[arg(long, help_heading = VARIANTS)]
    clock_test: bool,
    /// Pass over nodes whose neighbours have not changed. `fast` does so by itself.
    #[arg(long, help_heading = VARIANTS, default_value_t, value_parser = one_of::<Skip>(Skip::NAMES))]
    skip: Skip,
    /// How far the client hosts' clocks may disagree, for --clock-test and --skip.
    #[arg(long, help_heading = VARIANTS, default_value = "10ms", value_name = "DURATION", value_parser = humantime::parse_duration)]
    skew_bound: Duration,
    /// In `fast`, the most requests that a client keeps open to one node.
    #[arg(long, help_heading = VARIANTS, default_value_t = 32, value_name = "N")]
    in_flight: usize,

    /// End a run that has not converged by then; in virtual time under --sim.
    #[arg(long, help_heading = LIMITS, default_value = "none", value_name = "DURATION")]
    time_limit: Limit,
    /// Fail a run that has waited this long for a role or a replica.
    #[arg(long, help_heading = LIMITS, default_value = "10m", value_name = "DURATION")]
    give_up_after: Limit,
    /// The longest pause between a role's signs of life [default: 1s; 10s under --sim without --fault].
    #[arg(long, help_heading = LIMITS, value_name = "DURATION", value_parser = parse_positive_duration)]
    heartbeat: Option<Duration>,

    #[command(flatten, next_help_heading = "Reading the graph file")]
    pub read: ReadArgs,
}

/// What `vlab` keeps in a run's manifest, beside the settings that its clients need.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Notes {
    pub graph: String,
    pub partition: String,
    pub delays: Delays,
    pub faults: Vec<Fault>,
    pub keep: bool,
    /// What a request costs a simulated server; `None` in real time.
    pub server_time: Option<Duration>,
}

impl Notes {
    pub fn of(settings: &Settings) -> Outcome<Self> {
        let notes = Option::<Self>::deserialize(&settings.notes);
        let notes = notes.map_err(|error| {
            Failure::failed(format_args!("the run's manifest is damaged: {error}"))
        })?;
        Ok(notes.unwrap_or_default())
    }

    pub fn of_run(run: &Run) -> Outcome<Self> {
        Self::of(run.settings())
    }
}

impl TrialArgs {
    /// The settings of one run. `server_time` is given for a run in virtual time.
    pub fn settings(
        &self,
        mode: Mode,
        input: &Input,
        timeout: Duration,
        server_time: Option<Duration>,
        faults: &[Fault],
    ) -> Outcome<Settings> {
        let delays = Delays { rtt: self.rtt.clone(), monitor_rtt: self.monitor_rtt.clone() };
        let mut settings = Settings::default();
        settings.program.clone_from(&self.program);
        (settings.mode, settings.route, settings.seed) = (mode, self.route, input.seed);
        settings.quorum = self.quorum.map(|quorum| (quorum.reads(), quorum.writes()));
        (settings.start, settings.pick) = (self.start, self.pick);
        settings.clients = input.clients;
        settings.machines = self.machines.unwrap_or(settings.machines.min(input.clients));
        settings.monitors = self.monitors;
        settings.proxied = delays.rtt.is_some()
            || (mode.is_monitored() && delays.monitor_rtt.is_some())
            || faults.iter().any(Fault::needs_proxy);
        settings.times_recovery = !faults.is_empty();
        (settings.near_rtt, settings.far_rtt) = delays.mean_range();
        settings.timeout = timeout;
        // A list of modes shares its flags, so each takes only those that mean something to it.
        settings.markers = self.markers && mode.is_monitored();
        settings.clock_test = self.clock_test && mode.is_monitored();
        settings.skip = if mode == Mode::Fast { Skip::None } else { self.skip };
        (settings.skew_bound, settings.in_flight) = (self.skew_bound, self.in_flight);
        (settings.audit, settings.watch) = (self.audit, self.watch);
        (settings.time_limit, settings.give_up_after) = (self.time_limit.0, self.give_up_after.0);
        // A simulated run lasts for hours, and its polls cost as much as its program's requests.
        // The time to rejoin depends on it, though.
        let is_sparing = server_time.is_some() && faults.is_empty();
        let usual_heartbeat = Duration::from_secs(if is_sparing { 10 } else { 1 });
        settings.heartbeat = self.heartbeat.unwrap_or(usual_heartbeat);
        let (graph, partition) = (self.graph.to_string(), self.partition.to_string());
        let (faults, keep) = (faults.to_vec(), self.keep);
        settings.notes =
            serde_json::to_value(Notes { graph, partition, delays, faults, keep, server_time })?;
        Ok(settings)
    }

    /// Refuses a flag that none of the modes would heed.
    pub fn check(&self) -> Outcome<()> {
        let any_monitored = self.mode.iter().any(|mode| mode.is_monitored());
        let unheeded = [
            (self.markers && !any_monitored, "--markers needs a rollback mode"),
            (self.clock_test && !any_monitored, "--clock-test needs a rollback mode"),
            (
                self.skip != Skip::None && self.mode == [Mode::Fast],
                "--skip does not apply to --mode fast",
            ),
            (
                (1..self.mode.len()).any(|at| self.mode[..at].contains(&self.mode[at])),
                "--mode names a mode twice",
            ),
        ];
        unheeded
            .iter()
            .find(|(holds, _)| *holds)
            .map_or(Ok(()), |(_, why)| Err(Failure::bad_input(why)))
    }
}

fn one_of<T>(names: &'static [&'static str]) -> impl TypedValueParser<Value = T>
where
    T: FromStr<Err: std::error::Error + Send + Sync + 'static> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(names).try_map(|name| name.parse::<T>())
}

fn role_count() -> impl TypedValueParser<Value = u32> {
    clap::value_parser!(u32).range(1..=i64::from(Settings::MAX_ROLES))
}

/// A duration, or `none`.
#[derive(Clone, Copy)]
struct Limit(Option<Duration>);

impl FromStr for Limit {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let with_hint = |why: &dyn Display| format!("{why}; give a duration such as 10m, or none");
        let limit = (text != "none").then(|| parse_positive_duration(text));
        limit.transpose().map(Self).map_err(|why| with_hint(&why))
    }
}
