//! Runs that differ only in their seeds, and their means.

use std::collections::{BTreeMap, BTreeSet};

use passive_client::run::Mode;
use vlab_experiment::stats::{Estimate, mean};

use super::fields::{LEGITIMATE_SHARE, is_count};
use super::run::Run;
use super::settings::{Choice, Choices};
use crate::caveats::Caveats;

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
        let mut averaged = self.runs.iter().filter(|run| run.is_averaged());
        if !is_count(counter) {
            (counter.to_owned(), Caveats::empty())
        } else if averaged.all(|run| run.outcome().at_convergence.is_some()) {
            (format!("at_convergence.{counter}"), Caveats::empty())
        } else {
            (counter.to_owned(), Caveats::WHOLE_RUN)
        }
    }

    /// Over the runs that are averaged.
    pub fn summary(&self, counter: &str) -> Summary {
        let (source, caveats) = self.source_of(counter);
        let estimate =
            if counter.contains("share") { Estimate::of_shares } else { Estimate::of_amounts };
        let mut summary = self.summarize(estimate, |run| run.counter(&source));
        let averaged = self.runs.iter().filter(|run| run.is_averaged());
        let caveats = caveats | averaged.map(|run| run.caveats_of(counter)).collect();
        // That one also explains why there is no figure.
        summary.caveats |= caveats & Caveats::FIRST_CONVERGENCE;
        summary.caveats |= caveats.when(summary.estimate.is_some());
        summary
    }

    /// The share of the time outside the legitimate states. Being small, it shows more digits than
    /// the share inside them would.
    pub fn percent_not_legitimate(&self) -> Summary {
        let outside = |run: &Run| Some(1.0 - run.counter(LEGITIMATE_SHARE)?);
        self.summarize(Estimate::of_shares, outside).in_percent()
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

    /// As in `2 converged, 1 timeout`.
    pub fn verdicts(&self) -> String {
        let mut counts = BTreeMap::<String, usize>::new();
        self.runs.iter().for_each(|run| *counts.entry(run.verdict()).or_default() += 1);
        let counts = counts.iter().map(|(verdict, count)| format!("{count} {verdict}"));
        counts.collect::<Vec<_>>().join(", ")
    }

    pub fn has_averaged_run(&self) -> bool {
        self.runs.iter().any(Run::is_averaged)
    }

    /// What stands in place of a mean that there is none of.
    pub fn why_no_figure(&self) -> String {
        if self.has_averaged_run() { "not measured".into() } else { self.verdicts() }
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
