//! All that is read back from a run.

use std::ops::Range;
use std::time::Duration;

use super::figures::{Figures, Verdict};
use super::steady::SteadyFault;
use super::timeline::Timeline;
use super::trace::Trace;
use crate::records::StrikeEntry;
use crate::{Column, Graph, NodeId};

/// What happened when a fault had its turn. A fault is what is planned, and a strike what came of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Strike {
    /// The caller's numbers for the fault and for this strike of it.
    pub id: (u32, u32),
    /// From its first write to its last, in the run's time.
    pub during: Range<Duration>,
    /// The nodes that it corrupted, or the ends of the edges that it changed.
    pub nodes_hit: Vec<NodeId>,
}

impl Strike {
    pub(super) fn of(entry: &StrikeEntry) -> Self {
        Self {
            id: (entry.fault, entry.strike),
            during: Duration::from_nanos(entry.began_nanos)
                ..Duration::from_nanos(entry.ended_nanos),
            nodes_hit: entry.nodes_hit.clone(),
        }
    }
}

/// A run's figures, and what is too large to be among them.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Collected {
    /// Without the recoveries, since only the caller knows the timetable of faults.
    pub figures: Figures,
    /// The answer, if it terminated.
    pub columns: Vec<Column>,
    /// Every move, under `trace`.
    pub trace: Option<Trace>,
    /// Gets and puts a second, over time.
    pub throughput: Vec<(Duration, f64)>,
    /// Enabled nodes, over time.
    pub enabled: Vec<(Duration, usize)>,
    /// Its moves and stable periods, under `times_recovery`.
    pub timeline: Option<Timeline>,
    /// The corruptions and the changes of the graph, in the order in which they were made.
    pub strikes: Vec<Strike>,
    /// The shares of each steady fault that the journals cover to its end, by the caller's number.
    pub steady: Vec<(u32, SteadyFault)>,
    /// The graph at the end, if it could change. It has weights only if the program can see them.
    pub final_graph: Option<Graph>,
}

impl Collected {
    /// The outcome of a run that measured nothing.
    pub fn unmeasured(verdict: Verdict, reason: impl Into<String>) -> Self {
        let mut nothing = Self::default();
        nothing.figures.judge(verdict, reason);
        nothing
    }
}
