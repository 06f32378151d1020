//! The tables with a row for each series, or for each of its injected faults.

use vlab_experiment::stats::Estimate;

use super::parts::{each_fault, each_series, mean, mean_and_interval, of_cases, with_spread};
use crate::study::fields::{ACTIVITIES, CONSISTENCY_FAULTS, CONVERGENCE, RELAPSES, title};
use crate::study::{Measure, Series, SteadyFault, Study, Summary};
use crate::table::{Cell, Kind, Record, Table};
use crate::units::Unit;

const SAMPLE_NOTE: &str = "Each seed gives one sample, the mean over its strikes.";

fn with_time(row: Record, time: Summary) -> Record {
    with_spread(row.figure("Mean (s)", mean(time, Unit::Plain)), " (s)", time, Unit::Plain)
}

pub fn times(study: &Study) -> Option<Table> {
    let rows = each_series(study).map(|(row, series)| {
        with_time(row.label("Runs", series.verdicts()), series.summary(CONVERGENCE))
    });
    of_cases(study, ("times", "Convergence times"), &[], rows)
}

pub fn recovery_times(study: &Study) -> Option<Table> {
    let rows = each_fault(study, Series::faults).map(|(row, series, fault)| {
        with_time(
            row.label("Strikes timed", series.timed_strikes(fault)),
            series.recovery_time(fault),
        )
    });
    let notes = [SAMPLE_NOTE, "Min and Max are those of single strikes."];
    of_cases(study, ("recovery", "Time to recover"), &notes, rows)
}

/// The usual counters, and those that were `asked` for.
pub fn counts(study: &Study, asked: &[&str]) -> Option<Table> {
    let mut counters = [&["gets", "puts", "moves"][..], &CONSISTENCY_FAULTS].concat();
    counters.retain(|counter| !asked.contains(counter));
    counters.extend(asked);
    let averaged = each_series(study).filter(|(_, series)| series.has_averaged_run());
    let rows = averaged.map(|(row, series)| {
        let row = row.with(Kind::Extra, "Runs", Cell::text(series.verdicts()));
        counters.iter().fold(row, |row, counter| {
            row.figure(&title(counter), mean_and_interval(series.summary(counter), Unit::Count))
        })
    });
    let notes = [
        "Means for a run, up to its last change, with 95% intervals. A dash stands for what nothing counted.",
    ];
    of_cases(study, ("counts", "Requests, moves and consistency faults"), &notes, rows)
}

pub fn legitimacy(study: &Study) -> Option<Table> {
    let rows = each_series(study).filter_map(|(row, series)| {
        series.summary(RELAPSES).estimate?;
        let cell = |summary| mean_and_interval(summary, Unit::Count);
        Some(
            row.figure("Relapses", cell(series.summary(RELAPSES)))
                .figure("By a cvf", cell(series.summary("relapses_by_cvf")))
                .figure("Not legitimate (%)", cell(series.percent_not_legitimate())),
        )
    });
    let notes = ["Means for a run, from its first legitimate state on, with 95% intervals."];
    of_cases(study, ("legitimacy", "Staying legitimate"), &notes, rows)
}

pub fn time_shares(study: &Study) -> Option<Table> {
    let rows = each_series(study).filter_map(|(row, series)| {
        series.summary(ACTIVITIES[0].0).estimate?;
        Some(ACTIVITIES.iter().fold(row, |row, (counter, title)| {
            let share = series.summary(counter).in_percent();
            row.figure(&format!("{title} (%)"), mean(share, Unit::Percent))
        }))
    });
    of_cases(study, ("time-share", "Shares of the clients' time"), &[], rows)
}

pub fn damage(study: &Study) -> Option<Table> {
    let measures = [Measure::NODES_HIT, Measure::MOVES, Measure::NODES_MOVED, Measure::SPREAD];
    let rows = each_fault(study, Series::faults).filter_map(|(row, series, fault)| {
        series.recovery(fault, Measure::MOVES).estimate?;
        Some(measures.into_iter().fold(row, |row, measure| {
            let cell = mean_and_interval(series.recovery(fault, measure), Unit::Count);
            row.figure(&title(measure.name), cell)
        }))
    });
    let notes = ["Means for a strike, with 95% intervals.", SAMPLE_NOTE];
    of_cases(study, ("damage", "How far the damage reached"), &notes, rows)
}

pub fn steady_faults(study: &Study) -> Option<Table> {
    let rows = each_fault(study, steady_faults_of).map(|(row, series, fault)| {
        let summary = |estimate: fn(&[f64]) -> _, figure: fn(&SteadyFault) -> Option<f64>| {
            series.summarize(estimate, |run| {
                let steady = run.faults.steady.iter().find(|steady| steady.fault == fault)?;
                if run.is_averaged() { figure(steady) } else { None }
            })
        };
        let strikes = summary(Estimate::of_amounts, |steady| Some(steady.strikes as f64));
        let right = summary(Estimate::of_shares, |steady| steady.right_share);
        let stable = summary(Estimate::of_shares, |steady| steady.stable_share);
        row.figure("Strikes", mean_and_interval(strikes, Unit::Count))
            .figure("Answer right (%)", mean_and_interval(right.in_percent(), Unit::Plain))
            .figure("Stable (%)", mean_and_interval(stable.in_percent(), Unit::Plain))
    });
    let notes = ["Shares of the time for which the fault went on, with 95% intervals."];
    of_cases(study, ("steady-faults", "Under steady faults"), &notes, rows)
}

fn steady_faults_of(series: &Series) -> Vec<&str> {
    let fullest = series.runs.iter().map(|run| &run.faults.steady).max_by_key(|all| all.len());
    fullest.into_iter().flatten().map(|steady| &*steady.fault).collect()
}
