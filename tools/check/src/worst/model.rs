//! Every configuration by number, and the branches that leave it.
//!
//! A start is a number whose digits are its nodes' states, so starts take no memory. Only the
//! configurations with a state that no node lists are stored. Branches are worked out when needed.

use std::rc::Rc;

use passive_program::NodeId;
use rustc_hash::FxHashMap;

use super::run::Halt;
use crate::Schedule;
use crate::views::{Outcomes, State, Views};

/// For each configuration that the limit allows: the branches that may be followed, and held.
const FOLLOWED_BRANCHES: usize = 64;
const HELD_BRANCHES: usize = 4;
/// A stored configuration takes the memory of this many starts.
const WEIGHT_OF_STORED: usize = 8;

pub type Id = u32;

/// One way in which one choice of the daemon can turn out.
#[derive(Clone, Copy)]
pub struct Branch {
    pub to: Id,
    pub chance: f64,
    pub ends_choice: bool,
}

pub fn choices(branches: &[Branch]) -> impl Iterator<Item = &[Branch]> {
    branches.split_inclusive(|branch| branch.ends_choice)
}

/// An enabled node, and where a visit takes it.
type Mover = (NodeId, Rc<[(State, f64)]>);

pub struct Model<'v, 'a> {
    pub views: &'v mut Views<'a>,
    pub daemon: Schedule,
    pub limit: usize,
    pub starts: usize,
    /// For each node, how many states it lists. They have the lowest numbers.
    listed: Vec<State>,
    stored: Vec<Rc<[State]>>,
    ids: FxHashMap<Rc<[State]>, Id>,
    /// Whether each configuration is legitimate, once that is known.
    verdicts: Vec<Option<bool>>,
    branches_left: usize,
}

impl<'v, 'a> Model<'v, 'a> {
    /// `views` must be new.
    pub fn new(views: &'v mut Views<'a>, daemon: Schedule, limit: usize) -> Result<Self, Halt> {
        let mut listed = Vec::new();
        let mut starts = 1_usize;
        for node in views.subject.graph.nodes() {
            let states = views.subject.rules.states(node)?.ok_or(Halt::TooLarge)?;
            let highest = states.into_iter().map(|text| views.number(node, text)).max();
            let count = highest.ok_or(Halt::TooLarge)? + 1;
            listed.push(count);
            starts = starts.saturating_mul(count as usize);
            if starts > limit {
                return Err(Halt::TooLarge);
            }
        }
        Ok(Self {
            views,
            daemon,
            limit,
            starts,
            listed,
            stored: Vec::new(),
            ids: FxHashMap::default(),
            verdicts: vec![None; starts],
            branches_left: limit.saturating_mul(FOLLOWED_BRANCHES),
        })
    }

    /// The configurations so far.
    pub fn count(&self) -> usize {
        self.verdicts.len()
    }

    pub fn states(&self, id: Id) -> Vec<State> {
        if let Some(place) = (id as usize).checked_sub(self.starts) {
            return self.stored[place].to_vec();
        }
        let mut digits = id;
        let states = self.listed.iter().map(|&count| {
            let state = digits % count;
            digits /= count;
            state
        });
        states.collect()
    }

    pub fn id(&mut self, states: &[State]) -> Result<Id, Halt> {
        let mut digits = states.iter().zip(&self.listed).rev();
        let start =
            digits.try_fold(0, |id, (&state, &count)| (state < count).then(|| id * count + state));
        if let Some(id) = start.or_else(|| self.ids.get(states).copied()) {
            return Ok(id);
        }
        if self.starts + WEIGHT_OF_STORED * self.stored.len() >= self.limit {
            return Err(Halt::TooLarge);
        }
        let id = self.count() as Id;
        let states = Rc::from(states);
        self.ids.insert(Rc::clone(&states), id);
        self.stored.push(states);
        self.verdicts.push(None);
        Ok(id)
    }

    pub fn is_legitimate(&mut self, id: Id) -> Result<bool, Halt> {
        if let Some(verdict) = self.verdicts[id as usize] {
            return Ok(verdict);
        }
        let states = self.states(id);
        let rules = &self.views.subject.rules;
        if rules.has_legitimate()
            && (id as usize) < self.starts
            && let Some(legitimacy) = rules.legitimate(&self.views.texts(&states))?
        {
            self.share_verdict(&states, &legitimacy.rests_on, legitimacy.holds);
            return Ok(legitimacy.holds);
        }
        let verdict = self.views.is_legitimate(&states)?;
        self.verdicts[id as usize] = Some(verdict);
        Ok(verdict)
    }

