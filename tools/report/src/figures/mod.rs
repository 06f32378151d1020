//! The figures of a report.

mod against;
mod curves;
mod heights;
mod recovery;
mod shares;

use std::collections::BTreeSet;

use passive_client::run::Mode;

use super::caveats::Caveats;
use super::chart::{Chart, Panel, Pen, Plot, Point};
use super::study::{Row, Study, Summary};

/// Makes the charts of one study.
pub struct Plotter<'a> {
    study: &'a Study,
    variants: Vec<Row>,
}

/// The panels of a chart so far, and what its footnote must say.
#[derive(Default)]
struct Draft {
    panels: Vec<Panel>,
    notes: Vec<String>,
    caveats: Caveats,
}

impl Draft {
    /// Each is said once, however many panels need it.
    fn note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    fn has_whiskers(&self) -> bool {
        self.panels.iter().any(|panel| match &panel.plot {
            Plot::Lines(plot) => {
                plot.lines.iter().flat_map(|it| &it.points).any(|it| it.span.is_some())
            }
            Plot::Shares(_) => false,
        })
    }
}

impl<'a> Plotter<'a> {
    pub fn new(study: &'a Study) -> Self {
        let rows: BTreeSet<Row> = study.series().map(Row::of).collect();
        let variants = rows.into_iter().filter(|row| !row.variant.is_empty()).collect();
        Self { study, variants }
    }

    /// Each plain mode has the same pen in every report, and each variant the same within one.
    fn pen(&self, row: &Row) -> Pen {
        if row.variant.is_empty() {
            return Pen(row.mode_rank);
        }
        Pen(Mode::ALL.len() + self.variants.partition_point(|other| other < row))
    }

    /// `None` without a panel. Its files are called after the words of `name`.
    fn chart(&self, mut draft: Draft, name: &str, title: String) -> Option<Chart> {
        draft.panels.first()?;
        if draft.has_whiskers() {
            draft.note("Whiskers are 95% intervals.".to_owned());
        }
        let Draft { panels, notes, caveats } = draft;
        let context = Vec::from_iter(self.study.context());
        let footnote = [vec![caveats.origin()], context, notes, caveats.notes()].concat().join(" ");
        let words = name.split(|letter: char| !letter.is_ascii_alphanumeric());
        let stem = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
        Some(Chart { stem, title, panels, footnote })
    }
}

/// As in `convergence by round trip`.
fn name(y: &str, x: &str) -> String {
    format!("{} by {x}", y.strip_suffix("_s").unwrap_or(y))
}

/// A gap, if there is no mean.
fn point(x: f64, summary: Summary) -> Point {
    match summary.estimate {
        Some(found) => Point { x, y: found.mean, span: found.ci95, mark: summary.caveats.marks() },
        None => Point { x, y: f64::NAN, ..Point::default() },
    }
}
