//! What became of each `--predicate`, for `result.json` and in words.

use std::fmt;

use passive_client::run::{Collected, RunSpec};
use serde::{Deserialize, Serialize};
use vlab_console::output::counted;

use super::format_seconds;

/// The summary spells out this many violations of a predicate.
const SHOWN: usize = 5;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PredicateFigures {
    predicate: String,
    violations: Vec<Violation>,
    false_alarms: u64,
    terms_never_held: Vec<String>,
    known_until_s: Option<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Violation {
    from_s: f64,
    until_s: Option<f64>,
    latency_s: Option<f64>,
    /// Whether it is so short that it may come from the difference between two clocks.
    close: bool,
}

impl PredicateFigures {
    pub fn all_of(spec: &RunSpec, run: &Collected) -> Vec<Self> {
        let violation = |found: &passive_client::run::Violation| Violation {
            from_s: found.from.as_secs_f64(),
            until_s: found.until.map(|time| time.as_secs_f64()),
            latency_s: found.latency.map(|time| time.as_secs_f64()),
            close: found.until.is_some_and(|until| until - found.from <= run.start_skew),
        };
        let all = spec.predicates.iter().zip(&run.predicates).map(|(predicate, report)| Self {
            predicate: predicate.to_string(),
            violations: report.violations.iter().map(violation).collect(),
            false_alarms: report.false_alarms,
            terms_never_held: report.terms_never_held.clone(),
            known_until_s: report.known_until.map(|time| time.as_secs_f64()),
        });
        all.collect()
    }

    /// The violations of all predicates, if there are predicates and the whole run is known.
    pub fn total(run: &Collected) -> Option<u64> {
        let reports = run.predicates.iter();
        let counts =
            reports.map(|it| it.known_until.is_none().then_some(it.violations.len() as u64));
        counts.sum::<Option<u64>>().filter(|_| !run.predicates.is_empty())
    }
}

impl fmt::Display for PredicateFigures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.predicate, counted(self.violations.len(), "violation"))?;
        if let Some(known) = self.known_until_s {
            write!(f, " in the first {}", format_seconds(known))?;
        }
        if self.false_alarms > 0 {
            write!(f, ", {}", counted(self.false_alarms as usize, "false alarm"))?;
        }
        if !self.terms_never_held.is_empty() {
            write!(f, "; {} never held", self.terms_never_held.join(", "))?;
        }
        self.violations.iter().take(SHOWN).try_for_each(|one| write!(f, "\n    {one}"))?;
        if self.violations.len() > SHOWN {
            write!(f, "\n    and {} more in result.json", self.violations.len() - SHOWN)?;
        }
        Ok(())
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "from {}", format_seconds(self.from_s))?;
        match self.until_s {
            Some(until) => write!(f, " for {}", format_seconds(until - self.from_s))?,
            None => f.write_str(" on")?,
        }
        if self.close {
            f.write_str(", which is within the clocks' skew")?;
        }
        match self.latency_s {
            Some(latency) => write!(f, ", detected after {:.1} ms", latency * 1e3),
            None => f.write_str(", missed by the monitor"),
        }
    }
}
