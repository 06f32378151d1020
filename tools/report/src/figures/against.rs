//! Any counter of each mode against any setting or counter.

use std::collections::{BTreeMap, BTreeSet};

use super::heights::{Heights, share_scale};
use super::{Draft, Plotter, name, point};
use crate::chart::{Axis, Chart, Line, Lines, Panel, Plot, Point, Style};
use crate::request::{Abscissa, BENEFIT};
use crate::study::fields::{MODE, SEED, quantity, title};
use crate::study::{Case, Choice, Family, Row, Series, Summary, order};

/// The places of a setting's values on an axis.
struct Scale {
    axis: Axis,
    places: Vec<(Choice, f64)>,
    is_numeric: bool,
    /// The values in full, where the axis shows only their size.
    note: Option<String>,
}

impl Plotter<'_> {
    /// With a panel for each set of cases that differ only in `x`, if they measured `y`.
    pub fn against(&self, x: &Abscissa, y: &str) -> Option<Chart> {
        let mut draft = Draft::default();
        match x {
            Abscissa::Counter(counter) => self.add_scatter(&mut draft, counter, y),
            Abscissa::Setting(setting) => {
                let mut families = self.study.families(*setting);
                if families.iter().any(Family::varies) {
                    families.retain(Family::varies);
                }
                families.iter().for_each(|family| self.add_panel(&mut draft, family, y));
                let axis = if y == BENEFIT { Heights::speedup_axis } else { Heights::axis };
                share_scale(&mut draft.panels, axis);
            }
        }
        let x = self.words(x);
        self.chart(draft, &name(y, &x), format!("{} against {x}", quantity(y)))
    }

    /// What a heading calls it.
    pub fn words(&self, x: &Abscissa) -> String {
        match x {
            Abscissa::Setting(at) if self.study.settings.all()[*at].name == "rtt" => {
                "round trip".into()
            }
            Abscissa::Setting(at) => self.study.settings.all()[*at].words(),
            Abscissa::Counter(counter) => title(counter).to_lowercase(),
        }
    }

    fn add_panel(&self, draft: &mut Draft, family: &Family<'_>, y: &str) {
        let Some((scale, (_, base))) = self.scale(family).zip(family.members().next()) else {
            return;
        };
        let is_by_mode = self.study.settings.all()[family.setting].name == MODE;
        let measure = |case: &Case, series: &Series| -> Option<(Summary, &str)> {
            if y != BENEFIT {
                return Some((series.summary(y), ""));
            }
            let pair = case.pair(series, base.mode).filter(|_| series.mode != base.mode)?;
            let is_sole = case.series.iter().filter(|other| other.mode == base.mode).count() == 1;
            let benefit =
                (is_sole || pair.baseline.is_plainer_than(series)).then(|| pair.benefit())?;
            Some((benefit.speedup, benefit.sign()))
        };

        let mut lines = Vec::new();
        let mut missing = BTreeSet::new();
        for (row, members) in &family.rows {
            let label = self.study.title_of(members[0].1, row);
            let mut points = Vec::new();
            for &(choice, x) in &scale.places {
                // A mode that ignores the setting is the same at each value.
                let has_it = |(_, series): &&(_, &Series)| {
                    series.choice(family.setting).is_none_or(|own| own == choice)
                };
                let Some(&(case, series)) = members.iter().find(has_it) else { continue };
                let Some((summary, sign)) = measure(case, series) else { continue };
                if summary.estimate.is_none() && !series.has_averaged_run() {
                    missing.insert((row, label.clone()));
                }
                let mut point = point(x, summary);
                point.mark.insert_str(0, sign.trim());
                points.push(point);
                draft.caveats |= summary.caveats;
            }
            if points.iter().any(|point| point.y.is_finite()) {
                lines.push(Line { label, pen: self.pen(row), points, events: Vec::new() });
            }
        }
        if lines.is_empty() {
            return;
        }

        let style = match scale.is_numeric {
            true => Style::Trends,
            false if is_by_mode && lines.len() <= scale.places.len() => Style::Scatter,
            false => Style::Dots,
        };
        let heights = Heights::of(&lines, &scale.axis);
        let y_axis = match y {
            BENEFIT => {
                heights.speedup_axis(&format!("Speed-up over {} (×)", base.mode.plan().title))
            }
            _ => heights.axis(&title(y)),
        };
        let plot = Plot::Lines(Lines { x: scale.axis, y: y_axis, lines, style });
        let mut remarks = Vec::new();
        if !missing.is_empty() {
            let labels: Vec<_> = missing.into_iter().map(|(_, label)| label).collect();
            remarks.push(format!("No point where no run is averaged: {}.", labels.join("; ")));
        }
        draft.panels.push(Panel { title: self.study.name(&family.rest), plot, remarks });
        if let Some(note) = scale.note {
            draft.note(note);
        }
    }

    /// By size if the values differ in size and not in kind, and otherwise by name.
    fn scale(&self, family: &Family<'_>) -> Option<Scale> {
        let settings = &self.study.settings;
        let variable = &settings.all()[family.setting];
        let members = family
            .members()
            .filter_map(|(_, series)| Some((series.choice(family.setting)?, series.mode)));
        let mut choices: Vec<_> = members.collect::<BTreeMap<_, _>>().into_iter().collect();
        choices.first()?;
        if variable.name == MODE {
            choices.sort_by_key(|(_, mode)| order::of_mode(*mode));
        }
        let values: Vec<_> = choices.iter().map(|(choice, _)| settings.value(*choice)).collect();
        let texts: Vec<&str> = values.iter().map(|value| &*value.text).collect();

        let (heading, factor) = match &*variable.name {
            "rtt" if texts.iter().any(|text| text.contains('/')) => {
                ("Added far round trip (ms)".into(), 1e3)
            }
            "rtt" => ("Added round trip (ms)".into(), 1e3),
            "monitor_rtt" => ("Added round trip to the monitors (ms)".into(), 1e3),
            "graph" => ("Nodes".into(), 1.0),
            name => (title(name), 1.0),
        };
        let sizes: Option<Vec<f64>> =
            values.iter().map(|value| Some(value.magnitude? * factor)).collect();
        let named = values.iter().filter_map(|value| value.json.as_str());
        let kinds: BTreeSet<_> =
            named.map(|text| text.split(|c: char| c.is_ascii_digit()).next()).collect();
        let sizes = sizes.filter(|sizes| {
            kinds.len() <= 1 && sizes.len() > 1 && sizes.is_sorted_by(|a, b| a < b)
        });

        let places = |at: &[f64]| {
            choices.iter().map(|(choice, _)| *choice).zip(at.iter().copied()).collect()
        };
        if let Some(sizes) = sizes {
            let note = (!kinds.is_empty())
                .then(|| format!("With {} {}.", variable.words(), texts.join(", ")));
            let axis = Axis::at_values(&heading, &sizes);
            return Some(Scale { axis, places: places(&sizes), is_numeric: true, note });
        }
        let names = match &*variable.name {
            MODE => choices.iter().map(|(_, mode)| mode.plan().title).collect(),
            _ => texts,
        };
        let positions: Vec<f64> = (0..names.len()).map(|at| at as f64).collect();
        let axis = Axis::of_names(&title(&self.words(&Abscissa::Setting(family.setting))), &names);
        Some(Scale { axis, places: places(&positions), is_numeric: false, note: None })
    }

    /// A point for each run that converged, whatever its case.
    fn add_scatter(&self, draft: &mut Draft, x: &str, y: &str) {
        let mut lines = BTreeMap::new();
        for series in self.study.series() {
            let (x_source, x_caveats) = series.source_of(x);
            let (y_source, y_caveats) = series.source_of(y);
            for run in &series.runs {
                let own = run.caveats() | run.caveats_of(x) | run.caveats_of(y);
                let x = if x == SEED { Some(run.seed() as f64) } else { run.counter(&x_source) };
                let Some((x, y)) = x.zip(run.counter(&y_source)) else { continue };
                let own = own | x_caveats | y_caveats;
                let line = lines.entry(Row::of(series)).or_insert_with_key(|row| Line {
                    label: series.title(),
                    pen: self.pen(row),
                    points: Vec::new(),
                    events: Vec::new(),
                });
                line.points.push(Point { x, y, span: None, mark: own.marks() });
                draft.caveats |= own;
            }
        }
        let lines: Vec<Line> = lines.into_values().collect();
        if lines.is_empty() {
            return;
        }
        let xs: Vec<f64> =
            lines.iter().flat_map(|line| &line.points).map(|point| point.x).collect();
        let x_axis = Axis::fitting(&title(x), &xs, &[]);
        let y_axis = Heights::of(&lines, &x_axis).axis(&title(y));
        let plot = Plot::Lines(Lines { x: x_axis, y: y_axis, lines, style: Style::Scatter });
        let title = "each run that is averaged, of every case".to_owned();
        draft.panels.push(Panel { title, plot, remarks: Vec::new() });
    }
}
