//! The runs of one command: every case in every mode with every seed, but for those that the
//! result folder already holds.

mod make;
mod plan;
mod progress;
mod schedule;

use std::time::Duration;

pub use make::{Job, Maker};
use passive_client::run::Verdict;
pub use plan::{Case, Plan, PlannedRun, Seeds};
use progress::SweepProgress;
use vlab_console::exit::{Exit, Failure};
use vlab_experiment::results::{Folder, RunResult, StudyFolder};
use vlab_experiment::stats::Estimate;

/// How often to look whether another command has finished a run that both want.
const BUSY_POLL: Duration = Duration::from_millis(200);

pub struct Sweep<'a> {
    pub maker: Maker<'a>,
    pub out: Folder,
    pub layout: Layout,
    /// How many runs are made at once.
    pub jobs: usize,
    /// Whether a result is printed as JSON.
    pub json: bool,
}

/// Where a run's result goes.
#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    /// Straight into the folder. An earlier result there is refused, unless it is to be resumed.
    Single {
        resume: bool,
    },
    Subfolders,
}

/// What a sweep came to.
#[derive(Default)]
pub struct Swept {
    /// One for each planned run; `None` if the sweep ended before it.
    pub results: Vec<Option<RunResult>>,
    /// What ended the sweep early, other than a signal.
    pub failure: Option<Failure>,
}

impl Sweep<'_> {
    /// Makes the runs of `plan`, and prints each result as it comes.
    pub fn run(&self, plan: &mut Plan<'_>) -> Swept {
        let mut study = self.earlier_results();
        let mut progress = SweepProgress::new(&self.maker.screen);
        let mut swept = Swept::default();
        loop {
            self.make_missing(plan, &mut study, &mut progress, &mut swept);
            let Some(tightness) = plan.seeds.until_ci else { return swept };
            if swept.failure.is_some() || self.maker.stop.is_cancelled() {
                return swept;
            }
            let loose = swept.loose_cases(plan, tightness);
            match plan.add_seed(&loose) {
                Ok(true) => {}
                Ok(false) => {
                    if !loose.is_empty() {
                        progress.say(|| warn_of_loose_cases(plan, &loose));
                    }
                    return swept;
                }
                Err(failure) => return Swept { failure: Some(failure), ..swept },
            }
        }
    }

    pub fn earlier_results(&self) -> StudyFolder {
        match self.layout {
            Layout::Single { resume: false } => StudyFolder::unread(self.out.clone()),
            _ => StudyFolder::open(self.out.clone()),
        }
    }
}

impl Swept {
    /// The highest code met.
    pub fn exit(&self) -> Exit {
        let exit_of =
            |result: &Option<RunResult>| result.as_ref().map_or(Exit::Interrupted, RunResult::exit);
        match &self.failure {
            Some(failure) => {
                self.results.iter().flatten().map(RunResult::exit).fold(failure.exit, Exit::max)
            }
            None => self.results.iter().map(exit_of).max().unwrap_or(Exit::Done),
        }
    }

    /// The cases in which some mode's interval is wider, on each side, than `tightness` times its
    /// mean. All modes of a case get the same seeds, so that their runs pair up.
    fn loose_cases(&self, plan: &Plan<'_>, tightness: f64) -> Vec<usize> {
        let is_tight = |series: &Vec<usize>| {
            let results = series.iter().filter_map(|&run| self.results[run].as_ref());
            let converged = results.filter(|result| {
                result.outcome.verdict == Verdict::Converged && !result.outcome.distorted
            });
            let times: Vec<f64> =
                converged.filter_map(|result| result.outcome.convergence_s).collect();
            Estimate::of_amounts(&times).is_some_and(|Estimate { mean, ci95, .. }| {
                ci95.is_some_and(|(_, high)| high - mean <= tightness * mean)
            })
        };
        (0..plan.cases.len())
            .filter(|&case| !plan.runs_by_mode(case).iter().all(is_tight))
            .collect()
    }
}

fn warn_of_loose_cases(plan: &Plan<'_>, loose: &[usize]) {
    let seeds = plan.seeds.count;
    let names: Vec<_> = loose.iter().map(|&case| plan.cases[case].name()).collect();
    let names = names.join("; ");
    let place = if names.is_empty() { String::new() } else { format!(" for {names}") };
    tracing::warn!(
        "after {seeds} seeds an interval is still wider than --until-ci{place}; a larger --repeat adds more"
    );
}
