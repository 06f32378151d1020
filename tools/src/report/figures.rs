//! The figures of one case: its curves over time, and where the time went.

use passive_client::run::Verdict;

use super::cases::{Case, Curves, Run, Series, verdict_name};
use super::chart::{Axis, Bar, Line, LineChart, Pen, Point, share_chart};
use super::measures::ACTIVITIES;
use super::study::{Study, mode_rank};
use super::units::mark_if;
use crate::results::Backend;

/// If one line is this many times another, a linear axis would hide the smaller.
const WIDE_RATIO: f64 = 40.0;

pub struct Figure {
    /// The name of its file, less the extension.
    pub stem: String,
    pub svg: String,
}

/// Each plain mode has the same pen in every report, and each variant the same within one.
pub fn pen(study: &Study, series: &Series) -> Pen {
    const PLAIN_MODES: usize = 6;
    if series.variant.is_empty() {
        return Pen(mode_rank(series.mode));
    }
    let variants = study.series().filter(|(_, other)| !other.variant.is_empty());
    let labels: std::collections::BTreeSet<_> = variants.map(|(_, other)| other.label()).collect();
    Pen(PLAIN_MODES + labels.range(..series.label()).count())
}

type CurveOf = fn(&Curves) -> &[(f64, f64)];

/// Throughput and enabled nodes for each case that has them.
pub fn curves(study: &Study) -> Vec<Figure> {
    let mut figures = Vec::new();
    for (case, number) in study.cases.iter().zip(1..) {
        if let Some(mut chart) = over_time(study, case, "Throughput", |all| &all.throughput) {
            let peaks = chart.lines.iter().map(|line| largest(line, |point| point.y));
            chart.y = fitting_axis("Gets and puts a second", &peaks.collect::<Vec<_>>(), 4.0);
            figures.push(Figure { stem: format!("throughput-{number}"), svg: chart.svg() });
        }
        if let Some(chart) = over_time(study, case, "Enabled nodes", |all| &all.enabled) {
            figures.push(Figure { stem: format!("enabled-{number}"), svg: chart.svg() });
        }
    }
    figures
}

fn largest(line: &Line, coordinate: fn(&Point) -> f64) -> f64 {
    line.points.iter().map(coordinate).fold(0.0, f64::max)
}

/// An axis for lines that reach these values. A logarithmic one starts `depth` times below the
/// smallest.
fn fitting_axis(title: &str, reaches: &[f64], depth: f64) -> Axis {
    let positive = || reaches.iter().copied().filter(|&reach| reach > 0.0);
    let least = positive().fold(f64::INFINITY, f64::min);
    if positive().any(|reach| reach > least * WIDE_RATIO) {
        Axis::log(title, positive().chain([least / depth]))
    } else {
        Axis::linear(title, positive(), 0.0)
    }
}

/// Runs end at different times, so a mean curve would show what no run did. One seed is drawn:
/// the first of those that the most modes have.
fn over_time(study: &Study, case: &Case, quantity: &str, curve: CurveOf) -> Option<LineChart> {
    let has_curve = |run: &&Run| !curve(&run.curves).is_empty();
    let drawable = || case.series.iter().flat_map(|series| &series.runs).filter(has_curve);
    let lacking = |seed| {
        let has_seed = |series: &Series| {
            series.runs.iter().filter(has_curve).any(|run| run.result.seed == seed)
        };
        case.series.iter().filter(|series| !has_seed(series)).count()
    };
    let first = &drawable().min_by_key(|run| (lacking(run.result.seed), run.result.seed))?.result;

    let (mut lines, mut notes) = (Vec::new(), Vec::new());
    for series in &case.series {
        let runs = series.runs.iter().filter(has_curve);
        let Some(run) = runs.min_by_key(|run| run.result.seed != first.seed) else {
            notes.push(format!("{} has no curve ({}).", series.title(), series.verdicts()));
            continue;
        };
        let mut label = series.title();
        if run.result.seed != first.seed {
            label += &format!(", seed {}", run.result.seed);
        }
        if run.result.verdict != Verdict::Converged {
            label += &format!(" ({})", verdict_name(run.result.verdict));
        }
        let points = curve(&run.curves).iter().map(|&(x, y)| Point { x, y, ..Point::default() });
        lines.push(Line { label, pen: pen(study, series), points: points.collect() });
    }
    let ends: Vec<_> = lines.iter().map(|line| largest(line, |point| point.x)).collect();
    let time = if first.backend == Backend::Sim { "Virtual time (s)" } else { "Time (s)" };
    Some(LineChart {
        title: format!("{quantity} over time"),
        subtitle: format!("{}, seed {}", study.name(case), first.seed),
        x: fitting_axis(time, &ends, 10.0),
        y: Axis::linear(quantity, lines.iter().map(|line| largest(line, |point| point.y)), 1.0),
        lines,
        nudge: 0.0,
        notes,
    })
}

pub fn time_shares(study: &Study) -> Vec<Figure> {
    let bar = |series: &Series| {
        let percentages = series.time_percentages().ok_or_else(|| series.why_no_figure());
        let mark = mark_if(percentages.is_ok() && !series.all_converged());
        Bar { label: series.title() + mark, percentages }
    };
    let figure = |(case, number): (&Case, u32)| {
        let bars: Vec<_> = case.series.iter().map(bar).collect();
        let mut subtitle = study.name(case);
        if bars.iter().any(|bar| bar.label.ends_with(mark_if(true))) {
            subtitle += " (* converged runs only)";
        }
        let axis = "Share of the clients' time (%)";
        let svg = share_chart("Where the time went", &subtitle, axis, ACTIVITIES, &bars);
        Figure { stem: format!("time-share-{number}"), svg }
    };
    study.cases.iter().zip(1..).map(figure).collect()
}
