//! Runs that differ only in their seeds, and their means.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;

use passive_client::run::{Mode, Verdict};
use serde_json::json;
use vlab_experiment::results::{Figures, RunResult};
use vlab_experiment::spec::Backend;
use vlab_experiment::stats::{Estimate, mean};

use super::fields::{CONVERGENCE, COUNTS, show_value};
use super::settings::{Choice, Choices};
use super::strikes::{Faults, Measure};
use crate::caveats::Caveats;

pub struct Run {
    /// From the study's folder.
    pub folder: PathBuf,
    pub result: RunResult,
    pub faults: Faults,
    /// What was measured, if the run converged.
    counters: HashMap<String, f64>,
    caveats: Caveats,
}

/// The runs of one variant of one mode in one case.
pub struct Series {
    pub mode: Mode,
    /// Where it departs from the plain mode.
    pub variant: Vec<Choice>,
    /// The variant in words, after a comma.
    pub(super) departures: String,
    pub(super) choices: Choices,
    pub runs: Vec<Run>,
}

/// A mean over seeds.
#[derive(Clone, Copy)]
pub struct Summary {
    pub estimate: Option<Estimate>,
    pub caveats: Caveats,
}

impl Run {
    pub fn new(folder: PathBuf, result: RunResult, faults: Faults) -> Self {
        let mut counters = HashMap::new();
        if result.outcome.verdict == Verdict::Converged {
            counters.extend(result.counters());
            counters.extend(faults.counters());
            // The last change comes after the last fault, however long that was waited for.
            if !faults.is_empty() {
                counters.remove(CONVERGENCE);
                counters.extend(faults.first_convergence_s.map(|time| (CONVERGENCE.into(), time)));
            }
        }
        // A result says 0 where nothing could have caused or counted an abort.
        if !(result.spec.run.mode.plan().is_monitored() && result.outcome.counters_complete) {
            counters.retain(|name, _| !matches!(&**name, "aborts" | "at_convergence.aborts"));
        }
        let caveats = caveats_of(&result);
        Self { folder, result, faults, caveats, counters }
    }

    pub fn outcome(&self) -> &Figures {
        &self.result.outcome
    }

    /// As in `0.2.0, commit 1727372bc2db`.
    pub fn release(&self) -> String {
        let Figures { vlab_version, vlab_commit, .. } = self.outcome();
        format!("{vlab_version}, commit {}", vlab_commit.as_deref().unwrap_or("unknown"))
    }

    pub fn seed(&self) -> u64 {
        self.result.spec.run.seed
    }

    pub fn has_converged(&self) -> bool {
        self.outcome().verdict == Verdict::Converged
    }

    /// As in `timeout` or `converged unchecked`.
    pub fn verdict(&self) -> String {
        let verdict = show_value("verdict", &json!(self.outcome().verdict));
        if self.caveats.contains(Caveats::UNCHECKED) { verdict + " unchecked" } else { verdict }
    }

    /// The kind and the text of each thing that went wrong.
    pub fn troubles(&self) -> impl Iterator<Item = (String, &str)> {
        let reason = if self.caveats.contains(Caveats::UNCHECKED) {
            Some("the script defines no function `check`")
        } else {
            (!self.has_converged()).then(|| self.outcome().reason.as_deref().unwrap_or_default())
        };
        let warnings = self.outcome().warnings.iter().map(|text| ("warning".to_owned(), &**text));
        reason.map(|reason| (self.verdict(), reason)).into_iter().chain(warnings)
    }

    /// By its name in `result.json`.
    pub fn counter(&self, name: &str) -> Option<f64> {
        self.counters.get(name).copied()
    }

    pub fn counter_names(&self) -> impl Iterator<Item = &str> {
        self.counters.keys().map(String::as_str)
    }

    pub fn caveats(&self) -> Caveats {
        self.caveats
    }

    /// What its faults mean for a counter.
    pub fn caveats_of(&self, counter: &str) -> Caveats {
        match counter {
            CONVERGENCE => self.faults.caveats_of_convergence(),
            _ if is_count(counter) => Caveats::WITH_FAULTS.when(!self.faults.is_empty()),
            _ => self.faults.caveats_of(counter),
        }
    }
}

fn is_count(counter: &str) -> bool {
    COUNTS.iter().any(|count| count == counter)
}

fn caveats_of(result: &RunResult) -> Caveats {
    let backend = match result.spec.setup.backend {
        Backend::Sim => Caveats::SIMULATED,
        Backend::Standin => Caveats::STANDIN,
        Backend::Voldemort => Caveats::VOLDEMORT,
    };
    backend
        | Caveats::WARNED.when(!result.outcome.warnings.is_empty())
        | Caveats::UNCHECKED.when(result.outcome.checked == Some(false))
        | Caveats::ADAPTIVE.when(result.outcome.until_ci.is_some())
        | Caveats::UNKNOWN_FILE.when(!result.spec.knows_its_files())
}

impl Series {
    pub fn label(&self) -> String {
        format!("{}{}", self.mode, self.departures)
    }

