//! A chart, apart from the kind of file that it goes into.

mod axis;
mod canvas;
mod pen;
mod pgfplots;
mod svg;

pub use axis::Axis;
pub use pen::Pen;

use super::caveats::Caveats;

/// How each kind of file begins, by which an earlier report's figures are known.
pub const SIGNATURES: [&str; 2] = [canvas::SIGNATURE, pgfplots::SIGNATURE];

/// A line with more points than this has a marker only here and there.
const FEW_POINTS: usize = 16;

pub struct Chart {
    /// The name of its files, less the extension.
    pub stem: String,
    pub title: String,
    pub subtitle: String,
    pub plot: Plot,
    pub notes: Vec<String>,
    pub caveats: Caveats,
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
    fn footnote(&self) -> String {
        [vec![self.caveats.origin()], self.notes.clone(), self.caveats.notes()].concat().join(" ")
    }
}

impl Lines {
    fn shows(&self, point: &Point) -> bool {
        self.x.shows(point.x) && self.y.shows(point.y)
    }

    fn is_joined(&self) -> bool {
        matches!(self.style, Style::Curves | Style::Trends)
    }

    /// How far a line is moved sideways, as a share of the plot's width, so that its means and
    /// whiskers do not hide another's.
    fn nudge(&self, line: usize) -> f64 {
        let count = self.lines.len() as f64;
        let room = match self.style {
            Style::Curves | Style::Scatter => 0.0,
            Style::Trends => 0.05,
            Style::Dots => (0.6 / self.x.ticks().count() as f64).min(0.035 * count),
        };
        (line as f64 - (count - 1.0) / 2.0) * room / count
    }

    /// The indices of the points that get a marker.
    fn marked(&self, line: &Line) -> Vec<usize> {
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
const SHADES: [(&str, &str); 4] =
    [("12304F", "white"), ("3F78AD", "white"), ("A9C8E4", "black"), ("FFFFFF", "black")];
/// A smaller percentage has no room for its number.
const LEAST_LABELLED_SHARE: f64 = 12.0;
