//! Throughput and enabled nodes over time, as in the paper's Figure 1, and the clients' switches.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::Context;
use vlab_console::exit::describe;

use super::{Draft, Plotter};
use crate::caveats::Caveats;
use crate::chart::{Axis, Chart, Line, Lines, Panel, Plot, Point, Style};
use crate::request::{ENABLED_NODES, SWITCHED_CLIENTS, THROUGHPUT};
use crate::study::{Case, Row, Run, Series};

struct Curve {
    /// In `curves.csv`, if it comes from there.
    name: Option<&'static str>,
    /// For `--y`, and in the names of its files.
    view: &'static str,
    title: &'static str,
    axis: &'static str,
    /// Whether modes differ in its height by orders of magnitude, and it does not end at zero.
    may_be_logarithmic: bool,
}

/// Places in [`CURVES`].
const ENABLED: usize = 0;
const SWITCHED: usize = 1;

const CURVES: [Curve; 3] = [
    Curve {
        name: Some("enabled_nodes"),
        view: ENABLED_NODES,
        title: "Enabled nodes over time",
        axis: "Enabled nodes",
        may_be_logarithmic: false,
    },
    Curve {
        name: None,
        view: SWITCHED_CLIENTS,
        title: "Clients that have switched to sequential consistency",
        axis: "Clients that have switched (%)",
        may_be_logarithmic: false,
    },
    Curve {
        name: Some("operations_per_s"),
        view: THROUGHPUT,
        title: "Throughput over time",
        axis: "Gets and puts a second",
        may_be_logarithmic: true,
    },
];

/// The points of each of the [`CURVES`].
type Curves = [Vec<Point>; CURVES.len()];

/// The run that stands for a series.
type Drawn<'a> = (&'a Series, &'a Run, Curves);

impl Plotter<'_> {
    /// A chart of each curve among the `views`, with a panel for each case. It adds to `left_out`
    /// why a file could not be read.
    pub fn curves(&self, views: &[&str], left_out: &mut Vec<String>) -> Vec<Chart> {
        let wanted = CURVES.iter().enumerate().filter(|(_, curve)| views.contains(&curve.view));
        let mut drafts: Vec<_> = wanted.map(|(at, _)| (at, Draft::default())).collect();
        if drafts.is_empty() {
            return Vec::new();
        }
        for case in &self.study.cases {
            let seed = common_seed(case);
            let mut drawn = Vec::new();
            for series in &case.series {
                let run =
                    series.runs.iter().find(|run| run.seed() == seed).unwrap_or(&series.runs[0]);
                let path = self.study.root.join(&run.folder).join("curves.csv");
                let path: PathBuf = path.components().collect();
                let mut points = read_curves(&path).unwrap_or_else(|error| {
                    left_out.push(format!("{}: {}", path.display(), describe(&error)));
                    Curves::default()
                });
                if series.runs.iter().any(|run| !run.outcome().switch_times_s.is_empty()) {
                    points[SWITCHED] = switches(run, &points[ENABLED]);
                }
                drawn.push((series, run, points));
            }
            for (at, draft) in &mut drafts {
                self.add_curves(draft, case, seed, &drawn, *at);
            }
        }
        let charts = drafts.into_iter().filter_map(|(at, draft)| {
            let Curve { view, title, .. } = CURVES[at];
            self.chart(draft, &format!("{view} over time"), title.to_owned())
        });
        charts.collect()
    }

    fn add_curves(
        &self,
        draft: &mut Draft,
        case: &Case,
        seed: u64,
        drawn: &[Drawn<'_>],
        at: usize,
    ) {
        let curve = &CURVES[at];
        let mut lines = Vec::new();
        let mut remarks = Vec::new();
        let mut caveats = Caveats::empty();
        for (series, run, points) in drawn {
            let label = series.title();
            if points[at].is_empty() {
                if at != SWITCHED {
                    remarks.push(format!("{label} has no curve ({}).", run.verdict()));
                }
                continue;
            }
            // The legend serves every panel, so what holds for one run is said beneath its own.
            let marks = run.caveats().marks();
            if !marks.is_empty() || run.seed() != seed || !run.is_averaged() {
                remarks.push(format!("{label}{marks}: seed {}, {}.", run.seed(), run.verdict()));
            }
            caveats |= run.caveats() - Caveats::ADAPTIVE;
            let pen = self.pen(&Row::of(series));
            let events = run.faults.strikes.iter().filter_map(|strike| strike.time()).collect();
            lines.push(Line { label, pen, points: points[at].clone(), events });
        }
        if lines.is_empty() {
            return;
        }
        if lines.iter().any(|line| !line.events.is_empty()) {
            draft.note("Arrows mark the faults, in the colour of the mode.".to_owned());
        }

        let time =
            if caveats.contains(Caveats::SIMULATED) { "Virtual time (s)" } else { "Time (s)" };
        // The switches stand beside the enabled nodes, and so share their axis of time.
        let timed = if at == SWITCHED { &[ENABLED, SWITCHED][..] } else { &[at] };
        let ends = drawn.iter().filter_map(|(.., curves)| {
            timed.iter().flat_map(|&at| &curves[at]).map(|point| point.x).reduce(f64::max)
        });
        let x = fitting(time, &ends.collect::<Vec<_>>(), 10.0);
        let peaks: Vec<f64> = match at {
            SWITCHED => vec![100.0],
            _ => {
                lines.iter().map(|it| it.points.iter().map(|it| it.y).fold(0.0, f64::max)).collect()
            }
        };
        let y = match curve.may_be_logarithmic {
            true => fitting(curve.axis, &peaks, 4.0),
            false => Axis::linear(curve.axis, &peaks),
        };
        let plot = Plot::Lines(Lines { x, y, lines, style: Style::Curves });
        let title = format!("{}, seed {seed}", self.study.name(&case.choices));
        draft.panels.push(Panel { title, plot, remarks });
        draft.caveats |= caveats;
    }
}

