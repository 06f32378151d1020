//! When each predicate held, going by the journals, and how soon the monitor said so.
//!
//! The monitor takes an interval for running until it hears of its end, so a notice alone is only
//! a suspicion.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::replay::Events;
use crate::ProgramError;
use crate::records::{Alarm, Condition, Manifest, Version, nanos};
use crate::spec::Predicate;

/// What became of one [`Predicate`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PredicateReport {
    /// As it was typed.
    pub predicate: String,
    /// In order of time.
    pub violations: Vec<Violation>,
    /// How often the monitor gave notice although there was no violation.
    pub false_alarms: u64,
    /// The terms that held at no time, as text.
    pub terms_never_held: Vec<String>,
    /// If a journal has a gap or was full, the time after which nothing is known.
    pub known_until_s: Option<f64>,
}

/// A period in which all terms of a predicate held, going by acknowledged writes.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Violation {
    /// When the last of them came true.
    pub from_s: f64,
    /// `None` if it lasted as long as anything is known.
    pub until_s: Option<f64>,
    /// From then until the client of that last term had the monitor's notice. `None` if the monitor
    /// missed it.
    pub latency_s: Option<f64>,
    /// Whether it is so short that it may come from the difference between two clocks.
    pub close: bool,
}

/// What the clients recorded for the predicates, and how far that can be trusted.
pub struct Evidence {
    pub alarms: Vec<Alarm>,
    pub known_until: Option<Duration>,
    /// The end of a run that did not terminate. Its clients hear of that a little later.
    pub cut_short: Option<Duration>,
    /// The most by which two clocks differ.
    pub skew: Duration,
}

const OPEN: u64 = u64::MAX;

/// A period in which one term held, in nanoseconds, and the version that began it.
#[derive(Clone, Copy, Debug)]
struct Interval {
    from: u64,
    until: u64,
    version: u64,
}

/// A period in which some terms all held, with the interval of each.
struct Overlap {
    from: u64,
    until: u64,
    intervals: Vec<Interval>,
}

impl Evidence {
    /// One for each of the run's predicates.
    pub fn reports(
        &self,
        manifest: &Manifest,
        events: &Events<'_>,
    ) -> Result<Vec<PredicateReport>, ProgramError> {
        let predicates = (0..).zip(&manifest.settings.predicates).zip(&manifest.conditions);
        predicates.map(|((number, one), terms)| self.judge(number, one, terms, events)).collect()
    }

    fn judge(
        &self,
        number: u32,
        predicate: &Predicate,
        conditions: &[Condition],
        events: &Events<'_>,
    ) -> Result<PredicateReport, ProgramError> {
        let terms = conditions.iter().map(|condition| intervals(condition, events, self.end()));
        let terms: Vec<_> = terms.collect::<Result<_, _>>()?;
        let idle = predicate.terms.iter().zip(&terms).filter(|(_, held)| held.is_empty());
        let terms_never_held = idle.map(|(term, _)| term.to_string()).collect();
        Ok(PredicateReport {
            predicate: predicate.to_string(),
            terms_never_held,
            ..self.weigh(number, &terms)
        })
    }

    fn end(&self) -> u64 {
        self.known_until.into_iter().chain(self.cut_short).min().map_or(OPEN, nanos)
    }

    fn weigh(&self, number: u32, terms: &[Vec<Interval>]) -> PredicateReport {
        let mut alarms: Vec<_> = self.alarms.iter().filter(|it| it.predicate == number).collect();
        alarms.sort_by_key(|alarm| (alarm.term, alarm.version, alarm.noticed_nanos));
        let always = vec![Overlap { from: 0, until: OPEN, intervals: Vec::new() }];
        let overlaps = terms.iter().fold(always, |overlaps, term| narrow(&overlaps, term));
        let is_false = |alarm: &Alarm| {
            let next = overlaps.partition_point(|overlap| overlap.until <= alarm.reported_nanos);
            let is_true = overlaps.get(next).is_some_and(|it| it.from <= alarm.noticed_nanos);
            alarm.is_detection && alarm.noticed_nanos <= self.end() && !is_true
        };
        let violation = |overlap: &Overlap| Violation {
            from_s: seconds(overlap.from),
            until_s: (overlap.until != OPEN).then(|| seconds(overlap.until)),
            latency_s: self.latency(overlap, &alarms).map(seconds),
            close: overlap.until - overlap.from <= nanos(self.skew),
        };
        PredicateReport {
            violations: overlaps.iter().map(violation).collect(),
            false_alarms: alarms.iter().filter(|alarm| is_false(alarm)).count() as u64,
            known_until_s: self.known_until.map(|time| time.as_secs_f64()),
            ..PredicateReport::default()
        }
    }

