//! One chart in the style of a report's, for a command that has figures of its own.

use super::axis::Axis;
use super::pen::Pen;
use super::plot::{Chart, Line, Lines, Panel, Plot, Point, Style};

/// Labelled lines over two axes.
pub struct LineChart {
    pub title: String,
    pub subtitle: String,
    pub x: Scale,
    pub y: Scale,
    /// Each line's label, and its points from left to right. No value may be negative.
    pub lines: Vec<(String, Vec<(f64, f64)>)>,
    pub footnote: String,
}

/// An axis and its title. It is made long enough for every point.
pub enum Scale {
    /// It starts at zero.
    Linear(String),
    /// A point at zero leaves a gap in its line.
    Log(String),
}

impl Scale {
    fn over(&self, values: &[f64]) -> Axis {
        match self {
            Self::Linear(title) => Axis::linear(title, values),
            Self::Log(title) => Axis::log(title, values),
        }
    }
}

impl LineChart {
    /// A document that needs no script, style sheet or font file.
    pub fn svg(self) -> String {
        let points = self.lines.iter().flat_map(|(_, points)| points).copied();
        let (xs, ys): (Vec<_>, Vec<_>) = points.unzip();
        let lines = self.lines.into_iter().enumerate().map(|(number, (label, points))| Line {
            label,
            pen: Pen(number),
            points: points.into_iter().map(|(x, y)| Point { x, y, ..Point::default() }).collect(),
            events: Vec::new(),
        });
        let (x, y) = (self.x.over(&xs), self.y.over(&ys));
        let plot = Plot::Lines(Lines { x, y, lines: lines.collect(), style: Style::Curves });
        let panels = vec![Panel { title: self.subtitle, plot, remarks: Vec::new() }];
        Chart { stem: String::new(), title: self.title, panels, footnote: self.footnote }.svg()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_spans_its_axes_and_a_zero_has_no_place_on_a_logarithmic_one() {
        let chart = LineChart {
            title: "Stale reads".into(),
            subtitle: "fanout".into(),
            x: Scale::Linear("Time (ms)".into()),
            y: Scale::Log("Share".into()),
            lines: vec![("R<1".into(), vec![(0.0, 1.0), (10.0, 0.1), (5.0, 0.0)])],
            footnote: "Simulated.".into(),
        };
        let svg = chart.svg();
        for part in [">R&lt;1<", ">Share, log scale<", r#"d="M60.0 27.0L344.0 207.0" fill="none""#]
        {
            assert!(svg.contains(part), "no {part} in {svg}");
        }
    }
}
