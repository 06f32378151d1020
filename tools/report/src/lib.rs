//! Comparing and drawing results.
//!
//! A [`Study`] sorts runs by their settings. `compare` pairs them, `tables` and `figures` say what
//! is shown, and `table` and `chart` write that in each format.

mod caveats;
mod chart;
mod compare;
mod contents;
mod diagram;
mod escape;
mod figures;
mod header;
mod page;
mod publish;
mod published;
mod request;
mod study;
mod table;
mod tables;
mod terminal;
mod units;
mod wrap;

pub use chart::{LineChart, Scale};
pub use contents::Contents;
pub use diagram::Diagram;
pub use publish::publish;
pub use published::Published;
pub use request::Request;
pub use study::{Leniency, Study};
pub use terminal::{comparison, comparison_of_study};
