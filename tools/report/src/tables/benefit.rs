//! The benefit table in the layout of the paper's Table 2: a column for each case.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::{BENEFIT_NOTE, mean_cell, of_cases};
use crate::compare::Pair;
use crate::study::fields::{CONVERGENCE, title};
use crate::study::{Role, Row, Run, Series, Study};
use crate::table::{Cell, Kind, Table};
use crate::units::Unit;

pub fn benefit(study: &Study) -> Table {
    let width = study.cases.len();
    let mut table = of_cases(study, "benefit", "Convergence time and benefit", &[]);
    table.grouped_by = Some("");
    table.has_cases_across = true;
    table.columns = [vec![Kind::Label], vec![Kind::Figure; width]].concat();
    table.head = head(study);

    let blank_row =
        |title: String| [vec![Cell::text(title)], vec![Cell::text("-"); width]].concat();
    let mut times = BTreeMap::new();
    let mut benefits = BTreeMap::new();
    for (case, column) in study.cases.iter().zip(1..) {
        for series in &case.series {
            let row = times.entry(Row::of(series)).or_insert_with(|| blank_row(series.title()));
            row[column] = time_cell(series);
        }
        for pair in case.pairs() {
            // The paper sets the nearer baseline first.
            let row = benefits.entry((Row::of(pair.series), Reverse(Row::of(pair.baseline))));
            row.or_insert_with(|| blank_row(pair.name(study, Series::title)))[column] =
                benefit_cell(&pair);
        }
    }
    table.add_group("Convergence time (s)", times.into_values());
    table.add_group("Benefit", benefits.into_values());
    table.notes.extend(seeds_note(study));
    if table.groups.len() > 1 {
        table.note(BENEFIT_NOTE);
    }
    table
}

fn head(study: &Study) -> Vec<Vec<Cell>> {
    let row = |(setting, heading): (usize, String)| {
        let values = study.cases.iter().map(|case| match case.series[0].choice(setting) {
            Some(choice) => Cell::text(&study.settings.value(choice).text),
            None => Cell::text("-"),
        });
        [Cell::text(heading)].into_iter().chain(values).collect()
    };
    let variables = study.settings.all().iter().enumerate();
    let headings = variables.filter_map(|(setting, variable)| match &*variable.name {
        "program" => Some((setting, "Problem".to_owned())),
        "graph" => Some((setting, "Input graph".to_owned())),
        _ if variable.role != Role::Case => None,
        "rtt" => Some((setting, "Round trip".to_owned())),
        _ => Some((setting, title(&variable.words()))),
    });
    headings.map(row).collect()
}

pub(super) fn time_cell(series: &Series) -> Cell {
    let time = series.summary(CONVERGENCE);
    let cell = mean_cell(series, time, Unit::Plain);
    if time.estimate.is_some() && !series.runs.iter().all(Run::has_converged) {
        return cell.with_detail(Some(series.verdicts()));
    }
    cell
}

pub(super) fn benefit_cell(pair: &Pair<'_>) -> Cell {
    let benefit = pair.benefit();
    let unit = pair.unit();
    let summary = benefit.in_unit(unit);
    let cell = match summary.estimate {
        None => Cell::remark("no pair"),
        Some(found) if benefit.bound.is_some() => {
            Cell::in_place_of_figure(benefit.sign().to_owned() + &unit.show(found.mean))
        }
        Some(_) => mean_cell(pair.series, summary, unit),
    };
    cell.with_caveats(summary.caveats)
}

fn seeds_note(study: &Study) -> Option<String> {
    let times: Vec<_> =
        study.series().filter_map(|series| series.summary(CONVERGENCE).estimate).collect();
    let fewest = times.iter().map(|time| time.samples).min()?;
    let most = times.iter().map(|time| time.samples).max().filter(|&most| most > 1)?;
    let count = if fewest == most { most.to_string() } else { format!("{fewest} to {most}") };
    let has_intervals = times.iter().any(|time| time.ci95.is_some());
    let intervals = if has_intervals { ", with 95% confidence intervals" } else { "" };
    Some(format!("Means over {count} seeds{intervals}."))
}
