//! The tables with one row for each series or pair of them.

use super::{
    BENEFIT_NOTE, BENEFIT_SPREAD, TIME_SPREAD, benefit_spread, fill, mean_cell, of_cases, spread,
};
use crate::compare::Pair;
use crate::request::{BENEFIT, Request};
use crate::study::fields::{ACTIVITIES, CONSISTENCY_FAULTS, CONVERGENCE, title};
use crate::study::{Series, Study};
use crate::table::{Cell, Kind, Table};
use crate::units::Unit;

fn by_series(
    study: &Study,
    (stem, title): (&'static str, &'static str),
    figures: &[(Kind, &str)],
    cells: impl Fn(&Series) -> Vec<Cell>,
) -> Table {
    // A paper needs the verdicts only once, beside the times.
    let verdicts = if figures == TIME_SPREAD { Kind::Label } else { Kind::Extra };
    let columns = [&[(Kind::Label, "Mode"), (verdicts, "Runs")], figures].concat();
    let mut table = of_cases(study, stem, title, &columns);
    let row = |series: &Series| {
        [vec![Cell::text(series.title()), Cell::text(series.verdicts())], cells(series)].concat()
    };
    fill(&mut table, study, |case| case.series.iter().map(row).collect());
    table
}

pub fn times(study: &Study) -> Table {
    let cells = |series: &Series| spread(series.summary(CONVERGENCE), Unit::Plain);
    by_series(study, ("times", "Convergence times"), &TIME_SPREAD, cells)
}

fn of_counters(study: &Study, names: (&'static str, &'static str), counters: &[&str]) -> Table {
    let titles: Vec<String> = counters.iter().map(|counter| title(counter)).collect();
    let columns: Vec<_> = titles.iter().map(|title| (Kind::Figure, &**title)).collect();
    let mut table = by_series(study, names, &columns, |series| {
        let cell = |counter: &&str| match series.has_converged_run() {
            true => mean_cell(series, series.summary(counter), Unit::Count),
            false => Cell::figure(None, Unit::Count).with_caveats(series.caveats()),
        };
        counters.iter().map(cell).collect()
    });
    table.note("Means for a run, up to its last change, with 95% intervals.");
    table
}

/// With the counters that were asked for.
pub fn counts(study: &Study, request: &Request) -> Table {
    let usual = ["gets", "puts", "moves"];
    let asked =
        request.ys.iter().map(String::as_str).filter(|y| *y != BENEFIT && !usual.contains(y));
    of_counters(study, ("counts", "Counts"), &usual.into_iter().chain(asked).collect::<Vec<_>>())
}

pub fn faults(study: &Study) -> Table {
    let mut table = of_counters(study, ("faults", "Consistency faults"), &CONSISTENCY_FAULTS);
    table.note(
        "Only monitors count overlaps and cause aborts, and only an audit counts stale writes.",
    );
    table
}

pub fn time_shares(study: &Study) -> Table {
    let titles = ACTIVITIES.map(|(_, title)| format!("{title} (%)"));
    let columns = titles.each_ref().map(|title| (Kind::Figure, &**title));
    by_series(study, ("time-share", "Shares of the clients' time"), &columns, |series| {
        let cell = |(counter, _)| {
            let share = series.summary(counter);
            let percent = share.estimate.map(|found| 100.0 * found.mean);
            Cell::figure(percent, Unit::Percent).with_caveats(share.caveats)
        };
        ACTIVITIES.map(cell).to_vec()
    })
}

pub fn comparisons(study: &Study) -> Table {
    let columns = [&[(Kind::Label, "Comparison")][..], &BENEFIT_SPREAD].concat();
    let mut table = of_cases(study, "comparisons", "Benefits", &columns);
    let row = |pair: &Pair<'_>| {
        let name = Cell::text(pair.name(study, Series::title));
        [vec![name], benefit_spread(&pair.benefit(), pair.unit())].concat()
    };
    for (name, pairs) in [study.pairs_of_modes(), study.pairs_of_cases()].concat() {
        table.add_group(&name, pairs.iter().map(row));
    }
    table.note(if table.is_empty() { "There are no two series to compare." } else { BENEFIT_NOTE });
    table
}
