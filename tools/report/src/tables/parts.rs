//! The rows, columns and cells that several tables have.

use crate::study::{Series, Study, Summary};
use crate::table::{Cell, Kind, Record, Table};
use crate::units::Unit;

/// A table whose groups are cases.
pub fn of_cases(
    study: &Study,
    (stem, title): (&'static str, &'static str),
    notes: &[&str],
    records: impl IntoIterator<Item = Record>,
) -> Option<Table> {
    let mut table = Table::of(stem, title, records)?;
    table.grouped_by = Some("Case");
    table.caveats = study.backends;
    table.notes.extend(study.context());
    table.notes.extend(notes.iter().map(ToString::to_string));
    Some(table)
}

/// Each series, with the start of its row.
pub fn each_series(study: &Study) -> impl Iterator<Item = (Record, &Series)> {
    study.cases.iter().flat_map(|case| {
        let row = Record::under(study.name(&case.choices));
        case.series.iter().map(move |series| (row.clone().label("Mode", series.title()), series))
    })
}

/// Each of the `faults` of each series, with the start of its row.
pub fn each_fault(
    study: &Study,
    faults: fn(&Series) -> Vec<&str>,
) -> impl Iterator<Item = (Record, &Series, &str)> {
    let all = study.cases.iter().flat_map(|case| case.series.iter().map(move |it| (case, it)));
    all.flat_map(move |(case, series)| {
        faults(series).into_iter().map(move |fault| {
            let row = under_fault(&study.name(&case.choices), series, fault);
            (row.label("Mode", series.title()), series, fault)
        })
    })
}

pub fn under_fault(case: &str, series: &Series, fault: &str) -> Record {
    let is_named = series.faults().len() == 1 && case.contains(fault);
    let group = if is_named { case.to_owned() } else { format!("{case}: {fault}") };
    Record::under(group).with(Kind::Data, "Fault", Cell::text(fault))
}

/// Adds the range and the confidence interval, with `suffix` after each heading.
pub fn with_spread(row: Record, suffix: &str, summary: Summary, unit: Unit) -> Record {
    let found = summary.estimate;
    let (low, high) = found.and_then(|found| found.ci95).unzip();
    let columns = [
        (Kind::Extra, "Min", found.map(|found| found.min)),
        (Kind::Extra, "Max", found.map(|found| found.max)),
        (Kind::Figure, "95% from", low),
        (Kind::Figure, "95% to", high),
    ];
    columns.into_iter().fold(row, |row, (kind, heading, value)| {
        row.with(kind, &format!("{heading}{suffix}"), Cell::figure(value, unit))
    })
}

pub fn mean(summary: Summary, unit: Unit) -> Cell {
    Cell::figure(summary.estimate.map(|found| found.mean), unit).with_caveats(summary.caveats)
}

pub fn mean_and_interval(summary: Summary, unit: Unit) -> Cell {
    mean(summary, unit).with_interval(summary.estimate.and_then(|found| found.ci95), unit)
}
