//! A client's copy of its nodes and their boundary, and the rules fired on it. No I/O.

use std::collections::{BTreeMap, VecDeque};

use passive_program::{Action, Stored, Value};

use crate::records::{Record, States, Stays, Version, Writer};
use crate::roles::client::part::Part;
use crate::roles::client::session::{Basis, Session};
use crate::{Dice, ProgramError};

/// Bounds one round's work, for a program that would run on for ever against a frozen boundary.
const MOVES_PER_NODE: usize = 20;
/// A node on the boundary sits out one round in this many, so that no two move in lockstep.
const SIT_OUT_ONE_IN: u64 = 4;

/// How a layout takes part in firing the rules.
pub trait Sight {
    /// After this many visits, a round lets the other tasks of its process run.
    const BURST: usize;
    /// Whether a node whose step changes nothing tries again in the same round.
    const RETRIES: bool;

    /// Whether this round has read the foreign node at `position`.
    fn has_read(&self, position: usize) -> bool;

    /// An own node with neighbours at these positions is enabled.
    fn note_enabled(&mut self, _around: &[u32]) {}
}

/// A node's *position* is its place in the tables here. The own nodes come first, in the order of
/// the share, and the layout orders the foreign ones.
pub struct Local<'a> {
    part: &'a Part,
    /// The share's neighbours, as positions.
    links: Vec<u32>,
    states: States,
    /// Of the own nodes, and of the foreign ones too if the layout carries those.
    pub versions: Vec<Version>,
    /// The own nodes whose guards must be looked at again, in the order in which that became so.
    dirty: VecDeque<u32>,
    is_dirty: Vec<bool>,
}

/// The moves of one round so far.
pub struct Round {
    pub visits: u64,
    pub stays: Stays,
    /// Whether its moves have only led back to where they began.
    pub is_circle: bool,
    turns_left: usize,
    /// By own node, once it is decided.
    may_move: Vec<Option<bool>>,
    postponed: Vec<u32>,
    /// By own node: whether it has moved, and if so its state before.
    has_moved: Vec<bool>,
    states_before: States,
    /// For a trace: what each node's last move read.
    bases: Option<BTreeMap<usize, Basis>>,
}

impl Round {
    pub fn new(own_nodes: usize, is_traced: bool) -> Self {
        Self {
            visits: 0,
            stays: Stays::default(),
            is_circle: false,
            turns_left: MOVES_PER_NODE * own_nodes,
            may_move: vec![None; own_nodes],
            postponed: Vec::new(),
            has_moved: vec![false; own_nodes],
            states_before: States::all_missing(own_nodes),
            bases: is_traced.then(BTreeMap::new),
        }
    }
}

impl<'a> Local<'a> {
    pub fn new(part: &'a Part, links: Vec<u32>, positions: usize, has_versions: bool) -> Self {
        let own = part.share.nodes.len();
        Self {
            part,
            links,
            states: States::all_missing(positions),
            versions: vec![Version::default(); if has_versions { positions } else { own }],
            dirty: VecDeque::new(),
            is_dirty: vec![false; own],
        }
    }

    pub fn own_count(&self) -> usize {
        self.is_dirty.len()
    }

    pub fn entry(&self, position: usize) -> (Version, Stored<'_>) {
        (self.versions.get(position).copied().unwrap_or_default(), self.states.get(position))
    }

    pub fn record(&self, position: usize) -> Record {
        let (version, state) = self.entry(position);
        Record { version, value: state.map(Value::from_slice) }
    }

    /// Says whether that is another state than before. It makes no node dirty.
    pub fn set(&mut self, position: usize, (version, state): (Version, Stored<'_>)) -> bool {
        if let Some(known) = self.versions.get_mut(position) {
            *known = version;
        }
        self.states.set(position, state)
    }

    /// Gives an own node the version under which it is about to be written.
    pub fn raise_version(&mut self, index: usize, writer: &Writer) {
        let version = &mut self.versions[index];
        version.counter = writer.next_counter().max(version.counter + 1);
    }

    /// It passes over a foreign position.
    pub fn mark_dirty(&mut self, position: u32) {
        if let Some(is_dirty @ false) = self.is_dirty.get_mut(position as usize) {
            *is_dirty = true;
            self.dirty.push_back(position);
        }
    }

    pub fn mark_all_dirty(&mut self) {
        (0..self.own_count() as u32).for_each(|index| self.mark_dirty(index));
    }

    fn next_dirty(&mut self) -> Option<usize> {
        let index = self.dirty.pop_front()? as usize;
        self.is_dirty[index] = false;
        Some(index)
    }

    /// The positions of the neighbours of the `index`-th own node.
    pub fn around(&self, index: usize) -> &[u32] {
        &self.links[self.part.share.row(index)]
    }

    fn states_around(&self, index: usize) -> impl Iterator<Item = Stored<'_>> {
        self.states.gather(self.around(index))
    }

    /// Forgets the dirty nodes that are not enabled, and says whether any is left.
    pub fn any_enabled(&mut self) -> Result<bool, ProgramError> {
        while let Some(index) = self.dirty.front().map(|&index| index as usize) {
            let place = self.part.place(index);
            let own = self.states.get(index);
            if self.part.rules.is_enabled(place, own, &mut self.states_around(index))? {
                return Ok(true);
            }
            self.next_dirty();
        }
        Ok(false)
    }

