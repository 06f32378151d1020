//! A table, apart from the kind of file that it goes into.

mod formats;
mod latex;

use std::collections::HashMap;

use super::caveats::Caveats;
use super::units::Unit;

pub struct Table {
    /// The name of its files, less the extension.
    pub stem: &'static str,
    pub title: &'static str,
    /// What the groups' headings are, in the formats that make a column of them.
    pub grouped_by: Option<&'static str>,
    pub columns: Vec<Kind>,
    pub head: Vec<Vec<Cell>>,
    groups: Vec<Group>,
    pub notes: Vec<String>,
    /// Those that hold whatever its cells are.
    pub caveats: Caveats,
    /// Whether each case is a column. Such a column mixes units, so that even a spreadsheet needs
    /// the figures as shown.
    pub has_cases_across: bool,
}

struct Group {
    heading: String,
    rows: Vec<Vec<Cell>>,
}

/// A row that names its own columns, so that a table's head cannot get out of step with it.
#[derive(Clone)]
pub struct Record {
    group: String,
    cells: Vec<(Kind, String, Cell)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Label,
    /// Sentences, which may wrap.
    Prose,
    Figure,
    /// A figure for which a paper's column has no room.
    Extra,
    /// For spreadsheets only.
    Data,
}

#[derive(Clone, Default)]
pub struct Cell {
    text: String,
    /// In small print below the text.
    detail: Option<String>,
    /// The same for a paper's column.
    brief_detail: Option<String>,
    /// What a spreadsheet gets in place of the text: the figure in full, or nothing.
    bare: Option<String>,
    /// Whether it stands for something missing or gone wrong.
    is_remark: bool,
    caveats: Caveats,
}

impl Record {
    /// With the heading of its group of rows.
    pub fn under(group: impl ToString) -> Self {
        Self { group: group.to_string(), cells: Vec::new() }
    }

    pub fn with(mut self, kind: Kind, heading: &str, cell: Cell) -> Self {
        self.cells.push((kind, heading.to_owned(), cell));
        self
    }

    pub fn label(self, heading: &str, text: impl ToString) -> Self {
        self.with(Kind::Label, heading, Cell::text(text))
    }

    pub fn figure(self, heading: &str, cell: Cell) -> Self {
        self.with(Kind::Figure, heading, cell)
    }
}

impl Cell {
    pub fn blank() -> Self {
        Self::in_place_of_figure("-")
    }

    fn is_blank(&self) -> bool {
        self.text == "-"
    }

    pub fn text(text: impl ToString) -> Self {
        Self { text: text.to_string(), ..Self::default() }
    }

    pub fn remark(text: impl ToString) -> Self {
        Self { is_remark: true, ..Self::text(text) }
    }

    /// Text that a spreadsheet must not take for the column's figure.
    pub fn in_place_of_figure(text: impl ToString) -> Self {
        Self { bare: Some(String::new()), ..Self::text(text) }
    }

    pub fn figure(value: Option<f64>, unit: Unit) -> Self {
        match value {
            Some(value) => Self { bare: Some(value.to_string()), ..Self::text(unit.show(value)) },
            None => Self::blank(),
        }
    }

    pub fn with_caveats(self, caveats: Caveats) -> Self {
        Self { caveats, ..self }
    }

    pub fn with_detail(self, detail: Option<String>) -> Self {
        Self { brief_detail: detail.clone(), detail, ..self }
    }

    /// One without width says nothing that the figure does not.
    pub fn with_interval(self, interval: Option<(f64, f64)>, unit: Unit) -> Self {
        let interval = interval.filter(|(low, high)| low != high);
        Self {
            detail: interval.map(|span| unit.show_span(span)),
            brief_detail: interval.map(|span| unit.show_span_briefly(span)),
            ..self
        }
    }

    pub fn marked(&self) -> String {
        self.text.clone() + &self.caveats.marks()
    }

    /// Text, marks and detail on one line.
    fn in_full(&self) -> String {
        self.detail.iter().fold(self.marked(), |text, detail| format!("{text} ({detail})"))
    }
}

impl Table {
    /// `None` without records. They must all have the same columns.
    pub fn of(
        stem: &'static str,
        title: &'static str,
        records: impl IntoIterator<Item = Record>,
    ) -> Option<Self> {
        let mut records = records.into_iter().peekable();
        let first = &records.peek()?.cells;
        let mut table = Self {
            stem,
            title,
            grouped_by: None,
            columns: first.iter().map(|(kind, ..)| *kind).collect(),
            head: vec![first.iter().map(|(_, heading, _)| Cell::text(heading)).collect()],
            groups: Vec::new(),
            notes: Vec::new(),
            caveats: Caveats::empty(),
            has_cases_across: false,
        };
        let mut places = HashMap::new();
        for Record { group, cells } in records {
            let place = *places.entry(group).or_insert_with_key(|heading| {
                table.groups.push(Group { heading: heading.clone(), rows: Vec::new() });
                table.groups.len() - 1
            });
            table.groups[place].rows.push(cells.into_iter().map(|(.., cell)| cell).collect());
        }
        // A reader needs no column of dashes, but a script counts on finding it.
        for column in 0..table.columns.len() {
            if table.rows().all(|row| row[column].is_blank()) {
                table.columns[column] = Kind::Data;
            }
        }
        Some(table)
    }

    pub fn rows(&self) -> impl Iterator<Item = &Vec<Cell>> {
        self.groups.iter().flat_map(|group| &group.rows)
    }

    /// Where the runs were made, the notes, and what each mark means.
    fn footnotes(&self) -> Vec<String> {
        let caveats = self.caveats | self.rows().flatten().map(|cell| cell.caveats).collect();
        [vec![caveats.origin()], self.notes.clone(), caveats.notes()].concat()
    }

    fn columns_where(&self, is_wanted: impl Fn(Kind) -> bool) -> Vec<usize> {
        (0..self.columns.len()).filter(|&column| is_wanted(self.columns[column])).collect()
    }

    /// The figure columns in even parts that each fit the `room`, with the labels before each.
    fn panels(
        &self,
        figures: &[usize],
        width: impl Fn(usize) -> f64,
        room: f64,
    ) -> Vec<Vec<usize>> {
        let labels = self.columns_where(|kind| matches!(kind, Kind::Label | Kind::Prose));
        if figures.is_empty() {
            return vec![labels];
        }
        let total = |columns: &[usize]| columns.iter().map(|&column| width(column)).sum::<f64>();
        let fits =
            |count: &usize| figures.chunks(*count).all(|part| total(&labels) + total(part) <= room);
        let most = (1..=figures.len()).rev().find(fits).unwrap_or(1);
        let even = figures.len().div_ceil(figures.len().div_ceil(most));
        let count = if fits(&even) { even } else { most };
        figures.chunks(count).map(|part| [&labels, part].concat()).collect()
    }
}
