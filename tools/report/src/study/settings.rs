//! The values that a study gives each setting, and which settings tell its runs apart.

use std::collections::{HashMap, HashSet};

use serde_json::Value as Json;
use vlab_experiment::results::RunResult;
use vlab_experiment::spec::Setting;

use super::fields::{MODE, SEED, show_value};
use super::order;

/// It changes no figure of a run that converged, so it is named only if nothing else differs.
const TIME_LIMIT: &str = "time_limit_s";

/// One value of one setting, by their places in [`Settings`]. Choices sort as a reader expects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Choice {
    pub setting: usize,
    pub value: usize,
}

/// Every setting of a study.
pub struct Settings(Vec<Variable>);

pub struct Variable {
    /// As in `result.json`.
    pub name: String,
    pub flag: String,
    /// One for each distinct content, in order.
    pub values: Vec<Value>,
    pub role: Role,
}

pub struct Value {
    /// No other value of the setting has the same.
    pub text: String,
    pub json: Json,
    pub magnitude: Option<f64>,
    /// Whether every run that has it has it by default.
    pub is_default: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It tells no runs apart, or follows from other settings.
    Silent,
    /// It tells cases apart.
    Case,
    /// It tells the series of one mode apart within a case.
    Variant,
}

/// What one run has of each setting: nothing, if its mode ignores it.
pub type Choices = Vec<Option<Chosen>>;

#[derive(Clone, Copy)]
pub struct Chosen {
    pub choice: Choice,
    pub is_default: bool,
}

