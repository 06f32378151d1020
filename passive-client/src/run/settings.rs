//! What a run is asked to do. Every role reads it from the run's manifest.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::RunError;

/// A name that is none of the choices.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{given:?} is not one of {}", choices.join(", "))]
pub struct UnknownName {
    given: String,
    choices: &'static [&'static str],
}

/// An enum whose variants have fixed names, on the command line and in records. The first is the
/// default.
macro_rules! named_choices {
    ($(#[$doc:meta])* $kind:ident { $($(#[$about:meta])* $variant:ident = $name:literal,)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum $kind {
            #[default]
            $($(#[$about])* #[serde(rename = $name)] $variant,)+
        }

        impl $kind {
            /// The name of each choice.
            pub const NAMES: &[&str] = &[$($name),+];
        }

        impl std::fmt::Display for $kind {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(match self { $(Self::$variant => $name,)+ })
            }
        }

        impl std::str::FromStr for $kind {
            type Err = UnknownName;

            fn from_str(text: &str) -> Result<Self, UnknownName> {
                match text {
                    $($name => Ok(Self::$variant),)+
                    _ => Err(UnknownName { given: text.to_owned(), choices: Self::NAMES }),
                }
            }
        }
    };
}

named_choices! {
    /// How clients execute the program.
    Mode {
        /// R=1, W=1, no locks.
        EveAs = "eve-as",
        /// R=1, W=N, with locks.
        Seq = "seq",
        /// R=1, W=1, with locks.
        EveS = "eve-s",
        /// As `eve-s`; monitors report overlaps, and a client that is still reading starts over.
        Rollback = "rollback",
        /// As `rollback`, and each write waits for the monitors' grant.
        RollbackStrict = "rollback-strict",
        /// R=1, W=1, no locks, in rounds of batched reads and parallel writes.
        Fast = "fast",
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
    }
}

named_choices! {
    /// Which free colour general colouring takes.
    Pick {
        /// The smallest.
        Least = "least",
        /// Any.
        Random = "random",
        /// Any; but a single free colour only every other time.
        Coin = "coin",
        /// The largest up to the graph's largest degree, even without a clash.
        Greedy = "greedy",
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

impl Mode {
    /// Whether clients take the lock of each cut edge.
    pub fn locks(self) -> bool {
        !matches!(self, Self::EveAs | Self::Fast)
    }

    /// Whether clients report to monitors.
    pub fn is_monitored(self) -> bool {
        matches!(self, Self::Rollback | Self::RollbackStrict)
    }
}

/// The settings of one run. Start from [`Settings::default`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Settings {
    /// A name in the [`Registry`](crate::Registry).
    pub program: String,
    /// How clients execute it.
    pub mode: Mode,
    /// How their requests reach the replicas.
    pub route: Route,
    /// Reads and writes required, in place of the mode's own.
    pub quorum: Option<(usize, usize)>,
    /// The states to start from.
    pub start: Start,
    /// General colouring's choice.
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
    /// The longest round trip that a proxy adds. Back-off and patience are counted in it.
    pub far_rtt: Duration,
    /// How long a request may take beyond the added round trip.
    pub timeout: Duration,
    /// Whether each lock section writes the two markers of the paper's authors.
    pub markers: bool,
    /// Whether quiet nodes are passed over.
    pub skip: Skip,
    /// Whether monitors compare wall-clock times in place of counters.
    pub clock_test: bool,
    /// How far wall clocks may disagree, for `clock_test` and `skip`.
    pub skew_bound: Duration,
    /// Whether clients log the versions that each write rested on.
    pub audit: bool,
    /// In `fast`, the most requests that a client keeps open to one node.
    pub in_flight: usize,
    /// Whether clients stay up after termination, until the run is stopped.
    pub watch: bool,
    /// When to end a run that has not terminated.
    pub time_limit: Option<Duration>,
    /// Whether collecting finds the periods without an enabled node, to time recoveries by.
    pub times_recovery: bool,
    /// How long to wait for a role or a replica before the run fails.
    pub give_up_after: Option<Duration>,
    /// The longest pause between two signs of life from a role.
    pub heartbeat: Duration,
    /// Whatever else the caller wants to find again in the manifest.
    pub notes: serde_json::Value,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            program: "coloring".to_owned(),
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
            skip: Skip::default(),
            clock_test: false,
            skew_bound: Duration::from_millis(10),
            audit: false,
            in_flight: 32,
            watch: false,
            time_limit: None,
            times_recovery: false,
            give_up_after: Some(Duration::from_secs(600)),
            heartbeat: Duration::from_secs(1),
            notes: serde_json::Value::Null,
        }
    }
}

impl Settings {
    /// The most clients, machines or monitors in one run.
    pub const MAX_ROLES: u32 = 4096;
    /// The longest round trip, timeout, skew bound or heartbeat.
    pub const MAX_INTERVAL: Duration = Duration::from_secs(3600);

    /// The reads and writes required, on a store with `replicas` copies of each key.
    pub fn quorum_for(&self, replicas: usize) -> (usize, usize) {
        self.quorum.unwrap_or((1, if self.mode == Mode::Seq { replicas } else { 1 }))
    }

    /// The machine that hosts `client`.
    pub fn machine_of(&self, client: u32) -> u32 {
        (u64::from(client) * u64::from(self.machines) / u64::from(self.clients)) as u32
    }

    /// The clients that `machine` hosts.
    pub fn clients_on(&self, machine: u32) -> Vec<u32> {
        (0..self.clients).filter(|&client| self.machine_of(client) == machine).collect()
    }

    /// Refuses settings that no run can have, on a store with `replicas` copies of each key.
    pub fn check(&self, replicas: usize) -> Result<(), RunError> {
        let refuse = |reason: String| Err(RunError::Settings(reason));
        let counts = [
            ("clients", self.clients as usize),
            ("machines", self.machines as usize),
            ("monitors", self.monitors as usize),
            ("in-flight", self.in_flight),
        ];
        for (name, count) in counts {
            if !(1..=Self::MAX_ROLES as usize).contains(&count) {
                return refuse(format!("--{name} is {count}; it must be 1 to {}", Self::MAX_ROLES));
            }
        }
        let intervals = [
            ("rtt", self.far_rtt.max(self.near_rtt)),
            ("timeout", self.timeout),
            ("skew-bound", self.skew_bound),
            ("heartbeat", self.heartbeat),
        ];
        if let Some((name, _)) = intervals.iter().find(|(_, time)| *time > Self::MAX_INTERVAL) {
            return refuse(format!("--{name} must be at most 1h"));
        }
        if self.heartbeat < Duration::from_millis(20) {
            return refuse("--heartbeat must be at least 20ms".to_owned());
        }
        if self.machines > self.clients {
            let (machines, clients) = (self.machines, self.clients);
            return refuse(format!("--machines is {machines}, with only {clients} clients"));
        }
        let (reads, writes) = self.quorum_for(replicas);
        if ![reads, writes].iter().all(|count| (1..=replicas).contains(count)) {
            return refuse(format!(
                "--quorum is {reads},{writes}; each must be 1 to {replicas}, the store's replica count"
            ));
        }
        Ok(())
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

    pub(crate) fn monitor_count(&self) -> u32 {
        if self.mode.is_monitored() { self.monitors } else { 0 }
    }
}