    /// A verdict holds for every start that agrees on the nodes that were read. That spares most
    /// calls of a test that returns as soon as it sees a second token.
    fn share_verdict(&mut self, states: &[State], read: &[NodeId], verdict: bool) {
        let mut ids = vec![0];
        let mut digit = 1;
        for (node, (&state, &count)) in (0..).zip(states.iter().zip(&self.listed)) {
            let agreeing = if read.contains(&node) { state..state + 1 } else { 0..count };
            ids = agreeing.flat_map(|state| ids.iter().map(move |id| id + state * digit)).collect();
            digit *= count;
        }
        ids.into_iter().for_each(|id| self.verdicts[id as usize] = Some(verdict));
    }

    /// Adds the branches of all the daemon's choices at `id` to `held`.
    pub fn branch(&mut self, id: Id, held: &mut Vec<Branch>) -> Result<(), Halt> {
        let mut states = self.states(id);
        let mut movers = Vec::with_capacity(states.len());
        for node in self.views.subject.graph.nodes() {
            match self.views.outcomes(node, &states)? {
                Outcomes::Quiet => {}
                Outcomes::Listed(outcomes) => movers.push((node, outcomes)),
                Outcomes::Unlisted => return Err(Halt::TooLarge),
            }
        }
        if movers.is_empty() {
            return Ok(());
        }
        self.reserve(&movers, held.len())?;
        let first = held.len();
        match self.daemon {
            Schedule::Synchronous => self.choose(&mut states, movers.iter(), held)?,
            Schedule::Central | Schedule::Random => {
                for mover in &movers {
                    self.choose(&mut states, [mover].into_iter(), held)?;
                }
            }
            Schedule::Distributed => {
                for set in 1..1_u64 << movers.len() {
                    let chosen = movers.iter().enumerate().filter(|(bit, _)| set >> bit & 1 == 1);
                    self.choose(&mut states, chosen.map(|(_, mover)| mover), held)?;
                }
            }
        }
        if self.daemon == Schedule::Random {
            let lot = as_one_lot(id, held.split_off(first));
            held.extend(lot);
        }
        Ok(())
    }

    fn reserve(&mut self, movers: &[Mover], held: usize) -> Result<(), Halt> {
        let counts = movers.iter().map(|(_, outcomes)| outcomes.len());
        let branches = match self.daemon {
            Schedule::Central | Schedule::Random => counts.sum(),
            Schedule::Synchronous => counts.fold(1, usize::saturating_mul),
            Schedule::Distributed => counts.map(|count| count + 1).fold(1, usize::saturating_mul),
        };
        self.branches_left = self.branches_left.checked_sub(branches).ok_or(Halt::TooLarge)?;
        if held + branches > HELD_BRANCHES * self.limit {
            return Err(Halt::TooLarge);
        }
        Ok(())
    }

    fn choose<'m>(
        &mut self,
        states: &mut [State],
        chosen: impl Iterator<Item = &'m Mover> + Clone,
        held: &mut Vec<Branch>,
    ) -> Result<(), Halt> {
        self.throw(states, chosen, 1.0, held)?;
        let last = held.len() - 1;
        held[last].ends_choice = true;
        Ok(())
    }

    /// Adds a branch for each combination of the outcomes of the `chosen`.
    fn throw<'m>(
        &mut self,
        states: &mut [State],
        mut chosen: impl Iterator<Item = &'m Mover> + Clone,
        chance: f64,
        held: &mut Vec<Branch>,
    ) -> Result<(), Halt> {
        let Some((node, outcomes)) = chosen.next() else {
            held.push(Branch { to: self.id(states)?, chance, ends_choice: false });
            return Ok(());
        };
        let old = states[*node as usize];
        for &(state, its_chance) in outcomes.iter() {
            states[*node as usize] = state;
            self.throw(states, chosen.clone(), chance * its_chance, held)?;
        }
        states[*node as usize] = old;
        Ok(())
    }
}

/// Joins the choices of single nodes into one. Visits that change nothing are left out, unless
/// there are no others.
fn as_one_lot(from: Id, mut branches: Vec<Branch>) -> Vec<Branch> {
    if branches.iter().any(|branch| branch.to != from) {
        branches.retain(|branch| branch.to != from);
    }
    let total: f64 = branches.iter().map(|branch| branch.chance).sum();
    let last = branches.len() - 1;
    for (place, branch) in branches.iter_mut().enumerate() {
        branch.chance /= total;
        branch.ends_choice = place == last;
    }
    branches
}
