//! The flags that describe a run.

use std::any::Any;
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::str::FromStr;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::parser::ValueSource;
use clap::{ArgMatches, Command, FromArgMatches};
use delay_proxy::model::{Delay, parse_duration};
use passive_client::Registry;
use passive_client::run::{
    Engine, Layout, Mode, MonitorView, Monitoring, Predicate, Route, RunSpec, Skip, Start,
};
use vlab_console::connect::parse_positive_duration;
use vlab_console::exit::{Failure, Outcome};
use vlab_graphs::{GraphSpec, PartitionSpec, ReadArgs};
use voldemort_proto::Quorum;

use super::delays::{Delays, Rtt};
use super::program::{ProgramFlags, ProgramName};
use super::servers::ServerFlags;
use super::settings::SETTINGS;
use super::start::StartFlag;
use super::{Environment, Experiment, Fault, Hosts, Input, Setup, faults};
use crate::lab::{explain_run, explain_setting};

const LAYOUT: &str = "Clients and delays";
const VARIANTS: &str = "Variants";
const LIMITS: &str = "Limits";

#[derive(Clone, clap::Args)]
pub struct RunFlags {
    // It comes first, because parsing the other flags uses them up.
    #[command(flatten)]
    given: Given,
    #[arg(long, required = true)]
    #[arg(help = format!("A graph file, - for standard input, or one of {}", GraphSpec::GENERATORS))]
    graph: Option<GraphSpec>,
    /// A script such as hops.star, or a name from `vlab program list`.
    #[arg(long, default_value = "coloring", value_name = "NAME|FILE", value_parser = parse_once::<ProgramName>)]
    pub(super) program: ProgramName,
    #[command(flatten)]
    program_flags: ProgramFlags,
    /// How clients execute it. `vlab run` takes a comma list and compares them.
    #[arg(long, default_value = "eve-as", value_delimiter = ',', value_parser = one_of::<Mode>(Mode::NAMES))]
    pub mode: Vec<Mode>,
    /// The states to start from: zero, random, or an answer.csv.
    #[arg(long, default_value = "zero", value_name = "zero|random|FILE")]
    pub(super) start: StartFlag,
    /// Decides generated graphs, partitions, random states, picks and delays.
    #[arg(long, default_value_t = 1)]
    pub seed: u64,
    /// Draw the graph from this seed, so that it stays the same while --seed varies.
    #[arg(long, value_name = "SEED")]
    pub graph_seed: Option<u64>,
    /// Leave the run's keys in the store afterwards.
    #[arg(long)]
    pub keep: bool,
    /// Keep the clients up after convergence, mending corrupted records, until the run is stopped.
    #[arg(long)]
    pub watch: bool,
    /// The run's id [default: a new one].
    #[arg(long, value_name = "ID")]
    pub run_id: Option<String>,
    /// A fault to inject, such as 'at converged corrupt 10%' or 'at 5s crash client 3 for 2s'. Repeat it
    /// for a timetable.
    #[arg(long, help_heading = "Faults", value_name = "EVENT", long_help = faults::HELP)]
    fault: Vec<Fault>,

    /// How many clients share out the nodes [default: 30, or the number of nodes if that is smaller].
    #[arg(long, help_heading = LAYOUT, value_name = "N", value_parser = role_count())]
    pub clients: Option<u32>,
    /// How many machines the clients sit on, each with its own proxy [default: 6, or the number of
    /// clients if that is smaller].
    #[arg(long, help_heading = LAYOUT, value_name = "N", value_parser = role_count())]
    machines: Option<u32>,
    /// How the nodes are shared out: sequential, random, metis, or a gpmetis part file.
    #[arg(long, help_heading = LAYOUT, default_value_t)]
    pub partition: PartitionSpec,
    /// The round trip to add, such as 50ms. With 2ms/50ms, each machine is 2 ms from one server and
    /// 50 ms from the others. Machine 0 is near server 0, machine 1 near server 1, and so on in turn.
    #[arg(long, help_heading = LAYOUT, value_name = "DELAY[/DELAY]", allow_hyphen_values = true, value_parser = parse_once::<Rtt>)]
    rtt: Option<Rtt>,
    /// Which replica is asked first: master begins with a key's first replica, as the Java client
    /// does, and fanout asks all at once, as the paper says.
    #[arg(long, help_heading = LAYOUT, default_value_t, value_parser = one_of::<Route>(Route::NAMES))]
    route: Route,
    /// Replicas that must answer a read and a write [default: the mode's own].
    #[arg(long, help_heading = LAYOUT, value_name = "R,W")]
    quorum: Option<Quorum>,
    /// How many monitors the rollback modes have [default: 3].
    #[arg(long, help_heading = LAYOUT, value_name = "N", value_parser = role_count())]
    monitors: Option<u32>,
    /// Added round trip to the monitors [default: the far round trip].
    #[arg(long, help_heading = LAYOUT, value_name = "DELAY", allow_hyphen_values = true, value_parser = parse_once::<Delay>)]
    monitor_rtt: Option<Delay>,

