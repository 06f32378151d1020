//! A search for a slow start of a program with dice.
//!
//! One long run may be bad luck, so a start is judged by the mean of several. The best one was
//! chosen partly for its luck, so it is then measured afresh.

use super::explorer::Explorer;
use super::run::{Halt, Run, apply};
use crate::mean::{FEWEST_SAMPLES, Mean};
use crate::views::State;
use crate::{Flaw, Schedule};

/// Runs are cut short, so that the effort is enough for this many.
const RUNS_AT_LEAST: usize = 4 * FEWEST_SAMPLES;

/// How the daemon chooses.
#[derive(Clone, Copy)]
enum Habit {
    AtRandom,
    Lowest,
    Highest,
    All,
}

fn habits(daemon: Schedule) -> &'static [Habit] {
    match daemon {
        Schedule::Synchronous | Schedule::Random => &[Habit::AtRandom],
        Schedule::Central => &[Habit::AtRandom, Habit::Lowest, Habit::Highest],
        Schedule::Distributed => &[Habit::AtRandom, Habit::Lowest, Habit::Highest, Habit::All],
    }
}

/// The lower end of the interval of the slowest start's expected steps, and a run from it.
pub fn slowest_start(explorer: &mut Explorer<'_, '_>) -> Result<(f64, Run), Halt> {
    let mut start = explorer.random_start()?;
    let mut habit = Habit::AtRandom;
    let mut slowest = 0.0;
    while explorer.spent < explorer.effort / 2 {
        let rival = match explorer.dice.one_in(4) {
            true => explorer.random_start()?,
            false => explorer.mutated(&start)?,
        };
        let rival_habit = explorer.dice.choose(habits(explorer.daemon)).copied().unwrap_or(habit);
        let steps = Mean::of(&sample(explorer, &rival, rival_habit)?).mean;
        if steps > slowest {
            // A second sample keeps one lucky mean from barring all later rivals.
            let again = Mean::of(&sample(explorer, &rival, rival_habit)?).mean;
            if again > slowest {
                (start, habit, slowest) = (rival, rival_habit, again);
            }
        }
    }
    let mut steps = sample(explorer, &start, habit)?;
    while explorer.spent < explorer.effort {
        steps.extend(sample(explorer, &start, habit)?);
    }
    Ok((Mean::of(&steps).low.max(0.0), walk(explorer, &start, habit)?))
}

fn sample(
    explorer: &mut Explorer<'_, '_>,
    start: &[State],
    habit: Habit,
) -> Result<Vec<f64>, Halt> {
    (0..FEWEST_SAMPLES).map(|_| Ok(walk(explorer, start, habit)?.steps.len() as f64)).collect()
}

/// A run that is cut short still gives a lower bound.
fn walk(explorer: &mut Explorer<'_, '_>, start: &[State], habit: Habit) -> Result<Run, Halt> {
    let mut run = Run::at(start);
    let mut states = start.to_vec();
    for _ in 0..explorer.effort.div_ceil(RUNS_AT_LEAST) {
        explorer.spend();
        if explorer.views.is_legitimate(&states)? {
            break;
        }
        let enabled = explorer.views.enabled(&states)?;
        let chosen = match (habit, &enabled[..]) {
            (_, []) => return Err(Halt::Endless(Flaw::Wrong, Run::at(&states))),
            (Habit::AtRandom, _) => explorer.any_choice(&enabled),
            (Habit::Lowest, [node, ..]) | (Habit::Highest, [.., node]) => vec![*node],
            (Habit::All, _) => enabled,
        };
        let step = explorer.step(&states, &chosen)?;
        apply(&step, &mut states);
        if !step.is_empty() || explorer.daemon != Schedule::Random {
            run.steps.push(step);
        }
    }
    Ok(run)
}
