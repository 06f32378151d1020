//! A client's copy of its nodes and of the sections that it reads, and the rules fired on it. No I/O.

use std::collections::BTreeMap;
use std::ops::Range;

use passive_program::{Action, Stored};

use crate::records::packed::{Packing, Paging, Shape, read_section};
use crate::records::{States, Version};
use crate::roles::client::part::Part;
use crate::roles::client::rounds::{Dirty, MOVES_PER_NODE, SIT_OUT_ONE_IN};
use crate::roles::client::session::Basis;
use crate::{Dice, NodeId, ProgramError};

/// The foreign nodes of one page that this client reads.
pub struct Section {
    pub page: u32,
    positions: Range<usize>,
    shape: Shape,
    /// False while its block is missing or damaged, or is for another graph.
    is_sound: bool,
}

/// Own nodes come first in every table, and then the foreign ones, section by section.
pub struct Local<'a> {
    part: &'a Part,
    packing: &'a Packing,
    client: u32,
    pub sections: Vec<Section>,
    /// The share's neighbours, as positions.
    links: Vec<u32>,
    states: States,
    /// Of the own nodes, and of the foreign ones too if blocks carry those.
    pub versions: Vec<Version>,
    /// The foreign nodes whose changes have not yet made their neighbours dirty, if any.
    has_changed: Vec<bool>,
    has_news: bool,
    dirty: Dirty,
}

/// The moves of one round so far.
pub struct Round {
    pub visits: u64,
    turns_left: usize,
    /// By own node, once it is decided.
    may_move: Vec<Option<bool>>,
    postponed: Vec<u32>,
    /// By own node: whether it has moved, and if so its state before.
    has_moved: Vec<bool>,
    states_before: States,
    /// For a trace: what each node's last move read.
    pub bases: Option<BTreeMap<usize, Basis>>,
}

impl<'a> Local<'a> {
    pub fn new(part: &'a Part, packing: &'a Packing, paging: &Paging, client: u32) -> Self {
        let share = &part.share;
        let own = share.nodes.len();
        let mut links = vec![0; share.neighbours.len()];
        let mut by_page: Vec<Vec<(NodeId, u32)>> = vec![Vec::new(); packing.page_owners.len()];
        for (link, &node) in (0..).zip(&share.neighbours) {
            by_page[paging.page_of(node) as usize].push((node, link));
        }

        let mut sections = Vec::new();
        let mut next = own;
        for ((page, mut pairs), &owner) in (0..).zip(by_page).zip(&packing.page_owners) {
            if owner == client {
                for (node, link) in pairs {
                    links[link as usize] = share.nodes.partition_point(|&own| own < node) as u32;
                }
            } else if !pairs.is_empty() {
                pairs.sort_unstable_by_key(|&(node, _)| node);
                let by_node = || pairs.chunk_by(|a, b| a.0 == b.0);
                for (position, to_node) in (next as u32..).zip(by_node()) {
                    to_node.iter().for_each(|&(_, link)| links[link as usize] = position);
                }
                let shape = Shape::of(by_node().map(|to_node| to_node[0].0));
                let positions = next..next + shape.count;
                next = positions.end;
                sections.push(Section { page, positions, shape, is_sound: false });
            }
        }
        Self {
            part,
            packing,
            client,
            sections,
            links,
            states: States::all_missing(next),
            versions: vec![Version::default(); if packing.has_versions { next } else { own }],
            has_changed: vec![false; next],
            has_news: false,
            dirty: Dirty::new(own),
        }
    }

    fn own_count(&self) -> usize {
        self.part.share.nodes.len()
    }

    pub fn entry(&self, position: usize) -> (Version, Stored<'_>) {
        (self.versions.get(position).copied().unwrap_or_default(), self.states.get(position))
    }

    pub fn set_own(&mut self, index: usize, (version, state): (Version, Stored<'_>)) {
        self.versions[index] = version;
        self.states.set(index, state);
    }

    /// Takes in the block of the `index`-th section, which may be missing.
    pub fn learn(&mut self, index: usize, block: Option<&[u8]>) {
        let section = &mut self.sections[index];
        let take = |place, version, state: Stored<'_>| {
            let position = section.positions.start + place;
            if let Some(known) = self.versions.get_mut(position) {
                *known = version;
            }
            if self.states.set(position, state) {
                self.has_changed[position] = true;
                self.has_news = true;
            }
        };
        let block = block.unwrap_or_default();
        section.is_sound =
            read_section(self.packing, block, self.client, section.shape, take).is_some();
    }

