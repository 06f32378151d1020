//! What it took to get over each injected fault.

use super::{
    BENEFIT_NOTE, BENEFIT_SPREAD, TIME_SPREAD, benefit_spread, mean_cell, of_cases, spread,
};
use crate::compare::Pair;
use crate::study::fields::title;
use crate::study::{Measure, Run, Series, SteadyFault, Study};
use crate::table::{Cell, Kind, Table};
use crate::units::Unit;

const SAMPLE_NOTE: &str = "Each seed gives one sample, the mean over its strikes.";

/// A table with a group of rows for each case and fault.
struct ByFault(Table);

impl ByFault {
    fn new(
        study: &Study,
        (stem, title): (&'static str, &'static str),
        columns: &[(Kind, &str)],
    ) -> Self {
        Self(of_cases(study, stem, title, &[&[(Kind::Data, "Fault")], columns].concat()))
    }

    fn add<'a>(&mut self, case: &str, rows: impl Iterator<Item = (&'a str, Vec<Cell>)>) {
        let mut groups = Vec::<(&str, Vec<_>)>::new();
        for (fault, cells) in rows {
            let row = [vec![Cell::text(fault)], cells].concat();
            match groups.iter_mut().find(|(known, _)| *known == fault) {
                Some((_, rows)) => rows.push(row),
                None => groups.push((fault, vec![row])),
            }
        }
        let is_sole = groups.len() == 1;
        for (fault, rows) in groups {
            let is_named = is_sole && case.contains(fault);
            self.0
                .add_group(&if is_named { case.into() } else { format!("{case}: {fault}") }, rows);
        }
    }

    /// With a row for each series and each of its `faults`.
    fn filled(
        mut self,
        study: &Study,
        faults: fn(&Series) -> Vec<&str>,
        cells: impl Fn(&Series, &str) -> Vec<Cell>,
    ) -> Table {
        for case in &study.cases {
            let struck = case
                .series
                .iter()
                .flat_map(|series| faults(series).into_iter().map(move |fault| (series, fault)));
            let rows = struck.map(|(series, fault)| {
                (fault, [vec![Cell::text(series.title())], cells(series, fault)].concat())
            });
            self.add(&study.name(&case.choices), rows);
        }
        self.0
    }
}

/// The times to recover, and those of the other tables that the faults give rows to.
pub fn recoveries(study: &Study) -> Vec<Table> {
    let others = [comparisons(study), damage(study), steady_faults(study)];
    [times(study)].into_iter().chain(others.into_iter().filter(|table| !table.is_empty())).collect()
}

fn times(study: &Study) -> Table {
    let columns = [&[(Kind::Label, "Mode"), (Kind::Label, "Strikes timed")][..], &TIME_SPREAD];
    let table = ByFault::new(study, ("recovery", "Time to recover"), &columns.concat());
    let mut table = table.filled(study, Series::faults, |series, fault| {
        let times = spread(series.recovery(fault, Measure::TIME), Unit::Plain);
        [vec![Cell::text(series.timed_strikes(fault))], times].concat()
    });
    table.note(if table.is_empty() { "No run has a recovery from a fault." } else { SAMPLE_NOTE });
    table
}

fn comparisons(study: &Study) -> Table {
    let labels = [(Kind::Label, "Comparison"), (Kind::Extra, "Not yet stable")];
    let columns = [&labels[..1], &BENEFIT_SPREAD, &labels[1..]].concat();
    let mut table = ByFault::new(study, ("recovery-benefit", "Benefits in recovery"), &columns);
    let cells = |pair: &Pair<'_>, fault: &str| {
        let name = Cell::text(pair.name(study, Series::title));
        let unstable =
            Cell::text(pair.unstable_sides(study, fault, Series::title).unwrap_or("-".into()));
        [vec![name], benefit_spread(&pair.recovery(fault), pair.unit()), vec![unstable]].concat()
    };
    for (name, pairs) in [study.pairs_of_modes(), study.pairs_of_cases()].concat() {
        let struck = pairs.iter().flat_map(|pair| pair.faults().map(move |fault| (pair, fault)));
        table.add(&name, struck.map(|(pair, fault)| (fault, cells(pair, fault))));
    }
    let mut table = table.0;
    table.note(BENEFIT_NOTE);
    table.note("It is over the strikes that both sides timed.");
    table
}

fn damage(study: &Study) -> Table {
    let measures = [Measure::NODES_HIT, Measure::MOVES, Measure::NODES_MOVED, Measure::SPREAD];
    let titles = measures.map(|measure| title(measure.name));
    let figures = titles.each_ref().map(|title| (Kind::Figure, &**title));
    let columns = [&[(Kind::Label, "Mode")][..], &figures].concat();
    fn measured(series: &Series) -> Vec<&str> {
        let is_measured = |fault: &&str| series.recovery(fault, Measure::MOVES).estimate.is_some();
        series.faults().into_iter().filter(is_measured).collect()
    }
    let table = ByFault::new(study, ("damage", "How far the damage reached"), &columns);
    let mut table = table.filled(study, measured, |series, fault| {
        let cell = |measure| mean_cell(series, series.recovery(fault, measure), Unit::Count);
        measures.map(cell).to_vec()
    });
    table.note("Means for a strike, with 95% intervals.");
    table.note(SAMPLE_NOTE);
    table
}

fn steady_faults(study: &Study) -> Table {
    let columns = [
        (Kind::Label, "Mode"),
        (Kind::Figure, "Strikes"),
        (Kind::Figure, "Answer right (%)"),
        (Kind::Figure, "Stable (%)"),
    ];
    fn steady(series: &Series) -> Vec<&str> {
        let fullest = series.runs.iter().map(|run| &run.faults.steady).max_by_key(|all| all.len());
        fullest.into_iter().flatten().map(|steady| &*steady.fault).collect()
    }
    let table = ByFault::new(study, ("steady-faults", "Under steady faults"), &columns);
    let mut table = table.filled(study, steady, |series, fault| {
        let summary = |figure: fn(&SteadyFault) -> Option<f64>| {
            series.summary_of(|run: &Run| {
                let found = run.faults.steady.iter().find(|steady| steady.fault == fault);
                figure(found.filter(|_| run.has_converged())?)
            })
        };
        let percent = |share| {
            let mut summary = summary(share);
            summary.estimate = summary.estimate.map(|it| it.map(|share| 100.0 * share.min(1.0)));
            mean_cell(series, summary, Unit::Plain)
        };
        vec![
            mean_cell(series, summary(|steady| steady.strikes), Unit::Count),
            percent(|steady| steady.right_share),
            percent(|steady| steady.stable_share),
        ]
    });
    table.note("Shares of the time for which the fault went on, with 95% intervals.");
    table
}
