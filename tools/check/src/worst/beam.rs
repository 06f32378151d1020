//! A search for a long run of a program without dice.
//!
//! A pass follows many runs side by side, one step at a time. Of the configurations that they
//! reach it keeps those with the most enabled nodes, which tend to be furthest from the end. Each
//! pass begins near the start of the longest run so far, and is followed by one that goes
//! backwards. If they gain nothing, the next ones are wider.

use std::cmp::Reverse;
use std::hash::BuildHasher;

use passive_program::NodeId;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::backward::Undoer;
use super::explorer::{Explorer, MOST_STATES_KEPT, NODE_SCORE};
use super::run::{Halt, Run, Step, apply};
use crate::views::State;
use crate::{Flaw, Schedule};

const FIRST_WIDTH: usize = 2;
/// The runs that are kept side by side hold at most this many states.
const MOST_STATES: usize = 1 << 19;
/// Of the single nodes that could move, at most this many are tried.
const MOST_SINGLES: usize = 16;
const SETS_DRAWN: usize = 4;
/// Passes take turns at adding more or less noise to the score.
const NOISES: [u64; 3] = [100, 200, 400];

/// The end of one run of a pass.
struct Tip {
    states: Vec<State>,
    trail: Trail,
}

/// How a configuration was reached.
#[derive(Clone)]
enum Trail {
    Start(Vec<State>),
    /// From a place in [`Beam::trails`].
    After(usize, Step),
}

struct Beam<'e, 'v, 'a> {
    explorer: &'e mut Explorer<'v, 'a>,
    longest: Run,
    /// The steps after which the longest run is in a configuration, by that one's hash.
    on_longest: FxHashMap<u64, usize>,
    trails: Vec<Trail>,
}

/// The longest run found. It is of no use if the views have met dice by then.
pub fn longest_run(explorer: &mut Explorer<'_, '_>) -> Result<Run, Halt> {
    let longest = Run::at(&explorer.random_start()?);
    let undoer = Undoer::new(explorer)?;
    let widest = (MOST_STATES / longest.start.len()).max(FIRST_WIDTH);
    let mut beam = Beam { explorer, longest, on_longest: FxHashMap::default(), trails: Vec::new() };
    let mut width = FIRST_WIDTH;
    for noise in NOISES.into_iter().cycle() {
        if beam.explorer.must_stop() {
            break;
        }
        let before = beam.longest.steps.len();
        beam.pass(width, noise)?;
        if beam.explorer.daemon != Schedule::Synchronous {
            beam.pass_backwards(&undoer, width, noise)?;
        }
        if beam.longest.steps.len() == before {
            width = (width + width.div_ceil(8)).min(widest);
        }
    }
    Ok(beam.longest)
}

