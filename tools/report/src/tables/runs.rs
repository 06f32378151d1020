//! The tables with one row for each run.

use std::collections::BTreeMap;

use super::{fill, of_cases};
use crate::caveats::Caveats;
use crate::study::fields::{CONSISTENCY_FAULTS, CONVERGENCE, title};
use crate::study::{Run, Series, Study};
use crate::table::{Cell, Kind, Table};
use crate::units::Unit;

/// What went wrong, what the runs warned of, and what could not be read.
pub fn warnings(study: &Study, left_out: &[String]) -> Table {
    let columns = [(Kind::Label, "Run"), (Kind::Label, "Kind"), (Kind::Prose, "Message")];
    let mut table = Table::new("warnings", "Warnings", &columns);
    table.caveats = study.backends;
    let row = |run: String, kind: &str, message: &str, caveats: Caveats| {
        let caveats = caveats - Caveats::ADAPTIVE;
        vec![Cell::text(run), Cell::text(kind).with_caveats(caveats), Cell::text(message)]
    };
    let name = |run: &Run| run.folder.display().to_string();
    table.add_group(
        "",
        left_out.iter().map(|why| row("-".into(), "left out", why, Caveats::empty())),
    );

    let unconverged = study.runs().filter(|run| !run.has_converged());
    table.add_group(
        "",
        unconverged.map(|run| {
            let reason = run.outcome().reason.as_deref().unwrap_or_default();
            row(name(run), &run.verdict(), reason, run.caveats())
        }),
    );

    let mut warned = BTreeMap::<&str, Vec<&Run>>::new();
    for run in study.runs() {
        run.outcome()
            .warnings
            .iter()
            .for_each(|warning| warned.entry(warning).or_default().push(run));
    }
    table.add_group(
        "",
        warned.into_iter().map(|(warning, runs)| {
            let others = (runs.len() > 1).then(|| format!(" and {} more", runs.len() - 1));
            let caveats = runs.iter().map(|run| run.caveats()).collect();
            row(name(runs[0]) + &others.unwrap_or_default(), "warning", warning, caveats)
        }),
    );
    if table.is_empty() {
        table.note("Every run converged, and none gave a warning.");
    }
    table
}

/// The main figures of each run, for reading.
pub fn runs(study: &Study) -> Table {
    let counters = [&[CONVERGENCE, "gets", "puts", "moves"][..], &CONSISTENCY_FAULTS].concat();
    let titles: Vec<String> = counters.iter().map(|counter| title(counter)).collect();
    let kinds = [Kind::Figure].into_iter().chain(std::iter::repeat(Kind::Extra));
    let mut columns = vec![(Kind::Label, "Mode"), (Kind::Label, "Seed"), (Kind::Label, "Verdict")];
    columns.extend(kinds.zip(titles.iter().map(String::as_str)));
    columns.push((Kind::Extra, "Folder"));

    let mut table = of_cases(study, "runs", "Every run", &columns);
    let rows = |series: &Series| -> Vec<Vec<Cell>> {
        let sources: Vec<_> = counters.iter().map(|counter| series.source_of(counter)).collect();
        let row = |run: &Run| {
            let verdict = Cell::text(run.verdict()).with_caveats(run.caveats());
            let mut row = vec![Cell::text(series.title()), Cell::text(run.seed()), verdict];
            row.extend(sources.iter().zip(&counters).map(|((source, caveats), counter)| {
                let caveats = *caveats | run.caveats_of(counter);
                let value = run.counter(source);
                Cell::figure(value, Unit::Count).with_caveats(caveats.when(value.is_some()))
            }));
            row.push(Cell::text(run.folder.display()));
            row
        };
        series.runs.iter().map(row).collect()
    };
    fill(&mut table, study, |case| case.series.iter().flat_map(rows).collect());
    table
}
