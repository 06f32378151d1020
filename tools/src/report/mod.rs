//! Comparing and drawing results.

use crate::output;
use crate::results::{RunResult, format_seconds};

/// The modes of one sweep side by side, for a terminal.
pub fn comparison(results: &[RunResult]) -> String {
    let row = |result: &RunResult| {
        let time = result.convergence_s.map_or_else(|| "-".to_owned(), format_seconds);
        vec![result.mode.to_string(), result.seed.to_string(), time]
    };
    output::table(&results.iter().map(row).collect::<Vec<_>>())
}
