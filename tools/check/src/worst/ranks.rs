//! The rank of every configuration: the most steps that are left from it, or with dice the
//! greatest expected number.
//!
//! Tarjan's search finishes each strongly connected set after all those that it leads to. Most
//! sets are one configuration, whose rank follows at once. In a larger one the daemon can either
//! stay for ever, or the dice must let the run out, and then the ranks are found by iteration.

use std::ops::Range;

use passive_program::Dice;
use rustc_hash::{FxHashMap, FxHashSet};

use super::model::{Branch, Id, Model, choices};
use super::run::{Halt, Run};
use crate::Flaw;
use crate::views::by_lot;

const UNSEEN: u32 = u32::MAX;
const RANKED: u32 = u32::MAX - 1;
/// The iteration ends once no rank grows by more. That also bounds the ranks' relative error.
const TOLERANCE: f64 = 1e-12;
/// For each configuration that the limit allows, the branches that the iteration may read.
const ITERATED_BRANCHES: usize = 2000;
/// With dice, the run that is shown is cut off here.
const MOST_STEPS_DRAWN: usize = 10_000;
const PROGRESS_EVERY: usize = 1024;

/// A configuration whose set is not finished.
struct Open {
    id: Id,
    branches: Range<usize>,
}

/// A configuration on the search's path.
struct Frame {
    /// In `open`.
    place: usize,
    /// The lowest such place that it is known to reach.
    lowest: usize,
    branches_left: Range<usize>,
}

pub struct Ranks<'v, 'a> {
    pub model: Model<'v, 'a>,
    ranks: Vec<f64>,
    /// `UNSEEN`, `RANKED`, or a place in `open`.
    marks: Vec<u32>,
    open: Vec<Open>,
    held: Vec<Branch>,
    reads_left: usize,
    seen: usize,
    on_progress: &'v dyn Fn(usize, usize),
}

impl<'v, 'a> Ranks<'v, 'a> {
    pub fn new(model: Model<'v, 'a>, on_progress: &'v dyn Fn(usize, usize)) -> Self {
        Self {
            ranks: vec![0.0; model.count()],
            marks: vec![UNSEEN; model.count()],
            open: Vec::new(),
            held: Vec::new(),
            reads_left: model.limit.saturating_mul(ITERATED_BRANCHES),
            seen: 0,
            on_progress,
            model,
        }
    }

    pub fn of(&mut self, id: Id) -> Result<f64, Halt> {
        self.grow();
        if self.marks[id as usize] == UNSEEN {
            self.search_from(id)?;
        }
        Ok(self.ranks[id as usize])
    }

    fn grow(&mut self) {
        self.ranks.resize(self.model.count(), 0.0);
        self.marks.resize(self.model.count(), UNSEEN);
    }

    fn search_from(&mut self, root: Id) -> Result<(), Halt> {
        let mut path = Vec::from_iter(self.enter(root)?);
        while let Some(frame) = path.last_mut() {
            if let Some(branch) = frame.branches_left.next() {
                let to = self.held[branch].to;
                match self.marks[to as usize] {
                    RANKED => {}
                    UNSEEN => path.extend(self.enter(to)?),
                    place => frame.lowest = frame.lowest.min(place as usize),
                }
                continue;
            }
            let Frame { place, lowest, .. } = *frame;
            path.pop();
            match path.last_mut() {
                Some(parent) if lowest < place => parent.lowest = parent.lowest.min(lowest),
                _ => self.finish_set(place)?,
            }
        }
        Ok(())
    }

    /// `None` for a legitimate configuration, which has rank 0.
    fn enter(&mut self, id: Id) -> Result<Option<Frame>, Halt> {
        self.seen += 1;
        if self.seen.is_multiple_of(PROGRESS_EVERY) {
            (self.on_progress)(self.seen, self.model.count());
        }
        if self.model.is_legitimate(id)? {
            self.marks[id as usize] = RANKED;
            return Ok(None);
        }
        let first = self.held.len();
        self.model.branch(id, &mut self.held)?;
        self.grow();
        let branches = first..self.held.len();
        if branches.is_empty() {
            return Err(Halt::Endless(Flaw::Wrong, Run::at(&self.model.states(id))));
        }
        let place = self.open.len();
        self.marks[id as usize] = place as u32;
        self.open.push(Open { id, branches: branches.clone() });
        Ok(Some(Frame { place, lowest: place, branches_left: branches }))
    }

