//! The rows as JSON, as a table and as curves.

use serde_json::{Value, json};
use vlab_console::output;
use vlab_report::{LineChart, Scale};

use super::curve::{Horizon, Point};
use super::probe::Row;
use crate::load::Latencies;

/// How far the chart goes on after the slowest curve has reached 99.9%.
const MARGIN: f64 = 1.25;

pub fn json(row: &Row) -> Value {
    let horizon = row.curve.horizon();
    let points = row.curve.points().into_iter().map(
        |point| json!({"t_ms": point.millis(), "fresh": fresh(&point), "trials": point.trials}),
    );
    json!({
        "route": row.route.to_string(),
        "r": row.quorum.reads(),
        "w": row.quorum.writes(),
        "trials": row.curve.at_commit.trials,
        "fresh_at_commit": fresh(&row.curve.at_commit),
        "fresh_at_commit_interval": fresh_interval(&row.curve.at_commit),
        "t999_ms": horizon.as_ref().map(|horizon| horizon.estimate),
        "t999_interval_ms": horizon.as_ref().map(|horizon| horizon.interval),
        "read_p50_ms": row.reads.micros_at(0.5) / 1e3,
        "read_p99_ms": row.reads.micros_at(0.99) / 1e3,
        "write_p50_ms": row.writes.micros_at(0.5) / 1e3,
        "write_p99_ms": row.writes.micros_at(0.99) / 1e3,
        "curve": points.collect::<Value>(),
    })
}

pub fn table(rows: &[Row]) -> String {
    let header = "ROUTE,R,W,FRESH AT COMMIT,99.9% FRESH AFTER MS,READ P50/P99 MS,WRITE P50/P99 MS";
    let lines = rows.iter().map(|row| {
        let at_commit = &row.curve.at_commit;
        let [low, high] = fresh_interval(at_commit).map(percent);
        vec![
            row.route.to_string(),
            row.quorum.reads().to_string(),
            row.quorum.writes().to_string(),
            format!("{}% ({low} to {high})", percent(fresh(at_commit))),
            row.curve.horizon().map_or("too few trials".to_owned(), horizon_cell),
            latency_cell(&row.reads),
            latency_cell(&row.writes),
        ]
    });
    let header = header.split(',').map(String::from).collect();
    output::table(&[header].into_iter().chain(lines).collect::<Vec<_>>())
}

/// Rows without a stale read would lie on top of each other, so they share one line.
pub fn chart(rows: &[Row], setting: String) -> String {
    let (stale, never_stale): (Vec<_>, Vec<_>) =
        rows.iter().partition(|row| row.curve.needs_later_points());
    let ends = stale.iter().map(|row| {
        let last = row.curve.points().last().map_or(0.0, Point::millis);
        row.curve
            .horizon()
            .map_or(last, |horizon| horizon.interval[1].min(MARGIN * horizon.estimate))
    });
    let end = MARGIN * ends.fold(1.0, f64::max);
    let mut lines = Vec::new();
    for row in stale {
        let points = row.curve.points();
        let mut line: Vec<_> = points.iter().map(|it| (it.millis(), 100.0 * fresh(it))).collect();
        line.retain(|&(millis, _)| millis <= end);
        lines.push((name(row), line));
    }
    let mut footnote = String::new();
    if !never_stale.is_empty() {
        lines.push(("Fresh at once".to_owned(), vec![(0.0, 100.0), (end, 100.0)]));
        let names: Vec<_> = never_stale.into_iter().map(name).collect();
        footnote = format!("Fresh at once: {}.", names.join("; "));
    }
    LineChart {
        title: "Reads that see a write".to_owned(),
        subtitle: setting,
        x: Scale::Linear("Time since the write returned (ms)".to_owned()),
        y: Scale::Linear("Fresh reads (%)".to_owned()),
        lines,
        footnote,
    }
    .svg()
}

fn name(row: &Row) -> String {
    format!("{} {},{}", row.route, row.quorum.reads(), row.quorum.writes())
}

fn fresh(point: &Point) -> f64 {
    (point.trials - point.stale) as f64 / point.trials as f64
}

fn fresh_interval(point: &Point) -> [f64; 2] {
    let [low, high] = point.stale_interval();
    [1.0 - high, 1.0 - low]
}

/// It is rounded down, so that 100 means that no read was stale.
fn percent(share: f64) -> String {
    ((share * 1e4 + 1e-9).floor() / 100.0).to_string()
}

fn horizon_cell(Horizon { estimate, interval: [low, high] }: Horizon) -> String {
    if high == 0.0 {
        return "0".to_owned();
    }
    format!("{} ({} to {})", millis(estimate), millis(low), millis(high))
}

fn latency_cell(latencies: &Latencies) -> String {
    [0.5, 0.99].map(|quantile| millis(latencies.micros_at(quantile) / 1e3)).join(" / ")
}

/// With about three digits.
fn millis(time: f64) -> String {
    match time {
        0.0 | 100.0.. => format!("{time:.0}"),
        10.0.. => format!("{time:.1}"),
        _ => format!("{time:.2}"),
    }
}
