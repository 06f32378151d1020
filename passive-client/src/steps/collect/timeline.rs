//! When a run was stable, and what each fault cost it.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::ops::Range;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::collected::Strike;
use crate::records::{GraphChange, graph_after};
use crate::{Graph, NodeId};

/// A run's moves and stable periods, going by acknowledged writes.
#[derive(Clone, Debug, PartialEq)]
pub struct Timeline {
    /// When no node was enabled, or else when the states were legitimate, in order.
    pub(super) calm: Vec<Range<Duration>>,
    /// In order of time.
    pub(super) moves: Vec<(Duration, NodeId)>,
    /// If not, its moves go on while it is stable.
    pub(super) falls_silent: bool,
    /// Later moves may be missing. `None` if the run terminated, and none is.
    pub(super) known_until: Option<Duration>,
    pub(super) first_graph: Graph,
    pub(super) changes: Vec<GraphChange>,
}

/// What one strike of one fault cost. What did not happen, or cannot be told, is `None`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Recovery {
    /// As it was typed.
    pub fault: String,
    /// From 1.
    pub strike: Option<u32>,
    /// The fault's verb.
    pub kind: Option<String>,
    /// When it began.
    pub struck_s: Option<f64>,
    /// When it ended.
    pub ended_s: Option<f64>,
    /// From its end until no node was enabled.
    pub recovery_s: Option<f64>,
    /// From its end until the last move before the next strike, if the system was stable by then.
    /// A move that rests on a stale read can come after the moment at which no node was enabled.
    pub settled_s: Option<f64>,
    /// Whether no node was enabled when it began.
    pub stable_before: Option<bool>,
    /// Whether another fault began before no node was enabled.
    pub struck_again: Option<bool>,
    /// The nodes that it corrupted, or the ends of the edges that it changed.
    pub nodes_hit: Option<usize>,
    /// The moves from its beginning until it had settled, or else until no node was enabled.
    pub moves: Option<usize>,
    /// The nodes that made them.
    pub nodes_moved: Option<usize>,
    /// The greatest distance from one of those to the nearest node that was hit.
    pub spread_hops: Option<u32>,
}

impl Recovery {
    /// When it struck, or else when it ended, which is all that an older result tells.
    pub fn time(&self) -> Option<f64> {
        self.struck_s.or(self.ended_s)
    }
}

impl Timeline {
    /// The last move before the system first stayed stable, up to one of `strikes` or to the end.
    pub fn first_convergence(&self, strikes: &[Strike]) -> Option<Duration> {
        if !self.falls_silent {
            return self.calm.first().map(|period| period.start);
        }
        let mut ends: Vec<_> = strikes.iter().map(|strike| strike.during.start).collect();
        ends.sort_unstable();
        let horizon = self.horizon(strikes);
        ends.into_iter()
            .chain([Duration::MAX])
            .filter(|&end| end <= horizon)
            .find_map(|end| self.settled_before(end))
    }

    /// What the moves tell of each of `strikes`, which must be all that the run had.
    pub fn recoveries(&self, strikes: &[Strike]) -> Vec<Recovery> {
        let horizon = self.horizon(strikes);
        let mut beginnings: Vec<_> = strikes.iter().map(|strike| strike.during.start).collect();
        beginnings.sort_unstable();
        let recovery = |strike: &Strike| {
            let place = beginnings.partition_point(|&began| began < strike.during.start);
            self.recovery(
                strike,
                beginnings.get(place + 1).copied().unwrap_or(Duration::MAX),
                horizon,
            )
        };
        strikes.iter().map(recovery).collect()
    }

    /// Up to when everything is known. A system that is stable stays so until the next fault.
    fn horizon(&self, strikes: &[Strike]) -> Duration {
        let Some(known) = self.known_until else { return Duration::MAX };
        let next =
            strikes.iter().map(|strike| strike.during.start).filter(|&began| began >= known).min();
        next.filter(|_| self.falls_silent && self.settled_before(known).is_some()).unwrap_or(known)
    }

    /// If no node was enabled just before `time`: since when nothing had happened.
    fn settled_before(&self, time: Duration) -> Option<Duration> {
        let calm = self.calm.get(self.calm.partition_point(|period| period.end < time))?;
        let moves = &self.moves[..self.moves.partition_point(|&(at, _)| at < time)];
        let last_move = moves.last().map_or(Duration::ZERO, |&(at, _)| at);
        (calm.start < time || calm.start.is_zero()).then_some(last_move.max(calm.start))
    }

