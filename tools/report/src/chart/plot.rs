//! What a chart shows, whichever kind of file it goes into.

use super::axis::Axis;
use super::pen::Pen;

/// A line with more points than this has a marker only here and there.
const FEW_POINTS: usize = 16;

/// Panels with one legend and one footnote.
pub struct Chart {
    /// The name of its files, less the extension.
    pub stem: String,
    pub title: String,
    pub panels: Vec<Panel>,
    pub footnote: String,
}

pub struct Panel {
    pub title: String,
    pub plot: Plot,
    /// Sentences that hold for this panel alone.
    pub remarks: Vec<String>,
}

/// What stands before a label in the legend.
#[derive(Clone, Copy)]
pub(super) enum Key {
    Line { pen: Pen, is_joined: bool },
    Fill(&'static str),
}

pub enum Plot {
    Lines(Lines),
    Shares(Shares),
}

pub struct Lines {
    pub x: Axis,
    pub y: Axis,
    pub lines: Vec<Line>,
    pub style: Style,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// Many points, exactly where they belong.
    Curves,
    /// Means that a line joins.
    Trends,
    /// Means with nothing between them.
    Dots,
    /// Single runs, exactly where they belong.
    Scatter,
}

pub struct Line {
    pub label: String,
    pub pen: Pen,
    /// One that an axis has no place for leaves a gap.
    pub points: Vec<Point>,
    /// Places on the x axis at which something befell it.
    pub events: Vec<f64>,
}

#[derive(Clone, Default)]
pub struct Point {
    pub x: f64,
    pub y: f64,
    /// The ends of a whisker.
    pub span: Option<(f64, f64)>,
    /// Written beside it.
    pub mark: String,
}

/// Bars, each split into percentages.
pub struct Shares {
    pub axis: &'static str,
    pub parts: [&'static str; 4],
    pub bars: Vec<Bar>,
}

pub struct Bar {
    pub label: String,
    /// Or the words that stand in the bar's place.
    pub percentages: Result<[f64; 4], String>,
}

impl Chart {
    /// Each label of any panel, once.
    pub(super) fn legend(&self) -> Vec<(&str, Key)> {
        let mut legend = Vec::new();
        for (label, key) in self.panels.iter().flat_map(|panel| panel.plot.legend()) {
            if legend.iter().all(|(known, _)| *known != label) {
                legend.push((label, key));
            }
        }
        legend
    }
}

impl Plot {
    fn legend(&self) -> Vec<(&str, Key)> {
        match self {
            Self::Lines(plot) => {
                let is_joined = plot.is_joined();
                let lines = plot.lines.iter();
                lines.map(|line| (&*line.label, Key::Line { pen: line.pen, is_joined })).collect()
            }
            Self::Shares(plot) => {
                plot.parts.into_iter().zip(SHADES.map(|(fill, _)| Key::Fill(fill))).collect()
            }
        }
    }
}

impl Lines {
    pub(super) fn shows(&self, point: &Point) -> bool {
        self.x.shows(point.x) && self.y.shows(point.y)
    }

    pub(super) fn is_joined(&self) -> bool {
        matches!(self.style, Style::Curves | Style::Trends)
    }

    /// How far a line is moved sideways, as a share of the plot's width, so that its means and
    /// whiskers do not hide another's.
    pub(super) fn nudge(&self, line: usize) -> f64 {
        let count = self.lines.len() as f64;
        let room = match self.style {
            Style::Curves | Style::Scatter => 0.0,
            Style::Trends => 0.05,
            Style::Dots => (0.6 / self.x.ticks().count() as f64).min(0.035 * count),
        };
        (line as f64 - (count - 1.0) / 2.0) * room / count
    }

    /// The indices of the points that get a marker.
    pub(super) fn marked(&self, line: &Line) -> Vec<usize> {
        const GAP: f64 = 0.18;
        let shown = line.points.iter().enumerate().filter(|(_, point)| self.shows(point));
        let mut shown: Vec<_> = shown.map(|(at, point)| (at, self.x.share(point.x))).collect();
        if let (Style::Curves, Some(&(last, end))) =
            (self.style, shown.get(FEW_POINTS..).and_then(<[_]>::last))
        {
            // Staggered, so that curves which coincide do not hide each other's markers.
            let mut next = GAP * (line.pen.0 % 6 + 1) as f64 / 6.0;
            shown.retain(|&(at, share)| {
                let is_due = share >= next && share < end - GAP / 5.0;
                if is_due {
                    next = share + GAP;
                }
                is_due || at == last
            });
        }
        shown.into_iter().map(|(at, _)| at).collect()
    }
}

/// Fills from dark to light, which stay apart in greyscale, and the text that shows on each.
pub(super) const SHADES: [(&str, &str); 4] =
    [("12304F", "white"), ("3F78AD", "white"), ("A9C8E4", "black"), ("FFFFFF", "black")];
/// A smaller percentage has no room for its number.
pub(super) const LEAST_LABELLED_SHARE: f64 = 12.0;
