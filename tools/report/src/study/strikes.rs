//! What a result says of its injected faults.

use passive_client::run::Recovery;
pub use passive_client::run::SteadyFault;
use vlab_experiment::results::RunResult;
use vlab_experiment::stats::mean;

use super::fields::{RECOVERY, RIGHT_SHARE, STABLE_SHARE};
use crate::caveats::Caveats;

pub struct Faults {
    has_timetable: bool,
    pub first_convergence_s: Option<f64>,
    /// In an older result, each has only `fault`, `ended_s` and `recovery_s`.
    pub strikes: Vec<Recovery>,
    pub steady: Vec<SteadyFault>,
}

/// A figure of each strike.
#[derive(Clone, Copy)]
pub struct Measure {
    /// The counter that is its mean over a run.
    pub name: &'static str,
    of: fn(&Recovery) -> Option<f64>,
}

impl Measure {
    pub const TIME: Self = Self { name: RECOVERY, of: |strike| strike.recovery_s };
    pub const NODES_HIT: Self =
        Self { name: "nodes_hit", of: |strike| Some(strike.nodes_hit? as f64) };
    pub const MOVES: Self =
        Self { name: "moves_to_recover", of: |strike| Some(strike.moves? as f64) };
    pub const NODES_MOVED: Self =
        Self { name: "nodes_moved", of: |strike| Some(strike.nodes_moved? as f64) };
    pub const SPREAD: Self =
        Self { name: "spread_hops", of: |strike| strike.spread_hops.map(f64::from) };
    const ALL: [Self; 5] =
        [Self::TIME, Self::NODES_HIT, Self::MOVES, Self::NODES_MOVED, Self::SPREAD];

    /// The mean over the strikes that have it, and what a reader must know of that.
    pub(super) fn over<'a>(
        self,
        strikes: impl Iterator<Item = &'a Recovery>,
    ) -> (Option<f64>, Caveats) {
        let mut values = Vec::new();
        let mut caveats = Caveats::empty();
        for strike in strikes {
            let value = (self.of)(strike);
            values.extend(value);
            caveats |= if value.is_some() { caveats_of_strike(strike) } else { Caveats::PARTIAL };
        }
        (mean(&values), caveats)
    }
}

fn caveats_of_strike(strike: &Recovery) -> Caveats {
    Caveats::UNSTABLE.when(strike.stable_before == Some(false) || strike.struck_again == Some(true))
        | Caveats::UNKNOWN_STABILITY.when(strike.stable_before.is_none())
}

impl Faults {
    pub fn of(RunResult { spec, outcome, .. }: &RunResult) -> Self {
        Self {
            has_timetable: !spec.setup.faults.is_empty(),
            first_convergence_s: outcome.first_convergence_s,
            strikes: outcome.recoveries.clone(),
            steady: outcome.steady_faults.clone(),
        }
    }

    pub fn caveats_of_strikes(&self) -> Caveats {
        self.strikes.iter().map(caveats_of_strike).collect()
    }

    pub fn is_empty(&self) -> bool {
        !self.has_timetable && self.strikes.is_empty() && self.steady.is_empty()
    }

    /// In order.
    pub fn strikes_of<'a>(&'a self, fault: &'a str) -> impl Iterator<Item = &'a Recovery> {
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
        let mut times = self.strikes.iter().filter_map(Recovery::time).chain(steady);
        let was_struck_first =
            self.first_convergence_s.is_some_and(|stable| times.any(|time| time < stable));
        Caveats::FIRST_CONVERGENCE.when(!self.is_empty()) | Caveats::UNSTABLE.when(was_struck_first)
    }
}
