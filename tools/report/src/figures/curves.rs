//! Throughput and enabled nodes over time, as in the paper's Figure 1.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::Context;
use vlab_console::exit::describe;

use super::Plotter;
use crate::caveats::Caveats;
use crate::chart::{Axis, Chart, Line, Lines, Plot, Point, Style};
use crate::study::{Case, Row, Run, Series};

struct Curve {
    /// In `curves.csv`.
    name: &'static str,
    stem: &'static str,
    title: &'static str,
    axis: &'static str,
    /// Whether modes differ in its height by orders of magnitude, and it does not end at zero.
    may_be_logarithmic: bool,
}

const CURVES: [Curve; 2] = [
    Curve {
        name: "operations_per_s",
        stem: "throughput",
        title: "Throughput over time",
        axis: "Gets and puts a second",
        may_be_logarithmic: true,
    },
    Curve {
        name: "enabled_nodes",
        stem: "enabled",
        title: "Enabled nodes over time",
        axis: "Enabled nodes",
        may_be_logarithmic: false,
    },
];

/// The run that stands for a series, with the points of each of the [`CURVES`].
type Drawn<'a> = (&'a Series, &'a Run, [Vec<Point>; 2]);

impl Plotter<'_> {
    /// The charts of each kind of curve. It adds to `left_out` why a file could not be read.
    pub fn curves(&self, left_out: &mut Vec<String>) -> [Vec<Chart>; 2] {
        let mut charts: [Vec<Chart>; 2] = Default::default();
        for (case, number) in self.study.cases.iter().zip(1..) {
            let seed = common_seed(case);
            let mut drawn = Vec::new();
            for series in &case.series {
                let run =
                    series.runs.iter().find(|run| run.seed() == seed).unwrap_or(&series.runs[0]);
                let path = self.study.root.join(&run.folder).join("curves.csv");
                let path: PathBuf = path.components().collect();
                let points = read_curves(&path).unwrap_or_else(|error| {
                    left_out.push(format!("{}: {}", path.display(), describe(&error)));
                    Default::default()
                });
                drawn.push((series, run, points));
            }
            for (at, charts) in charts.iter_mut().enumerate() {
                charts.extend(self.over_time(case, number, seed, &drawn, at));
            }
        }
        charts
    }

    fn over_time(
        &self,
        case: &Case,
        number: usize,
        seed: u64,
        drawn: &[Drawn<'_>],
        at: usize,
    ) -> Option<Chart> {
        let curve = &CURVES[at];
        let mut lines = Vec::new();
        let mut notes = Vec::new();
        let mut caveats = Caveats::empty();
        for (series, run, points) in drawn {
            if points[at].is_empty() {
                notes.push(format!("{} has no curve ({}).", series.title(), run.verdict()));
                continue;
            }
            let mut label = series.title() + &run.caveats().marks();
            if run.seed() != seed {
                label += &format!(", seed {}", run.seed());
            }
            if !run.has_converged() {
                label += &format!(" ({})", run.verdict());
            }
            caveats |= run.caveats() - Caveats::ADAPTIVE;
            let pen = self.pen(&Row::of(series));
            let events = run.faults.strikes.iter().filter_map(|strike| strike.time()).collect();
            lines.push(Line { label, pen, points: points[at].clone(), events });
        }
        lines.first()?;
        if lines.iter().any(|line| !line.events.is_empty()) {
            notes.push("Arrows mark the faults, in the colour of the mode.".to_owned());
        }

        let reaches = |coordinate: fn(&Point) -> f64| -> Vec<f64> {
            let reach = |line: &Line| line.points.iter().map(coordinate).fold(0.0, f64::max);
            lines.iter().map(reach).collect()
        };
        // A logarithmic axis starts some way below the shortest line's end.
        let fitting = |title, reaches: &[f64], depth: f64| {
            let below: Vec<f64> = reaches.iter().map(|reach| reach / depth).collect();
            Axis::fitting(title, reaches, &below)
        };
        let time =
            if caveats.contains(Caveats::SIMULATED) { "Virtual time (s)" } else { "Time (s)" };
        let x = fitting(time, &reaches(|point| point.x), 10.0);
        let peaks = reaches(|point| point.y);
        let y = match curve.may_be_logarithmic {
            true => fitting(curve.axis, &peaks, 4.0),
            false => Axis::linear(curve.axis, &peaks),
        };
        let plot = Plot::Lines(Lines { x, y, lines, style: Style::Curves });
        let stem = format!("{}-{number}", curve.stem);
        let mut chart = self.chart(stem, curve.title.to_owned(), &case.choices, plot, caveats);
        chart.subtitle += &format!(", seed {seed}");
        chart.notes.extend(notes);
        Some(chart)
    }
}

/// Runs end at different times, so a mean curve would show what no run did. One seed is drawn: the
/// first of those that the most series have.
fn common_seed(case: &Case) -> u64 {
    let all: Vec<_> = case.series.iter().map(Series::seeds).collect();
    let lacking = |seed: &u64| all.iter().filter(|seeds| !seeds.contains(seed)).count();
    all.iter().flatten().copied().min_by_key(|seed| (lacking(seed), *seed)).unwrap_or_default()
}

fn read_curves(path: &Path) -> anyhow::Result<[Vec<Point>; 2]> {
    let mut curves: [Vec<Point>; 2] = Default::default();
    let text = match fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(curves),
        text => text?,
    };
    let amount = |field: &str| field.parse().ok().filter(|value| (0.0..1e18).contains(value));
    for (line, number) in text.lines().zip(1..).skip(1) {
        let mut fields = line.split(',');
        let name = fields.next();
        // A later release may record more curves.
        let Some(at) = CURVES.iter().position(|curve| Some(curve.name) == name) else { continue };
        let point = fields.next().and_then(amount).zip(fields.next().and_then(amount));
        let (x, y) = point.with_context(|| format!("line {number} is not CURVE,TIME,VALUE"))?;
        curves[at].push(Point { x, y, ..Point::default() });
    }
    Ok(curves)
}
