//! Which foreign nodes a round reads, when each has a key of its own. No I/O.
//!
//! A *hot* node is next to an own node that was enabled lately, and is read in every round. The
//! *cold* ones are read in turn.

use std::ops::RangeInclusive;

use crate::NodeId;
use crate::records::Record;
use crate::roles::client::fast::local::Local;
use crate::roles::client::part::Part;

const HOT_ROUNDS: u8 = 2;
/// A round reads at least one cold node in this many.
const COLD_SHARE: usize = 8;
/// It reads up to this many while the servers keep up.
const COLD_READS: RangeInclusive<usize> = 256..=2048;

pub struct Boundary {
    own_count: usize,
    /// In ascending order, which is that of their positions.
    foreign: Vec<NodeId>,
    /// Sorted pairs of a foreign position and an own position next to it.
    backlinks: Vec<(u32, u32)>,
    /// Rounds left for which each foreign node is hot.
    heat: Vec<u8>,
    read_this_round: Vec<bool>,
    next_cold: usize,
    cold_budget: usize,
}

impl Boundary {
    pub fn lay_out(part: &Part) -> (Self, Local<'_>) {
        let share = &part.share;
        let own_count = share.nodes.len();
        let mut foreign: Vec<_> = share.cut_edges().map(|(_, other)| other).collect();
        foreign.sort_unstable();
        foreign.dedup();
        let position = |&node: &NodeId| match share.index_of(node) {
            Some(index) => index as u32,
            None => (own_count + foreign.partition_point(|&other| other < node)) as u32,
        };
        let links = share.neighbours.iter().map(position).collect();
        let local = Local::new(part, links, own_count + foreign.len(), true);
        let pairs = (0..own_count)
            .flat_map(|index| local.around(index).iter().map(move |&to| (to, index as u32)));
        let mut backlinks: Vec<_> = pairs.filter(|&(to, _)| to as usize >= own_count).collect();
        backlinks.sort_unstable();
        let boundary = Self {
            heat: vec![1; foreign.len()],
            read_this_round: vec![false; foreign.len()],
            next_cold: 0,
            cold_budget: *COLD_READS.end(),
            own_count,
            foreign,
            backlinks,
        };
        (boundary, local)
    }

    /// Rounds after which every cold node has been read once.
    pub fn rotation(&self) -> u64 {
        self.foreign.len().div_ceil(self.cold_reads()) as u64
    }

    /// Whether it is too large for one round, even while the servers keep up.
    pub fn is_large(&self) -> bool {
        self.foreign.len() > *COLD_READS.end()
    }

    fn cold_reads(&self) -> usize {
        self.cold_budget.max(self.foreign.len().div_ceil(COLD_SHARE))
    }

    /// Cold reads are free while a round takes one round trip, and slow everybody once it does not.
    pub fn adapt(&mut self, is_congested: bool) {
        let wanted = if is_congested { self.cold_budget / 2 } else { self.cold_budget * 5 / 4 };
        self.cold_budget = wanted.clamp(*COLD_READS.start(), *COLD_READS.end());
    }

    /// The foreign nodes to read this round: the hot ones, and the cold ones whose turn it is.
    pub fn plan_reads(&mut self) -> Vec<NodeId> {
        let turn = self.next_cold..self.next_cold + self.cold_reads();
        self.next_cold = if turn.end < self.foreign.len() { turn.end } else { 0 };
        let mut plan = Vec::new();
        for (index, heat) in self.heat.iter_mut().enumerate() {
            self.read_this_round[index] = *heat > 0 || turn.contains(&index);
            *heat = heat.saturating_sub(1);
            if self.read_this_round[index] {
                plan.push(self.foreign[index]);
            }
        }
        plan
    }

    pub fn has_read(&self, position: usize) -> bool {
        self.read_this_round[position - self.own_count]
    }

    pub fn warm(&mut self, positions: &[u32]) {
        for &position in positions {
            if let Some(foreign) = (position as usize).checked_sub(self.own_count) {
                self.heat[foreign] = HOT_ROUNDS;
            }
        }
    }

    /// Takes in a foreign node's record, unless it is no newer than the copy.
    pub fn learn(&self, local: &mut Local<'_>, node: NodeId, record: &Record) {
        let position = self.own_count + self.foreign.partition_point(|&other| other < node);
        let (known_version, known_state) = local.entry(position);
        let is_newer = record.version > known_version || known_state.is_none();
        if record.value.is_some() && is_newer && local.set(position, record.entry()) {
            let first = self.backlinks.partition_point(|&(from, _)| (from as usize) < position);
            let next_to =
                self.backlinks[first..].iter().take_while(|&&(from, _)| from as usize == position);
            next_to.for_each(|&(_, own)| local.mark_dirty(own));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::records::Version;
    use crate::roles::client::fast::local::tests::part;

    fn record(counter: u64, color: &str) -> Record {
        Record { version: Version { counter, outside: 0 }, value: Some(color.as_bytes().into()) }
    }

    #[test]
    fn only_a_newer_and_other_foreign_state_wakes_its_neighbours() {
        let part = part(&[(0, 1)], 1);
        let (boundary, mut local) = Boundary::lay_out(&part);
        // Node 0 is enabled whenever it is looked at, since its colour is out of range.
        local.set(0, record(1, "7").entry());
        local.set(1, record(1, "0").entry());
        for no_news in [record(2, "0"), record(1, "1"), Record::default()] {
            boundary.learn(&mut local, 1, &no_news);
            assert!(!local.any_enabled().unwrap());
        }
        boundary.learn(&mut local, 1, &record(3, "1"));
        assert!(local.any_enabled().unwrap());
    }

    #[test]
    fn a_large_boundary_is_read_whole_in_one_rotation() {
        let part = part(&Vec::from_iter((1..=5000).map(|leaf| (0, leaf))), 1);
        let (mut boundary, _) = Boundary::lay_out(&part);
        assert_eq!(boundary.plan_reads().len(), 5000);
        boundary.adapt(true);
        let rotation = boundary.rotation();
        let mut read: Vec<_> = (0..rotation).flat_map(|_| boundary.plan_reads()).collect();
        read.sort_unstable();
        read.dedup();
        assert_eq!((rotation, read.len()), (5, 5000));
    }
}
