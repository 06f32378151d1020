//! What a role had counted at the run's last change, which it learns of only afterwards.

use std::collections::VecDeque;
use std::time::Duration;

use crate::records::{LastChange, Snapshot, nanos};

/// While the detector or a client is away, the oldest steps beyond this are forgotten.
const MOST_STEPS: usize = 1 << 20;

/// `N` counters over the part of the run in which its last change may still fall.
pub struct History<const N: usize> {
    /// Before the first of `steps`, and after the last.
    oldest: [u64; N],
    newest: [u64; N],
    steps: VecDeque<Step>,
    newest_nanos: u64,
    /// The counts at earlier times are forgotten.
    known_from: u64,
    at_last_change: Option<Snapshot<[u64; N]>>,
}

/// One counter has reached a count. Each request makes two steps, so they are kept small.
#[derive(Clone, Copy)]
#[repr(Rust, packed)]
struct Step {
    nanos: u64,
    counter: u8,
    count: u64,
}

impl<const N: usize> History<N> {
    pub fn new(counts: [u64; N]) -> Self {
        Self {
            oldest: counts,
            newest: counts,
            steps: VecDeque::new(),
            newest_nanos: 0,
            known_from: 0,
            at_last_change: None,
        }
    }

    pub fn record(&mut self, elapsed: Duration, counts: [u64; N]) {
        self.newest_nanos = self.newest_nanos.max(nanos(elapsed));
        for (counter, count) in counts.into_iter().enumerate() {
            if self.newest[counter] != count {
                self.add(Step { nanos: self.newest_nanos, counter: counter as u8, count });
            }
        }
    }

    #[inline(never)]
    fn add(&mut self, step: Step) {
        if self.steps.len() == MOST_STEPS {
            self.forget_before(self.steps[MOST_STEPS / 2].nanos + 1);
        }
        self.newest[usize::from(step.counter)] = step.count;
        self.steps.push_back(step);
    }

    /// The counts at `change`, unless they are forgotten. It forgets what no later call can need.
    pub fn at(&mut self, change: LastChange) -> Option<Snapshot<[u64; N]>> {
        if nanos(change.at) >= self.known_from {
            self.pass_steps_before(nanos(change.at).saturating_add(1));
            self.at_last_change = Some(Snapshot { at: change.at, counts: self.oldest });
        }
        self.forget_before(nanos(change.at.max(change.none_until)));
        self.at_last_change.filter(|snapshot| snapshot.at == change.at)
    }

    fn forget_before(&mut self, time: u64) {
        self.pass_steps_before(time);
        self.known_from = self.known_from.max(time);
    }

    fn pass_steps_before(&mut self, time: u64) {
        while let Some(step) = self.steps.pop_front_if(|step| step.nanos < time) {
            self.oldest[usize::from(step.counter)] = step.count;
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        /// Each tick has a count, may have a change, and may bring news that is three ticks old.
        #[test]
        fn it_has_the_counts_of_whichever_change_turns_out_last(
            ticks in prop::collection::vec((0..1000u64, prop::bool::weighted(0.2), any::<bool>()), 1..60),
        ) {
            let last_change_before = |tick: usize| ticks[..tick].iter().rposition(|tick| tick.1).unwrap_or(0);
            let news = |tick| LastChange {
                at: Duration::from_secs(last_change_before(tick) as u64),
                none_until: Duration::from_secs(tick as u64),
            };
            let counts = |tick: usize| [ticks[..=tick].iter().map(|tick| tick.0).sum(), tick as u64];
            let mut history = History::new([0; 2]);
            for (tick, &(.., has_news)) in ticks.iter().enumerate() {
                history.record(Duration::from_secs(tick as u64), counts(tick));
                if has_news {
                    history.at(news(tick.saturating_sub(3)));
                }
            }
            let found = history.at(news(ticks.len())).unwrap();
            prop_assert_eq!(found.counts, counts(last_change_before(ticks.len())));
            prop_assert!(history.steps.is_empty());
        }
    }

    #[test]
    fn without_news_it_stays_bounded_and_does_not_guess() {
        let mut history = History::new([0]);
        for tick in 1..2_000_000 {
            history.record(Duration::from_secs(tick), [tick << 40]);
        }
        assert!(history.steps.len() <= MOST_STEPS);
        let at = |seconds| LastChange { at: Duration::from_secs(seconds), ..LastChange::default() };
        assert_eq!(history.at(at(5)), None);
        assert_eq!(history.at(at(1_999_000)).unwrap().counts, [1_999_000 << 40]);
    }
}
