//! Runs in series that may be averaged, cases whose modes may be compared, and families of series
//! that differ in one setting.

pub(super) mod fields;
mod gather;
pub(super) mod order;
mod recoveries;
mod run;
mod series;
mod settings;
mod strikes;
mod value;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use fields::RELEASE;
pub use run::Leniency;
pub(super) use run::Run;
pub(super) use series::{Series, Summary};
pub(super) use settings::{Choice, Role, Settings};
pub(super) use strikes::{Measure, SteadyFault};

use super::caveats::Caveats;

pub struct Study {
    pub(super) root: PathBuf,
    /// Why each unreadable file or folder is so.
    pub left_out: Vec<String>,
    pub(super) settings: Settings,
    pub(super) cases: Vec<Case>,
    /// Where its runs were made.
    pub(super) backends: Caveats,
}

/// One problem in one environment: a column of the benefit table.
pub struct Case {
    /// Of the settings in which cases differ.
    pub choices: Vec<Choice>,
    pub series: Vec<Series>,
}

/// A mode and its variant, which sort in the order of the paper's rows.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Row {
    pub mode_rank: usize,
    departures: usize,
    pub variant: Vec<Choice>,
}

/// The series of some cases that differ in one setting at most.
pub struct Family<'a> {
    pub setting: usize,
    /// The cases' other choices.
    pub rest: Vec<Choice>,
    /// Each row's members are in the order of the setting's values.
    pub rows: BTreeMap<Row, Vec<(&'a Case, &'a Series)>>,
}

impl Row {
    fn new(series: &Series, variant: Vec<Choice>) -> Self {
        Self { mode_rank: order::of_mode(series.mode), departures: variant.len(), variant }
    }

    pub fn of(series: &Series) -> Self {
        Self::new(series, series.variant.clone())
    }
}

impl Study {
    pub fn read(root: &Path, leniency: Leniency) -> anyhow::Result<Self> {
        let found = gather::gather(root, leniency)?;
        Ok(Self {
            root: root.to_owned(),
            left_out: found.left_out,
            ..Self::of(found.runs, leniency)
        })
    }

    /// The oldest run comes first.
    pub(super) fn of(runs: Vec<Run>, leniency: Leniency) -> Self {
        let backends = runs.iter().map(Run::caveats).collect::<Caveats>() & Caveats::BACKEND;
        let (settings, choices) = Settings::survey(runs.iter().map(|run| run.settings(leniency)));
        let mut runs: Vec<_> = runs.into_iter().zip(choices).collect();
        runs.sort_by_key(|(run, _)| run.seed());
        let mut cases = BTreeMap::<Vec<Choice>, BTreeMap<_, Series>>::new();
        for (run, choices) in runs {
            let with_role = |role| {
                let all = choices.iter().flatten();
                all.filter(|chosen| settings.all()[chosen.choice.setting].role == role)
                    .copied()
                    .collect::<Vec<_>>()
            };
            let case = with_role(Role::Case).iter().map(|chosen| chosen.choice).collect();
            let departures =
                with_role(Role::Variant).into_iter().filter(|chosen| !chosen.is_default);
            let variant: Vec<_> = departures.map(|chosen| chosen.choice).collect();
            let series = Series {
                mode: run.result.spec.run.mode,
                departures: departures_in_words(&settings, &variant),
                variant,
                choices,
                runs: Vec::new(),
            };
            cases.entry(case).or_default().entry(Row::of(&series)).or_insert(series).runs.push(run);
        }
        let case = |(choices, rows): (_, BTreeMap<_, _>)| Case {
            choices,
            series: rows.into_values().collect(),
        };
        let cases = cases.into_iter().map(case).collect();
        Self { root: PathBuf::new(), left_out: Vec::new(), settings, cases, backends }
    }

    pub fn run_count(&self) -> usize {
        self.runs().count()
    }

    pub(super) fn series(&self) -> impl Iterator<Item = &Series> {
        self.cases.iter().flat_map(|case| &case.series)
    }

    pub(super) fn runs(&self) -> impl Iterator<Item = &Run> {
        self.series().flat_map(|series| &series.runs)
    }

    pub(super) fn has_strikes(&self) -> bool {
        self.runs().any(|run| !run.faults.strikes.is_empty())
    }

    /// As in `social:10000, partition metis`. Where nothing varies, the program and the graph.
    pub(super) fn name(&self, choices: &[Choice]) -> String {
        let problem = self.settings.shared().filter(|choice| self.is_problem(*choice));
        if choices.is_empty() {
            self.settings.show_all(problem)
        } else {
            self.settings.show_all(choices.iter().copied())
        }
    }

    fn is_problem(&self, choice: Choice) -> bool {
        matches!(&*self.settings.all()[choice.setting].name, "program" | "graph")
    }

    /// The problem and the departures from the defaults that no name states, since all runs
    /// share them.
    pub(super) fn context(&self) -> Option<String> {
        let sentences = [self.shared_in_words("All runs", true), self.note_on_some_modes()];
        sentences.into_iter().flatten().reduce(|first, second| format!("{first} {second}"))
    }

    /// The same for the settings that only some of the runs use.
    pub(super) fn note_on_some_modes(&self) -> Option<String> {
        self.shared_in_words("Wherever it applies", false)
    }

    fn shared_in_words(&self, opening: &str, is_always_heeded: bool) -> Option<String> {
        let is_notable = |choice: &Choice| {
            let variable = &self.settings.all()[choice.setting];
            let is_told_elsewhere = matches!(&*variable.name, "backend" | RELEASE);
            variable.is_always_heeded == is_always_heeded
                && !is_told_elsewhere
                && (self.is_problem(*choice) || !self.settings.value(*choice).is_default)
        };
        let shared = self.settings.show_all(self.settings.shared().filter(is_notable));
        (!shared.is_empty()).then(|| format!("{opening}: {shared}."))
    }

    pub(super) fn title_of(&self, series: &Series, row: &Row) -> String {
        series.mode.plan().title.to_owned() + &departures_in_words(&self.settings, &row.variant)
    }

    /// Every series is in one of them.
    pub(super) fn families(&self, setting: usize) -> Vec<Family<'_>> {
        let without = |choices: &[Choice]| -> Vec<Choice> {
            choices.iter().copied().filter(|choice| choice.setting != setting).collect()
        };
        let mut families = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
        for case in &self.cases {
            let rows = families.entry(without(&case.choices)).or_default();
            for series in &case.series {
                let members = rows.entry(Row::new(series, without(&series.variant))).or_default();
                let choice = series.choice(setting);
                let place = members
                    .partition_point(|(_, other): &(_, &Series)| other.choice(setting) <= choice);
                members.insert(place, (case, series));
            }
        }
        families.into_iter().map(|(rest, rows)| Family { setting, rest, rows }).collect()
    }
}

impl<'a> Family<'a> {
    pub fn members(&self) -> impl Iterator<Item = (&'a Case, &'a Series)> {
        self.rows.values().flatten().copied()
    }

    /// Whether some mode ran with two values of the setting.
    pub fn varies(&self) -> bool {
        self.rows.values().any(|members| members.len() > 1)
    }
}

fn departures_in_words(settings: &Settings, variant: &[Choice]) -> String {
    variant.iter().map(|&choice| format!(", {}", settings.show(choice))).collect()
}
