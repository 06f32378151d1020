//! A table as LaTeX floats that fit one column of a paper. It is wrapped and split, never shrunk.

use super::{Cell, Kind, Table};
use crate::escape::{latex, latex_lines, latex_wrap, latin};
use crate::wrap::widest;

/// The narrowest usual column, 229 points, in the table's font of 8 points.
const COLUMN_EMS: f64 = 28.5;
const GAP_EMS: f64 = 0.75;
/// The size of a cell's detail, beside that of its text.
const SMALL_PRINT: f64 = 0.9;
/// What a float holds, so that it fits a page with its caption and notes.
const MOST_LINES: usize = 44;
/// LaTeX can keep only so many floats waiting for a page.
const MOST_WAITING: usize = 12;

/// Some LaTeX, and the lines of text that it takes.
#[derive(Clone, Default)]
struct Block {
    latex: String,
    lines: usize,
}

impl Block {
    fn push(&mut self, other: &Self) {
        self.latex += &other.latex;
        self.lines += other.lines;
    }
}

/// Joins blocks for as long as they stay within `most` lines.
fn pack(blocks: impl IntoIterator<Item = Block>, most: usize) -> Vec<Block> {
    let mut packs = Vec::<Block>::new();
    for block in blocks {
        match packs.last_mut() {
            Some(last) if last.lines + block.lines <= most => last.push(&block),
            _ => packs.push(block),
        }
    }
    packs
}

impl Table {
    pub fn latex(&self) -> String {
        let widths: Vec<f64> = (0..self.columns.len()).map(|at| self.width(at)).collect();
        let figures = self.columns_where(|kind| kind == Kind::Figure);
        let panels = self.panels(&figures, |at| widths[at] + GAP_EMS, COLUMN_EMS + GAP_EMS);
        let tabulars = panels.iter().flat_map(|columns| self.tabulars(columns, &widths));
        let floats = pack(tabulars, MOST_LINES);

        let notes = latex(&self.footnotes().join(" "));
        let mut text = "% Needs \\usepackage{booktabs}.\n".to_owned();
        for (float, number) in floats.iter().zip(1_usize..) {
            let suffix = if number == 1 { String::new() } else { format!("-{number}") };
            text += &format!(
                r"\begin{{table}}
\caption{{{title}{continued}.}}
\label{{tab:{stem}{suffix}}}
\centering\footnotesize\setlength{{\tabcolsep}}{{3pt}}\smallskip
{tabulars}\parbox{{\linewidth}}{{\scriptsize\raggedright {notes}}}
\end{{table}}
",
                title = latex(self.title),
                continued = if number == 1 { "" } else { ", continued" },
                stem = self.stem,
                tabulars = float.latex,
            );
            if number.is_multiple_of(MOST_WAITING) {
                text += "\\clearpage\n";
            }
        }
        text
    }

    /// Enough for the column's figures and for each word of its head, within reason.
    fn width(&self, column: usize) -> f64 {
        let cells = || self.rows().map(|row| &row[column]);
        let details = widest(cells().filter_map(|cell| cell.brief_detail.as_ref())) * SMALL_PRINT;
        let words = self.head.iter().flat_map(|row| row[column].text.split(' '));
        let texts = cells().map(|cell| latin(&cell.marked()));
        let wanted = widest(texts.chain(words.map(latin))).max(details);
        wanted.min(match self.columns[column] {
            Kind::Prose => 14.0,
            Kind::Label if !self.columns[..column].contains(&Kind::Label) => 10.2,
            Kind::Label => 6.0,
            _ => 8.5,
        })
    }

    /// One panel, in as many parts as its length needs.
    fn tabulars(&self, columns: &[usize], widths: &[f64]) -> Vec<Block> {
        let mut head = Block::default();
        self.head.iter().for_each(|row| head.push(&self.latex_row(row, columns, widths, 'b')));
        let room = MOST_LINES.saturating_sub(head.lines + 2);

        let mut parts = Vec::new();
        for group in &self.groups {
            let mut heading = Block { latex: "\\midrule\n".to_owned(), lines: 1 };
            for line in
                latex_wrap(&group.heading, COLUMN_EMS).iter().filter(|line| !line.is_empty())
            {
                // Without width, so that it does not stretch the last column.
                let line = format!(r"\makebox[0pt][l]{{\emph{{{}}}}}", latex(line));
                heading.push(&Block { latex: line + " \\\\\n", lines: 1 });
            }
            let rows = group.rows.iter().map(|row| self.latex_row(row, columns, widths, 't'));
            for rows in pack(rows, room.saturating_sub(heading.lines)) {
                let mut part = heading.clone();
                part.push(&rows);
                parts.push(part);
            }
        }
        let alignments: String = columns.iter().map(|&at| self.alignment(at)).collect();
        let tabular = |body: Block| Block {
            latex: format!(
                r"\begin{{tabular*}}{{\linewidth}}{{@{{\extracolsep{{\fill}}}}{alignments}@{{}}}}
\toprule
{}{}\bottomrule
\end{{tabular*}}\par\smallskip
",
                head.latex, body.latex
            ),
            lines: head.lines + body.lines + 2,
        };
        pack(parts, room).into_iter().map(tabular).collect()
    }

    fn alignment(&self, column: usize) -> char {
        if self.columns[column] == Kind::Figure { 'r' } else { 'l' }
    }

    /// `anchor` says whether the cells' top or bottom lines are level.
    fn latex_row(&self, row: &[Cell], columns: &[usize], widths: &[f64], anchor: char) -> Block {
        let mut cells = Vec::new();
        let mut height = 1;
        for &at in columns {
            let text = latex_wrap(&row[at].marked(), widths[at]);
            let mut content = latex_lines(&text);
            let detail = row[at]
                .brief_detail
                .iter()
                .flat_map(|text| latex_wrap(text, widths[at] / SMALL_PRINT));
            let mut lines = text.len();
            for line in detail {
                content += &format!(r"\\[-2pt]{{\scriptsize {}}}", latex(&line));
                lines += 1;
            }
            if lines > 1 {
                let side = self.alignment(at);
                content = format!(
                    r"\begin{{tabular}}[{anchor}]{{@{{}}{side}@{{}}}}{content}\end{{tabular}}"
                );
            }
            height = height.max(lines);
            cells.push(content);
        }
        Block { latex: cells.join(" & ") + " \\\\\n", lines: height }
    }
}