    /// Visits one burst of dirty nodes, and says whether the round has more to visit.
    pub fn fire_rules<S: Sight>(
        &mut self,
        round: &mut Round,
        sight: &mut S,
        dice: &mut Dice,
    ) -> Result<bool, ProgramError> {
        for _ in 0..S::BURST {
            if round.turns_left == 0 {
                return Ok(false);
            }
            let Some(index) = self.next_dirty() else { return Ok(false) };
            round.visits += 1;
            let place = self.part.place(index);
            let dice_before = dice.clone();
            let own = self.states.get(index);
            let action = self.part.rules.act(place, own, &mut self.states_around(index), dice)?;
            match action {
                Action::Quiet => continue,
                Action::SitOut => round.stays.add(place.node, *dice != dice_before),
                Action::Write(_) => {}
            }
            sight.note_enabled(self.around(index));
            let may_move =
                *round.may_move[index].get_or_insert_with(|| self.may_move(index, sight, dice));
            if !may_move || (action == Action::SitOut && !S::RETRIES) {
                round.postponed.push(index as u32);
                continue;
            }
            round.turns_left -= 1;
            self.mark_dirty(index as u32);
            if let Action::Write(state) = action {
                self.make_move(round, index, &state);
            }
        }
        Ok(true)
    }

    fn may_move(&self, index: usize, sight: &impl Sight, dice: &mut Dice) -> bool {
        let around = self.around(index).iter().map(|&position| position as usize);
        let mut foreign = around.filter(|&position| position >= self.own_count()).peekable();
        if foreign.peek().is_none() {
            return true;
        }
        // A move rests only on what was read this round; the barrier relies on that.
        foreign.all(|position| sight.has_read(position)) && !dice.one_in(SIT_OUT_ONE_IN)
    }

    fn make_move(&mut self, round: &mut Round, index: usize, state: &[u8]) {
        if !std::mem::replace(&mut round.has_moved[index], true) {
            round.states_before.set(index, self.states.get(index));
        }
        if let Some(bases) = &mut round.bases {
            let around = self.states_around(index);
            bases.insert(index, Basis::of_states(round.states_before.get(index), around));
        }
        self.states.set(index, Some(state));
        for link in self.part.share.row(index) {
            self.mark_dirty(self.links[link]);
        }
    }

    /// The own nodes that count as moved, in ascending order.
    pub fn end_round(&mut self, round: &mut Round) -> Vec<usize> {
        round.postponed.drain(..).for_each(|index| self.mark_dirty(index));
        let moved = || (0..self.own_count()).filter(|&index| round.has_moved[index]);
        let has_changed = |&index: &usize| self.states.get(index) != round.states_before.get(index);
        let changed: Vec<_> = moved().filter(has_changed).collect();
        // Nodes that use up a round going in a circle would otherwise hide their livelock.
        round.is_circle = changed.is_empty() && round.turns_left == 0 && moved().next().is_some();
        if round.is_circle { moved().collect() } else { changed }
    }

    /// Tells the session that the store has the move of the `index`-th own node, under `version`.
    pub fn report_move(&self, session: &Session, round: &Round, index: usize, version: Version) {
        let state = self.states.get(index).unwrap_or_default();
        let around = self.around(index).iter();
        let read = || around.map(|&position| self.entry(position as usize).0.counter).collect();
        let basis = round.bases.as_ref().and_then(|bases| bases.get(&index)).cloned();
        session.note_move(index, version, state, read, basis);
    }
}

#[cfg(test)]
pub(super) mod tests {
    use passive_program::Pick;

    use super::*;
    use crate::records::Share;
    use crate::spec::RunSpec;
    use crate::{Graph, NodeId, Registry};

    /// Colouring, for the client that has the nodes below `own`.
    pub fn part(edges: &[(NodeId, NodeId)], own: NodeId) -> Part {
        let spec = RunSpec { pick: Pick::Least, ..RunSpec::default() };
        Part {
            share: Share::of(&Graph::from_edges(0, edges), &Vec::from_iter(0..own)),
            rules: spec.prepare(&Registry::standard()).unwrap().local_rules.unwrap(),
            max_degree: 2,
        }
    }

    /// Whether the round has read the foreign nodes.
    impl Sight for bool {
        const BURST: usize = usize::MAX;
        const RETRIES: bool = false;

        fn has_read(&self, _: usize) -> bool {
            *self
        }
    }

    fn all_zero(part: &Part, nodes: usize) -> Local<'_> {
        let mut local = Local::new(part, part.share.neighbours.clone(), nodes, true);
        for position in 0..nodes {
            local.set(position, (Version::LOADED, Some(b"0")));
        }
        local.mark_all_dirty();
        local
    }

    fn round(local: &mut Local<'_>, mut has_read: bool, dice: &mut Dice) -> Vec<usize> {
        let mut round = Round::new(local.own_count(), false);
        local.fire_rules(&mut round, &mut has_read, dice).unwrap();
        local.end_round(&mut round)
    }

    #[test]
    fn one_round_settles_the_inner_nodes_and_names_those_that_changed() {
        let part = part(&[(0, 1), (1, 2)], 3);
        let mut local = all_zero(&part, 3);
        assert_eq!(round(&mut local, false, &mut Dice::new(1, "test", 0)), [0, 1]);
        assert_eq!(local.states.iter().flatten().collect::<Vec<_>>(), [b"1", b"2", b"0"]);
        assert!(local.dirty.is_empty());
    }

    #[test]
    fn a_node_moves_only_on_what_this_round_has_read() {
        let part = part(&[(0, 1)], 1);
        let mut local = all_zero(&part, 2);
        let dice = &mut Dice::new(1, "test", 0);
        assert!((0..50).all(|_| round(&mut local, false, dice).is_empty()));
        assert!((0..50).any(|_| round(&mut local, true, dice) == [0]));
    }
}
