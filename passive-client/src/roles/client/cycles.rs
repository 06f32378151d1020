//! Telling the moves that may lead somewhere from those that go round in a circle.

use std::collections::BTreeMap;
use std::time::Duration;

use passive_program::Fingerprint;

use crate::NodeId;
use crate::records::ClientReport;
use crate::spec::Engine;

/// A cycle through more states than this passes for progress.
const STATES_REMEMBERED: usize = 8;
/// Returns in a row after which a node counts as cycling.
const RETURNS: u8 = 20;
const NODES_REPORTED: usize = 8;

/// In `fast`, every move before this round passes for progress. Most runs are over by then, and so
/// need no memory for their nodes' pasts.
const FIRST_ROUND_WATCHED: u64 = 100;

pub struct Cycles {
    first_sweep_watched: u64,
    pasts: BTreeMap<NodeId, Past>,
}

#[derive(Default)]
struct Past {
    /// Short hashes of the node's latest distinct states, the newest first.
    states: [u16; STATES_REMEMBERED],
    returns: u8,
}

impl Cycles {
    pub fn new(engine: Engine) -> Self {
        let first_sweep_watched = if engine == Engine::Fast { FIRST_ROUND_WATCHED } else { 0 };
        Self { first_sweep_watched, pasts: BTreeMap::new() }
    }

    pub fn note_move(
        &mut self,
        node: NodeId,
        state: &[u8],
        at: Duration,
        report: &mut ClientReport,
    ) {
        if report.counters.sweeps < self.first_sweep_watched {
            report.novel_moves += 1;
            return;
        }
        let mut hash = Fingerprint::default();
        hash.add(state);
        // Zero marks a place that is still empty.
        let hash = ((hash.0 >> 32) as u16).max(1);
        let past = self.pasts.entry(node).or_default();
        let known = past.states.iter().position(|&earlier| earlier == hash);
        past.states[..=known.unwrap_or(STATES_REMEMBERED - 1)].rotate_right(1);
        past.states[0] = hash;
        past.returns = known.map_or(0, |_| past.returns.saturating_add(1));

        report.novel_moves += u64::from(known.is_none());
        report.cycling.retain(|&(other, _)| other != node);
        if past.returns >= RETURNS {
            report.cycling.insert(0, (node, at));
            report.cycling.truncate(NODES_REPORTED);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_node_that_alternates_is_cycling_and_one_that_counts_is_not() {
        let mut cycles = Cycles::new(Engine::Paper);
        let mut report = ClientReport::default();
        for step in 0..100u8 {
            let at = Duration::from_secs(step.into());
            cycles.note_move(4, &[step % 3], at, &mut report);
            cycles.note_move(5, &[step], at, &mut report);
        }
        assert_eq!(report.novel_moves, 3 + 100);
        assert_eq!(report.cycling, [(4, Duration::from_secs(99))]);
    }
}
