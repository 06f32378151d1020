//! The tables of a report.

mod benefit;
mod delay;
mod means;
mod published;
mod recovery;
mod runs;
mod tidy;

pub use benefit::benefit;
pub use delay::delay;
pub use means::{comparisons, counts, faults, time_shares, times};
pub use published::published;
pub use recovery::recoveries;
pub use runs::{runs, warnings};
pub use tidy::{tidy_runs, tidy_strikes};

use super::compare::{Benefit, Bound};
use super::study::{Case, Series, Study, Summary};
use super::table::{Cell, Kind, Table};
use super::units::Unit;

/// An empty table whose groups are cases.
fn of_cases(
    study: &Study,
    stem: &'static str,
    title: &'static str,
    columns: &[(Kind, &str)],
) -> Table {
    let mut table = Table::new(stem, title, columns);
    table.grouped_by = Some("Case");
    table.caveats = study.backends;
    table.notes.extend(study.context());
    table
}

fn fill(table: &mut Table, study: &Study, rows: impl Fn(&Case) -> Vec<Vec<Cell>>) {
    study.cases.iter().for_each(|case| table.add_group(&study.name(&case.choices), rows(case)));
}

/// The columns of [`spread`], for times.
const TIME_SPREAD: [(Kind, &str); 5] = [
    (Kind::Figure, "Mean (s)"),
    (Kind::Extra, "Min (s)"),
    (Kind::Extra, "Max (s)"),
    (Kind::Figure, "95% from (s)"),
    (Kind::Figure, "95% to (s)"),
];

/// The mean, the range and the confidence interval.
fn spread(summary: Summary, unit: Unit) -> Vec<Cell> {
    let found = summary.estimate;
    let (low, high) = found.and_then(|found| found.ci95).unzip();
    let mean = Cell::figure(found.map(|found| found.mean), unit).with_caveats(summary.caveats);
    let others = [found.map(|found| found.min), found.map(|found| found.max), low, high];
    [mean].into_iter().chain(others.map(|value| Cell::figure(value, unit))).collect()
}

/// The mean above its interval, or else the reason why there is none.
fn mean_cell(series: &Series, summary: Summary, unit: Unit) -> Cell {
    let cell = match summary.estimate {
        Some(found) => Cell::figure(Some(found.mean), unit).with_interval(found.ci95, unit),
        None => Cell::remark(series.why_no_figure()),
    };
    cell.with_caveats(summary.caveats)
}

/// The columns of [`benefit_spread`].
const BENEFIT_SPREAD: [(Kind, &str); 9] = [
    (Kind::Label, "Paired seeds"),
    (Kind::Data, "Unit"),
    (Kind::Figure, "Mean"),
    (Kind::Extra, "Min"),
    (Kind::Extra, "Max"),
    (Kind::Figure, "95% from"),
    (Kind::Figure, "95% to"),
    (Kind::Data, "At least"),
    (Kind::Data, "At most"),
];

/// A bound has no range, and a spreadsheet must not take it for a mean.
fn benefit_spread(benefit: &Benefit, unit: Unit) -> Vec<Cell> {
    let summary = benefit.in_unit(unit);
    let mean = summary.estimate.map(|found| found.mean);
    let mut figures = spread(summary, unit);
    if let (Some(mean), Some(_)) = (mean, benefit.bound) {
        figures.fill(Cell::figure(None, unit));
        let bound = Cell::in_place_of_figure(benefit.sign().to_owned() + &unit.show(mean));
        figures[0] = bound.with_caveats(summary.caveats);
    }
    let bounds =
        [Bound::Lower, Bound::Upper].map(|side| mean.filter(|_| benefit.bound == Some(side)));
    let labels = vec![Cell::text(benefit.paired_seeds()), Cell::text(unit.name_as_benefit())];
    [labels, figures, bounds.map(|bound| Cell::figure(bound, unit)).to_vec()].concat()
}

const BENEFIT_NOTE: &str = "A benefit is the time saved (%) or the speed-up (×), paired by seed.";
