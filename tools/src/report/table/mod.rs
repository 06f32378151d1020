//! A table, apart from the kind of file that it goes into.

mod formats;

use super::units::{Unit, mark_if};

/// As many as the paper's widest table has.
const MOST_CASES: usize = 6;

#[derive(Clone)]
pub struct Table {
    /// The name of its files, less the extension.
    pub stem: &'static str,
    pub title: &'static str,
    pub columns: Vec<Kind>,
    pub head: Vec<Vec<Cell>>,
    /// Groups of rows, with a rule between them.
    pub groups: Vec<Vec<Vec<Cell>>>,
    pub notes: Vec<String>,
    /// Whether its columns mix units, so that even a spreadsheet needs the figures as shown.
    pub is_for_reading: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Label,
    Figure,
    /// Sentences, which may wrap.
    Prose,
}

#[derive(Clone, Default)]
pub struct Cell {
    text: String,
    /// In small print below the text.
    detail: Option<String>,
    /// The figure in full, for spreadsheets.
    exact: Option<f64>,
    /// Whether it stands for something missing or gone wrong.
    is_remark: bool,
}

impl Cell {
    pub fn text(text: impl ToString) -> Self {
        Self { text: text.to_string(), ..Self::default() }
    }

    pub fn remark(text: impl ToString) -> Self {
        Self { is_remark: true, ..Self::text(text) }
    }

    pub fn figure(value: f64, unit: Unit) -> Self {
        Self { exact: Some(value), ..Self::text(unit.show(value)) }
    }

    pub fn figure_or_dash(value: Option<f64>, unit: Unit) -> Self {
        value.map_or_else(|| Self::text("-"), |value| Self::figure(value, unit))
    }

    pub fn marked_if(mut self, is_partial: bool) -> Self {
        self.text += mark_if(is_partial);
        self
    }

    pub fn with_detail(self, detail: Option<String>) -> Self {
        Self { detail, ..self }
    }

    /// Text and detail on one line.
    fn in_full(&self) -> String {
        self.detail.iter().fold(self.text.clone(), |text, detail| format!("{text} ({detail})"))
    }
}

impl Table {
    /// An empty table with one row of headings: the labels, then the figures.
    pub fn new(stem: &'static str, title: &'static str, labels: &[&str], figures: &[&str]) -> Self {
        let columns = [vec![Kind::Label; labels.len()], vec![Kind::Figure; figures.len()]].concat();
        let head = vec![labels.iter().chain(figures).map(Cell::text).collect()];
        Self {
            stem,
            title,
            columns,
            head,
            groups: Vec::new(),
            notes: Vec::new(),
            is_for_reading: false,
        }
    }

    pub fn add_group(&mut self, rows: impl IntoIterator<Item = Vec<Cell>>) {
        let rows: Vec<_> = rows.into_iter().collect();
        if !rows.is_empty() {
            self.groups.push(rows);
        }
    }

    pub fn note(&mut self, text: impl ToString) {
        self.notes.push(text.to_string());
    }

    /// Explains the mark, if some figure has it.
    pub fn note_partial_figures(&mut self) {
        let mut cells = self.groups.iter().flatten().flatten();
        if cells.any(|cell| cell.exact.is_some() && cell.text.ends_with(mark_if(true))) {
            self.note("* Leaves out runs that did not converge, were not measured or have no partner, which may flatter.");
        }
    }

    /// Itself, or if it has more cases than a page has room for, even parts that repeat its labels.
    fn panels(&self) -> Vec<Self> {
        let labels = self.columns.iter().take_while(|&&kind| kind == Kind::Label).count();
        let figures = self.columns.len() - labels;
        if !self.is_for_reading || figures <= MOST_CASES {
            return vec![self.clone()];
        }
        let width = figures.div_ceil(figures.div_ceil(MOST_CASES));
        let panel = |start: usize| {
            let mut panel = self.clone();
            for row in panel.head.iter_mut().chain(panel.groups.iter_mut().flatten()) {
                row.truncate(start + width);
                row.drain(labels..start);
            }
            panel.columns.truncate(panel.head[0].len());
            panel
        };
        (labels..self.columns.len()).step_by(width).map(panel).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.groups.is_empty()
    }
}