    #[command(flatten)]
    servers: ServerFlags,

    /// Log the versions read and written, and count the writes that rested on a superseded state.
    #[arg(long, help_heading = VARIANTS)]
    audit: bool,
    /// Write every move with the states that it read, for `vlab trace`.
    #[arg(long, help_heading = VARIANTS)]
    trace: bool,
    /// Something that should never hold, such as 'Lyon=1 and Dijon=1'. The run reports each time
    /// that it did, and how soon a monitor saw it. Repeat it for several.
    #[arg(long, help_heading = VARIANTS, value_name = "TERM [and TERM]...")]
    predicate: Vec<Predicate>,
    /// Run as the paper's authors did: --markers in every mode with locks, and in `rollback` also
    /// --monitor-view replicas --switch-after 1. If one of those is given too, it wins.
    #[arg(long, help_heading = VARIANTS)]
    as_published: bool,
    /// Write two markers around each lock, as the paper's authors do.
    #[arg(long, help_heading = VARIANTS)]
    markers: bool,
    /// What the monitors judge: the clients' counters, or also the markers as the replicas hold
    /// them, which adds false alarms and implies --markers [default: clients].
    #[arg(long, help_heading = VARIANTS, value_name = "VIEW", value_parser = one_of::<MonitorView>(MonitorView::NAMES))]
    monitor_view: Option<MonitorView>,
    /// In `color-once`, lock only the neighbours that have no colour yet, as the paper's authors do.
    #[arg(long, help_heading = VARIANTS)]
    lock_uncolored: bool,
    /// The notices after which a client changes to sequential consistency [default: 3 in `adaptive`,
    /// never in `rollback`].
    #[arg(long, help_heading = VARIANTS, value_name = "N|never")]
    switch_after: Option<Threshold>,
    /// Let monitors compare wall-clock times, give or take --skew-bound, in place of counters.
    #[arg(long, help_heading = VARIANTS)]
    clock_test: bool,
    /// Pass over nodes whose neighbours have not changed. `fast` does so by itself.
    #[arg(long, help_heading = VARIANTS, default_value_t, value_parser = one_of::<Skip>(Skip::NAMES))]
    skip: Skip,
    /// How far the client hosts' clocks may disagree, for --clock-test, --skip and --predicate.
    #[arg(long, help_heading = VARIANTS, default_value = "10ms", value_name = "DURATION", value_parser = parse_duration)]
    skew_bound: Duration,
    /// In `fast`, the most requests that a client keeps open to one node.
    #[arg(long, help_heading = VARIANTS, default_value_t = RunSpec::default().in_flight, value_name = "N")]
    in_flight: usize,
    /// In `fast`, many nodes packed into one record, or one key for each node, which is far slower
    /// [default: packed; nodes under --watch].
    #[arg(long, help_heading = VARIANTS, value_parser = one_of::<Layout>(Layout::NAMES))]
    layout: Option<Layout>,

    /// How long to run a program that never falls silent, such as token-ring [default: 6,000 far round
    /// trips, and at least 6s].
    #[arg(long, help_heading = LIMITS, value_name = "DURATION", value_parser = parse_positive_duration)]
    observe: Option<Duration>,
    /// End a run that has not converged by then, in virtual time under --sim; or none
    /// [default: only a run that is plainly in livelock is ended].
    #[arg(long, help_heading = LIMITS, value_name = "DURATION")]
    time_limit: Option<Limit>,
    /// Fail a run that has waited this long for a role or a replica.
    #[arg(long, help_heading = LIMITS, default_value = "10m", value_name = "DURATION")]
    give_up_after: Limit,
    /// The longest pause between a role's signs of life [default: 1s; 10s under --sim without --fault].
    #[arg(long, help_heading = LIMITS, value_name = "DURATION", value_parser = parse_positive_duration)]
    heartbeat: Option<Duration>,

    #[command(flatten, next_help_heading = "Reading the graph file")]
    pub read: ReadArgs,
}

impl RunFlags {
    /// It is required, unless `--vary` gives it.
    pub fn graph(&self) -> Outcome<&GraphSpec> {
        self.graph.as_ref().ok_or_else(|| Failure::bad_input("name a graph with --graph"))
    }

