//! Comparing and drawing results.

mod benefit;
mod cases;
mod settings;
mod stats;
mod terminal;
mod units;

pub use terminal::comparison;
