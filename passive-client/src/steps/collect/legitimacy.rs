//! When a program that never falls silent was in its legitimate states, and why it left them.

use std::ops::Range;
use std::time::Duration;

use passive_program::{Legality, Legitimacy, Stored};

use super::cvfs::{Cause, Finding};
use super::figures::{Figures, Verdict};
use super::order::{Order, since_start};
use super::relapse::{Relapse, RelapseCause};
use super::trace::NameOf;
use crate::ProgramError;
use crate::records::GraphChange;
use crate::store::Topology;

/// A result lists so many relapses. It counts them all.
const MOST_LISTED: usize = 1000;

/// What a run's journals are judged by.
pub struct Observer<'a> {
    pub order: &'a Order<'a>,
    /// One for each write, or none if the cvfs are not known.
    pub findings: &'a [Finding<'a>],
    pub first_topology: &'a Topology,
    pub changes: &'a [GraphChange],
    pub has_faults: bool,
    pub name: NameOf<'a>,
}

/// What was seen from the start of a run until `end`.
pub struct Observation {
    /// When the states were legitimate, in order. The last period may have no end.
    pub periods: Vec<Range<Duration>>,
    relapses: Vec<Relapse>,
    pub end: Duration,
}

impl Observer<'_> {
    /// Replays the writes in the order of their effect.
    pub fn observe(&self, end: Duration) -> Result<Observation, ProgramError> {
        let mut seen = Observation { periods: Vec::new(), relapses: Vec::new(), end };
        let first_states = self.order.sources.first_states.iter();
        let mut states: Vec<Stored<'_>> = first_states.map(|state| Some(&state[..])).collect();
        let mut changed_topology = None;
        let mut changes = self.changes;
        let mut legitimacy = test(self.first_topology, &states)?;
        if legitimacy.holds {
            seen.enter(Duration::ZERO);
        }

        let mut cvfs = 0;
        let mut writes = self.order.in_effect.iter().copied().peekable();
        loop {
            let topology: &Topology = changed_topology.as_ref().unwrap_or(self.first_topology);
            let next_write =
                writes.peek().map_or(end, |&at| since_start(self.order.writes[at].landed));
            let now = changes.first().map_or(next_write, |change| change.time().min(next_write));
            if now >= end {
                return Ok(seen);
            }
            let was_legitimate = legitimacy.holds;
            if changes.first().is_some_and(|change| change.time() == now) {
                let changed = topology.after(&changes[..1])?;
                changes = &changes[1..];
                legitimacy = test(changed_topology.insert(changed), &states)?;
                if was_legitimate && !legitimacy.holds {
                    seen.leave(now, Relapse::at(now, RelapseCause::Fault));
                }
            } else if let Some(at) = writes.next() {
                let entry = self.order.writes[at].entry;
                cvfs += u64::from(self.findings.get(at).is_some_and(|it| it.cvf.is_some()));
                let old = states[entry.node as usize].replace(&entry.value);
                if legitimacy.rests_on.binary_search(&entry.node).is_ok() {
                    legitimacy = test(topology, &states)?;
                }
                if was_legitimate && !legitimacy.holds {
                    seen.leave(now, self.relapse(at, cvfs, topology, old, &states)?);
                }
            }
            if !was_legitimate && legitimacy.holds {
                seen.enter(now);
            }
        }
    }

    /// `cvfs` counts those up to the write `at`, which replaced `old` and led to `states`.
    fn relapse(
        &self,
        at: usize,
        cvfs: u64,
        topology: &Topology,
        old: Stored<'_>,
        states: &[Stored<'_>],
    ) -> Result<Relapse, ProgramError> {
        let write = &self.order.writes[at];
        let place = topology.place(write.entry.node);
        let around: Vec<_> = place.neighbours.iter().map(|&node| states[node as usize]).collect();
        let cvf = self.findings.get(at).filter(|finding| finding.cvf.is_some());
        let cause = match cvf.and_then(|finding| finding.cvf) {
            Some(Cause::StaleReplica) => RelapseCause::StaleReplica,
            Some(Cause::Overtaken) => RelapseCause::Overtaken,
            None if write.client.is_none() => RelapseCause::Fault,
            None => match topology.rules.could_write(place, old, &around, &write.entry.value)? {
                Legality::Legal => RelapseCause::Program,
                Legality::Illegal if self.has_faults => RelapseCause::Fault,
                _ => RelapseCause::Unknown,
            },
        };
        Ok(Relapse {
            node: Some((self.name)(place.node)),
            cvf: cvf.and(Some(cvfs)),
            close: cvf.is_some_and(|finding| finding.misses.iter().any(|miss| miss.is_close)),
            ..Relapse::at(since_start(write.landed), cause)
        })
    }
}

fn test(topology: &Topology, states: &[Stored<'_>]) -> Result<Legitimacy, ProgramError> {
    let no_test = || ProgramError::new("it does not say which states are legitimate");
    topology.rules.legitimate(states)?.ok_or_else(no_test)
}

impl Observation {
    fn enter(&mut self, now: Duration) {
        self.periods.push(now..Duration::MAX);
        if let Some(relapse) = self.relapses.last_mut() {
            relapse.until_s = Some(now.as_secs_f64());
        }
    }

    fn leave(&mut self, now: Duration, relapse: Relapse) {
        if let Some(period) = self.periods.last_mut() {
            period.end = now;
        }
        self.relapses.push(relapse);
    }

    /// Gives the run its verdict and its figures. `has_gap` says that a crash cut `end` short.
    pub fn judge(&self, has_gap: bool, figures: &mut Figures) {
        let seconds = self.end.as_secs_f64();
        figures.observed_s = Some(seconds);
        let Some(first) = self.periods.first().map(|period| period.start) else {
            figures.last_change_s = figures.last_change_s.map(|last| last.min(seconds));
            if has_gap {
                let reason = format!(
                    "a client's journal has a gap at {seconds:.1} s, and the states were not legitimate before it"
                );
                return figures.judge(Verdict::Failed, reason);
            }
            let reason = "the states were never legitimate; a longer --observe may show more";
            return figures.judge(Verdict::Timeout, reason);
        };
        let length = |period: &Range<Duration>| period.end.min(self.end) - period.start;
        let legitimate: Duration = self.periods.iter().map(length).sum();
        figures.legitimate_share =
            (first < self.end).then(|| legitimate.div_duration_f64(self.end - first));
        figures.relapses = Some(self.relapses.len() as u64);
        figures.relapses_by_cvf =
            Some(self.relapses.iter().filter(|relapse| relapse.cvf.is_some()).count() as u64);
        figures.first_relapses = self.relapses.iter().take(MOST_LISTED).cloned().collect();
        figures.checked = Some(true);
        match self.relapses.iter().find(|relapse| relapse.cause == RelapseCause::Program) {
            Some(Relapse { from_s, node, .. }) => {
                let node = node.as_deref().unwrap_or_default();
                let reason = format!(
                    "at {from_s:.3} s, node {node} left the legitimate states by a move that the rules allow"
                );
                figures.judge(Verdict::Wrong, reason);
            }
            None => {
                figures.verdict = Verdict::Converged;
                figures.convergence_s = Some(first.as_secs_f64());
            }
        }
    }
}
