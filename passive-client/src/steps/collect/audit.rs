//! Counting the writes that rested on a neighbour's superseded state.
//!
//! Two writes on the ends of an edge conflict when neither read the other, which versions alone
//! decide. The later of the two then rested on a state that the earlier had replaced.

use std::time::Duration;

use crate::Graph;
use crate::records::{Move, nanos};

/// The consistency faults of a run, from its clients' logs.
#[derive(Default)]
pub struct Audit {
    /// The writes that had not read a neighbour's change that was acknowledged before them.
    pub stale_writes: u64,
    /// Pairs of neighbouring writes of which neither read the other. No clock enters into it.
    pub conflicts: u64,
    /// Those pairs that were too close for the clients' clocks to say surely which came first.
    pub close_conflicts: u64,
}

impl Audit {
    /// `None` if some move lacks the versions that it read.
    pub(super) fn of(graph: &Graph, moves: &[Move], skew: Duration) -> Option<Self> {
        let mut by_node: Vec<_> = (0..moves.len()).collect();
        by_node.sort_by_key(|&at| (moves[at].node, moves[at].version));
        if moves.iter().any(|write| write.read.len() != graph.degree(write.node)) {
            return None;
        }
        let writes_of = |node| {
            let first = by_node.partition_point(|&at| moves[at].node < node);
            &by_node[first..by_node.partition_point(|&at| moves[at].node <= node)]
        };

        let mut audit = Self::default();
        let mut is_stale = vec![false; moves.len()];
        let mut oldest_read_from = Vec::new();
        for (a, b) in graph.edges() {
            let b_at_a = graph.neighbours(a).binary_search(&b).ok()?;
            let a_at_b = graph.neighbours(b).binary_search(&a).ok()?;
            let theirs = writes_of(b);
            // Reads can go back in time, so only this suffix minimum says where a scan may stop.
            oldest_read_from.clear();
            oldest_read_from.extend(theirs.iter().map(|&at| moves[at].read[a_at_b]));
            for index in (1..theirs.len()).rev() {
                oldest_read_from[index - 1] =
                    oldest_read_from[index - 1].min(oldest_read_from[index]);
            }
            for &ours in writes_of(a) {
                let write = &moves[ours];
                let unread =
                    theirs.partition_point(|&at| moves[at].first_version() <= write.read[b_at_a]);
                let candidates = (unread..theirs.len())
                    .take_while(|&index| oldest_read_from[index] < write.first_version());
                for other in candidates.map(|index| theirs[index]) {
                    if moves[other].read[a_at_b] < write.first_version() {
                        audit.conflicts += 1;
                        audit.close_conflicts +=
                            u64::from(write.nanos.abs_diff(moves[other].nanos) <= nanos(skew));
                        is_stale[if write.nanos > moves[other].nanos { ours } else { other }] =
                            true;
                    }
                }
            }
        }
        audit.stale_writes = is_stale.iter().filter(|&&stale| stale).count() as u64;
        Some(audit)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        /// Writes happen one after another, and each reads versions up to three writes old.
        #[test]
        fn it_counts_the_writes_that_missed_a_neighbours_latest(
            steps in prop::collection::vec((0..4u32, prop::collection::vec(0..6usize, 3)), 0..40),
        ) {
            let graph = Graph::from_edges(4, &[(0, 1), (1, 2), (2, 0), (2, 3)]);
            let mut versions = vec![vec![1u64]; 4];
            let mut moves = Vec::new();
            let mut stale = 0;
            for (time, (node, ages)) in (2..).zip(steps) {
                let histories = graph.neighbours(node).iter().map(|&other| &versions[other as usize]);
                let read: Vec<_> = histories.clone().zip(ages).map(|(history, age)| {
                    history[history.len().saturating_sub(1 + age.saturating_sub(2))]
                }).collect();
                stale += u64::from(histories.zip(&read).any(|(history, read)| history.last() != Some(read)));
                moves.push(Move { nanos: time, node, version: time, read, ..Move::default() });
                versions[node as usize].push(time);
            }
            prop_assert_eq!(Audit::of(&graph, &moves, Duration::ZERO).unwrap().stale_writes, stale);
        }
    }
}
