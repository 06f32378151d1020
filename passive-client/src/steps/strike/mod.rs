//! Damaging a run's nodes or its graph on purpose.

mod action;
mod corrupt;

use std::sync::Arc;
use std::time::Duration;

use action::Effect;
pub use action::FaultAction;
use bytes::Bytes;
use corrupt::Corruption;
use parking_lot::Mutex;
use prost::Message;

use crate::error::RunError;
use crate::records::{GraphChange, Journal, StrikeEntry, graph_after, nanos};
use crate::spec::RunSpec;
use crate::store::{ControlStore, Need};
use crate::{Dice, Graph, ProgramError, Registry};

/// What a change of the graph needs to reach the clients, besides their pause between polls.
const MARGIN: Duration = Duration::from_millis(100);

/// One turn of a fault, as it is planned. Carrying it out makes a [`Strike`](crate::run::Strike).
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct FaultTurn {
    /// What it does.
    pub action: FaultAction,
    /// The caller's numbers for the fault and for this strike of it.
    pub id: (u32, u32),
    /// With the run's seed, it decides the nodes, the edges and the states.
    pub stream: u64,
    /// A change of the graph takes effect no earlier than this time of the run.
    pub not_before: Duration,
    /// For how long from this strike on to measure the share of the time with a right answer.
    pub steady_for: Option<Duration>,
}

impl FaultTurn {
    /// The strike number `strike` of the fault number `fault`, with a stream of its own.
    pub fn new(action: FaultAction, fault: u32, strike: u32) -> Self {
        let stream = !(u64::from(fault) << 32 | u64::from(strike));
        Self { action, id: (fault, strike), stream, not_before: Duration::ZERO, steady_for: None }
    }

    /// How long before `not_before` to make it, so that it takes effect then.
    pub fn lead_time(&self, spec: &RunSpec) -> Duration {
        if self.action.changes_graph() {
            2 * (spec.poll_interval(self.not_before) + MARGIN)
        } else {
            Duration::ZERO
        }
    }

    fn dice(&self, spec: &RunSpec) -> Dice {
        Dice::new(spec.seed, "corrupt", self.stream)
    }
}

/// What the strikes of one process remember. Its lock keeps them apart.
#[derive(Clone, Debug, Default)]
pub struct Handle(Arc<tokio::sync::Mutex<Memory>>);

#[derive(Debug, Default)]
struct Memory {
    changes: Vec<GraphChange>,
    next_chunk: Option<u32>,
}

/// The graph after `strike`, if it changes it. It fails where the strike itself would.
pub fn rehearse(
    registry: &Registry,
    spec: &RunSpec,
    graph: &Graph,
    strike: &FaultTurn,
) -> Result<Option<Graph>, RunError> {
    let effect = strike.action.on(graph, &mut strike.dice(spec)).map_err(RunError::GraphRefused)?;
    let Effect::Change(change) = effect else { return Ok(None) };
    let changed = graph_after(graph, &[change]);
    spec.admit(registry, &changed).map_err(|error| match error {
        RunError::GraphRefused(why) => refusal(spec, &why),
        error => error,
    })?;
    Ok(Some(changed))
}

fn refusal(spec: &RunSpec, why: &ProgramError) -> RunError {
    RunError::GraphRefused(why.within(&format!("{} cannot take the new graph", spec.program)))
}

/// Gives the run's time at which the strike is over. For a change of the graph, that lies ahead.
pub async fn strike(
    control: &ControlStore,
    handle: &Handle,
    registry: &Registry,
    strike: &FaultTurn,
    elapsed: impl Fn() -> Duration + Sync,
) -> Result<Duration, RunError> {
    let spec = control.spec();
    if strike.action.changes_graph() && !spec.changes_graph {
        return Err(RunError::Settings("changes_graph is not set for this run".to_owned()));
    }
    let mut memory = handle.0.lock().await;
    let called = elapsed();
    let program = control.program(registry)?;
    let mut topology = control.retry().run(|| control.first_topology(Arc::clone(&program))).await?;
    let known = memory.changes.len() as u32;
    let news = control.retry().run(|| control.read_graph_changes(known)).await?;
    memory.changes.extend(news);
    if !memory.changes.is_empty() {
        topology = topology.after(&memory.changes)?;
    }

    let mut dice = strike.dice(spec);
    let mut journal = Journal::default();
    let effect = strike.action.on(&topology.graph, &mut dice).map_err(RunError::GraphRefused)?;
    let (during, nodes_hit) = match effect {
        Effect::Corrupt(nodes) => {
            let began = elapsed();
            let must_differ = matches!(strike.action, FaultAction::CorruptNode(_));
            let corruption = Corruption {
                control,
                topology: &topology,
                must_differ,
                elapsed: &elapsed,
                journal: Mutex::default(),
            };
            journal = corruption.strike(&nodes, &mut dice).await?;
            (began..elapsed(), nodes)
        }
        Effect::Change(mut change) => {
            let changed = topology.after(std::slice::from_ref(&change));
            let admitted = changed.and_then(|changed| changed.rules.admit(&changed.graph));
            admitted.map_err(|why| refusal(spec, &why))?;
            // The clients take about as long to work the new graph out as this has.
            let now = elapsed();
            let heard = now + spec.poll_interval(now) + MARGIN + (now - called);
            change.nanos = nanos(heard.max(strike.not_before).max(topology.since));
            let key = control.keys.graph_change(topology.changes);
            let record = Bytes::from(change.encode_to_vec());
            control
                .retry()
                .run(|| control.write_once(key.clone(), record.clone(), Need::Reachable))
                .await?;
            (change.time()..change.time(), change.nodes())
        }
    };

    journal.add_strike(StrikeEntry {
        fault: strike.id.0,
        strike: strike.id.1,
        began_nanos: nanos(during.start),
        ended_nanos: nanos(during.end),
        nodes_hit,
        steady_nanos: strike.steady_for.map(nanos),
    });
    let mut next_chunk = match memory.next_chunk.take() {
        Some(next) => next,
        None => control.read_journal(control.fault_journal(), Need::Reachable).await?.len() as u32,
    };
    control.store_fault_journal(journal, &mut next_chunk).await?;
    memory.next_chunk = Some(next_chunk);
    Ok(during.end)
}