    /// The label, with the mode as the paper spells it.
    pub fn title(&self) -> String {
        format!("{}{}", self.mode.plan().title, self.departures)
    }

    /// `None` if its mode ignores the setting.
    pub fn choice(&self, setting: usize) -> Option<Choice> {
        Some(self.choices[setting]?.choice)
    }

    pub fn seeds(&self) -> BTreeSet<u64> {
        self.runs.iter().map(Run::seed).collect()
    }

    pub fn caveats(&self) -> Caveats {
        self.runs.iter().map(Run::caveats).collect()
    }

    /// The name under which all its runs give a counter: up to convergence, unless one of them
    /// cannot. So the two kinds of count are never averaged.
    pub fn source_of(&self, counter: &str) -> (String, Caveats) {
        let mut converged = self.runs.iter().filter(|run| run.has_converged());
        if !is_count(counter) {
            (counter.to_owned(), Caveats::empty())
        } else if converged.all(|run| run.outcome().at_convergence.is_some()) {
            (format!("at_convergence.{counter}"), Caveats::empty())
        } else {
            (counter.to_owned(), Caveats::WHOLE_RUN)
        }
    }

    /// Over the runs that converged.
    pub fn summary(&self, counter: &str) -> Summary {
        let (source, caveats) = self.source_of(counter);
        let estimate =
            if counter.contains("share") { Estimate::of_shares } else { Estimate::of_amounts };
        let mut summary = self.summarize(estimate, |run| run.counter(&source));
        let converged = self.runs.iter().filter(|run| run.has_converged());
        let caveats = caveats | converged.map(|run| run.caveats_of(counter)).collect();
        // That one also explains why there is no figure.
        summary.caveats |= caveats & Caveats::FIRST_CONVERGENCE;
        summary.caveats |= caveats.when(summary.estimate.is_some());
        summary
    }

    /// Of a time or a count.
    pub fn summary_of(&self, measure: impl Fn(&Run) -> Option<f64>) -> Summary {
        self.summarize(Estimate::of_amounts, measure)
    }

    /// Runs that share a seed are not independent, and make one sample.
    pub fn summarize(
        &self,
        estimate: fn(&[f64]) -> Option<Estimate>,
        measure: impl Fn(&Run) -> Option<f64>,
    ) -> Summary {
        let mut by_seed = BTreeMap::<u64, Vec<f64>>::new();
        for run in &self.runs {
            by_seed.entry(run.seed()).or_default().extend(measure(run));
        }
        let samples: Vec<f64> = by_seed.values().filter_map(|values| mean(values)).collect();
        let is_partial = by_seed.values().map(Vec::len).sum::<usize>() < self.runs.len();
        Summary::new(estimate(&samples), is_partial, self.caveats())
    }

    /// The mean and its interval are over the seeds, and the range is that of single strikes.
    pub fn recovery_time(&self, fault: &str) -> Summary {
        let mut summary = self.recovery(fault, Measure::TIME);
        if let Some(estimate) = &mut summary.estimate {
            let times = || self.strikes_of(fault).filter_map(|strike| strike.recovery_s);
            estimate.min = times().fold(f64::INFINITY, f64::min);
            estimate.max = times().fold(0.0, f64::max);
        }
        summary
    }

    /// Whether it has monitors, and they found nothing that could change what a client does.
    pub fn saw_no_conflict(&self) -> bool {
        let is_quiet = |run: &Run| {
            let alarms =
                ["alarms", "notices", "aborts"].into_iter().filter_map(|it| run.counter(it));
            run.counter("overlaps") == Some(0.0) && alarms.sum::<f64>() == 0.0
        };
        self.mode.plan().is_monitored() && self.runs.iter().all(is_quiet)
    }

    /// As in `2 converged, 1 timeout`.
    pub fn verdicts(&self) -> String {
        let mut counts = BTreeMap::<String, usize>::new();
        self.runs.iter().for_each(|run| *counts.entry(run.verdict()).or_default() += 1);
        let counts = counts.iter().map(|(verdict, count)| format!("{count} {verdict}"));
        counts.collect::<Vec<_>>().join(", ")
    }

    pub fn has_converged_run(&self) -> bool {
        self.runs.iter().any(Run::has_converged)
    }

    /// What stands in place of a mean that there is none of.
    pub fn why_no_figure(&self) -> String {
        if self.has_converged_run() { "not measured".into() } else { self.verdicts() }
    }
}

impl Summary {
    /// Of a share from 0 to 1.
    pub fn in_percent(self) -> Self {
        Self { estimate: self.estimate.map(|found| found.map(|share| 100.0 * share)), ..self }
    }

    pub fn new(estimate: Option<Estimate>, is_partial: bool, mut caveats: Caveats) -> Self {
        if let Some(estimate) = estimate {
            caveats |= Caveats::PARTIAL.when(is_partial);
            caveats |= Caveats::FEW_SEEDS.when(estimate.ci95.is_none());
        }
        Self { estimate, caveats }
    }
}
