//! A table as HTML, Markdown, LaTeX and CSV.

use std::io;

use super::{Cell, Kind, Table};
use crate::graph::csv_cell;
use crate::report::escape::{latex, markdown, printable, xml};

/// The rows for reading, in which a first cell that repeats the one above is left blank.
fn without_repeats(rows: &[Vec<Cell>]) -> Vec<Vec<Cell>> {
    let mut shown = rows.to_vec();
    for (row, above) in shown.iter_mut().skip(1).zip(rows) {
        if row[0].text == above[0].text {
            row[0] = Cell::default();
        }
    }
    shown
}

impl Table {
    pub fn html(&self) -> String {
        let panels = self.panels().into_iter().filter(|panel| !panel.is_empty());
        let notes = self.notes.iter().map(|note| format!("<p class=\"note\">{}</p>\n", xml(note)));
        panels.map(|panel| panel.html_panel()).chain(notes).collect()
    }

    fn html_panel(&self) -> String {
        let rows = |rows: &[Vec<Cell>], tag: &str| -> String {
            let cell = |(cell, kind): (&Cell, &Kind)| {
                let class = match kind {
                    Kind::Label => "label",
                    Kind::Figure => "figure",
                    Kind::Prose => "prose",
                };
                let remark = if cell.is_remark { " remark" } else { "" };
                let detail = cell.detail.iter().map(|text| format!("<small>{}</small>", xml(text)));
                let (text, detail) = (xml(&cell.text), detail.collect::<String>());
                format!("<{tag} class=\"{class}{remark}\">{text}{detail}</{tag}>")
            };
            let cells = |row: &[Cell]| row.iter().zip(&self.columns).map(cell).collect::<String>();
            rows.iter().map(|row| format!("<tr>{}</tr>\n", cells(row))).collect()
        };
        let group =
            |group: &Vec<_>| format!("<tbody>{}</tbody>", rows(&without_repeats(group), "td"));
        let (head, body) =
            (rows(&self.head, "th"), self.groups.iter().map(group).collect::<String>());
        format!("<div class=\"wide\"><table><thead>{head}</thead>{body}</table></div>\n")
    }

    pub fn markdown(&self) -> String {
        let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
        let row = |row: &[Cell]| line(row.iter().map(|cell| markdown(&cell.in_full())).collect());
        let alignment = |&kind| if kind == Kind::Figure { "--:" } else { "---" }.to_owned();
        // Markdown has one row of headings, so the others open the body.
        let mut text = row(&self.head[0]) + &line(self.columns.iter().map(alignment).collect());
        let body = self.groups.iter().flat_map(|group| without_repeats(group));
        text.extend(self.head[1..].iter().cloned().chain(body).map(|cells| row(&cells)));
        text.extend(self.notes.iter().map(|note| format!("\n{}\n", markdown(note))));
        text
    }

    pub fn latex(&self) -> String {
        let mut text = "% Needs \\usepackage{booktabs,graphicx}.\n".to_owned();
        for (panel, number) in self.panels().iter().zip(1..) {
            let suffix = if number == 1 { String::new() } else { format!("-{number}") };
            text += &panel.latex_panel(&format!("{}{suffix}", self.stem));
        }
        text
    }

    fn latex_panel(&self, label: &str) -> String {
        let cell = |cell: &Cell| match &cell.detail {
            None => latex(&cell.text),
            Some(detail) => format!(
                r"\begin{{tabular}}[t]{{@{{}}r@{{}}}}{}\\[-3pt]{{\scriptsize {}}}\end{{tabular}}",
                latex(&cell.text),
                latex(detail)
            ),
        };
        let row =
            |row: &Vec<Cell>| row.iter().map(cell).collect::<Vec<_>>().join(" & ") + " \\\\\n";
        let rows = |rows: &[Vec<Cell>]| rows.iter().map(row).collect::<String>();
        let column = |kind: &Kind| match kind {
            Kind::Label => "l",
            Kind::Figure => "r",
            Kind::Prose => "p{9cm}",
        };
        let body = self.groups.iter().map(|group| rows(&without_repeats(group)));
        format!(
            r"\begin{{table}}
\centering
\caption{{{title}. {notes}}}
\label{{tab:{label}}}
\resizebox{{\ifdim\width>\linewidth\linewidth\else\width\fi}}{{!}}{{%
\begin{{tabular}}{{{columns}}}
\toprule
{head}\midrule
{body}\bottomrule
\end{{tabular}}}}
\end{{table}}
",
            title = latex(self.title),
            notes = latex(&self.notes.join(" ")),
            columns = self.columns.iter().map(column).collect::<String>(),
            head = rows(&self.head),
            body = body.collect::<Vec<_>>().join("\\midrule\n"),
        )
    }

    /// Figures are written in full and bare, unless the table is laid out for reading.
    pub fn csv(&self) -> io::Result<Vec<u8>> {
        let field = |cell: &Cell| match cell.exact {
            Some(value) if !self.is_for_reading => value.to_string(),
            // A spreadsheet reads `-14.9%` as the number that it is.
            Some(_) if cell.detail.is_none() && cell.text.ends_with('%') => cell.text.clone(),
            _ if cell.text == "-" => String::new(),
            _ => csv_cell(&printable(&cell.in_full())).into_owned(),
        };
        let mut writer = csv::Writer::from_writer(Vec::new());
        for row in self.head.iter().chain(self.groups.iter().flatten()) {
            writer.write_record(row.iter().map(field))?;
        }
        writer.into_inner().map_err(csv::IntoInnerError::into_error)
    }
}