/// A step up at each switch, as far as the curve of `enabled` nodes goes.
fn switches(run: &Run, enabled: &[Point]) -> Vec<Point> {
    let times = &run.outcome().switch_times_s;
    let clients = run.result.spec.run.clients as f64;
    let point =
        |x, count: usize| Point { x, y: 100.0 * count as f64 / clients, ..Point::default() };
    let mut points = vec![point(0.0, 0)];
    for (before, &time) in times.iter().enumerate() {
        points.extend([point(time, before), point(time, before + 1)]);
    }
    let end = enabled.iter().chain(&points).map(|point| point.x).fold(0.0, f64::max);
    points.push(point(end, times.len()));
    points
}

/// A logarithmic axis starts `depth` times below the shortest line's end.
fn fitting(title: &str, reaches: &[f64], depth: f64) -> Axis {
    let below: Vec<f64> = reaches.iter().map(|reach| reach / depth).collect();
    Axis::fitting(title, reaches, &below)
}

/// Runs end at different times, so a mean curve would show what no run did. One seed is drawn: the
/// first of those that the most series have.
fn common_seed(case: &Case) -> u64 {
    let all: Vec<_> = case.series.iter().map(Series::seeds).collect();
    let lacking = |seed: &u64| all.iter().filter(|seeds| !seeds.contains(seed)).count();
    all.iter().flatten().copied().min_by_key(|seed| (lacking(seed), *seed)).unwrap_or_default()
}

fn read_curves(path: &Path) -> anyhow::Result<Curves> {
    let mut curves = Curves::default();
    let text = match fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(curves),
        text => text?,
    };
    let amount = |field: &str| field.parse().ok().filter(|value| (0.0..1e18).contains(value));
    for (line, number) in text.lines().zip(1..).skip(1) {
        let mut fields = line.split(',');
        let name = fields.next();
        // A later release may record more curves.
        let Some(at) = CURVES.iter().position(|curve| curve.name == name) else { continue };
        let point = fields.next().and_then(amount).zip(fields.next().and_then(amount));
        let (x, y) = point.with_context(|| format!("line {number} is not CURVE,TIME,VALUE"))?;
        curves[at].push(Point { x, y, ..Point::default() });
    }
    Ok(curves)
}