impl Beam<'_, '_, '_> {
    /// Looks for a longer way into some point of the longest run.
    fn pass_backwards(&mut self, undoer: &Undoer, width: usize, noise: u64) -> Result<(), Halt> {
        let point = self.explorer.dice.below(self.longest.steps.len() as u64 + 1) as usize;
        let mut run = undoer.way_into(self.explorer, self.longest.after(point), width, noise)?;
        // A run that is merely as long gives the next passes somewhere new to begin.
        if run.steps.len() >= point {
            run.steps.extend_from_slice(&self.longest.steps[point..]);
            self.adopt(run)?;
        }
        Ok(())
    }

    fn pass(&mut self, width: usize, noise: u64) -> Result<(), Halt> {
        self.trails.clear();
        let mut starts = vec![self.longest.start.clone()];
        for _ in 0..width {
            starts.push(self.explorer.mutated(&self.longest.start)?);
            starts.push(self.explorer.random_start()?);
        }
        let tips =
            starts.into_iter().map(|states| Tip { trail: Trail::Start(states.clone()), states });
        let mut tips: Vec<_> = tips.collect();
        let most_kept = MOST_STATES_KEPT / self.longest.start.len();
        for depth in 0_usize.. {
            let mut next = Vec::new();
            let mut kept = 0;
            let ranked = self.best_first(tips, depth, noise)?;
            if self.explorer.views.has_dice {
                break;
            }
            let is_last = self.explorer.must_stop() || self.trails.len() > most_kept;
            for (place, (tip, enabled)) in ranked.into_iter().enumerate() {
                // The starts are few, and each should get the chance of one step.
                if kept == width && depth > 0 {
                    break;
                }
                let is_legitimate = self.explorer.views.is_legitimate(&tip.states)?;
                // Tracing a run back takes time, so a run that goes on is adopted only now and then.
                let is_due = place == 0 && (depth.is_power_of_two() || is_last);
                if (is_legitimate || is_due) && depth > self.longest.steps.len() {
                    self.adopt(self.run_to(&tip.trail))?;
                }
                if !is_legitimate {
                    kept += 1;
                    self.extend(tip, &enabled, &mut next)?;
                }
            }
            if next.is_empty() || is_last {
                break;
            }
            tips = next;
        }
        Ok(())
    }

    /// The distinct `tips`, each with its enabled nodes.
    fn best_first(
        &mut self,
        tips: Vec<Tip>,
        depth: usize,
        noise: u64,
    ) -> Result<Vec<(Tip, Vec<NodeId>)>, Halt> {
        let mut met = FxHashSet::default();
        let mut scored = Vec::new();
        for tip in tips {
            self.explorer.spend();
            let hash = FxBuildHasher.hash_one(&tip.states);
            if !met.insert(hash) {
                continue;
            }
            let enabled = self.explorer.views.enabled(&tip.states)?;
            let mut score = NODE_SCORE * enabled.len() as u64 + self.explorer.dice.below(noise);
            if let Some(&steps) = self.on_longest.get(&hash).filter(|&&steps| steps <= depth) {
                // The longest run stays in the beam, so that detours from it are tried.
                score = u64::MAX;
                if steps < depth && self.longest.after(steps) == tip.states {
                    let mut longer = self.run_to(&tip.trail);
                    longer.steps.extend_from_slice(&self.longest.steps[steps..]);
                    self.adopt(longer)?;
                }
            }
            scored.push((score, tip, enabled));
        }
        scored.sort_by_key(|(score, ..)| Reverse(*score));
        Ok(scored.into_iter().map(|(_, tip, enabled)| (tip, enabled)).collect())
    }

    /// Adds to `next` where some choices of the daemon lead from `tip`, which is not legitimate.
    fn extend(&mut self, tip: Tip, enabled: &[NodeId], next: &mut Vec<Tip>) -> Result<(), Halt> {
        if enabled.is_empty() {
            return Err(Halt::Endless(Flaw::Wrong, Run::at(&tip.states)));
        }
        self.trails.push(tip.trail);
        for chosen in self.some_choices(enabled) {
            let step = self.explorer.step(&tip.states, &chosen)?;
            let mut states = tip.states.clone();
            apply(&step, &mut states);
            next.push(Tip { states, trail: Trail::After(self.trails.len() - 1, step) });
        }
        Ok(())
    }

    fn some_choices(&mut self, enabled: &[NodeId]) -> Vec<Vec<NodeId>> {
        let daemon = self.explorer.daemon;
        let mut choices = Vec::new();
        if daemon != Schedule::Synchronous {
            let first = self.explorer.dice.below(enabled.len() as u64) as usize;
            let singles = enabled[first..].iter().chain(&enabled[..first]).take(MOST_SINGLES);
            choices.extend(singles.map(|&node| vec![node]));
        }
        if daemon != Schedule::Central {
            choices.push(enabled.to_vec());
        }
        if daemon == Schedule::Distributed && enabled.len() > 2 {
            choices.extend((0..SETS_DRAWN).map(|_| self.explorer.any_choice(enabled)));
        }
        choices
    }

    fn run_to<'t>(&'t self, mut trail: &'t Trail) -> Run {
        let mut steps = Vec::new();
        loop {
            match trail {
                Trail::After(before, step) => {
                    steps.push(step.clone());
                    trail = &self.trails[*before];
                }
                Trail::Start(start) => {
                    steps.reverse();
                    return Run { start: start.clone(), steps };
                }
            }
        }
    }

    /// Makes `run` the longest. If it comes back to a configuration, the steps have no bound.
    fn adopt(&mut self, run: Run) -> Result<(), Halt> {
        self.on_longest.clear();
        let mut states = run.start.clone();
        for steps in 0..=run.steps.len() {
            if let Some(earlier) = self.on_longest.insert(FxBuildHasher.hash_one(&states), steps)
                && run.after(earlier) == states
                && !self.explorer.views.has_dice
            {
                let cycle = Run { start: states, steps: run.steps[earlier..steps].to_vec() };
                return Err(Halt::Endless(Flaw::Livelock, cycle));
            }
            if let Some(step) = run.steps.get(steps) {
                apply(step, &mut states);
            }
        }
        self.longest = run;
        Ok(())
    }
}
