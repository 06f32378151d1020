//! The files for pandas or R: a row for each run or strike, under the names of `result.json`.

use std::collections::HashMap;
use std::io;

use serde_json::{Value, json};
use vlab_graphs::csv_cell;

use crate::escape::printable;
use crate::study::fields::{FAULTS, flatten, show_value};
use crate::study::{Run, Series, Study};

pub const RUNS: &str = "runs.csv";
pub const STRIKES: &str = "strikes.csv";

/// Lists of records, which have tables of their own.
const NESTED: [&str; 4] = ["proxies", "recoveries", "steady_faults", "watched_predicates"];

type Fields = Vec<(String, Value)>;

pub fn tidy_runs(study: &Study) -> io::Result<Vec<u8>> {
    tidy(study, |run| {
        let far_rtt = run.result.spec.setup.delays.far_mean().map(|mean| mean.as_secs_f64());
        let mut fields = vec![("far_rtt_s".to_owned(), json!(far_rtt))];
        fields.extend(flatten(json!(run.result)));
        fields.retain(|(name, _)| !NESTED.contains(&name.as_str()));
        // pandas and R drop a row whose key is empty when they group by it.
        for (_, value) in fields.iter_mut().filter(|(name, _)| ["rtt", FAULTS].contains(&&**name)) {
            *value = json!(show_value("", value));
        }
        fields.extend(run.faults.counters().map(|(name, mean)| (name, json!(mean))));
        vec![fields]
    })
}

pub fn tidy_strikes(study: &Study) -> io::Result<Vec<u8>> {
    tidy(study, |run| {
        let spec = &run.result.spec.run;
        let (verdict, checked) = (run.outcome().verdict, run.outcome().checked);
        let of_run = flatten(
            json!({"mode": spec.mode, "seed": spec.seed, "verdict": verdict, "checked": checked}),
        );
        let strikes = run.faults.strikes.iter();
        strikes.map(|strike| [of_run.clone(), flatten(json!(strike))].concat()).collect()
    })
}

fn tidy(study: &Study, rows_of: impl Fn(&Run) -> Vec<Fields>) -> io::Result<Vec<u8>> {
    let mut names = Vec::new();
    let mut places = HashMap::new();
    let mut rows = Vec::new();
    for case in &study.cases {
        let case_name = study.name(&case.choices);
        let runs = case.series.iter().flat_map(|it| it.runs.iter().map(move |run| (it, run)));
        for (series, run) in runs {
            for fields in rows_of(run) {
                let mut row = vec![String::new(); names.len()];
                for (name, value) in labels(&case_name, series, run).into_iter().chain(fields) {
                    let place = *places.entry(name).or_insert_with_key(|name| {
                        names.push(name.clone());
                        row.push(String::new());
                        names.len() - 1
                    });
                    row[place] = cell(&value);
                }
                rows.push(row);
            }
        }
    }
    // An object that one run lacks is a null there, and no column.
    let is_object = |name: &str| names.iter().any(|other| other.starts_with(&format!("{name}.")));
    let kept: Vec<usize> = (0..names.len()).filter(|&at| !is_object(&names[at])).collect();

    let mut writer = csv::Writer::from_writer(Vec::new());
    for row in [&names].into_iter().chain(&rows) {
        let cells = kept.iter().map(|&at| row.get(at).map_or("", String::as_str));
        writer.write_record(cells.map(|cell| csv_cell(&printable(cell)).into_owned()))?;
    }
    writer.into_inner().map_err(csv::IntoInnerError::into_error)
}

fn labels(case: &str, series: &Series, run: &Run) -> Fields {
    let [simulated, warned, _] = run.caveats().columns();
    let folder = run.folder.display().to_string();
    flatten(
        json!({"case": case, "series": series.label(), "folder": folder, "averaged": run.is_averaged(), "simulated": simulated, "warned": warned}),
    )
}

fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::Array(items) if items.is_empty() => String::new(),
        Value::Bool(_) | Value::Number(_) => value.to_string(),
        _ => show_value("", value),
    }
}
