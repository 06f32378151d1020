//! Benefit and faults against the round trip, for cases that differ in nothing else.

use serde_json::json;

use super::cases::{Case, Series};
use super::chart::{Axis, Line, LineChart, Point};
use super::figures::{Figure, pen};
use super::measures::FAULTS;
use super::settings::far_rtt;
use super::study::{Study, series_order};

/// Cases by their far round trip in milliseconds, ascending.
struct Family<'a> {
    study: &'a Study,
    members: Vec<(f64, &'a Case)>,
}

pub fn figures(study: &Study) -> Vec<Figure> {
    let mut figures = Vec::new();
    for (family, number) in families(study).iter().zip(1..) {
        let mut add = |name: &str, chart: Option<LineChart>| {
            let stem = format!("round-trip-{}-{number}", name.to_lowercase().replace(' ', "-"));
            figures.extend(chart.map(|chart| Figure { stem, svg: chart.svg() }));
        };
        add("benefit", family.benefit_chart());
        for fault in &FAULTS {
            let point = |_: &Case, series: &Series| {
                let (count, is_partial) = series.faults(fault)?;
                Some(Point {
                    x: 0.0,
                    y: count.mean,
                    span: Some((count.min, count.max)),
                    is_partial,
                })
            };
            let axis = format!("{} in a run", fault.name);
            let y = |values: Vec<f64>| Axis::linear(&axis, values.into_iter(), 1.0);
            add(fault.name, family.chart(fault.name, "the range over the seeds", point, y));
        }
    }
    figures
}

fn near_rtt(case: &Case) -> Option<&str> {
    Some(case.settings["rtt"].as_str()?.split_once('/')?.0)
}

fn families(study: &Study) -> Vec<Family<'_>> {
    let mut families = Vec::<(_, Family<'_>)>::new();
    for case in &study.cases {
        let Some(far) = far_rtt(&case.settings) else { continue };
        let mut rest = case.settings.clone();
        rest["rtt"] = json!(near_rtt(case));
        let member = (far.as_secs_f64() * 1e3, case);
        match families.iter_mut().find(|(other, _)| *other == rest) {
            Some((_, family)) => family.members.push(member),
            None => families.push((rest, Family { study, members: vec![member] })),
        }
    }
    let families = families.into_iter().map(|(_, mut family)| {
        family.members.sort_by(|a, b| a.0.total_cmp(&b.0));
        family
    });
    families.filter(|family| family.members.iter().any(|far| far.0 > family.members[0].0)).collect()
}

impl Family<'_> {
    /// One unit for all modes, so that they can share an axis.
    fn benefit_chart(&self) -> Option<LineChart> {
        let all = self.members.iter().flat_map(|(_, case)| &case.series);
        let base = all.min_by_key(|series| series_order(series))?;
        let point = |case: &Case, series: &Series| {
            let benefit = case.benefit(series, base.mode)?;
            let speedup = benefit.speedup.filter(|_| benefit.baseline.label() == base.label())?;
            let is_partial = benefit.is_partial();
            Some(Point { x: 0.0, y: speedup.mean, span: speedup.ci95, is_partial })
        };
        let axis = format!("Speed-up over {} (×)", base.title());
        let y = |values: Vec<f64>| Axis::log(&axis, values.into_iter().chain([1.0]));
        self.chart("Benefit", "95% confidence intervals", point, y)
    }

    /// `None` if `point` finds nothing to draw. It need not set `x`.
    fn chart(
        &self,
        quantity: &str,
        whiskers: &str,
        point: impl Fn(&Case, &Series) -> Option<Point>,
        y_axis: impl Fn(Vec<f64>) -> Axis,
    ) -> Option<LineChart> {
        let lines = self.lines(point);
        let points = || lines.iter().flat_map(|line| &line.points).filter(|p| p.y.is_finite());
        points().next()?;
        let ends = points().filter_map(|point| point.span).flat_map(|(low, high)| [low, high]);
        let y = y_axis(points().map(|point| point.y).chain(ends).collect());

        let mut notes = Vec::new();
        if lines.len() > 1 {
            notes.push("Points at one round trip are set slightly apart.".to_owned());
        }
        if points().any(|point| point.span.is_some_and(|(low, high)| low < high)) {
            notes.push(format!("Whiskers show {whiskers}."));
        }
        if points().any(|point| point.is_partial) {
            notes.push("* Leaves out runs that did not converge or were not measured.".to_owned());
        }
        if lines.iter().flat_map(|line| &line.points).any(|point| point.y.is_nan()) {
            notes.push("A line has no point where no run converged or was measured.".to_owned());
        }
        let (shortest, first) = self.members[0];
        let trips = || self.members.iter().map(|(far, _)| *far);
        let (mut subtitle, mut x_title) =
            (self.study.name_without(first, "rtt"), "Added round trip (ms)");
        if let Some(near) = near_rtt(first) {
            subtitle += &format!(", near round trip {near}");
            x_title = "Added far round trip (ms)";
        }
        let x = if shortest > 0.0 && trips().any(|far| far > 10.0 * shortest) {
            Axis::log(x_title, trips())
        } else {
            Axis::linear(x_title, trips(), 0.0)
        };
        let title = format!("{quantity} against the round trip");
        let nudge = (18.0 / lines.len() as f64).min(5.0);
        Some(LineChart { title, subtitle, x, y, lines, nudge, notes })
    }

    /// A line for each series that has any point, with a gap where it has none.
    fn lines(&self, point: impl Fn(&Case, &Series) -> Option<Point>) -> Vec<Line> {
        let mut lines = std::collections::BTreeMap::new();
        for &(x, case) in &self.members {
            for series in &case.series {
                let line = lines.entry(series_order(series)).or_insert_with(|| Line {
                    label: series.title(),
                    pen: pen(self.study, series),
                    points: Vec::new(),
                });
                let gap = Point { y: f64::NAN, ..Point::default() };
                line.points.push(Point { x, ..point(case, series).unwrap_or(gap) });
            }
        }
        lines.into_values().filter(|line| line.points.iter().any(|p| !p.y.is_nan())).collect()
    }
}
