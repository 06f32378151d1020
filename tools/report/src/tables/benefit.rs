//! The tables that set one series against another.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::parts::{mean, mean_and_interval, of_cases, under_fault, with_spread};
use crate::compare::{Benefit, Bound, Pair};
use crate::published::Published;
use crate::study::fields::{CONVERGENCE, CVF_RATE, title};
use crate::study::{Role, Row, Run, Series, Study, Summary};
use crate::table::{Cell, Kind, Record, Table};
use crate::units::Unit;

const NOTE: &str = "A benefit is the time saved (%) or the speed-up (×), paired by seed.";

/// In the layout of the paper's Table 2: a column for each case.
pub fn benefit(study: &Study) -> Option<Table> {
    let blank_row = |title: String| (title, vec![Cell::blank(); study.cases.len()]);
    let mut times = BTreeMap::new();
    let mut rates = BTreeMap::new();
    let mut benefits = BTreeMap::new();
    for (column, case) in study.cases.iter().enumerate() {
        for series in &case.series {
            let row = times.entry(Row::of(series)).or_insert_with(|| blank_row(series.title()));
            row.1[column] = time_cell(series);
            let rate = series.summary(CVF_RATE);
            if rate.estimate.is_some() {
                let row = rates.entry(Row::of(series)).or_insert_with(|| blank_row(series.title()));
                row.1[column] = mean(rate, Unit::Count);
            }
        }
        for pair in case.pairs() {
            // The paper sets the nearer baseline first.
            let row = benefits.entry((Row::of(pair.series), Reverse(Row::of(pair.baseline))));
            let row = row.or_insert_with(|| blank_row(pair.name(study, Series::title)));
            row.1[column] = benefit_cell(&pair.benefit());
        }
    }
    let notes = [seeds_note(study), (!benefits.is_empty()).then(|| NOTE.to_owned())];
    let times = times.into_values().map(|row| ("Convergence time (s)", row));
    let rows = times.chain(benefits.into_values().map(|row| ("Benefit", row)));
    let rows = rows.chain(rates.into_values().map(|row| ("Cvfs per 1,000 moves", row)));
    let rows = rows.map(|(group, (title, cells))| {
        let row = Record::under(group).label("", title);
        cells.into_iter().fold(row, |row, cell| row.figure("", cell))
    });
    let mut table = of_cases(study, ("benefit", "Convergence time and benefit"), &[], rows)?;
    table.grouped_by = Some("");
    table.has_cases_across = true;
    table.head = head(study);
    table.notes.extend(notes.into_iter().chain([study.note_on_idle_monitors()]).flatten());
    Some(table)
}