    /// Every term must have had a notice, or else that of another violation could be taken for it.
    fn latency(&self, overlap: &Overlap, alarms: &[&Alarm]) -> Option<u64> {
        let earliest = overlap.from.saturating_sub(nanos(self.skew));
        let mut noticed = OPEN;
        for (term, interval) in (0..).zip(&overlap.intervals) {
            let first = alarms.partition_point(|alarm| {
                (alarm.term, alarm.version, alarm.noticed_nanos)
                    < (term, interval.version, earliest)
            });
            let alarm = alarms.get(first).filter(|alarm| {
                (alarm.term, alarm.version) == (term, interval.version)
                    && alarm.reported_nanos <= interval.until
            })?;
            if interval.from == overlap.from {
                noticed = noticed.min(alarm.noticed_nanos);
            }
        }
        Some(noticed.saturating_sub(overlap.from))
    }
}

fn seconds(nanos: u64) -> f64 {
    Duration::from_nanos(nanos).as_secs_f64()
}

/// When `condition` held, up to the time `end`.
fn intervals(
    condition: &Condition,
    events: &Events<'_>,
    end: u64,
) -> Result<Vec<Interval>, ProgramError> {
    let mut states =
        vec![(0, Version::LOADED.counter, &events.first_states[condition.node as usize][..])];
    let mut newest = (0, false);
    for (write, is_fault) in events.writes.iter().take_while(|(write, _)| write.nanos <= end) {
        // A fault is acknowledged sooner than a delayed client, yet the version decides.
        if write.node == condition.node && (write.version, *is_fault) >= newest {
            newest = (write.version, *is_fault);
            states.push((write.nanos, write.version, &write.value[..]));
        }
    }
    let mut held: Vec<Interval> = Vec::new();
    for (from, version, state) in states {
        let holds = condition.holds(&*events.first_topology.rules, Some(state))?;
        match held.last_mut().filter(|last| last.until == OPEN) {
            Some(last) if !holds => last.until = from,
            None if holds => held.push(Interval { from, until: OPEN, version }),
            _ => {}
        }
    }
    Ok(held)
}

/// The parts of `overlaps` in which one more term held too. Both lists are in order of time.
fn narrow(overlaps: &[Overlap], term: &[Interval]) -> Vec<Overlap> {
    let mut parts = Vec::new();
    for overlap in overlaps {
        let later = &term[term.partition_point(|interval| interval.until <= overlap.from)..];
        for &interval in later.iter().take_while(|interval| interval.from < overlap.until) {
            parts.push(Overlap {
                from: overlap.from.max(interval.from),
                until: overlap.until.min(interval.until),
                intervals: [&overlap.intervals[..], &[interval]].concat(),
            });
        }
    }
    parts.retain(|part| part.from < part.until);
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Term 0 holds from 10 on. Term 1 holds until 8, from 20 to 30, and from 40 to 50. The monitor
    /// suspects the first of these, is away for the second, and sees the third.
    #[test]
    fn a_notice_counts_only_for_the_violation_that_it_is_about() {
        let interval = |from, until| Interval { from, until, version: from };
        let terms =
            [vec![interval(10, OPEN)], vec![interval(0, 8), interval(20, 30), interval(40, 50)]];
        let alarm = |term, from, noticed_nanos, is_detection| Alarm {
            predicate: 0,
            term,
            version: from,
            reported_nanos: from,
            noticed_nanos,
            is_detection,
        };
        let alarms = vec![
            alarm(0, 10, 14, true),
            alarm(1, 0, 15, false),
            alarm(0, 10, 44, false),
            alarm(1, 40, 46, true),
        ];
        let evidence =
            Evidence { alarms, known_until: None, cut_short: None, skew: Duration::ZERO };
        let report = evidence.weigh(0, &terms);
        let times = report.violations.iter().map(|it| (it.from_s, it.until_s, it.latency_s));
        assert_eq!(
            times.collect::<Vec<_>>(),
            [(2e-8, Some(3e-8), None), (4e-8, Some(5e-8), Some(6e-9))]
        );
        assert_eq!(report.false_alarms, 1);
    }
}
