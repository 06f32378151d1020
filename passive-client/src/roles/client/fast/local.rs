//! A client's copy of its nodes and their boundary, and the rules fired on it. No I/O.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use passive_program::{Action, Rules, Value};

use super::Basis;
use crate::records::{Record, Share};
use crate::roles::client::rounds::{Dirty, MOVES_PER_NODE, SIT_OUT_ONE_IN};
use crate::{Dice, NodeId, Place, ProgramError};

/// Rounds for which a foreign node is read after an own node next to it was enabled.
const HOT_ROUNDS: u8 = 2;
/// Cold foreign nodes are read in turn: at least this share of them a round, and up to this many
/// while the servers keep up.
const COLD_SHARE: usize = 8;
const COLD_READS: RangeInclusive<usize> = 256..=2048;

/// Own nodes come first in every table, and foreign ones after them.
pub struct Local<'a> {
    share: &'a Share,
    rules: &'a dyn Rules,
    max_degree: usize,
    foreign: Vec<NodeId>,
    /// `share.neighbours`, as positions in `records`.
    links: Vec<u32>,
    /// Sorted pairs of a foreign position and an own position next to it.
    backlinks: Vec<(u32, u32)>,
    pub records: Vec<Record>,
    /// For a trace: each node's state before this round, and what its last local move read.
    pub bases: Option<BTreeMap<usize, Basis>>,
    dirty: Dirty,
    /// Rounds left for which each foreign node is read.
    heat: Vec<u8>,
    read_this_round: Vec<bool>,
    next_cold: usize,
    cold_budget: usize,
}

impl<'a> Local<'a> {
    pub fn new(share: &'a Share, rules: &'a dyn Rules, max_degree: usize) -> Self {
        let own = share.nodes.len();
        let mut foreign: Vec<_> = share.cut_edges().map(|(_, other)| other).collect();
        foreign.sort_unstable();
        foreign.dedup();
        let position = |&node: &NodeId| {
            share
                .index_of(node)
                .unwrap_or_else(|| own + foreign.partition_point(|&other| other < node))
                as u32
        };
        let links: Vec<_> = share.neighbours.iter().map(position).collect();
        let pairs = (0..own)
            .flat_map(|index| links[share.row(index)].iter().map(move |&to| (to, index as u32)));
        let mut backlinks: Vec<_> = pairs.filter(|&(to, _)| to as usize >= own).collect();
        backlinks.sort_unstable();
        Self {
            records: vec![Record::default(); own + foreign.len()],
            bases: None,
            dirty: Dirty::new(own),
            heat: vec![1; foreign.len()],
            read_this_round: vec![false; foreign.len()],
            next_cold: 0,
            cold_budget: *COLD_READS.end(),
            share,
            rules,
            max_degree,
            foreign,
            links,
            backlinks,
        }
    }

    fn own_count(&self) -> usize {
        self.share.nodes.len()
    }

    /// Rounds after which every cold node has been read once.
    pub fn rotation(&self) -> u64 {
        self.foreign.len().div_ceil(self.cold_reads()) as u64
    }

    /// Whether it is too large for one round, even while the servers keep up.
    pub fn has_large_boundary(&self) -> bool {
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

    /// Takes in a foreign node's record, unless it is no newer than the copy.
    pub fn learn_foreign(&mut self, node: NodeId, record: Record) {
        let index = self.foreign.partition_point(|&other| other < node);
        let position = self.share.nodes.len() + index;
        let known = &mut self.records[position];
        if record.version <= known.version && known.value.is_some() || record.value.is_none() {
            return;
        }
        if std::mem::replace(known, record).value != known.value {
            let first = self.backlinks.partition_point(|&(from, _)| (from as usize) < position);
            let next_to =
                self.backlinks[first..].iter().take_while(|&&(from, _)| from as usize == position);
            next_to.for_each(|&(_, own)| self.dirty.mark(own));
        }
    }

    pub fn mark_all_dirty(&mut self) {
        (0..self.own_count() as u32).for_each(|position| self.dirty.mark(position));
    }

    pub fn has_dirty(&self) -> bool {
        self.dirty.peek().is_some()
    }

    fn links_of(&self, index: usize) -> &[u32] {
        &self.links[self.share.row(index)]
    }

    fn place(&self, index: usize) -> Place<'a> {
        Place::new(self.share.nodes[index], self.share.neighbours_of(index), self.max_degree)
    }

    /// The records of the neighbours of the `index`-th own node.
    pub fn around(&self, index: usize) -> impl Iterator<Item = &Record> {
        self.links_of(index).iter().map(|&position| &self.records[position as usize])
    }

    fn is_enabled(&self, index: usize) -> Result<bool, ProgramError> {
        let around = &mut self.around(index).map(Record::stored);
        self.rules.is_enabled(self.place(index), self.records[index].stored(), around)
    }

    /// Forgets the dirty nodes that are not enabled, and says whether any is left.
    pub fn any_enabled(&mut self) -> Result<bool, ProgramError> {
        while let Some(index) = self.dirty.peek() {
            if self.is_enabled(index)? {
                return Ok(true);
            }
            self.dirty.next();
        }
        Ok(false)
    }