    fn recovery(&self, strike: &Strike, next_fault: Duration, horizon: Duration) -> Recovery {
        let Range { start: began, end: ended } = strike.during;
        let stable_before = (began <= horizon).then(|| self.settled_before(began).is_some());
        let calm = self.calm.get(self.calm.partition_point(|period| period.end <= ended));
        let recovered = calm.map(|period| period.start.max(ended));
        let Some(recovered) = recovered.filter(|&time| time < horizon) else {
            return Recovery { stable_before, ..Recovery::default() };
        };
        let struck_again = next_fault < recovered;
        let settled = (self.falls_silent && !struck_again && next_fault <= horizon)
            .then(|| self.settled_before(next_fault))
            .flatten();

        let until = settled.unwrap_or(recovered).max(recovered);
        let first = self.moves.partition_point(|&(at, _)| at < began);
        let moves = &self.moves[first..self.moves.partition_point(|&(at, _)| at <= until)];
        let mut moved: Vec<_> = moves.iter().map(|&(_, node)| node).collect();
        moved.sort_unstable();
        moved.dedup();
        Recovery {
            stable_before,
            recovery_s: Some((recovered - ended).as_secs_f64()),
            settled_s: settled.map(|time| time.saturating_sub(ended).as_secs_f64()),
            struck_again: Some(struck_again),
            moves: Some(moves.len()),
            nodes_moved: Some(moved.len()),
            spread_hops: spread(&self.graph_at(ended), &strike.nodes_hit, &moved),
            ..Recovery::default()
        }
    }

    fn graph_at(&self, time: Duration) -> Cow<'_, Graph> {
        match &self.changes[..self.changes.partition_point(|change| change.time() <= time)] {
            [] => Cow::Borrowed(&self.first_graph),
            changes => Cow::Owned(graph_after(&self.first_graph, changes)),
        }
    }
}

/// The greatest distance from a node of `moved` to the nearest of `hit`, among those with a path.
pub fn spread(graph: &Graph, hit: &[NodeId], moved: &[NodeId]) -> Option<u32> {
    hit.first()?;
    let mut hops = vec![None; graph.node_count()];
    let mut queue: VecDeque<_> = hit.iter().map(|&node| (node, 0)).collect();
    while let Some((node, distance)) = queue.pop_front() {
        if hops[node as usize].is_none() {
            hops[node as usize] = Some(distance);
            queue.extend(graph.neighbours(node).iter().map(|&other| (other, distance + 1)));
        }
    }
    Some(moved.iter().filter_map(|&node| hops[node as usize]).max().unwrap_or(0))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(seconds: u64) -> Duration {
        Duration::from_secs(seconds)
    }

    /// On the path 0-1-2-3, a fault at 10 s is mended at 12 s, and a stale move at 13 s at 15 s.
    fn timeline(known_until: Option<u64>) -> Timeline {
        Timeline {
            calm: vec![at(4)..at(10), at(12)..at(13), at(15)..Duration::MAX],
            moves: [(4, 3), (12, 0), (13, 1), (15, 2)].map(|(time, node)| (at(time), node)).into(),
            falls_silent: true,
            known_until: known_until.map(at),
            first_graph: Graph::from_edges(4, &[(0, 1), (1, 2), (2, 3)]),
            changes: Vec::new(),
        }
    }

    fn strikes(times: &[u64]) -> Vec<Strike> {
        times
            .iter()
            .map(|&time| Strike { id: (0, 0), during: at(time)..at(time), nodes_hit: vec![0] })
            .collect()
    }

    #[test]
    fn moves_after_a_passing_calm_belong_to_the_fault() {
        let expected = Recovery {
            stable_before: Some(true),
            recovery_s: Some(2.0),
            settled_s: Some(5.0),
            struck_again: Some(false),
            moves: Some(3),
            nodes_moved: Some(3),
            spread_hops: Some(2),
            ..Recovery::default()
        };
        assert_eq!(timeline(None).recoveries(&strikes(&[10])), [expected]);
        assert_eq!(timeline(None).first_convergence(&strikes(&[10])), Some(at(4)));
    }

    #[test]
    fn a_fault_during_a_recovery_marks_both() {
        let both = timeline(None).recoveries(&strikes(&[10, 11]));
        assert_eq!((both[0].struck_again, both[0].settled_s), (Some(true), None));
        assert_eq!((both[1].stable_before, both[1].struck_again), (Some(false), Some(false)));
    }

    #[test]
    fn of_journals_with_a_gap_only_what_came_before_it_is_believed() {
        let stable = Recovery { stable_before: Some(true), ..Recovery::default() };
        assert_eq!(timeline(Some(8)).recoveries(&strikes(&[10])), [stable]);
        assert_eq!(timeline(Some(8)).first_convergence(&strikes(&[10])), Some(at(4)));
        assert_eq!(timeline(Some(3)).recoveries(&strikes(&[10])), [Recovery::default()]);
        assert_eq!(timeline(Some(3)).first_convergence(&strikes(&[10])), None);
    }
}
