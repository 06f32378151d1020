//! The most steps from any start to a legitimate state: exactly where the configurations fit a
//! limit, and otherwise by a search that gives a lower bound.

mod backward;
mod beam;
mod climb;
mod explorer;
mod model;
mod prices;
mod ranks;
mod run;

use explorer::Explorer;
use model::{Id, Model};
use passive_program::{Dice, ProgramError};
pub use prices::Prices;
use ranks::Ranks;
use run::{Halt, Run};
use serde::{Serialize, Serializer};

use crate::execution::Execution;
use crate::subject::{DEAD_END, RELAPSE};
use crate::views::Views;
use crate::{Flaw, Schedule, Subject};

pub struct Analysis<'a> {
    pub subject: &'a Subject,
    /// The most configurations that are covered exactly. It is below 2^31.
    pub limit: usize,
    /// The configurations that a search past the limit looks at.
    pub effort: usize,
    pub seed: u64,
    pub prices_cvfs: bool,
    /// Is told now and then how many configurations are done, and of how many.
    pub on_progress: &'a dyn Fn(usize, usize),
}

#[derive(Serialize)]
pub struct Worst {
    pub daemon: Schedule,
    /// `None` if there is no bound.
    #[serde(serialize_with = "whole_if_possible")]
    pub steps: Option<f64>,
    /// Whether `steps` is an expected number.
    pub expected: bool,
    pub exact: bool,
    pub configurations: usize,
    pub flaw: Option<Flaw>,
    /// What shows the flaw, or else a worst run.
    pub witness: Execution,
    /// Whether the witness stops before it has reached the legitimate states.
    pub cut_short: bool,
    /// How many starts have each number of steps left, from 0 up, if those are exact and whole.
    pub ranks: Option<Vec<u64>>,
    pub cvfs: Option<Prices>,
}

fn whole_if_possible<S: Serializer>(steps: &Option<f64>, serializer: S) -> Result<S::Ok, S::Error> {
    match steps {
        Some(steps) if steps.fract() == 0.0 => serializer.serialize_u64(*steps as u64),
        _ => steps.serialize(serializer),
    }
}

/// What either method found, apart from how far it went.
#[derive(Default)]
struct Found {
    steps: Option<f64>,
    flaw: Option<Flaw>,
    run: Run,
    ranks: Option<Vec<u64>>,
    cvfs: Option<Prices>,
}

impl Found {
    fn bounded(steps: f64, run: Run, relapse: Option<Run>) -> Self {
        // The last digits are those of the iteration, and not of the answer.
        let steps = Some((steps * 1e9).round() / 1e9);
        let flaw = relapse.is_some().then_some(Flaw::Relapse);
        Self { steps, flaw, run: relapse.unwrap_or(run), ..Self::default() }
    }
}