/// The run's settings, and its release, since two releases may measure differently.
fn settings_of(result: &RunResult) -> Vec<Setting> {
    let release = Json::from(result.outcome.vlab_version.as_str());
    let mut settings = result.spec.settings();
    settings.push(Setting {
        name: "vlab_version".to_owned(),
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

impl Settings {
    /// With the choices of each result.
    pub fn survey<'a>(results: impl Iterator<Item = &'a RunResult>) -> (Self, Vec<Choices>) {
        let mut columns = Vec::<Column>::new();
        let mut runs = 0;
        for result in results {
            for setting in settings_of(result) {
                let known = columns.iter().position(|column| column.variable.name == setting.name);
                let at = known.unwrap_or_else(|| {
                    columns.push(Column::new(&setting));
                    columns.len() - 1
                });
                columns[at].add(runs, setting);
            }
            runs += 1;
        }
        columns.sort_by_key(|column| order::of_setting(&column.variable.name));
        for column in &mut columns {
            column.cells.resize(runs, None);
            column.sort_and_name_values();
        }
        assign_roles(&mut columns);

        let of_run = |run: usize| -> Choices {
            let chosen = |(setting, column): (usize, &Column)| {
                let (value, is_default) = column.cells[run]?;
                Some(Chosen { choice: Choice { setting, value }, is_default })
            };
            columns.iter().enumerate().map(chosen).collect()
        };
        let choices = (0..runs).map(of_run).collect();
        (Self(columns.into_iter().map(|column| column.variable).collect()), choices)
    }

    pub fn all(&self) -> &[Variable] {
        &self.0
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.0.iter().position(|variable| variable.name == name)
    }

    /// The settings besides mode and seed that tell runs apart.
    pub fn varying(&self) -> impl Iterator<Item = usize> {
        (0..self.0.len()).filter(|&setting| self.0[setting].role != Role::Silent)
    }

    /// The choices of all the runs that heed them.
    pub fn shared(&self) -> impl Iterator<Item = Choice> {
        let is_shared = |variable: &Variable| {
            variable.values.len() == 1 && ![MODE, SEED].contains(&&*variable.name)
        };
        let settings = (0..self.0.len()).filter(move |&setting| is_shared(&self.0[setting]));
        settings.map(|setting| Choice { setting, value: 0 })
    }

    pub fn value(&self, choice: Choice) -> &Value {
        &self.0[choice.setting].values[choice.value]
    }

    /// As in `matching`, `pick coin`, `markers` or `time limit 60 s`.
    pub fn show(&self, choice: Choice) -> String {
        let variable = &self.0[choice.setting];
        let value = self.value(choice);
        match (&*variable.name, &value.json) {
            ("program" | "graph", _) => value.text.clone(),
            (_, Json::Bool(true)) => variable.words(),
            _ => format!("{} {}", variable.words(), value.text),
        }
    }

    pub fn show_all(&self, choices: impl IntoIterator<Item = Choice>) -> String {
        choices.into_iter().map(|choice| self.show(choice)).collect::<Vec<_>>().join(", ")
    }
}

impl Variable {
    pub fn words(&self) -> String {
        self.name.strip_suffix("_s").unwrap_or(&self.name).replace('_', " ")
    }
}

/// One setting of every run.
struct Column {
    variable: Variable,
    is_variant: bool,
    by_contents: HashMap<Json, usize>,
    /// For each run that heeds it, its value and whether that is its default.
    cells: Vec<Option<(usize, bool)>>,
}

impl Column {
    fn new(setting: &Setting) -> Self {
        let variable = Variable {
            name: setting.name.clone(),
            flag: setting.flag.clone(),
            values: Vec::new(),
            role: Role::Silent,
        };
        Self {
            variable,
            is_variant: setting.is_variant,
            by_contents: HashMap::new(),
            cells: Vec::new(),
        }
    }

    fn add(&mut self, run: usize, setting: Setting) {
        if !setting.is_heeded {
            return;
        }
        let values = &mut self.variable.values;
        let follows_others = setting.contents.is_null();
        let at = *self.by_contents.entry(setting.contents).or_insert_with(|| {
            values.push(Value {
                text: show_value(&setting.name, &setting.value),
                json: setting.value.clone(),
                magnitude: setting.magnitude,
                is_default: true,
            });
            values.len() - 1
        });
        // A default such as the mode's own quorum is one choice with several values.
        if follows_others && values[at].json != setting.value {
            values[at].text = "default".to_owned();
            values[at].magnitude = None;
        }
        values[at].is_default &= setting.is_default;
        self.cells.resize(run, None);
        self.cells.push(Some((at, setting.is_default)));
    }

    fn sort_and_name_values(&mut self) {
        let mut values: Vec<_> = self.variable.values.drain(..).enumerate().collect();
        values.sort_by(|(_, a), (_, b)| order::of_values(a, b));
        let mut places = vec![0; values.len()];
        let mut uses = HashMap::<String, usize>::new();
        for (place, (was, value)) in values.iter().enumerate() {
            places[*was] = place;
            *uses.entry(value.text.clone()).or_default() += 1;
        }
        self.cells.iter_mut().flatten().for_each(|(value, _)| *value = places[*value]);

        // A file may have been edited between two runs.
        let mut versions = HashMap::<String, usize>::new();
        for (_, mut value) in values {
            if uses[&value.text] > 1 {
                let version = versions.entry(value.text.clone()).or_default();
                *version += 1;
                value.text += &format!(" (version {version})");
            }
            self.variable.values.push(value);
        }
    }

    fn is_always_heeded(&self) -> bool {
        self.cells.iter().all(Option::is_some)
    }
}

fn assign_roles(columns: &mut [Column]) {
    for column in columns.iter_mut() {
        let name = &*column.variable.name;
        let values = &column.variable.values;
        let is_shared = values.len() == 1 && column.is_always_heeded();
        column.variable.role = if is_shared
            || values.iter().all(|value| value.is_default)
            || [MODE, SEED].contains(&name)
        {
            Role::Silent
        } else if column.is_variant || !column.is_always_heeded() {
            Role::Variant
        } else {
            Role::Case
        };
    }
    for at in 0..columns.len() {
        let column = &columns[at];
        let variable = &column.variable;
        let names_series = |other: &Variable| other.role != Role::Silent || other.name == MODE;
        if variable.name == TIME_LIMIT && follows_from(columns, at, names_series) {
            columns[at].variable.role = Role::Silent;
        } else if variable.role == Role::Variant
            && follows_from(columns, at, |other| other.role == Role::Case)
        {
            // With one value, such as a pick that only some programs use, it tells no cases apart.
            let has_one_value = variable.values.len() == 1;
            columns[at].variable.role = if has_one_value { Role::Silent } else { Role::Case };
        }
    }
}

/// Whether runs that agree in the `others` also agree in the setting at `at`.
fn follows_from(columns: &[Column], at: usize, others: impl Fn(&Variable) -> bool) -> bool {
    let others =
        (0..columns.len()).filter(|&other| other != at && others(&columns[other].variable));
    let others: Vec<usize> = others.collect();
    let combinations = |settings: &[usize]| {
        let of_run = |run: usize| -> Vec<_> {
            settings.iter().map(|&setting| Some(columns[setting].cells[run]?.0)).collect()
        };
        (0..columns[at].cells.len()).map(of_run).collect::<HashSet<_>>().len()
    };
    combinations(&others) == combinations(&[&others[..], &[at]].concat())
}