    pub fn mark_all_dirty(&mut self) {
        (0..self.own_count() as u32).for_each(|index| self.dirty.mark(index));
    }

    /// The positions of the neighbours of the `index`-th own node.
    pub fn around(&self, index: usize) -> impl Iterator<Item = usize> {
        self.links[self.part.share.row(index)].iter().map(|&position| position as usize)
    }

    fn states_around(&self, index: usize) -> impl Iterator<Item = Stored<'_>> {
        self.states.gather(&self.links[self.part.share.row(index)])
    }

    /// Forgets the dirty nodes that are not enabled, and says whether any is left.
    pub fn any_enabled(&mut self) -> Result<bool, ProgramError> {
        // One pass over the links costs less than a table that leads back from each foreign node.
        if std::mem::take(&mut self.has_news) {
            for index in 0..self.own_count() {
                if self.around(index).any(|position| self.has_changed[position]) {
                    self.dirty.mark(index as u32);
                }
            }
            self.has_changed.fill(false);
        }
        while let Some(index) = self.dirty.peek() {
            let own = self.states.get(index);
            if self.part.rules.is_enabled(
                self.part.place(index),
                own,
                &mut self.states_around(index),
            )? {
                return Ok(true);
            }
            self.dirty.next();
        }
        Ok(false)
    }

    pub fn begin_round(&self, is_traced: bool) -> Round {
        let own = self.own_count();
        Round {
            visits: 0,
            turns_left: MOVES_PER_NODE * own,
            may_move: vec![None; own],
            postponed: Vec::new(),
            states_before: States::all_missing(own),
            has_moved: vec![false; own],
            bases: is_traced.then(BTreeMap::new),
        }
    }

    /// Visits at most `most` dirty nodes, and says whether the round has more to visit.
    pub fn fire_rules(
        &mut self,
        round: &mut Round,
        dice: &mut Dice,
        most: usize,
    ) -> Result<bool, ProgramError> {
        let unsound = self.sections.iter().filter(|section| !section.is_sound);
        let unknown: Vec<_> = unsound.map(|section| section.positions.clone()).collect();
        for _ in 0..most {
            let Some(index) = (round.turns_left > 0).then(|| self.dirty.next()).flatten() else {
                return Ok(false);
            };
            round.visits += 1;
            let own = self.states.get(index);
            let action = self.part.rules.act(
                self.part.place(index),
                own,
                &mut self.states_around(index),
                dice,
            )?;
            if action == Action::Quiet {
                continue;
            }
            // A move rests only on what was read this round; the barrier relies on that.
            let is_unknown = |position| unknown.iter().any(|range| range.contains(&position));
            let may_move = *round.may_move[index].get_or_insert_with(|| {
                !self.around(index).any(is_unknown) && !self.sits_out(index, dice)
            });
            if !may_move {
                round.postponed.push(index as u32);
                continue;
            }
            round.turns_left -= 1;
            self.dirty.mark(index as u32);
            if let Action::Write(state) = action {
                self.note_move(round, index);
                self.states.set(index, Some(&state));
                self.links[self.part.share.row(index)].iter().for_each(|&to| self.dirty.mark(to));
            }
        }
        Ok(true)
    }

    fn sits_out(&self, index: usize, dice: &mut Dice) -> bool {
        self.around(index).any(|position| position >= self.own_count())
            && dice.one_in(SIT_OUT_ONE_IN)
    }

    fn note_move(&self, round: &mut Round, index: usize) {
        if !std::mem::replace(&mut round.has_moved[index], true) {
            round.states_before.set(index, self.states.get(index));
        }
        if let Some(bases) = &mut round.bases {
            let around = self.states_around(index);
            bases.insert(index, Basis::of_states(round.states_before.get(index), around));
        }
    }

    /// The own nodes whose states the round has changed, in ascending order.
    pub fn end_round(&mut self, round: &mut Round) -> Vec<usize> {
        round.postponed.drain(..).for_each(|index| self.dirty.mark(index));
        let moved = (0..self.own_count()).filter(|&index| round.has_moved[index]);
        moved.filter(|&index| self.states.get(index) != round.states_before.get(index)).collect()
    }
}
