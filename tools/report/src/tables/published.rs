//! The study's times and benefits beside those that somebody has published.

use super::benefit::{benefit_cell, time_cell};
use super::{BENEFIT_NOTE, fill, of_cases};
use crate::Published;
use crate::compare::Pair;
use crate::study::{Case, Series, Study};
use crate::table::{Cell, Kind, Table};
use crate::units::Unit;

const COLUMNS: [(Kind, &str); 7] = [
    (Kind::Label, "Mode"),
    (Kind::Figure, "Time (s)"),
    (Kind::Figure, "Published (s)"),
    (Kind::Label, "Baseline"),
    (Kind::Data, "Unit"),
    (Kind::Figure, "Benefit"),
    (Kind::Figure, "Published benefit"),
];

pub fn published(study: &Study, published: &Published) -> Table {
    let mut table = of_cases(study, "published", "Beside the published times", &COLUMNS);
    fill(&mut table, study, |case| {
        let is_published = case.series.iter().any(|series| published.time_of(series).is_some());
        let all = case.series.iter().filter(|_| is_published);
        all.map(|series| row(case, series, published)).collect()
    });
    table.note(BENEFIT_NOTE);
    table
}

fn row(case: &Case, series: &Series, published: &Published) -> Vec<Cell> {
    let none = || Cell::in_place_of_figure("-");
    let their_time = published.time_of(series).map(|time| match time.is_bound {
        true => Cell::in_place_of_figure(format!("> {}", Unit::Plain.show(time.seconds))),
        false => Cell::figure(Some(time.seconds), Unit::Plain),
    });
    let pair = case.pair(series, case.series[0].mode);
    vec![
        Cell::text(series.title()),
        time_cell(series),
        their_time.unwrap_or_else(none),
        pair.map_or_else(none, |pair| Cell::text(pair.baseline.title())),
        pair.map_or_else(none, |pair| Cell::text(pair.unit().name_as_benefit())),
        pair.map_or_else(none, |pair| benefit_cell(&pair)),
        pair.and_then(|pair| their_benefit(pair, published)).unwrap_or_else(none),
    ]
}

fn their_benefit(pair: Pair<'_>, published: &Published) -> Option<Cell> {
    let seconds = |series| Some(published.time_of(series).filter(|time| !time.is_bound)?.seconds);
    let speedup = seconds(pair.baseline)? / seconds(pair.series)?;
    let unit = pair.unit();
    Some(Cell::figure(Some(unit.of_speedup(speedup)), unit))
}
