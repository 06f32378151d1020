//! What a result says of its injected faults, by the names in `result.json`.

use serde::{Deserialize, Serialize};
use vlab_experiment::stats::mean;

use super::fields::{RECOVERY, RIGHT_SHARE, STABLE_SHARE};
use super::{Run, Series, Summary};
use crate::caveats::Caveats;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Faults {
    #[serde(rename = "faults")]
    timetable: Vec<String>,
    pub first_convergence_s: Option<f64>,
    #[serde(rename = "recoveries")]
    pub strikes: Vec<Strike>,
    #[serde(rename = "steady_faults")]
    pub steady: Vec<SteadyFault>,
}

/// One time that a fault struck. An older result has only `fault`, `ended_s` and `recovery_s`.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Strike {
    pub fault: String,
    strike: Option<u64>,
    pub kind: Option<String>,
    struck_s: Option<f64>,
    ended_s: Option<f64>,
    pub recovery_s: Option<f64>,
    stable_before: Option<bool>,
    struck_again: Option<bool>,
    pub nodes_hit: Option<f64>,
    moves: Option<f64>,
    nodes_moved: Option<f64>,
    spread_hops: Option<f64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct SteadyFault {
    pub fault: String,
    from_s: Option<f64>,
    pub strikes: Option<f64>,
    pub right_share: Option<f64>,
    pub stable_share: Option<f64>,
}

/// A figure of each strike.
#[derive(Clone, Copy)]
pub struct Measure {
    /// The counter that is its mean over a run.
    pub name: &'static str,
    of: fn(&Strike) -> Option<f64>,
}

impl Measure {
    pub const TIME: Self = Self { name: RECOVERY, of: |strike| strike.recovery_s };
    pub const NODES_HIT: Self = Self { name: "nodes_hit", of: |strike| strike.nodes_hit };
    pub const MOVES: Self = Self { name: "moves_to_recover", of: |strike| strike.moves };
    pub const NODES_MOVED: Self = Self { name: "nodes_moved", of: |strike| strike.nodes_moved };
    pub const SPREAD: Self = Self { name: "spread_hops", of: |strike| strike.spread_hops };
    const ALL: [Self; 5] =
        [Self::TIME, Self::NODES_HIT, Self::MOVES, Self::NODES_MOVED, Self::SPREAD];

    /// The mean over the strikes that have it, and what a reader must know of that.
    fn over<'a>(self, strikes: impl Iterator<Item = &'a Strike>) -> (Option<f64>, Caveats) {
        let mut values = Vec::new();
        let mut caveats = Caveats::empty();
        for strike in strikes {
            let value = (self.of)(strike);
            values.extend(value);
            caveats |= if value.is_some() { strike.caveats() } else { Caveats::PARTIAL };
        }
        (mean(&values), caveats)
    }
}

impl Strike {
    /// When it struck, or else when it ended, which is all that an older result tells.
    pub fn time(&self) -> Option<f64> {
        self.struck_s.or(self.ended_s)
    }

    pub fn caveats(&self) -> Caveats {
        Caveats::UNSTABLE.when(self.stable_before == Some(false) || self.struck_again == Some(true))
            | Caveats::UNKNOWN_STABILITY.when(self.stable_before.is_none())
    }
}

impl Faults {
    pub fn is_empty(&self) -> bool {
        self.timetable.is_empty() && self.strikes.is_empty() && self.steady.is_empty()
    }

    /// In order.
    pub fn strikes_of<'a>(&'a self, fault: &'a str) -> impl Iterator<Item = &'a Strike> {
        self.strikes.iter().filter(move |strike| strike.fault == fault)
    }

    /// Means over all the strikes, and over all the steady faults.
    pub fn counters(&self) -> impl Iterator<Item = (String, f64)> {
        let share = |of: fn(&SteadyFault) -> Option<f64>| {
            mean(&self.steady.iter().filter_map(of).collect::<Vec<_>>())
        };
        let shares = [
            (RIGHT_SHARE, share(|steady| steady.right_share)),
            (STABLE_SHARE, share(|steady| steady.stable_share)),
        ];
        let means = Measure::ALL.map(|measure| (measure.name, measure.over(self.strikes.iter()).0));
        means.into_iter().chain(shares).filter_map(|(name, mean)| Some((name.to_owned(), mean?)))
    }

    /// Of one of the [`counters`](Self::counters).
    pub(super) fn caveats_of(&self, counter: &str) -> Caveats {
        let measures = Measure::ALL.into_iter().filter(|measure| measure.name == counter);
        measures.map(|measure| measure.over(self.strikes.iter()).1).collect()
    }

    pub(super) fn caveats_of_convergence(&self) -> Caveats {
        let steady = self.steady.iter().filter_map(|steady| steady.from_s);
        let mut times = self.strikes.iter().filter_map(Strike::time).chain(steady);
        let was_struck_first =
            self.first_convergence_s.is_some_and(|stable| times.any(|time| time < stable));
        Caveats::FIRST_CONVERGENCE.when(!self.is_empty()) | Caveats::UNSTABLE.when(was_struck_first)
    }
}

impl Series {
    /// The faults that have strikes, each once, in the order in which they first struck.
    pub fn faults(&self) -> Vec<&str> {
        let mut faults = Vec::new();
        for strike in self.runs.iter().flat_map(|run| &run.faults.strikes) {
            if !faults.contains(&&*strike.fault) {
                faults.push(&strike.fault);
            }
        }
        faults
    }

    /// Of the runs that converged.
    pub fn strikes_of<'a>(&'a self, fault: &'a str) -> impl Iterator<Item = &'a Strike> {
        let converged = self.runs.iter().filter(|run| run.has_converged());
        converged.flat_map(move |run| run.faults.strikes_of(fault))
    }

    /// The strikes of one run are not independent, so their mean is one sample.
    pub fn recovery(&self, fault: &str, measure: Measure) -> Summary {
        let of_run = |run: &Run| {
            measure.over(run.faults.strikes_of(fault)).0.filter(|_| run.has_converged())
        };
        let mut summary = self.summary_of(of_run);
        summary.caveats |= measure.over(self.strikes_of(fault)).1.when(summary.estimate.is_some());
        summary
    }

    /// As in `58 of 60`.
    pub fn timed_strikes(&self, fault: &str) -> String {
        let timed = self.strikes_of(fault).filter(|strike| strike.recovery_s.is_some()).count();
        let all: usize = self.runs.iter().map(|run| run.faults.strikes_of(fault).count()).sum();
        format!("{timed} of {all}")
    }
}