    fn foreign_around(&self, index: usize) -> impl Iterator<Item = usize> + use<'_> {
        let own = self.own_count();
        self.links_of(index)
            .iter()
            .filter_map(move |&position| (position as usize).checked_sub(own))
    }

    fn warm_around(&mut self, index: usize) {
        let own = self.own_count();
        for &position in &self.links[self.share.row(index)] {
            if let Some(foreign) = (position as usize).checked_sub(own) {
                self.heat[foreign] = HOT_ROUNDS;
            }
        }
    }

    fn note_basis(&mut self, index: usize) {
        let Some(mut bases) = self.bases.take() else { return };
        let now = Basis::of(&self.records[index], self.around(index));
        let old = bases.remove(&index).map_or(now.old, |earlier| earlier.old);
        bases.insert(index, Basis { old, around: now.around });
        self.bases = Some(bases);
    }

    /// Fires the rules of dirty nodes until none is left that may move this round. Returns the
    /// own nodes whose state has changed, and the number of visits.
    pub fn run_rules(&mut self, dice: &mut Dice) -> Result<(Vec<usize>, u64), ProgramError> {
        let mut before: BTreeMap<usize, Option<Value>> = BTreeMap::new();
        let mut sits_out: BTreeMap<usize, bool> = BTreeMap::new();
        let mut postponed = Vec::new();
        let mut visits = 0;
        let mut moves_left = MOVES_PER_NODE * self.own_count();
        while moves_left > 0
            && let Some(index) = self.dirty.next()
        {
            visits += 1;
            let place = self.place(index);
            let own = self.records[index].stored();
            let action =
                self.rules.act(place, own, &mut self.around(index).map(Record::stored), dice)?;
            if action == Action::Quiet {
                continue;
            }
            // A move rests only on what was read this round; the barrier relies on that.
            let is_fresh = self.foreign_around(index).all(|foreign| self.read_this_round[foreign]);
            let on_boundary = self.foreign_around(index).next().is_some();
            let may_move = is_fresh
                && !(on_boundary
                    && *sits_out.entry(index).or_insert_with(|| dice.one_in(SIT_OUT_ONE_IN)));
            self.warm_around(index);
            let (Action::Write(value), true) = (action, may_move) else {
                postponed.push(index as u32);
                continue;
            };
            moves_left -= 1;
            self.note_basis(index);
            let old = self.records[index].value.replace(value);
            before.entry(index).or_insert(old);
            self.dirty.mark(index as u32);
            self.links[self.share.row(index)]
                .iter()
                .for_each(|&position| self.dirty.mark(position));
        }
        postponed.into_iter().for_each(|position| self.dirty.mark(position));
        let changed = before.into_iter().filter(|(index, old)| self.records[*index].value != *old);
        Ok((changed.map(|(index, _)| index).collect(), visits))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::records::Version;
    use crate::spec::RunSpec;
    use crate::{Graph, Registry};

    fn coloring() -> Arc<dyn Rules> {
        let spec = RunSpec { pick: passive_program::Pick::Least, ..RunSpec::default() };
        spec.prepare(&Registry::standard()).unwrap().local_rules.unwrap()
    }

    fn record(counter: u64, color: &str) -> Record {
        Record { version: Version { counter, outside: 0 }, value: Some(color.as_bytes().into()) }
    }

    /// The share of the client that has the nodes below `own`.
    fn share(edges: &[(NodeId, NodeId)], own: NodeId) -> Share {
        let graph = Graph::from_edges(0, edges);
        let owners: Vec<_> = graph.nodes().map(|node| u32::from(node >= own)).collect();
        Share::split(&graph, &owners, 2).remove(0)
    }

    fn all_zero<'a>(share: &'a Share, rules: &'a dyn Rules) -> Local<'a> {
        let mut local = Local::new(share, rules, 2);
        local.records.fill(record(1, "0"));
        local
    }

    #[test]
    fn one_round_settles_the_inner_nodes_and_names_those_that_changed() {
        let share = share(&[(0, 1), (1, 2)], 3);
        let rules = coloring();
        let mut local = all_zero(&share, &*rules);
        local.mark_all_dirty();
        let (changed, _) = local.run_rules(&mut Dice::new(1, "test", 0)).unwrap();
        assert_eq!(changed, [0, 1]);
        assert_eq!(local.records, ["1", "2", "0"].map(|color| record(1, color)));
        assert!(!local.has_dirty());
    }

    #[test]
    fn only_a_newer_and_other_foreign_state_wakes_its_neighbours() {
        let share = share(&[(0, 1)], 1);
        let rules = coloring();
        let mut local = all_zero(&share, &*rules);
        for no_news in [record(2, "0"), record(1, "1"), Record::default()] {
            local.learn_foreign(1, no_news);
            assert!(!local.has_dirty());
        }
        local.learn_foreign(1, record(3, "1"));
        assert!(local.has_dirty());
        assert!(!local.any_enabled().unwrap());
    }

    #[test]
    fn a_node_moves_only_on_what_this_round_has_read() {
        let share = share(&[(0, 1)], 1);
        let rules = coloring();
        let mut local = all_zero(&share, &*rules);
        let dice = &mut Dice::new(1, "test", 0);
        local.mark_all_dirty();
        assert!((0..50).all(|_| local.run_rules(dice).unwrap().0.is_empty()));
        assert_eq!(local.plan_reads(), [1]);
        assert!((0..50).any(|_| local.run_rules(dice).unwrap().0 == [0]));
    }

    #[test]
    fn a_large_boundary_is_read_whole_in_one_rotation() {
        let edges: Vec<_> = (1..=5000).map(|leaf| (0, leaf)).collect();
        let share = share(&edges, 1);
        let rules = coloring();
        let mut local = all_zero(&share, &*rules);
        assert_eq!(local.plan_reads().len(), 5000);
        local.adapt(true);
        let mut read: Vec<_> = (0..local.rotation()).flat_map(|_| local.plan_reads()).collect();
        read.sort_unstable();
        read.dedup();
        assert_eq!((local.rotation(), read.len()), (5, 5000));
    }
}
