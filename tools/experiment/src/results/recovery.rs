//! How a run got over its faults, under the names of `result.json`.

use std::time::Duration;

use passive_client::run::{Collected, Figures, Mended, Recovery, SteadyFault, Strike};
use serde::Serialize;

use crate::spec::faults::Repeat;
use crate::spec::{Experiment, Fault, Names};

fn seconds(time: Option<Duration>) -> Option<f64> {
    time.map(|time| time.as_secs_f64())
}

/// Sets the timetable of faults against the run's moves.
pub fn measure(spec: &Experiment, run: &Collected, figures: &mut Figures) {
    let monitors = spec.run.monitor_count();
    let faults = (0..).zip(&spec.setup.faults);
    let mut faults: Vec<_> = faults.filter(|(_, fault)| fault.can_strike_with(monitors)).collect();
    faults.sort_by_key(|(_, fault)| fault.at);
    let mut strikes = Vec::new();
    let mut missed = Vec::new();
    for (number, fault) in faults {
        let own = strikes_of(number, fault, run);
        if own.is_empty() {
            missed.push(named(fault, Recovery::default()));
        }
        if matches!(fault.repeat, Repeat::Every(_)) {
            figures.steady_faults.push(steady_fault(number, fault, &own, run));
        }
        strikes.extend(own);
    }
    strikes.sort_by_key(|strike| strike.during.start);

    let timeline = run.timeline.as_ref();
    figures.first_convergence_s = match timeline {
        _ if spec.setup.faults.is_empty() => figures.convergence_s,
        Some(timeline) => seconds(timeline.first_convergence(&strikes)),
        None => None,
    };
    let mut costs = timeline.map(|timeline| timeline.recoveries(&strikes)).unwrap_or_default();
    costs.resize_with(strikes.len(), Default::default);
    let last_end = strikes.iter().map(|strike| strike.during.end).max();
    let last_change =
        figures.convergence_s.filter(|_| spec.run.observe.is_none()).map(Duration::from_secs_f64);
    for (strike, mut cost) in strikes.iter().zip(costs) {
        let Strike { id: (number, turn), during, nodes_hit } = strike;
        let fault = &spec.setup.faults[*number as usize];
        // Without whole journals, only the run's last change is known.
        if cost.recovery_s.is_none() && Some(during.end) == last_end {
            cost.recovery_s = seconds(last_change.map(|time| time.saturating_sub(during.end)));
        }
        // A steady fault is meant to strike an unstable system.
        if cost.stable_before == Some(false) && !matches!(fault.repeat, Repeat::Every(_)) {
            figures.warnings.push(format!(
                "`{}` struck a system that was not stable, so its recovery includes work that it did not cause",
                fault
            ));
        }
        figures.recoveries.push(Recovery {
            strike: Some(turn + 1),
            struck_s: seconds(Some(during.start)),
            ended_s: seconds(Some(during.end).filter(|&end| end <= figures.elapsed())),
            nodes_hit: Some(nodes_hit.len()),
            ..named(fault, cost)
        });
    }
    figures.recoveries.extend(missed);
}

fn strikes_of(number: u32, fault: &Fault, run: &Collected) -> Vec<Strike> {
    let mut strikes: Vec<_> = match fault.action() {
        Some(_) => run.strikes.iter().filter(|strike| strike.id.0 == number).cloned().collect(),
        // The journals record only what struck the graph. The rest went by the timetable.
        None => vec![Strike { id: (number, 0), during: fault.at..fault.end(), nodes_hit: vec![] }],
    };
    strikes.retain(|strike| strike.during.start <= run.figures.elapsed());
    strikes
}

fn named(fault: &Fault, cost: Recovery) -> Recovery {
    Recovery { fault: fault.to_string(), kind: Some(fault.kind_name().to_owned()), ..cost }
}

fn steady_fault(number: u32, fault: &Fault, strikes: &[Strike], run: &Collected) -> SteadyFault {
    let from = strikes.first().map(|strike| strike.during.start);
    let shares = run.steady.iter().find(|(of, _)| *of == number);
    SteadyFault {
        fault: fault.to_string(),
        from_s: seconds(from),
        until_s: seconds(from.map(|from| from + fault.lasting)),
        strikes: strikes.len(),
        ..shares.map(|(_, shares)| shares.clone()).unwrap_or_default()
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
