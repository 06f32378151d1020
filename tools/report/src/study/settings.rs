//! The values that a study gives each setting, and which settings tell its runs apart.

use std::collections::{HashMap, HashSet};

use serde_json::Value as Json;
use vlab_experiment::spec::Setting;

use super::fields::{MODE, SEED, show_value};
use super::order;
use super::value::{Value, in_order};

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
    /// False if some run ignores it.
    pub is_always_heeded: bool,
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

impl Settings {
    /// From the settings of each run, the oldest first. It also gives the choices of each.
    pub fn survey(all: impl Iterator<Item = Vec<Setting>>) -> (Self, Vec<Choices>) {
        let mut columns = Vec::<Column>::new();
        let mut runs = 0;
        for settings in all {
            for setting in settings {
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
            column.variable.is_always_heeded = column.cells.iter().all(Option::is_some);
            column.number_versions();
            column.sort_values();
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
            is_always_heeded: true,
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

    /// A file may have been edited between two runs. The values are still in the order of their
    /// first runs, so the highest number goes to the newest.
    fn number_versions(&mut self) {
        let mut by_text = HashMap::<String, Vec<&mut Value>>::new();
        for value in &mut self.variable.values {
            by_text.entry(value.text.clone()).or_default().push(value);
        }
        for versions in by_text.into_values().filter(|versions| versions.len() > 1) {
            for (value, number) in versions.into_iter().zip(1..) {
                value.text += &format!(" (version {number})");
            }
        }
    }

    fn sort_values(&mut self) {
        let mut values: Vec<_> = self.variable.values.drain(..).enumerate().collect();
        values.sort_by(|(_, a), (_, b)| in_order(a, b));
        let mut places = vec![0; values.len()];
        for (place, (was, value)) in values.into_iter().enumerate() {
            places[was] = place;
            self.variable.values.push(value);
        }
        self.cells.iter_mut().flatten().for_each(|(value, _)| *value = places[*value]);
    }
}

fn assign_roles(columns: &mut [Column]) {
    for column in columns.iter_mut() {
        let name = &*column.variable.name;
        let values = &column.variable.values;
        column.variable.role = if values.len() == 1
            || values.iter().all(|value| value.is_default)
            || [MODE, SEED].contains(&name)
        {
            Role::Silent
        } else if column.is_variant || !column.variable.is_always_heeded {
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
            columns[at].variable.role = Role::Case;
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