fn head(study: &Study) -> Vec<Vec<Cell>> {
    let row = |(setting, heading): (usize, String)| {
        let choices = study.cases.iter().map(|case| case.series[0].choice(setting));
        let values =
            choices.map(|it| Cell::text(it.map_or("-", |it| &study.settings.value(it).text)));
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

/// The mean, or else the reason why there is none.
fn time_cell(series: &Series) -> Cell {
    let time = series.summary(CONVERGENCE);
    match time.estimate {
        None => Cell::remark(series.why_no_figure()).with_caveats(time.caveats),
        Some(_) if series.runs.iter().all(Run::is_averaged) => mean_and_interval(time, Unit::Plain),
        Some(_) => mean(time, Unit::Plain).with_detail(Some(series.verdicts())),
    }
}

fn benefit_cell(benefit: &Benefit) -> Cell {
    let (summary, unit) = benefit.in_its_unit();
    let cell = match (summary.estimate, benefit.bound) {
        (None, _) => Cell::remark("no pair"),
        (Some(found), Some(_)) => {
            Cell::in_place_of_figure(benefit.sign().to_owned() + &unit.show(found.mean))
        }
        (Some(_), None) => mean_and_interval(summary, unit),
    };
    cell.with_caveats(summary.caveats)
}

/// Each pair within a case or across a setting, with the name of what its sides share.
fn each_pair(study: &Study) -> impl Iterator<Item = (String, Pair<'_>)> {
    let groups = study.pairs_of_modes().into_iter().chain(study.pairs_of_cases());
    groups.flat_map(|(name, pairs)| pairs.into_iter().map(move |pair| (name.clone(), pair)))
}

fn with_benefit(row: Record, name: String, benefit: &Benefit) -> Record {
    let (found, unit) = benefit.in_its_unit();
    let only_if =
        |bound| if benefit.bound == bound { found } else { Summary { estimate: None, ..found } };
    // A bound has no range, and a spreadsheet must not take it for a mean.
    let figure = if benefit.bound.is_some() { benefit_cell(benefit) } else { mean(found, unit) };
    let row = row
        .label("Comparison", name)
        .label("Paired seeds", benefit.paired_seeds())
        .with(Kind::Data, "Unit", Cell::text(unit.name_as_benefit()))
        .figure("Mean", figure);
    with_spread(row, "", only_if(None), unit)
        .with(Kind::Data, "At least", mean(only_if(Some(Bound::Lower)), unit))
        .with(Kind::Data, "At most", mean(only_if(Some(Bound::Upper)), unit))
}

pub fn comparisons(study: &Study) -> Option<Table> {
    let rows = each_pair(study).map(|(case, pair)| {
        with_benefit(Record::under(case), pair.name(study, Series::title), &pair.benefit())
    });
    of_cases(study, ("comparisons", "Benefits, also across settings"), &[NOTE], rows)
}

pub fn recovery_benefits(study: &Study) -> Option<Table> {
    let rows = each_pair(study).flat_map(|(case, pair)| {
        pair.faults().map(move |fault| {
            let row = under_fault(&case, pair.series, fault);
            let unstable = pair.unstable_sides(study, fault, Series::title);
            with_benefit(row, pair.name(study, Series::title), &pair.recovery(fault)).with(
                Kind::Extra,
                "Not yet stable",
                unstable.map_or_else(Cell::blank, Cell::text),
            )
        })
    });
    let notes =
        [NOTE, "It is over the strikes that both sides timed, and Min and Max are those of seeds."];
    of_cases(study, ("recovery-benefit", "Benefits in recovery"), &notes, rows)
}

/// The study's times and benefits beside those that somebody has published.
pub fn published(study: &Study, published: &Published) -> Option<Table> {
    let mut rows = Vec::new();
    for case in &study.cases {
        if case.series.iter().all(|series| published.time_of(series).is_none()) {
            continue;
        }
        for series in &case.series {
            let their_time = published.time_of(series).map_or_else(Cell::blank, |time| match time
                .is_bound
            {
                true => Cell::in_place_of_figure(format!("> {}", Unit::Plain.show(time.seconds))),
                false => Cell::figure(Some(time.seconds), Unit::Plain),
            });
            let pair = case.pair(series, case.series[0].mode);
            let unit = pair.map_or(Unit::Factor, |pair| pair.unit());
            let theirs =
                pair.and_then(|pair| published.speedup(pair)).map(|it| unit.of_speedup(it));
            rows.push(
                Record::under(study.name(&case.choices))
                    .label("Mode", series.title())
                    .figure("Time (s)", time_cell(series))
                    .figure("Published (s)", their_time)
                    .label("Baseline", pair.map_or("-".into(), |pair| pair.baseline.title()))
                    .with(
                        Kind::Data,
                        "Unit",
                        Cell::text(pair.map_or("-", |_| unit.name_as_benefit())),
                    )
                    .figure(
                        "Benefit",
                        pair.map_or_else(Cell::blank, |it| benefit_cell(&it.benefit())),
                    )
                    .figure(
                        "Published benefit",
                        Cell::figure(theirs, unit.readable_down_to(theirs.unwrap_or(0.0))),
                    ),
            );
        }
    }
    of_cases(study, ("published", "Beside the published times"), &[NOTE], rows)
}
