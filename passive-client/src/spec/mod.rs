//! What a run is asked to do. Every role reads it from the run's manifest.

mod mode;
mod predicate;
mod role;
mod validate;

use std::collections::BTreeMap;
use std::time::Duration;

pub use mode::{Engine, Mode, Monitoring, Plan};
use passive_program::{Pick, named_choices};
pub use predicate::{BadPredicate, Predicate, Term};
pub use role::Role;
use serde::{Deserialize, Serialize};
pub use validate::InvalidSetting;

/// The newest format of a run's records, its spec among them.
pub const FORMAT: u64 = 3;

named_choices! {
    /// How the store holds the nodes' states.
    Layout {
        /// One key for each node.
        Nodes = "nodes",
        /// Many nodes in one record. Only the fast engine has it.
        Packed = "packed",
    }
}

named_choices! {
    /// What the monitors judge.
    MonitorView {
        /// The counters that the clients read under their locks, which show true overlaps only.
        Clients = "clients",
        /// Also the markers as the replicas may hold them, as the monitors of the paper's authors
        /// do. It needs `markers`.
        Replicas = "replicas",
    }
}

named_choices! {
    /// How requests reach the replicas.
    Route {
        /// As Voldemort's Java client does: the first replica first.
        Master = "master",
        /// As the paper says: all replicas at once.
        Fanout = "fanout",
    }
}

named_choices! {
    /// The states that a run starts from.
    Start {
        /// The program's start state.
        Zero = "zero",
        /// Arbitrary states, drawn from the seed.
        Random = "random",
        /// The states given to [`Run::load`](crate::run::Run::load).
        File = "file",
    }
}

named_choices! {
    /// Whether a client passes over nodes whose neighbours have not changed.
    Skip {
        /// It visits every node.
        None = "none",
        /// It trusts time stamps in the store. A lost or future stamp can stop a run for good.
        Paper = "paper",
        /// It keeps its own stamps in memory, and ignores the hints on every fourth sweep.
        Safe = "safe",
    }
}

/// The settings of one run. Start from [`RunSpec::default`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct RunSpec {
    /// A name in the [`Registry`](crate::Registry), or what errors call the `script`.
    pub program: String,
    /// The program as a script in Starlark. It needs the feature `scripts`.
    pub script: Option<String>,
    /// Values for the program's parameters, in place of their defaults.
    pub params: BTreeMap<String, String>,
    /// The root's [name](crate::Graph::name). Without one, the root is node 0.
    pub root: Option<String>,
    /// How clients execute it.
    pub mode: Mode,
    /// How their requests reach the replicas.
    pub route: Route,
    /// Reads and writes required, in place of the mode's own.
    pub quorum: Option<(usize, usize)>,
    /// The states to start from.
    pub start: Start,
    /// General colouring's choice.
    #[serde(default = "Pick::unrecorded")]
    pub pick: Pick,
    /// Every random stream derives from this.
    pub seed: u64,
    /// The number of clients.
    pub clients: u32,
    /// The number of client machines. Each has a block of consecutive clients.
    pub machines: u32,
    /// The number of monitors, in the modes that have any.
    pub monitors: u32,
    /// Whether each machine's program traffic goes through a proxy.
    pub proxied: bool,
    /// The shortest round trip that a proxy adds. With `far_rtt` it sizes pools.
    pub near_rtt: Duration,
    /// The longest round trip that a proxy adds. Back-off and waits are counted in it.
    pub far_rtt: Duration,
    /// How long a request may take beyond the added round trip.
    pub timeout: Duration,
    /// Whether each lock section writes the two markers of the paper's authors.
    pub markers: bool,
    /// What the monitors judge.
    pub monitor_view: MonitorView,
    /// In `color-once`, whether a client spares the lock of a neighbour that has its colour.
    pub lock_uncolored: bool,
    /// In `rollback` and `adaptive`, the notices after which a client changes to sequential
    /// consistency. `None` is never.
    pub switch_after: Option<u64>,
    /// Whether quiet nodes are passed over.
    pub skip: Skip,
    /// Whether monitors compare wall-clock times in place of counters.
    pub clock_test: bool,
    /// How far wall clocks may disagree, for `clock_test`, `skip` and `predicates`.
    pub skew_bound: Duration,
    /// Whether clients log the versions that each write rested on.
    pub audit: bool,
    /// Whether clients log every move with the states that it read.
    pub trace: bool,
    /// What should never hold. Monitor 0 watches them, in every mode.
    pub predicates: Vec<Predicate>,
    /// In `fast`, the most requests that a client keeps open to one node.
    pub in_flight: usize,
    /// In `fast`, how the store holds the states.
    pub layout: Layout,
    /// Whether clients stay up after termination, until the run is stopped.
    pub watch: bool,
    /// For how long a program that never falls silent runs. No other program takes it.
    pub observe: Option<Duration>,
    /// When to end a run that has not terminated.
    pub time_limit: Option<Duration>,
    /// Whether a run without a time limit goes on when it is plainly in livelock.
    pub runs_on_in_livelock: bool,
    /// Only for repeating the earliest results, which have no identity. Their clients went around
    /// the proxy to mend their own records, and their detector ended the run a request sooner.
    pub earliest_timing: bool,
    /// Whether the run keeps a [`Timeline`](crate::run::Timeline), to time recoveries by.
    pub times_recovery: bool,
    /// Whether a fault may change the graph, so that clients must look out for that.
    pub changes_graph: bool,
    /// How long to wait for a role or a replica before the run fails.
    pub give_up_after: Option<Duration>,
    /// The longest pause between two signs of life from a role.
    pub heartbeat: Duration,
    /// Whatever else the caller wants to find again in the manifest.
    pub notes: serde_json::Value,
}

