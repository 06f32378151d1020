//! Telling monitor 0 when the terms about a client's nodes begin and cease to hold.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use monitor::{Reporter, ReporterSettings, Section};
use parking_lot::Mutex;
use passive_program::{Rules, Stored};

use super::part::Part;
use crate::NodeId;
use crate::error::RunError;
use crate::membership::Clock;
use crate::records::{Alarm, Condition, Record, Version, Writer, nanos, predicates_token};
use crate::store::ControlStore;

/// It has a connection of its own, so that no notice for a term aborts a visit.
pub struct TermReporter {
    pub reporter: Reporter,
    rules: Arc<dyn Rules>,
    /// The nodes of the terms.
    nodes: Vec<NodeId>,
    first_attempt: u64,
    known: Mutex<Known>,
}

struct Known {
    terms: Vec<OwnTerm>,
    /// For each interval reported, what the journal is to say if a notice comes for it.
    intervals: Vec<Alarm>,
}

struct OwnTerm {
    predicate: u32,
    side: u8,
    condition: Condition,
    newest: Option<Version>,
    /// The attempt that is open while it holds.
    attempt: Option<u64>,
}

impl TermReporter {
    /// `None` if no predicate names a node of `part`.
    pub fn new(control: &ControlStore, id: u32, incarnation: u32, part: &Part) -> Option<Self> {
        let mut terms = Vec::new();
        for (predicate, conditions) in (0..).zip(&control.manifest.conditions) {
            for (side, condition) in (0..).zip(conditions.iter().cloned()) {
                if part.share.index_of(condition.node).is_some() {
                    terms.push(OwnTerm { predicate, side, condition, newest: None, attempt: None });
                }
            }
        }
        if terms.is_empty() {
            return None;
        }
        let mut settings = ReporterSettings::new(predicates_token(&control.id), id);
        settings.incarnation = incarnation;
        settings.patience = control.spec().request_timeout();
        settings.keeps_notices = true;
        let nodes: BTreeSet<_> = terms.iter().map(|term| term.condition.node).collect();
        Some(Self {
            reporter: Reporter::new(control.env().clone(), settings),
            rules: Arc::clone(&part.rules),
            nodes: nodes.into_iter().collect(),
            first_attempt: Writer::base(incarnation),
            known: Mutex::new(Known { terms, intervals: Vec::new() }),
        })
    }

    /// Reaches the monitor, and reads the states to report once the clock runs.
    pub async fn prepare(&self, control: &ControlStore) -> Result<Vec<(NodeId, Record)>, RunError> {
        let records = control.retry().run(|| control.read_nodes(&self.nodes)).await?;
        if !self.reporter.wait_connected(control.spec().request_timeout()).await {
            tracing::debug!("a client starts without having reached the monitor of the predicates");
        }
        Ok(self.nodes.iter().copied().zip(records).collect())
    }

    /// Takes in a state that the client has written or read at the run's time `at`.
    pub fn observe(&self, node: NodeId, version: Version, state: Stored<'_>, at: Duration) {
        if !self.nodes.contains(&node) {
            return;
        }
        let Known { terms, intervals } = &mut *self.known.lock();
        let is_news =
            |term: &&mut OwnTerm| term.condition.node == node && term.newest < Some(version);
        for term in terms.iter_mut().filter(is_news) {
            term.newest = Some(version);
            // Collecting meets a failing answer again, and reports it.
            let holds = term.condition.holds(&*self.rules, state).unwrap_or(false);
            if let Some(attempt) = term.attempt.take_if(|_| !holds) {
                self.reporter.exit(attempt);
            } else if holds && term.attempt.is_none() {
                let n = self.first_attempt + intervals.len() as u64;
                let section = Section { edge: (term.predicate, 0), side: term.side, n, seen: 0 };
                self.reporter.enter(n, &[section]);
                term.attempt = Some(n);
                intervals.push(Alarm {
                    predicate: term.predicate,
                    term: term.side.into(),
                    version: version.counter,
                    reported_nanos: nanos(at),
                    ..Alarm::default()
                });
            }
        }
    }

    /// The notices that have come since the last call.
    pub fn take_alarms(&self, clock: Clock) -> Vec<Alarm> {
        let intervals = &self.known.lock().intervals;
        let alarms = self.reporter.take_notices().into_iter().filter_map(|notice| {
            Some(Alarm {
                noticed_nanos: nanos(clock.elapsed(notice.at)),
                is_detection: notice.is_detection,
                ..*intervals.get(notice.attempt.checked_sub(self.first_attempt)? as usize)?
            })
        });
        alarms.collect()
    }

    /// Ends the open intervals, and waits for the notices that are under way.
    pub async fn finish(&self, timeout: Duration) {
        for term in &mut self.known.lock().terms {
            term.attempt.take().into_iter().for_each(|attempt| self.reporter.exit(attempt));
        }
        self.reporter.flush(timeout).await;
    }
}
