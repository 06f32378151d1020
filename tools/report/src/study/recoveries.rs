//! A series' means over the strikes of an injected fault.

use passive_client::run::Recovery;
use vlab_experiment::stats::Estimate;

use super::run::Run;
use super::series::{Series, Summary};
use super::strikes::Measure;

impl Series {
    /// The faults that have strikes, each once, in the order in which they first struck.
    pub fn faults(&self) -> Vec<&str> {
        let mut faults = Vec::new();
        for strike in self.runs.iter().flat_map(|run| &run.faults.strikes) {
            if !faults.contains(&&*strike.fault) {
                faults.push(&strike.fault);
            }
        }
        faults
    }

    /// Of the runs that are averaged.
    pub fn strikes_of<'a>(&'a self, fault: &'a str) -> impl Iterator<Item = &'a Recovery> {
        let averaged = self.runs.iter().filter(|run| run.is_averaged());
        averaged.flat_map(move |run| run.faults.strikes_of(fault))
    }

    /// The strikes of one run are not independent, so their mean is one sample.
    pub fn recovery(&self, fault: &str, measure: Measure) -> Summary {
        let of_run =
            |run: &Run| measure.over(run.faults.strikes_of(fault)).0.filter(|_| run.is_averaged());
        let mut summary = self.summarize(Estimate::of_amounts, of_run);
        summary.caveats |= measure.over(self.strikes_of(fault)).1.when(summary.estimate.is_some());
        summary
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

    /// As in `58 of 60`.
    pub fn timed_strikes(&self, fault: &str) -> String {
        let timed = self.strikes_of(fault).filter(|strike| strike.recovery_s.is_some()).count();
        let all: usize = self.runs.iter().map(|run| run.faults.strikes_of(fault).count()).sum();
        format!("{timed} of {all}")
    }
}