impl Default for RunSpec {
    fn default() -> Self {
        Self {
            program: "coloring".to_owned(),
            script: None,
            params: BTreeMap::new(),
            root: None,
            mode: Mode::default(),
            route: Route::default(),
            quorum: None,
            start: Start::default(),
            pick: Pick::default(),
            seed: 1,
            clients: 30,
            machines: 6,
            monitors: 3,
            proxied: false,
            near_rtt: Duration::ZERO,
            far_rtt: Duration::ZERO,
            timeout: Duration::from_secs(5),
            markers: false,
            monitor_view: MonitorView::default(),
            lock_uncolored: false,
            switch_after: None,
            skip: Skip::default(),
            clock_test: false,
            skew_bound: Duration::from_millis(10),
            audit: false,
            trace: false,
            predicates: Vec::new(),
            in_flight: 32,
            layout: Layout::default(),
            watch: false,
            observe: None,
            time_limit: None,
            runs_on_in_livelock: false,
            earliest_timing: false,
            times_recovery: false,
            changes_graph: false,
            give_up_after: Some(Duration::from_secs(600)),
            heartbeat: Duration::from_secs(1),
            notes: serde_json::Value::Null,
        }
    }
}

impl RunSpec {
    /// The most clients, machines or monitors in one run.
    pub const MAX_ROLES: u32 = 4096;
    /// The longest round trip, timeout, skew bound or heartbeat.
    pub const MAX_INTERVAL: Duration = Duration::from_secs(3600);

    /// What the run's mode means.
    pub fn plan(&self) -> Plan {
        self.mode.plan()
    }

    /// The reads and writes required, on a store with `replicas` copies of each key.
    pub fn quorum_for(&self, replicas: usize) -> (usize, usize) {
        self.quorum.unwrap_or((1, if self.plan().writes_to_all { replicas } else { 1 }))
    }

    /// The machine that hosts `client`.
    pub fn machine_of(&self, client: u32) -> u32 {
        (u64::from(client) * u64::from(self.machines) / u64::from(self.clients)) as u32
    }

    /// The clients that `machine` hosts.
    pub fn clients_on(&self, machine: u32) -> Vec<u32> {
        (0..self.clients).filter(|&client| self.machine_of(client) == machine).collect()
    }

    /// The connections that a client with `own_nodes` nodes opens to each server before the start,
    /// so that no handshake is timed.
    pub fn connections_to_each_server(&self, own_nodes: usize) -> usize {
        const SPARE: usize = 3;
        match (self.plan().engine, self.route) {
            (Engine::Fast, _) if self.is_packed() => self.in_flight.min(SPARE),
            (Engine::Fast, _) => self.in_flight.min(own_nodes + SPARE),
            (Engine::Paper, Route::Master) => SPARE,
            // Each near answer leaves a request open to every far node.
            (Engine::Paper, Route::Fanout) => {
                let near = self.near_rtt.max(Duration::from_micros(500));
                SPARE + (self.far_rtt.div_duration_f64(near).ceil() as usize).min(128)
            }
        }
    }

    /// The notices after which a client changes to sequential consistency, if this run's ever do.
    pub fn notices_to_switch(&self) -> Option<u64> {
        if self.plan().may_switch() { self.switch_after } else { None }
    }

    /// How long to observe a program that never falls silent, if nobody says. A token goes round a
    /// ring of 30 nodes several times in that, even with locks.
    pub fn usual_observation(&self) -> Duration {
        6000 * self.far_rtt.max(Duration::from_millis(1))
    }

    /// When the detector ends the run, unless it has terminated. An observed run goes on until the
    /// writes that landed in time have been acknowledged, and so are in the journals.
    pub(crate) fn deadline(&self) -> Option<Duration> {
        let acknowledged = 4 * self.far_rtt + Duration::from_millis(100);
        self.observe.map(|span| span.saturating_add(acknowledged)).or(self.time_limit)
    }

    pub(crate) fn is_packed(&self) -> bool {
        self.plan().engine == Engine::Fast && self.layout == Layout::Packed
    }

    /// Whether clients log the versions on which each move rested.
    pub(crate) fn logs_reads(&self) -> bool {
        self.audit || self.trace
    }

    /// How long a role may be silent before it counts as gone.
    pub(crate) fn lease(&self) -> Duration {
        3 * self.heartbeat + Duration::from_secs(2)
    }

    /// The pause between polls. It grows with the run, so that control traffic stays a small
    /// share of a long run and a short one still ends promptly.
    pub(crate) fn poll_interval(&self, elapsed: Duration) -> Duration {
        (elapsed / 20).clamp(Duration::from_millis(20), self.heartbeat)
    }

    /// The pause between two reports of a role that has no news.
    pub(crate) fn report_interval(&self, elapsed: Duration) -> Duration {
        (elapsed / 4).max(Duration::from_millis(500)).min(self.heartbeat)
    }

    /// How long a request of the program, or a monitor's answer, may take.
    pub(crate) fn request_timeout(&self) -> Duration {
        self.timeout + 2 * self.far_rtt
    }

    /// How many monitors the run has: those of its mode, or else one for its predicates.
    pub fn monitor_count(&self) -> u32 {
        if self.plan().is_monitored() {
            self.monitors
        } else {
            (!self.predicates.is_empty()).into()
        }
    }
}
