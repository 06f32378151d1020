//! A table as HTML, Markdown and CSV.

use std::io;

use vlab_graphs::csv_cell;

use super::{Cell, Kind, Table};
use crate::caveats::Caveats;
use crate::escape::{markdown, printable, xml};

/// The labels and six cases, as in the paper's widest table.
const MOST_COLUMNS_OF_CASES: f64 = 7.0;

impl Table {
    pub fn html(&self) -> String {
        let panels = if self.has_cases_across {
            let cases = self.columns_where(|kind| kind == Kind::Figure);
            self.panels(&cases, |_| 1.0, MOST_COLUMNS_OF_CASES)
        } else {
            vec![self.columns_where(|kind| kind != Kind::Data)]
        };
        let html: String = panels.iter().map(|columns| self.html_panel(columns)).collect();
        format!("{html}<p class=\"note\">{}</p>\n", xml(&self.footnotes().join(" ")))
    }

    fn html_panel(&self, columns: &[usize]) -> String {
        let cell = |cell: &Cell, kind: Kind, tag: &str| {
            let class = match kind {
                Kind::Label => "label",
                Kind::Prose => "prose",
                _ if self.has_cases_across => "figure centred",
                _ => "figure",
            };
            let remark = if cell.is_remark { " remark" } else { "" };
            let detail = cell.detail.iter().map(|text| format!("<small>{}</small>", xml(text)));
            let detail: String = detail.collect();
            format!("<{tag} class=\"{class}{remark}\">{}{detail}</{tag}>", xml(&cell.marked()))
        };
        let rows = |rows: &[Vec<Cell>], tag: &str| -> String {
            let cells = |row: &[Cell]| -> String {
                columns.iter().map(|&at| cell(&row[at], self.columns[at], tag)).collect()
            };
            rows.iter().map(|row| format!("<tr>{}</tr>\n", cells(row))).collect()
        };
        let head = match self.has_cases_across {
            true => self.html_head_of_cases(columns),
            false => rows(&self.head, "th"),
        };
        let mut html = format!("<div class=\"wide\"><table><thead>{head}</thead>");
        for group in &self.groups {
            html += "<tbody>";
            if !group.heading.is_empty() {
                let heading = xml(&group.heading);
                html += &format!("<tr><th colspan=\"{}\">{heading}</th></tr>\n", columns.len());
            }
            html += &(rows(&group.rows, "td") + "</tbody>");
        }
        html + "</table></div>\n"
    }

    /// Neighbouring cases share a heading for as long as they agree in it and in all above it.
    fn html_head_of_cases(&self, columns: &[usize]) -> String {
        let mut html = String::new();
        for (depth, row) in self.head.iter().enumerate() {
            let above = &self.head[..=depth];
            let agree = |a: &usize, b: &usize| above.iter().all(|row| row[*a].text == row[*b].text);
            html += &format!("<tr><th>{}</th>", xml(&row[columns[0]].text));
            for alike in columns[1..].chunk_by(agree) {
                let text = xml(&row[alike[0]].text);
                html += &format!("<th class=\"case\" colspan=\"{}\">{text}</th>", alike.len());
            }
            html += "</tr>\n";
        }
        html
    }

    pub fn markdown(&self) -> String {
        let columns = self.columns_where(|kind| kind != Kind::Data);
        let line = |heading: String, cell: &dyn Fn(usize) -> String| {
            let cells = columns.iter().map(|&at| cell(at));
            let cells: Vec<_> = self.grouped_by.map(|_| heading).into_iter().chain(cells).collect();
            format!("| {} |\n", cells.join(" | "))
        };
        let row = |heading: &str, row: &[Cell]| {
            line(markdown(heading), &|at| markdown(&row[at].in_full()))
        };
        let alignment = |at: usize| match self.columns[at] {
            Kind::Label | Kind::Prose => "---".to_owned(),
            _ => "--:".to_owned(),
        };
        let mut text = row(self.grouped_by.unwrap_or_default(), &self.head[0]);
        text += &line("---".to_owned(), &alignment);
        // Markdown has one row of headings, so the others open the body.
        text.extend(self.head[1..].iter().map(|cells| row("", cells)));
        for group in &self.groups {
            let headings = [&*group.heading].into_iter().chain(std::iter::repeat(""));
            text.extend(headings.zip(&group.rows).map(|(heading, cells)| row(heading, cells)));
        }
        text.extend(self.footnotes().iter().map(|note| format!("\n{}\n", markdown(note))));
        text
    }

    /// Each case's caveats follow its figures: in further columns, or in further rows.
    pub fn csv(&self) -> io::Result<Vec<u8>> {
        let text = |text: &str| csv_cell(&printable(text)).into_owned();
        let field = |cell: &Cell| match &cell.bare {
            _ if cell.is_blank() => String::new(),
            Some(bare) if !self.has_cases_across => bare.clone(),
            None if !self.has_cases_across => text(&cell.text),
            // A spreadsheet reads `-14.9%` as the number that it is.
            Some(_) if cell.in_full().ends_with('%') => cell.in_full(),
            _ => text(&cell.in_full()),
        };
        let record = |heading: &str, row: &[Cell]| -> Vec<String> {
            self.grouped_by
                .map(|_| text(heading))
                .into_iter()
                .chain(row.iter().map(field))
                .collect()
        };
        let head = self.head.iter().map(|row| record(self.grouped_by.unwrap_or_default(), row));
        let mut records: Vec<_> = head.collect();
        for group in &self.groups {
            records.extend(group.rows.iter().map(|row| record(&group.heading, row)));
        }
        if self.has_cases_across {
            let of_case = |at: usize| self.rows().map(|row| row[at].caveats).collect::<Caveats>();
            let cases: Vec<_> = (1..self.columns.len()).map(|at| of_case(at).columns()).collect();
            for (index, name) in Caveats::COLUMNS.into_iter().enumerate() {
                let values = cases.iter().map(|case| case[index].clone());
                records.push([String::new(), name.to_owned()].into_iter().chain(values).collect());
            }
        } else {
            records[0].extend(Caveats::COLUMNS.map(String::from));
            for (record, row) in records[1..].iter_mut().zip(self.rows()) {
                let own: Caveats = row.iter().map(|cell| cell.caveats).collect();
                record.extend(if own.is_empty() { self.caveats } else { own }.columns());
            }
        }
        let mut writer = csv::Writer::from_writer(Vec::new());
        records.iter().try_for_each(|record| writer.write_record(record))?;
        writer.into_inner().map_err(csv::IntoInnerError::into_error)
    }
}
