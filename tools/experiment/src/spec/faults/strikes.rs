//! The faults that strike a run's nodes or its graph.

use std::time::Duration;

use passive_client::Registry;
use passive_client::run::{FaultAction, FaultTurn, RunError};
use vlab_console::exit::{Failure, Outcome};

use super::Fault;
use crate::spec::{Experiment, NamedGraph, Names};

/// A [`FaultAction`], with its nodes as the input names them.
#[derive(Clone, Debug, PartialEq)]
pub enum NamedFaultAction {
    /// One that names no node.
    Drawn(FaultAction),
    CorruptNode(String),
    AddEdge([String; 2], f64),
    RemoveEdge([String; 2]),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Repeat {
    /// Each strike after the first waits until the system is stable again.
    Times(u32),
    /// For as long as the fault lasts, stable or not.
    Every(Duration),
}

impl NamedFaultAction {
    pub fn changes_graph(&self) -> bool {
        match self {
            Self::Drawn(action) => action.changes_graph(),
            Self::CorruptNode(_) => false,
            Self::AddEdge(..) | Self::RemoveEdge(_) => true,
        }
    }

    pub fn numbered(&self, names: &Names, nodes: usize) -> Result<FaultAction, String> {
        let node = |name: &str| {
            names.find(name, nodes).ok_or_else(|| format!("the graph has no node {name:?}"))
        };
        Ok(match self {
            Self::Drawn(action) => *action,
            Self::CorruptNode(name) => FaultAction::CorruptNode(node(name)?),
            Self::AddEdge([a, b], weight) => FaultAction::AddEdge(node(a)?, node(b)?, *weight),
            Self::RemoveEdge([a, b]) => FaultAction::RemoveEdge(node(a)?, node(b)?),
        })
    }
}

impl Fault {
    pub fn strike_count(&self) -> u32 {
        match self.repeat {
            Repeat::Times(count) => count,
            Repeat::Every(period) => {
                self.lasting.as_nanos().div_ceil(period.as_nanos()).try_into().unwrap_or(u32::MAX)
            }
        }
    }

    /// `number` is the fault's place among the run's. What is drawn depends on neither the mode nor
    /// the moment, so that the runs of one seed get the same strikes.
    pub fn turn(&self, action: FaultAction, number: u32, index: u32) -> FaultTurn {
        let mut strike = FaultTurn::new(action, number, index);
        match self.repeat {
            Repeat::Times(1) if !self.waits => strike.stream = self.at.as_nanos() as u64,
            Repeat::Every(_) if index == 0 => strike.steady_for = Some(self.lasting),
            _ => {}
        }
        strike
    }
}

/// Refuses a fault that names no such node or edge, or that gives a graph which the program refuses.
pub fn rehearse(spec: &Experiment, source: &NamedGraph, registry: &Registry) -> Outcome<()> {
    let refuse =
        |fault: &Fault, why: String| Failure::bad_input(format_args!("--fault '{fault}': {why}"));
    let mut timed = Vec::new();
    let mut waiting = Vec::new();
    for (number, fault) in (0..).zip(&spec.setup.faults) {
        let Some(named) = fault.action() else { continue };
        let action = named
            .numbered(source.graph.names(), source.graph.node_count())
            .map_err(|why| refuse(fault, why))?;
        let period = if let Repeat::Every(period) = fault.repeat { period } else { Duration::ZERO };
        for index in 0..if named.changes_graph() { fault.strike_count() } else { 1 } {
            let queue = if fault.waits { &mut waiting } else { &mut timed };
            queue.push((fault.at + period * index, fault, fault.turn(action, number, index)));
        }
    }
    timed.sort_by_key(|&(at, ..)| at);

    let in_order = |queues: [&[(Duration, &Fault, FaultTurn)]; 2]| {
        let mut changed = None;
        for (_, fault, strike) in queues.into_iter().flatten() {
            let graph = changed.as_ref().unwrap_or(&source.graph);
            let after =
                spec.run.rehearse(registry, graph, strike).map_err(|error| match error {
                    RunError::GraphRefused(why) => {
                        refuse(fault, why.describe(|node| source.graph.names().get(node).into()))
                    }
                    error => refuse(fault, error.to_string()),
                })?;
            changed = after.or(changed);
        }
        Ok(())
    };
    // Whether the timed faults come before those that wait is known only in the run.
    in_order([&waiting, &timed])
        .or_else(|refusal: Failure| in_order([&timed, &waiting]).map_err(|_| refusal))
}
