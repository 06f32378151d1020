//! How a run got over its faults, under the names of `result.json`.

use std::time::Duration;

use passive_client::run::{Collected, Disturbance, Mended};
use serde::{Deserialize, Serialize};

use crate::spec::faults::Repeat;
use crate::spec::{Experiment, Fault, Names};

/// One strike of one fault. What did not happen, or cannot be told, is null.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Recovery {
    pub fault: String,
    /// From 1.
    pub strike: Option<u32>,
    pub kind: Option<String>,
    pub struck_s: Option<f64>,
    pub ended_s: Option<f64>,
    pub recovery_s: Option<f64>,
    pub settled_s: Option<f64>,
    pub stable_before: Option<bool>,
    pub struck_again: Option<bool>,
    pub nodes_hit: Option<usize>,
    pub moves: Option<usize>,
    pub nodes_moved: Option<usize>,
    pub spread_hops: Option<u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SteadyFault {
    pub fault: String,
    pub from_s: Option<f64>,
    pub until_s: Option<f64>,
    pub strikes: usize,
    pub right_share: Option<f64>,
    pub stable_share: Option<f64>,
}

pub struct Recoveries {
    pub first_convergence: Option<Duration>,
    /// In the order in which they struck, and then the faults that never did.
    pub strikes: Vec<Recovery>,
    pub steady: Vec<SteadyFault>,
}

struct Strike<'a> {
    fault: &'a Fault,
    index: u32,
    disturbance: Disturbance<'a>,
}

fn seconds(time: Option<Duration>) -> Option<f64> {
    time.map(|time| time.as_secs_f64())
}

impl Recoveries {
    pub fn of(spec: &Experiment, run: &Collected) -> Self {
        let is_monitored = spec.run.monitor_count() > 0;
        let faults = (0..).zip(&spec.setup.faults);
        let mut faults: Vec<_> =
            faults.filter(|(_, fault)| is_monitored || !fault.concerns_monitor()).collect();
        faults.sort_by_key(|(_, fault)| fault.at);
        let mut strikes = Vec::new();
        let mut missed = Vec::new();
        let mut steady = Vec::new();
        for (number, fault) in faults {
            let own = strikes_of(number, fault, run);
            if own.is_empty() {
                missed.push(Recovery::unmeasured(fault));
            }
            if matches!(fault.repeat, Repeat::Every(_)) {
                steady.push(SteadyFault::of(number, fault, &own, run));
            }
            strikes.extend(own);
        }
        strikes.sort_by_key(|strike| strike.disturbance.during.start);

        let disturbances: Vec<_> =
            strikes.iter().map(|strike| strike.disturbance.clone()).collect();
        let timeline = run.timeline.as_ref();
        let mut costs =
            timeline.map(|timeline| timeline.recoveries(&disturbances)).unwrap_or_default();
        costs.resize_with(strikes.len(), Default::default);
        let last_end = disturbances.iter().map(|fault| fault.during.end).max();
        for (fault, cost) in disturbances.iter().zip(&mut costs) {
            // Without whole journals, only the run's last change is known.
            if cost.time.is_none() && Some(fault.during.end) == last_end {
                cost.time =
                    run.convergence.map(|last_change| last_change.saturating_sub(fault.during.end));
            }
        }
        let measured = strikes.iter().zip(costs).map(|(strike, cost)| {
            let Disturbance { during, nodes_hit } = &strike.disturbance;
            Recovery {
                strike: Some(strike.index + 1),
                struck_s: seconds(Some(during.start)),
                ended_s: seconds(Some(during.end).filter(|&end| end <= run.elapsed)),
                recovery_s: seconds(cost.time),
                settled_s: seconds(cost.settling_time),
                stable_before: cost.stable_before,
                struck_again: cost.struck_again,
                nodes_hit: Some(nodes_hit.len()),
                moves: cost.moves,
                nodes_moved: cost.nodes_moved,
                spread_hops: cost.spread_hops,
                ..Recovery::unmeasured(strike.fault)
            }
        });
        let first_convergence = match timeline {
            _ if spec.setup.faults.is_empty() => run.convergence,
            Some(timeline) => timeline.first_convergence(&disturbances),
            None => None,
        };
        Self { first_convergence, strikes: measured.chain(missed).collect(), steady }
    }

    /// A steady fault is meant to strike an unstable system, and so gets none.
    pub fn warnings(&self) -> Vec<String> {
        let is_steady = |fault: &str| self.steady.iter().any(|steady| steady.fault == fault);
        let unstable = self.strikes.iter().filter(|strike| strike.stable_before == Some(false));
        let warning = |strike: &Recovery| {
            format!(
                "`{}` struck a system that was not stable, so its recovery includes work that it did not cause",
                strike.fault
            )
        };
        unstable.filter(|strike| !is_steady(&strike.fault)).map(warning).collect()
    }
}

fn strikes_of<'a>(number: u32, fault: &'a Fault, run: &'a Collected) -> Vec<Strike<'a>> {
    let mut strikes = Vec::new();
    if fault.harm().is_none() {
        let disturbance = Disturbance { during: fault.at..fault.end(), nodes_hit: &[] };
        strikes.push(Strike { fault, index: 0, disturbance });
    } else {
        strikes.extend(run.strikes.iter().filter(|struck| struck.id.0 == number).map(|struck| {
            let disturbance =
                Disturbance { during: struck.during.clone(), nodes_hit: &struck.nodes_hit };
            Strike { fault, index: struck.id.1, disturbance }
        }));
    }
    strikes.retain(|strike| strike.disturbance.during.start <= run.elapsed);
    strikes
}

impl Recovery {
    fn unmeasured(fault: &Fault) -> Self {
        Self {
            fault: fault.to_string(),
            kind: Some(fault.kind_name().to_owned()),
            ..Self::default()
        }
    }
}

impl SteadyFault {
    fn of(number: u32, fault: &Fault, strikes: &[Strike<'_>], run: &Collected) -> Self {
        let from = strikes.first().map(|strike| strike.disturbance.during.start);
        let shares = run.steady.iter().find(|steady| steady.fault == number);
        Self {
            fault: fault.to_string(),
            from_s: seconds(from),
            until_s: seconds(from.map(|from| from + fault.lasting)),
            strikes: strikes.len(),
            right_share: shares.and_then(|shares| shares.right_share),
            stable_share: shares.map(|shares| shares.stable_share),
        }
    }
}

/// A line of `watched.jsonl`: damage from outside that a run under `--watch` has mended.
#[derive(Serialize)]
pub struct Watched {
    /// It struck between these two times.
    unharmed_s: f64,
    noticed_s: f64,
    /// From `noticed_s` to the last move.
    pub recovery_s: f64,
    pub nodes_hit: usize,
    nodes: Vec<String>,
    pub moves: u64,
    nodes_moved: usize,
    spread_hops: Option<u32>,
}

impl Watched {
    pub fn of(mended: &Mended, names: &Names) -> Self {
        Self {
            unharmed_s: mended.unharmed.as_secs_f64(),
            noticed_s: mended.noticed.as_secs_f64(),
            recovery_s: mended
                .last_move
                .unwrap_or_default()
                .saturating_sub(mended.noticed)
                .as_secs_f64(),
            nodes_hit: mended.nodes_hit.len(),
            nodes: mended.nodes_hit.iter().map(|&node| names.get(node).into_owned()).collect(),
            moves: mended.moves,
            nodes_moved: mended.nodes_moved,
            spread_hops: mended.spread_hops,
        }
    }
}