    /// One run of these flags. It is refused if it cannot be made in `environment`.
    pub fn describe(
        &self,
        mode: Mode,
        seed: u64,
        input: &Input,
        environment: &Environment,
        registry: &Registry,
    ) -> Outcome<Experiment> {
        if (1..self.mode.len()).any(|at| self.mode[..at].contains(&self.mode[at])) {
            return Err(Failure::bad_input("--mode names a mode twice"));
        }
        let setup = self.setup(input, environment)?;
        let hosts = environment.hosts.as_ref();
        let mut run = self.program_flags.spec(&self.program, registry)?;
        let usual_machines = hosts.and_then(Hosts::usual_machines).unwrap_or(run.machines);
        run.mode = mode;
        run.route = self.route;
        run.quorum = self.quorum.map(|quorum| (quorum.reads(), quorum.writes()));
        run.start = self.start.start;
        run.seed = seed;
        run.clients = input.clients;
        run.machines = self.machines.unwrap_or(usual_machines.min(input.clients));
        run.monitors =
            self.monitors.or(hosts.and_then(Hosts::usual_monitors)).unwrap_or(run.monitors);
        run.timeout = environment.timeout;
        self.set_monitoring(&mut run);
        run.lock_uncolored = self.lock_uncolored;
        run.skip = self.skip;
        run.clock_test = self.clock_test;
        run.skew_bound = self.skew_bound;
        run.audit = self.audit;
        run.trace = self.trace;
        run.predicates.clone_from(&self.predicate);
        run.in_flight = self.in_flight;
        run.watch = self.watch;
        run.layout = self.layout.unwrap_or(usual_layout(&run));
        run.time_limit = self.time_limit.and_then(|limit| limit.0);
        run.runs_on_in_livelock = matches!(self.time_limit, Some(Limit(None)));
        run.give_up_after = self.give_up_after.0;
        run.heartbeat = self.heartbeat.unwrap_or(setup.usual_heartbeat());
        (run.near_rtt, run.far_rtt) = setup.delays.mean_range();
        if run.never_falls_silent(registry).map_err(explain_run)? {
            run.observe = Some(self.observe.unwrap_or(run.usual_observation()));
        }

        // A bad value is refused even where this mode would not heed it.
        run.validate(setup.replicas).map_err(explain_setting)?;
        for fault in &setup.faults {
            fault
                .check(&run, &setup, environment.cluster.as_ref())
                .map_err(|why| refuse(fault, why))?;
        }
        if run.script.is_some() && setup.faults.iter().any(Fault::draws_states) {
            let mut drawing = run.clone();
            drawing.start = Start::Random;
            input.admit_graph(registry, &drawing)?;
        }
        // A root that the program cannot see must be a node all the same, but makes no other run.
        if run.root.is_some() && !self.program.sees_instance(registry) {
            input.admit_graph(registry, &run)?;
            run.root = None;
        }
        Ok(Experiment::new(run, setup).made_here())
    }

    fn set_monitoring(&self, run: &mut RunSpec) {
        let plan = run.plan();
        run.switch_after = usual_switch_after(run);
        if self.as_published && plan.monitoring == Monitoring::Notices {
            run.switch_after = Some(1);
            if !self.clock_test {
                run.monitor_view = MonitorView::Replicas;
            }
        }
        if let Some(Threshold(given)) = self.switch_after {
            run.switch_after = given;
        }
        // Only a mode with monitors has a view, and so the markers that follow from it.
        if let Some(given) = self.monitor_view
            && plan.is_monitored()
        {
            run.monitor_view = given;
        }
        run.markers =
            self.markers || self.as_published || run.monitor_view == MonitorView::Replicas;
    }

    fn setup(&self, input: &Input, environment: &Environment) -> Outcome<Setup> {
        let cluster = environment.cluster.as_ref();
        let graph = self.graph()?;
        let is_part_file = matches!(self.partition, PartitionSpec::File(_));
        Ok(Setup {
            backend: environment.backend,
            graph: graph.to_string(),
            graph_seed: self.graph_seed,
            nodes: input.source.graph.node_count(),
            graph_checksum: input.source.checksum.clone(),
            weights: self.read.weights.as_ref().map(ToString::to_string),
            unweighted_checksum: self
                .read
                .depends_on_seed()
                .then(|| input.source.graph.unweighted_checksum()),
            names_checksum: input.source.names_checksum.clone(),
            partition: self.partition.to_string(),
            partition_checksum: is_part_file.then(|| input.partition_checksum()),
            script_checksum: None,
            start_file: self.start.file.as_ref().map(|path| path.display().to_string()),
            start_checksum: input.start.as_ref().map(|rows| rows.checksum()),
            delays: Delays { rtt: self.rtt.clone(), monitor_rtt: self.monitor_rtt.clone() },
            faults: self.fault.clone(),
            store: cluster.map(|cluster| cluster.store.clone()),
            cluster: cluster.map(|cluster| cluster.description.clone()),
            hosts: environment.hosts.as_ref().map(Hosts::to_string),
            run_id: self.run_id.clone(),
            keep: self.keep,
            ..self.servers.setup(cluster)?
        })
    }

