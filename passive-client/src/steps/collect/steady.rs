//! For how much of the time a run under a steady fault was right.

use std::ops::Range;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::replay::Events;
use crate::records::nanos;
use crate::{Check, Dice, ProgramError};

/// A check takes the whole graph. Beyond this many changes, so many moments stand for them all.
const MOST_CHECKS: u64 = 2000;

/// How a run fared while a fault kept striking.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SteadyFault {
    /// As it was typed.
    pub fault: String,
    /// Its first strike.
    pub from_s: Option<f64>,
    /// Its end.
    pub until_s: Option<f64>,
    /// How often it struck.
    pub strikes: usize,
    /// The share of that time in which the states passed the program's check, if it has one.
    pub right_share: Option<f64>,
    /// The share in which no node was enabled.
    pub stable_share: Option<f64>,
}

impl SteadyFault {
    pub(super) fn shares(
        during: Range<Duration>,
        events: &Events<'_>,
        calm: &[Range<Duration>],
    ) -> Result<Self, ProgramError> {
        let overlap = |period: &Range<Duration>| {
            period.end.min(during.end).saturating_sub(period.start.max(during.start))
        };
        let stable: Duration = calm.iter().map(overlap).sum();
        Ok(Self {
            right_share: right_share(events, nanos(during.start)..nanos(during.end))?,
            stable_share: Some(stable.div_duration_f64(during.end - during.start)),
            ..Self::default()
        })
    }
}

fn right_share(events: &Events<'_>, during: Range<u64>) -> Result<Option<f64>, ProgramError> {
    let mut replay = events.replay();
    let mut check = None;
    let mut right = 0;
    let mut all = 0;
    for (moment, weight) in moments(events, during) {
        if check.is_none() || replay.next_event().is_some_and(|next| next <= moment) {
            check = Some(replay.check_at(moment)?);
        }
        match check {
            Some(Check::Absent) => return Ok(None),
            Some(Check::Passed) => right += weight,
            _ => {}
        }
        all += weight;
    }
    Ok(Some(right as f64 / all as f64))
}

/// The moments to check in ascending order, each with the time that it stands for.
fn moments(events: &Events<'_>, during: Range<u64>) -> Vec<(u64, u64)> {
    let writes = events.writes.iter().map(|(write, _)| write.nanos);
    let changes = events.changes.iter().map(|change| change.nanos);
    let mut times: Vec<_> = writes.chain(changes).filter(|time| during.contains(time)).collect();
    times.extend([during.start, during.end]);
    times.sort_unstable();
    times.dedup();
    if times.len() as u64 <= MOST_CHECKS {
        return times.windows(2).map(|pair| (pair[0], pair[1] - pair[0])).collect();
    }
    // Evenly spaced moments could fall in step with the strikes.
    let mut dice = Dice::new(0, "moments", 0);
    let step = (during.end - during.start) / MOST_CHECKS;
    (0..MOST_CHECKS).map(|index| (during.start + index * step + dice.below(step), step)).collect()
}

#[cfg(test)]
mod tests {
    use passive_program::Pick;

    use super::*;
    use crate::records::Move;
    use crate::spec::RunSpec;
    use crate::steps::collect::curves::calm_periods;
    use crate::store::Topology;
    use crate::{Graph, Registry};

    /// Greedy colouring of a path is stable at 2, 1, 2. In each ten seconds its first node spends
    /// one at 0, which is right but not stable, and two at 1, which is neither.
    fn shares_over(tens_of_seconds: u64) -> (f64, f64) {
        let spec = RunSpec { pick: Pick::Greedy, ..RunSpec::default() };
        let program = spec.prepare(&Registry::standard()).unwrap();
        let path = Graph::from_edges(3, &[(0, 1), (1, 2)]);
        let write = |ten: u64, (second, color): (u64, &'static str)| {
            let nanos = nanos(Duration::from_secs(10 * ten + second));
            (Move { nanos, version: nanos, value: color.into(), ..Move::default() }, false)
        };
        let round = [(2, "0"), (3, "2"), (6, "1"), (8, "2")];
        let events = Events {
            first_topology: &Topology::new(program.into(), path, None).unwrap(),
            first_states: ["2", "1", "2"].map(|color| color.as_bytes().into()).into(),
            writes: (0..tens_of_seconds)
                .flat_map(|ten| round.map(|step| write(ten, step)))
                .collect(),
            changes: &[],
        };
        let during = Duration::ZERO..Duration::from_secs(10 * tens_of_seconds);
        let steady =
            SteadyFault::shares(during, &events, &calm_periods(events.replay()).unwrap()).unwrap();
        (steady.right_share.unwrap(), steady.stable_share.unwrap())
    }

    #[test]
    fn right_and_stable_are_two_shares() {
        assert_eq!(shares_over(1), (0.8, 0.7));
    }

    #[test]
    fn the_sampled_moments_do_not_fall_in_step_with_the_strikes() {
        let (right, stable) = shares_over(MOST_CHECKS);
        assert!((right - 0.8).abs() < 0.03 && stable == 0.7, "{right} {stable}");
    }
}
