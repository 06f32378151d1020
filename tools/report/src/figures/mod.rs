//! The figures of a report.

mod against;
mod curves;
mod heights;
mod recovery;
mod shares;

use std::collections::BTreeSet;

use passive_client::run::Mode;

use super::caveats::Caveats;
use super::chart::{Chart, Line, Pen, Plot, Point};
use super::study::{Choice, Row, Study, Summary};

/// Makes the charts of one study.
pub struct Plotter<'a> {
    study: &'a Study,
    variants: Vec<Row>,
    context: Option<String>,
}

impl<'a> Plotter<'a> {
    pub fn new(study: &'a Study) -> Self {
        let rows: BTreeSet<Row> = study.series().map(Row::of).collect();
        let variants = rows.into_iter().filter(|row| !row.variant.is_empty()).collect();
        Self { study, variants, context: study.context() }
    }

    /// Each plain mode has the same pen in every report, and each variant the same within one.
    fn pen(&self, row: &Row) -> Pen {
        if row.variant.is_empty() {
            return Pen(row.mode_rank);
        }
        Pen(Mode::ALL.len() + self.variants.partition_point(|other| other < row))
    }

    /// `choices` are those that all its runs share, and other runs do not.
    fn chart(
        &self,
        stem: String,
        title: String,
        choices: &[Choice],
        plot: Plot,
        caveats: Caveats,
    ) -> Chart {
        let notes = self.context.iter().cloned().collect();
        Chart { stem, title, subtitle: self.study.name(choices), plot, notes, caveats }
    }
}

/// As in `round-trip-convergence-1`.
fn stem(x: &str, y: &str, number: usize) -> String {
    let stem = format!("{x} {} {number}", y.strip_suffix("_s").unwrap_or(y));
    let words = stem.split(|letter: char| !letter.is_ascii_alphanumeric());
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-")
}

fn whisker_note(lines: &[Line]) -> Option<String> {
    let has_whiskers = lines.iter().flat_map(|line| &line.points).any(|point| point.span.is_some());
    has_whiskers.then(|| "Whiskers are 95% intervals.".to_owned())
}

/// A gap, if there is no mean.
fn point(x: f64, summary: Summary) -> Point {
    match summary.estimate {
        Some(found) => Point { x, y: found.mean, span: found.ci95, mark: summary.caveats.marks() },
        None => Point { x, y: f64::NAN, ..Point::default() },
    }
}
