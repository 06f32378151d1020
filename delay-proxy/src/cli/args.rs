//! The flags.

use std::fmt::Display;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use voldemort_proto::NodeOverride;
use voldemort_proto::env::Address;

use super::ctl::Ctl;
use crate::TimerKind;
use crate::model::{Bandwidth, Change, Delay, Event, Fault, parse_duration};

const DELAYS: &str = "Delays and faults";

const AFTER_HELP: &str = "\
A DELAY is a duration (250us, 2.5ms), or uniform:MIN:MAX, normal:MEAN:SD, lognormal:MEAN:SD,
exponential:MEAN, gamma:MEAN:SD, pareto:MIN:SHAPE, samples:A:B:... or file:PATH, with a constant in
front if you like: 45ms+exponential:5ms. A mixture is written '95% 2ms else 80ms'.
--rtt is a round trip; --up and --down are one-way.
A node's ID is its id in cluster.xml; with --forward, the place of that flag, from 0.";

/// The proxy's flags, to flatten into a command.
#[derive(Clone, Debug, clap::Args)]
#[command(about = None, long_about = None, after_help = AFTER_HELP)]
#[group(id = "proxy")]
#[non_exhaustive]
pub struct Args {
    #[command(subcommand)]
    pub(super) command: Option<Command>,

    /// The Voldemort cluster to stand in front of: tcp://HOST:PORT[,...]
    #[arg(long, env = "VLAB_BOOTSTRAP", value_name = "URL")]
    pub bootstrap: Option<String>,
    /// Dial a node here, rather than where cluster.xml says
    #[arg(long, env = "VLAB_NODE_ADDR", value_name = "ID=HOST[:PORT]", value_delimiter = ',')]
    pub node_addr: Vec<NodeOverride>,
    /// How long to wait for the cluster's metadata
    #[arg(long, env = "VLAB_TIMEOUT", default_value = "5s", value_name = "DURATION", value_parser = parse_duration)]
    pub timeout: Duration,
    /// Where clients bootstrap; the i-th node is at this port + 2i, its admin port next [default: 127.0.0.1:16666]
    #[arg(long, value_name = "HOST:PORT", conflicts_with = "forward")]
    pub listen: Option<Address>,
    /// The host that clients are told to dial; a wildcard --listen needs it
    #[arg(long, value_name = "HOST", conflicts_with = "forward")]
    pub(super) advertise: Option<String>,
    /// Relay any TCP service instead of a cluster; repeat for more
    #[arg(long, value_name = "[HOST:]PORT=HOST:PORT")]
    pub(super) forward: Vec<Forward>,
    /// Serve the HTTP API that `ctl` uses on this loopback address
    #[arg(long, value_name = "HOST:PORT")]
    pub control: Option<Address>,
    /// After Ctrl-C or SIGTERM, how long to go on delivering what is under way
    #[arg(long, default_value = "10s", value_name = "DURATION", value_parser = parse_duration)]
    pub(super) drain: Duration,
    /// What wakes the relay at a deadline
    #[arg(long, value_enum, default_value = "native")]
    pub(super) timer: TimerKind,
    /// Changes nothing: standard output is always JSON lines
    #[arg(long, global = true)]
    json: bool,

    #[command(flatten)]
    pub(super) every_node: LinkFlags,
    /// One node's added round trip
    #[arg(long, value_name = "ID=DELAY", help_heading = DELAYS)]
    pub(super) node_rtt: Vec<ForNode<Delay>>,
    /// One node's one-way delay, towards it
    #[arg(long, value_name = "ID=DELAY", help_heading = DELAYS)]
    pub(super) node_up: Vec<ForNode<Delay>>,
    /// One node's one-way delay, from it
    #[arg(long, value_name = "ID=DELAY", help_heading = DELAYS)]
    pub(super) node_down: Vec<ForNode<Delay>>,
    /// One node's bandwidth cap
    #[arg(long, value_name = "ID=RATE", help_heading = DELAYS)]
    pub(super) node_bandwidth: Vec<ForNode<Bandwidth>>,
    /// One node's fault
    #[arg(long, value_name = "ID=FAULT", help_heading = DELAYS)]
    pub(super) node_fault: Vec<ForNode<Fault>>,
    /// Plan a change, timed from the ready line: "30s cut node 2 for 10s", "1m rtt 80ms"
    #[arg(long, value_name = "EVENT", help_heading = DELAYS, allow_hyphen_values = true)]
    pub(super) at: Vec<Event>,
    /// Read delays, faults and a timetable from a TOML file; flags override it
    #[arg(long, value_name = "FILE", help_heading = DELAYS)]
    pub(super) config: Option<PathBuf>,
    /// The seed of every delay drawn [default: 1]
    #[arg(long, help_heading = DELAYS)]
    pub(super) seed: Option<u64>,
}