    /// The runs of a command share its flags, and each takes those that mean something to it.
    /// This finds a flag or a fault that none of `runs` uses.
    pub fn check_used(cases: &[&Self], runs: &[&Experiment]) -> Outcome<()> {
        for setting in SETTINGS.iter() {
            let Some(need) = setting.need else { continue };
            let is_given = cases.iter().any(|case| case.given.0.contains(&setting.flag));
            if is_given && !runs.iter().any(|run| setting.is_used_by(run)) {
                let why = format!("--{} needs {}", setting.flag, need.words);
                if !need.is_lenient {
                    return Err(Failure::bad_input(why));
                }
                tracing::warn!("{why}, so it is ignored");
            }
        }
        if cases.iter().any(|case| case.as_published)
            && !runs.iter().any(|spec| spec.run.plan().locks)
        {
            return Err(Failure::bad_input("--as-published needs a mode with locks"));
        }
        let most_monitors = runs.iter().map(|spec| spec.run.monitor_count()).max().unwrap_or(0);
        let mut faults = cases.iter().flat_map(|case| &case.fault);
        match faults.find(|fault| !fault.can_strike_with(most_monitors)) {
            Some(fault) if most_monitors == 0 => {
                Err(refuse(fault, "only the rollback modes and --predicate have monitors"))
            }
            Some(fault) => {
                Err(refuse(fault, format_args!("the monitors are 0 to {}", most_monitors - 1)))
            }
            None => Ok(()),
        }
    }
}

/// The flags that were typed, without their dashes.
#[derive(Clone)]
struct Given(BTreeSet<String>);

impl clap::Args for Given {
    fn augment_args(command: Command) -> Command {
        command
    }

    fn augment_args_for_update(command: Command) -> Command {
        command
    }
}

impl FromArgMatches for Given {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let ids = matches.ids().map(clap::Id::as_str);
        let typed = ids.filter(|id| matches.value_source(id) == Some(ValueSource::CommandLine));
        Ok(Self(typed.map(|id| id.replace('_', "-")).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

fn refuse(fault: &Fault, why: impl std::fmt::Display) -> Failure {
    Failure::bad_input(format_args!("--fault '{fault}': {why}"))
}

pub fn usual_clients(nodes: usize) -> u32 {
    RunSpec::default().clients.min(nodes.try_into().unwrap_or(u32::MAX))
}

/// A watched run is there to have single nodes damaged from outside, which takes a key for each.
pub fn usual_layout(run: &RunSpec) -> Layout {
    if run.plan().engine == Engine::Fast && !run.watch { Layout::Packed } else { Layout::Nodes }
}

pub fn usual_switch_after(run: &RunSpec) -> Option<u64> {
    (run.plan().monitoring == Monitoring::Switches).then_some(3)
}

pub(super) fn one_of<T>(names: &'static [&'static str]) -> impl TypedValueParser<Value = T>
where
    T: FromStr<Err: std::error::Error + Send + Sync + 'static> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(names).try_map(|name| name.parse::<T>())
}

/// For a value that may read a file. `--vary` parses each flag many times, and a pipe can be read
/// only once.
fn parse_once<T: FromStr + Clone + 'static>(text: &str) -> Result<T, T::Err> {
    thread_local! {
        static PARSED: RefCell<Vec<(String, Box<dyn Any>)>> = RefCell::default();
    }
    PARSED.with_borrow_mut(|parsed| {
        let mut same_text = parsed.iter().filter(|(earlier, _)| earlier == text);
        if let Some(value) = same_text.find_map(|(_, value)| value.downcast_ref::<T>()) {
            return Ok(value.clone());
        }
        let value: T = text.parse()?;
        parsed.push((text.to_owned(), Box::new(value.clone())));
        Ok(value)
    })
}

fn role_count() -> impl TypedValueParser<Value = u32> {
    clap::value_parser!(u32).range(1..=i64::from(RunSpec::MAX_ROLES))
}

/// A number of notices, or `never`.
#[derive(Clone, Copy)]
struct Threshold(Option<u64>);

impl FromStr for Threshold {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.eq_ignore_ascii_case("never") {
            return Ok(Self(None));
        }
        text.parse().map(|count| Self(Some(count))).map_err(|_| "write a whole number, or never")
    }
}

/// A duration, or `none`.
#[derive(Clone, Copy)]
struct Limit(Option<Duration>);

impl FromStr for Limit {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let limit = (text != "none").then(|| parse_positive_duration(text));
        limit.transpose().map(Self).map_err(|why| format!("{why}; for no limit, write none"))
    }
}
