//! One result, and what of it may enter a mean.

use std::collections::HashMap;
use std::path::PathBuf;

use passive_client::run::Verdict;
use serde_json::json;
use vlab_experiment::results::{Figures, MadeBy, RunResult};
use vlab_experiment::spec::{Backend, Setting};

use super::fields::{CONVERGENCE, CVF_RATE, RELEASE, is_count, show_value};
use super::strikes::Faults;
use crate::caveats::Caveats;

/// Which runs may share a mean, besides those that surely can.
#[derive(Clone, Copy, Default)]
pub struct Leniency {
    pub with_distorted: bool,
    /// Runs by different commits of one release.
    pub mixes_commits: bool,
}

pub struct Run {
    /// From the study's folder.
    pub folder: PathBuf,
    pub result: RunResult,
    pub faults: Faults,
    /// `None` in a folder of an older release.
    pub made_by: Option<MadeBy>,
    /// What was measured, if the run converged.
    counters: HashMap<String, f64>,
    caveats: Caveats,
}

impl Run {
    pub fn new(folder: PathBuf, result: RunResult, leniency: Leniency) -> Self {
        let faults = Faults::of(&result);
        let mut counters = HashMap::<String, f64>::new();
        if result.outcome.verdict == Verdict::Converged {
            counters.extend(result.counters());
            counters.extend(faults.counters());
            if let Some(cvfs) = counters.get("cvfs") {
                // A run without a move has no cvf either.
                let moves = result.outcome.whole_run.moves.max(1) as f64;
                counters.insert(CVF_RATE.to_owned(), 1000.0 * cvfs / moves);
            }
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
        let distortion =
            if leniency.with_distorted { Caveats::DISTORTED } else { Caveats::DISTORTED_LEFT_OUT };
        let caveats = caveats_of(&result) | distortion.when(result.outcome.distorted);
        Self { folder, result, faults, made_by: None, caveats, counters }
    }

    pub fn outcome(&self) -> &Figures {
        &self.result.outcome
    }

    /// As in `0.1.0, commit 1727372bc2db`.
    pub fn release(&self) -> String {
        let Figures { vlab_version, vlab_commit, .. } = self.outcome();
        format!("{vlab_version}, commit {}", vlab_commit.as_deref().unwrap_or("unknown"))
    }

    /// With the release and the commit, since two of those may measure differently.
    pub fn settings(&self, leniency: Leniency) -> Vec<Setting> {
        let Figures { vlab_version, vlab_commit, .. } = self.outcome();
        let release = match vlab_commit {
            Some(commit) if !leniency.mixes_commits => json!(format!("{vlab_version} ({commit})")),
            _ => json!(vlab_version),
        };
        let mut settings = self.result.spec.settings();
        settings.push(Setting {
            name: RELEASE.to_owned(),
            flag: "vlab-version".to_owned(),
            value: release.clone(),
            contents: release,
            magnitude: None,
            is_default: false,
            is_heeded: true,
            is_variant: false,
        });
        settings
    }

    pub fn seed(&self) -> u64 {
        self.result.spec.run.seed
    }

    pub fn has_converged(&self) -> bool {
        self.outcome().verdict == Verdict::Converged
    }

    /// Whether its times say nothing of the delays that were asked for, not even as a bound.
    pub fn is_left_out(&self) -> bool {
        self.caveats.contains(Caveats::DISTORTED_LEFT_OUT)
    }

    pub fn is_averaged(&self) -> bool {
        self.has_converged() && !self.is_left_out()
    }

    /// As in `timeout`, `distorted` or `converged unchecked`.
    pub fn verdict(&self) -> String {
        if self.has_converged() && self.outcome().distorted {
            return "distorted".to_owned();
        }
        let verdict = show_value("verdict", &json!(self.outcome().verdict));
        if self.caveats.contains(Caveats::UNCHECKED) { verdict + " unchecked" } else { verdict }
    }

    /// The kind and the text of each thing that went wrong.
    pub fn troubles(&self) -> Vec<(String, &str)> {
        let Figures { reason, distortion, warnings, .. } = self.outcome();
        let mut troubles = Vec::new();
        if !self.has_converged() {
            troubles.push((self.verdict(), reason.as_deref().unwrap_or_default()));
        }
        if self.outcome().distorted {
            troubles.push(("distorted".to_owned(), distortion.as_deref().unwrap_or_default()));
        }
        if self.caveats.contains(Caveats::UNCHECKED) {
            troubles.push(("unchecked".to_owned(), "the script defines no function `check`"));
        }
        troubles.extend(warnings.iter().map(|text| ("warning".to_owned(), &**text)));
        troubles
    }

    /// Whether it has monitors, and they found nothing that could change what a client does.
    pub fn saw_no_conflict(&self) -> bool {
        let alarms = ["alarms", "notices", "aborts"].iter().filter_map(|it| self.counters.get(*it));
        self.result.spec.run.plan().is_monitored()
            && self.counters.get("overlaps") == Some(&0.0)
            && alarms.sum::<f64>() == 0.0
    }

    /// By its name in `result.json`, if the run is averaged.
    pub fn counter(&self, name: &str) -> Option<f64> {
        if self.is_left_out() { None } else { self.counters.get(name).copied() }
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