impl Args {
    /// Whether the `ctl` subcommand was given.
    pub fn is_ctl(&self) -> bool {
        self.command.is_some()
    }

    /// Whether any flag says what to relay besides a cluster, or sets a delay or a fault. A caller
    /// that takes those from elsewhere should refuse them rather than ignore them.
    pub fn shapes_links(&self) -> bool {
        let others = self.forward.len() + self.at.len() + self.per_node().count();
        others > 0
            || self.every_node.change() != Change::default()
            || self.config.is_some()
            || self.seed.is_some()
    }

    /// In an order that lets a one-way delay stand beside a round trip.
    pub(super) fn per_node(&self) -> impl Iterator<Item = (&str, Change)> {
        fn each<T: Clone>(
            flags: &[ForNode<T>],
            change: fn(T) -> Change,
        ) -> impl Iterator<Item = (&str, Change)> {
            flags.iter().map(move |flag| (flag.node.as_str(), change(flag.value.clone())))
        }
        each(&self.node_rtt, Change::rtt)
            .chain(each(&self.node_up, |up| Change { up: Some(up), ..Change::default() }))
            .chain(each(&self.node_down, |down| Change { down: Some(down), ..Change::default() }))
            .chain(each(&self.node_bandwidth, |cap| Change {
                bandwidth: Some(cap),
                ..Change::default()
            }))
            .chain(each(&self.node_fault, Change::fault))
    }
}

#[derive(Clone, Debug, clap::Subcommand)]
pub(super) enum Command {
    /// Change a running proxy, or read its counters.
    #[command(after_help = AFTER_HELP)]
    Ctl(Ctl),
}

#[derive(Clone, Debug, clap::Args)]
pub(super) struct LinkFlags {
    /// Added round trip, split evenly between the two directions
    #[arg(long, value_name = "DELAY", help_heading = DELAYS, allow_hyphen_values = true)]
    rtt: Option<Delay>,
    /// One-way delay towards the server, in place of half of --rtt
    #[arg(long, value_name = "DELAY", help_heading = DELAYS, allow_hyphen_values = true)]
    up: Option<Delay>,
    /// One-way delay from the server, in place of half of --rtt
    #[arg(long, value_name = "DELAY", help_heading = DELAYS, allow_hyphen_values = true)]
    down: Option<Delay>,
    /// Cap on each direction of each node: 10Mbit, 500kB (a second), or none
    #[arg(long, value_name = "RATE", help_heading = DELAYS, allow_hyphen_values = true)]
    bandwidth: Option<Bandwidth>,
    /// stall, blackhole, cut or none
    #[arg(long, help_heading = DELAYS)]
    fault: Option<Fault>,
}

impl LinkFlags {
    pub fn change(&self) -> Change {
        let Self { rtt, up, down, bandwidth, fault } = self.clone();
        Change { rtt, up, down, bandwidth, fault }
    }
}

#[derive(Clone, Debug)]
pub(super) struct ForNode<T> {
    node: String,
    value: T,
}

impl<T: FromStr<Err: Display>> FromStr for ForNode<T> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (node, value) = text.split_once('=').ok_or("write the node's id, `=` and the value")?;
        Ok(Self { node: node.to_owned(), value: value.parse().map_err(|why| format!("{why}"))? })
    }
}

#[derive(Clone, Debug)]
pub(super) struct Forward {
    pub listen: Address,
    pub upstream: Address,
}

impl FromStr for Forward {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (listen, upstream) = text.split_once('=').ok_or("write LISTEN=UPSTREAM")?;
        let address = |text: &str| text.parse::<Address>().map_err(|why| why.to_string());
        let listen = match listen.parse() {
            Ok(port) => Address::new("127.0.0.1", port),
            Err(_) => address(listen)?,
        };
        Ok(Self { listen, upstream: address(upstream)? })
    }
}
