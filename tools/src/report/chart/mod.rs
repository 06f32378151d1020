//! Charts as SVG that needs no script, style sheet or font file.

mod axis;
mod bars;
mod canvas;
mod lines;
mod pen;

pub use axis::Axis;
pub use bars::{Bar, share_chart};
pub use canvas::SIGNATURE;
pub use lines::{Line, LineChart, Point};
pub use pen::Pen;
