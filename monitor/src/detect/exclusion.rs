//! Mutual exclusion by the counter test.

use std::collections::{HashMap, VecDeque};

use super::{KEPT_PER_SIDE, Owner, Property, Verdict};
use crate::{Edge, Section};

/// No two sections of one edge run at once, judged without clocks.
///
/// Sections `a` and `b` of opposite sides conflict if `a.seen < b.n` and `b.seen < a.n`: neither
/// knew that the other had finished. A side's `seen` counts as the highest that it has reported
/// up to that section, since a stale read does not undo what the client knew before.
#[derive(Debug, Default)]
pub struct MutualExclusion {
    edges: HashMap<Edge, [Side; 2]>,
    /// The runs of all sides. Each heartbeat asks for it, and a large graph has too many to count.
    retained: usize,
}

/// Sections `first..=last` of one side, all with the same `seen`.
#[derive(Debug)]
struct Run {
    first: u64,
    last: u64,
    seen: u64,
    /// The owner of `last`. The sections before it are over, and need no notice.
    owner: Owner,
}

#[derive(Debug, Default)]
struct Side {
    runs: VecDeque<Run>,
    /// The highest `n` among the sections no longer in `runs`.
    forgotten: u64,
    highest_n: u64,
    highest_seen: u64,
}

impl Side {
    fn remember(&mut self, n: u64, seen: u64, owner: Owner) {
        self.highest_n = self.highest_n.max(n);
        self.highest_seen = self.highest_seen.max(seen);
        match self.runs.back_mut() {
            Some(run) if run.seen == seen && run.last.checked_add(1) == Some(n) => {
                run.last = n;
                run.owner = owner;
            }
            _ => {
                let at = self.runs.partition_point(|run| run.last < n);
                self.runs.insert(at, Run { first: n, last: n, seen, owner });
            }
        }
    }

    /// Drops what the other side has seen finished, and the oldest runs if it has gone silent.
    fn forget(&mut self, covered: u64) {
        while let Some(run) = self.runs.front()
            && (run.last <= covered || self.runs.len() > KEPT_PER_SIDE)
        {
            self.forgotten = self.forgotten.max(run.last);
            self.runs.pop_front();
        }
        if self.runs.len() <= 1 {
            self.runs.shrink_to(8);
        }
    }
}

impl Property for MutualExclusion {
    fn sides(&self) -> u8 {
        2
    }

    fn enter(
        &mut self,
        section: &Section,
        owner: Owner,
        _time: u64,
        others: &mut Vec<Owner>,
    ) -> Verdict {
        let [low, high] = self.edges.entry(section.edge).or_default();
        let (mine, theirs) = if section.side == 0 { (low, high) } else { (high, low) };
        let Section { n, mut seen, .. } = *section;
        if n > mine.highest_n {
            seen = seen.max(mine.highest_seen);
        }

        let mut conflicts = 0u64;
        for run in theirs.runs.iter().filter(|run| run.seen < n && seen < run.last) {
            conflicts = conflicts.saturating_add(run.last - run.first.max(seen + 1) + 1);
            others.push(run.owner);
        }
        let verdict = Verdict::of(conflicts, seen < theirs.forgotten);

        self.retained -= mine.runs.len() + theirs.runs.len();
        mine.remember(n, seen, owner);
        mine.forget(theirs.highest_seen);
        theirs.forget(mine.highest_seen);
        self.retained += mine.runs.len() + theirs.runs.len();
        verdict
    }

    // The other side's report may still be on its way, so an end frees nothing.
    fn exit(&mut self, _section: &Section, _time: u64) {}

    fn retained(&self) -> usize {
        self.retained
    }
}
