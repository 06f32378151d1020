//! The timetable of faults that `--fault` gives a run.

mod parse;
mod strikes;

use std::fmt;
use std::time::Duration;

use delay_proxy::model::{self, Change, Event, Timetable};
use passive_client::run::RunSpec;
use serde::{Deserialize, Serialize};
pub use strikes::{NamedFaultAction, Repeat, rehearse};

use super::{ClusterFacts, Setup};

pub const HELP: &str = "A fault to inject. Repeat it for a timetable. After `at TIME` comes one of:
  corrupt 10% | corrupt 3 nodes | corrupt node NAME
  add edge A B [weight W] | remove edge A B | rewire 1%
  lose 5% [node N] for 10s
  hold 5% by 2s [node N] for 10s
  freeze node N for 10s
  cut|stall|blackhole [node N|monitor I] [machine M] for 10s
  reset [node N|monitor I] [machine M]
  skew machine M by -2s for 10s
  crash client I|machine M|proxy M|monitor I|detector|node N [empty] for 10s
Those of the first two lines can also wait until the system is stable, and strike again:
  at converged corrupt 5% [20 times]
  [at TIME] every 5s corrupt 1% for 10m";

/// One line of the timetable.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Fault {
    text: String,
    verb: String,
    /// Whether it waits for a stable system. `at` is then zero.
    pub waits: bool,
    pub at: Duration,
    pub repeat: Repeat,
    pub lasting: Duration,
    pub kind: Kind,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    OnGraph(NamedFaultAction),
    /// Replica writes are lost, or with `held_by` land that much later.
    Writes {
        share: f64,
        held_by: Option<Duration>,
        node: Option<u16>,
    },
    Freeze {
        node: u16,
    },
    Link {
        fault: model::Fault,
        to: Option<Target>,
        machine: Option<u32>,
    },
    Skew {
        machine: u32,
        micros: i64,
    },
    Crash {
        target: Target,
        empty: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Client(u32),
    /// Its clients and its proxy.
    Machine(u32),
    Proxy(u32),
    Monitor(u32),
    Detector,
    Node(u16),
}

impl Fault {
    pub fn end(&self) -> Duration {
        self.at + self.lasting
    }

    /// `None` unless it strikes the nodes or the graph.
    pub fn action(&self) -> Option<&NamedFaultAction> {
        if let Kind::OnGraph(named) = &self.kind { Some(named) } else { None }
    }

    pub fn changes_graph(&self) -> bool {
        self.action().is_some_and(NamedFaultAction::changes_graph)
    }

    /// Its verb.
    pub fn kind_name(&self) -> &str {
        &self.verb
    }

    fn targets(&self) -> Vec<Target> {
        match self.kind {
            Kind::OnGraph(_) => Vec::new(),
            Kind::Writes { node, .. } => node.into_iter().map(Target::Node).collect(),
            Kind::Freeze { node } => vec![Target::Node(node)],
            Kind::Link { to, machine, .. } => {
                to.into_iter().chain(machine.map(Target::Machine)).collect()
            }
            Kind::Skew { machine, .. } => vec![Target::Machine(machine)],
            Kind::Crash { target, .. } => vec![target],
        }
    }

    /// False if it names a monitor beyond the first `monitors`. The modes of a command share its
    /// faults, so such a run is made all the same, and has nothing to recover from.
    pub fn can_strike_with(&self, monitors: u32) -> bool {
        !self
            .targets()
            .iter()
            .any(|target| matches!(*target, Target::Monitor(id) if id >= monitors))
    }

    pub fn draws_states(&self) -> bool {
        self.action().is_some_and(|named| !named.changes_graph())
    }

    pub fn needs_proxy(&self) -> bool {
        matches!(self.kind, Kind::Link { .. } | Kind::Crash { target: Target::Proxy(_), .. })
    }

    /// Whether it happens inside a server, where vlab cannot reach on somebody's cluster.
    fn needs_standin(&self) -> bool {
        use Kind::*;
        use Target::Node;
        matches!(self.kind, Writes { .. } | Freeze { .. } | Crash { target: Node(_), .. })
    }

    /// Refuses a fault that names something that the run lacks, or that is out of its reach.
    pub fn check(
        &self,
        spec: &RunSpec,
        setup: &Setup,
        cluster: Option<&ClusterFacts>,
    ) -> Result<(), String> {
        if self.needs_standin() && cluster.is_some() {
            return Err(
                "it happens inside a server, so it needs the run's own stand-in or --sim; \
                        on a cluster, use cut, stall or blackhole"
                    .to_owned(),
            );
        }
        let last_strike = match self.repeat {
            Repeat::Every(period) => self.at + period * (self.strike_count() - 1),
            Repeat::Times(_) => self.at,
        };
        if spec.observe.or(spec.time_limit).is_some_and(|limit| last_strike >= limit) {
            let flag = if spec.observe.is_some() { "--observe" } else { "--time-limit" };
            return Err(format!("{flag} would end the run before it has struck"));
        }
        if spec.observe.is_some() && (self.waits || matches!(self.repeat, Repeat::Times(2..))) {
            return Err(format!(
                "it waits until no node is enabled, and {} never falls silent; give each strike a time",
                spec.program
            ));
        }
        if self.changes_graph() && (spec.audit || spec.trace) {
            return Err("--audit and --trace need a graph that does not change".to_owned());
        }
        let own_nodes = || (0..setup.servers as u16).collect();
        let nodes: Vec<u16> = cluster.map_or_else(own_nodes, |cluster| cluster.nodes.clone());
        for target in self.targets() {
            let (kind, id, count) = match target {
                Target::Client(id) => ("clients", id, spec.clients),
                Target::Machine(id) | Target::Proxy(id) => ("machines", id, spec.machines),
                Target::Node(id) if !nodes.contains(&id) => {
                    return Err(format!("the cluster's nodes are {nodes:?}"));
                }
                Target::Node(_) | Target::Monitor(_) | Target::Detector => continue,
            };
            if id >= count {
                return Err(format!("this run's {kind} are 0 to {}", count - 1));
            }
        }
        Ok(())
    }

    pub fn crashes(&self, wanted: &[Target]) -> bool {
        matches!(self.kind, Kind::Crash { target, .. } if wanted.contains(&target))
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl From<Fault> for String {
    fn from(fault: Fault) -> Self {
        fault.text
    }
}

/// What a machine's proxy calls its link to `target`.
pub fn link_name(target: Target) -> String {
    match target {
        Target::Node(id) => id.to_string(),
        Target::Monitor(id) => format!("monitor-{id}"),
        other => format!("{other:?}"),
    }
}

/// The part of the timetable that the proxy of `machine` carries out.
pub fn of_proxy(faults: &[Fault], machine: u32) -> Timetable {
    let event = |planned: &Fault| {
        let Kind::Link { fault, to, machine: only } = planned.kind else { return None };
        let mut event = Event::new(planned.at, Change::fault(fault));
        event.link = to.map(link_name);
        event.lasting = Some(planned.lasting).filter(|lasting| !lasting.is_zero());
        only.is_none_or(|only| only == machine).then_some(event)
    };
    faults.iter().filter_map(event).collect()
}