    /// Ranks the open configurations from `first` on, which are one strongly connected set.
    fn finish_set(&mut self, first: usize) -> Result<(), Halt> {
        let first_branch = self.open[first].branches.start;
        let is_open = |branch: &Branch| self.marks[branch.to as usize] != RANKED;
        if self.held[first_branch..].iter().any(is_open)
            && let Some(cycle) = self.endless_cycle(first)
        {
            return Err(Halt::Endless(Flaw::Livelock, cycle));
        }
        loop {
            let mut growth = 0.0_f64;
            for Open { id, branches } in self.open[first..].iter().rev() {
                let after = choices(&self.held[branches.clone()]).map(|one| self.after(*id, one));
                let rank = after.fold(0.0, f64::max);
                growth = growth.max(rank - self.ranks[*id as usize]);
                self.ranks[*id as usize] = rank;
            }
            if growth <= TOLERANCE || first + 1 == self.open.len() {
                break;
            }
            let read = self.held.len() - first_branch;
            self.reads_left = self.reads_left.checked_sub(read).ok_or(Halt::TooLarge)?;
        }
        self.open.drain(first..).for_each(|open| self.marks[open.id as usize] = RANKED);
        self.held.truncate(first_branch);
        Ok(())
    }

    /// The steps from `id`, if the daemon makes this choice until the run has left.
    fn after(&self, id: Id, choice: &[Branch]) -> f64 {
        let mut steps = 1.0;
        let mut leaving = 0.0;
        for branch in choice.iter().filter(|branch| branch.to != id) {
            steps += branch.chance * self.ranks[branch.to as usize];
            leaving += branch.chance;
        }
        steps / leaving
    }

    /// A cycle among the open configurations from `first` on, if the daemon can keep a run among
    /// them whatever the dice give.
    fn endless_cycle(&self, first: usize) -> Option<Run> {
        let mut trap: FxHashSet<Id> = self.open[first..].iter().map(|open| open.id).collect();
        loop {
            let before = trap.len();
            for open in self.open[first..].iter().rev() {
                if trap.contains(&open.id) && self.staying_in(&trap, open.id).is_none() {
                    trap.remove(&open.id);
                }
            }
            if trap.len() == before {
                break;
            }
        }
        let mut walk = vec![trap.iter().copied().min()?];
        let mut places = FxHashMap::default();
        loop {
            let at = walk[walk.len() - 1];
            if let Some(place) = places.insert(at, walk.len() - 1) {
                return Some(self.run_through(&walk[place..]));
            }
            walk.push(self.staying_in(&trap, at)?);
        }
    }

    /// Where a choice at `id` can lead that cannot leave `trap`.
    fn staying_in(&self, trap: &FxHashSet<Id>, id: Id) -> Option<Id> {
        let branches = self.open[self.marks[id as usize] as usize].branches.clone();
        let stays = |choice: &&[Branch]| choice.iter().all(|branch| trap.contains(&branch.to));
        Some(choices(&self.held[branches]).find(stays)?[0].to)
    }

    fn run_through(&self, ids: &[Id]) -> Run {
        Run::through(&Vec::from_iter(ids.iter().map(|&id| self.model.states(id))))
    }

    /// A run from `start`, which is ranked, in which the daemon always makes its worst choice.
    pub fn worst_run(&mut self, start: Id, dice: &mut Dice) -> Result<Run, Halt> {
        let most_steps = MOST_STEPS_DRAWN.max(self.ranks[start as usize] as usize);
        let mut ids = vec![start];
        let mut at = start;
        while self.ranks[at as usize] > 0.0 && ids.len() <= most_steps {
            let mut branches = Vec::new();
            self.model.branch(at, &mut branches)?;
            let by_steps =
                |a: &&[Branch], b: &&[Branch]| self.after(at, a).total_cmp(&self.after(at, b));
            let Some(worst) = choices(&branches).max_by(by_steps) else { break };
            at = worst[by_lot(worst.iter().map(|branch| branch.chance), dice)].to;
            ids.push(at);
        }
        Ok(self.run_through(&ids))
    }

    /// A step from `id` that leaves the legitimate states.
    pub fn relapse_from(&mut self, id: Id) -> Result<Option<Run>, Halt> {
        if !self.model.is_legitimate(id)? {
            return Ok(None);
        }
        let mut branches = Vec::new();
        self.model.branch(id, &mut branches)?;
        for branch in branches {
            if !self.model.is_legitimate(branch.to)? {
                return Ok(Some(self.run_through(&[id, branch.to])));
            }
        }
        Ok(None)
    }
}
