//! Charts, as SVG and for pgfplots.

mod axis;
mod canvas;
mod line_chart;
mod pen;
mod pgfplots;
mod plot;
mod svg;

pub use axis::Axis;
pub use line_chart::{LineChart, Scale};
pub use pen::Pen;
pub use plot::{Bar, Chart, Line, Lines, Panel, Plot, Point, Shares, Style};

/// How each kind of file begins, by which an earlier report's figures are known.
pub const SIGNATURES: [&str; 2] = [canvas::SIGNATURE, pgfplots::SIGNATURE];