impl Analysis<'_> {
    pub fn worst(&self, daemon: Schedule) -> Result<Worst, ProgramError> {
        let mut views = Views::new(self.subject, usize::MAX);
        let (mut found, mut configurations) = self.rank(&mut views, daemon);
        let is_past_limit = matches!(found, Err(Halt::TooLarge));
        if is_past_limit {
            (found, configurations) = self.search(&mut views, daemon);
        }
        let found = match found {
            Ok(found) => found,
            Err(Halt::Endless(flaw, run)) => Found { flaw: Some(flaw), run, ..Found::default() },
            Err(Halt::Failed(error)) => return Err(error),
            Err(Halt::TooLarge) => unreachable!("a search ends with its effort"),
        };
        let end = found.run.after(found.run.steps.len());
        Ok(Worst {
            daemon,
            steps: found.steps,
            expected: has_dice(&views, daemon),
            exact: !is_past_limit,
            configurations,
            flaw: found.flaw,
            cut_short: found.flaw.is_none() && !views.is_legitimate(&end)?,
            witness: found.run.told(&views),
            ranks: found.ranks,
            cvfs: found.cvfs,
        })
    }

    /// With the number of configurations.
    fn rank(&self, views: &mut Views<'_>, daemon: Schedule) -> (Result<Found, Halt>, usize) {
        match Model::new(views, daemon, self.limit) {
            Ok(model) => {
                let mut ranks = Ranks::new(model, self.on_progress);
                (self.rank_all(&mut ranks), ranks.model.count())
            }
            Err(halt) => (Err(halt), 0),
        }
    }

    fn rank_all(&self, ranks: &mut Ranks<'_, '_>) -> Result<Found, Halt> {
        let mut worst_start = 0;
        let mut most_steps = 0.0;
        for id in 0..ranks.model.starts as Id {
            let steps = ranks.of(id)?;
            if steps > most_steps {
                (worst_start, most_steps) = (id, steps);
            }
        }
        let run = ranks.worst_run(worst_start, &mut Dice::new(self.seed, "worst", 0))?;
        let mut found = Found::bounded(most_steps, run, any_relapse(ranks)?);
        if !has_dice(ranks.model.views, ranks.model.daemon) {
            let mut counts = vec![0; most_steps as usize + 1];
            for id in 0..ranks.model.starts as Id {
                counts[ranks.of(id)? as usize] += 1;
            }
            found.ranks = Some(counts);
        }
        if self.prices_cvfs {
            found.cvfs = Some(prices::price_every_cvf(ranks)?);
        }
        Ok(found)
    }

    /// With the number of configurations that it looked at.
    fn search(&self, views: &mut Views<'_>, daemon: Schedule) -> (Result<Found, Halt>, usize) {
        let mut explorer = Explorer {
            views,
            daemon,
            dice: Dice::new(self.seed, "search", 0),
            effort: self.effort,
            spent: 0,
            on_progress: self.on_progress,
        };
        (explore(&mut explorer), explorer.spent)
    }
}

fn has_dice(views: &Views<'_>, daemon: Schedule) -> bool {
    views.has_dice || daemon == Schedule::Random
}

fn any_relapse(ranks: &mut Ranks<'_, '_>) -> Result<Option<Run>, Halt> {
    let mut id = 0;
    // A legitimate configuration may lead to one that is new.
    while (id as usize) < ranks.model.count() {
        if let Some(relapse) = ranks.relapse_from(id)? {
            return Ok(Some(relapse));
        }
        id += 1;
    }
    Ok(None)
}

fn explore(explorer: &mut Explorer<'_, '_>) -> Result<Found, Halt> {
    let mut run = Run::default();
    if !has_dice(explorer.views, explorer.daemon) {
        run = beam::longest_run(explorer)?;
    }
    let mut steps = run.steps.len() as f64;
    // The beam may have been the first to meet the dice.
    if has_dice(explorer.views, explorer.daemon) {
        (steps, run) = climb::slowest_start(explorer)?;
    }
    let relapse = explorer.relapse_after(&run)?;
    Ok(Found::bounded(steps, run, relapse))
}

/// The steps that are left from `states`.
#[cfg(test)]
pub fn exact_rank(views: &mut Views<'_>, daemon: Schedule, states: &[&str]) -> f64 {
    let mut model = Model::new(views, daemon, 1_000_000).ok().unwrap();
    let states = (0..).zip(states).map(|(node, &text)| model.views.number(node, text.to_owned()));
    let states: Vec<_> = states.collect();
    let id = model.id(&states).ok().unwrap();
    Ranks::new(model, &|_, _| ()).of(id).ok().unwrap()
}

impl Worst {
    /// What the witness shows, in a sentence.
    pub fn moral(&self) -> &'static str {
        match self.flaw {
            Some(Flaw::Relapse) => RELAPSE,
            Some(Flaw::Wrong) => DEAD_END,
            Some(_) => "The states are as at the start, and the daemon can keep them illegitimate.",
            None if self.cut_short => "The run was cut short before the states were legitimate.",
            None if self.expected => "That is one run from the worst start.",
            None => "The states are now legitimate.",
        }
    }
}
