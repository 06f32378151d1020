//! What a report's figures are to show, by the names that a user may give.

use std::collections::BTreeSet;

use super::published::Published;
use super::study::fields::{CONSISTENCY_FAULTS, CONVERGENCE, COUNTS, SEED};
use super::study::{Run, Study};

pub const BENEFIT: &str = "benefit";
pub const ENABLED_NODES: &str = "enabled-nodes";
pub const SWITCHED_CLIENTS: &str = "switched-clients";
pub const THROUGHPUT: &str = "throughput";
pub const TIME_SHARE: &str = "time-share";
/// The figures that look inside each case, and take no `--x`.
pub const VIEWS: [&str; 4] = [ENABLED_NODES, SWITCHED_CLIENTS, THROUGHPUT, TIME_SHARE];

/// An empty list leaves the choice to the report.
#[derive(Default)]
pub struct Request {
    pub(super) xs: Vec<Abscissa>,
    /// Counters, or [`BENEFIT`].
    pub(super) ys: Vec<String>,
    /// Some of the [`VIEWS`].
    pub(super) views: Vec<&'static str>,
    /// Somebody else's times, to set beside the study's.
    pub published: Published,
}

#[derive(Clone, PartialEq)]
pub(super) enum Abscissa {
    Setting(usize),
    /// Or the seed: anything that differs from run to run.
    Counter(String),
}

#[derive(Debug, thiserror::Error)]
#[error("there is no {kind} `{name}`; choose from {known}")]
pub struct UnknownName {
    kind: &'static str,
    name: String,
    known: String,
}

/// Whether `given` is the field's name, or the same as a flag would be spelled.
fn spells(given: &str, field: &str) -> bool {
    let plain =
        |text: &str| text.trim_start_matches('-').to_lowercase().replace(['-', '.', ' '], "_");
    let field = plain(field);
    [Some(&*field), field.strip_suffix("_s")].contains(&Some(&plain(given)))
}

/// Those that some run measured, and the usual ones that a mode may lack.
fn counters(study: &Study) -> Vec<String> {
    let mut names: BTreeSet<&str> = study.runs().flat_map(Run::counter_names).collect();
    names.extend(COUNTS.iter().map(String::as_str).chain(CONSISTENCY_FAULTS).chain([CONVERGENCE]));
    names.into_iter().map(String::from).collect()
}

/// The counts at convergence go by their plain names.
fn listed(counters: &[String]) -> String {
    let plain = counters.iter().filter(|name| !name.starts_with("at_convergence."));
    plain.cloned().collect::<Vec<_>>().join(", ")
}

impl Request {
    pub(super) fn is_empty(&self) -> bool {
        self.xs.is_empty() && self.ys.is_empty()
    }

    /// Draws against this setting or counter.
    pub fn add_x(&mut self, study: &Study, name: &str) -> Result<(), UnknownName> {
        let settings = study.settings.all();
        let counters = counters(study);
        let setting =
            settings.iter().position(|it| spells(name, &it.name) || spells(name, &it.flag));
        let x = match (setting, counters.iter().find(|counter| spells(name, counter))) {
            (Some(at), _) if settings[at].name == SEED => Abscissa::Counter(SEED.to_owned()),
            (Some(at), _) => Abscissa::Setting(at),
            (None, Some(counter)) => Abscissa::Counter(counter.clone()),
            (None, None) => {
                let settings: Vec<_> = settings.iter().map(|variable| &*variable.name).collect();
                let known = format!(
                    "the settings {}, or the counters {}",
                    settings.join(", "),
                    listed(&counters)
                );
                return Err(UnknownName {
                    kind: "setting or counter",
                    name: name.to_owned(),
                    known,
                });
            }
        };
        if !self.xs.contains(&x) {
            self.xs.push(x);
        }
        Ok(())
    }

    /// Draws this counter, the benefit, or a view of each case.
    pub fn add_y(&mut self, study: &Study, name: &str) -> Result<(), UnknownName> {
        if let Some(view) = VIEWS.into_iter().find(|view| spells(name, view)) {
            self.views.push(view);
            return Ok(());
        }
        let known = [vec![BENEFIT.to_owned()], counters(study)].concat();
        let Some(y) = known.iter().find(|counter| spells(name, counter)) else {
            return Err(UnknownName {
                kind: "counter",
                name: name.to_owned(),
                known: format!("{}, {}", VIEWS.join(", "), listed(&known)),
            });
        };
        if !self.ys.contains(y) {
            self.ys.push(y.clone());
        }
        Ok(())
    }
}
