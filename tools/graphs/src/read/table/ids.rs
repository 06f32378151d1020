//! Watches a table's ids for the marks of a bad row or a careless export.

use std::borrow::Cow;

use super::brackets::{CLOSERS, OPENERS};
use crate::error::{Parsed, Problem, excerpt};
use crate::read::args::Ids;
use crate::read::listing::numeral::{is_whole, without_exponent};

/// Spreadsheets round a number of more digits than this when they save it with an exponent.
const SPREADSHEET_DIGITS: usize = 11;

pub fn is_spreadsheet_error(cell: &str) -> bool {
    matches!(cell, "#N/A" | "#REF!" | "#VALUE!" | "#NAME?" | "#DIV/0!" | "#NUM!" | "#NULL!")
}

/// Refuses ids that are left over from a printed list or frame.
pub fn refuse_syntax(ids: [&str; 2]) -> Result<(), String> {
    for (id, other) in [(ids[0], ids[1]), (ids[1], ids[0])] {
        let fault = match id.as_bytes() {
            b".." | b"..." => "stands for rows that were left out in print; save the whole table",
            [b'(' | b'[' | b'{', ..] if !id.contains(CLOSERS) => {
                "opens a bracket that it does not close"
            }
            [.., b')' | b']' | b'}'] if !id.contains(OPENERS) => {
                "closes a bracket that it did not open"
            }
            [b'(' | b'[' | b'{', .., b')' | b']' | b'}']
                if id.contains(',') && !other.starts_with(OPENERS) =>
            {
                "is a list beside a plain name; write one edge on each line, as `A B` or `A B WEIGHT`"
            }
            _ => continue,
        };
        return Err(format!("{} {fault}", excerpt(id)));
    }
    Ok(())
}

#[derive(Default)]
pub struct IdCheck {
    /// The user said that any text is an id.
    trusting: bool,
    rows: usize,
    /// The rows with an id that is no whole number.
    wordy_rows: usize,
    /// How many rows from the first on hold a whole number and then a word.
    labelled_rows: usize,
    first_word: Option<(u64, String)>,
}

impl IdCheck {
    pub fn new(ids: Option<Ids>) -> Self {
        Self { trusting: ids == Some(Ids::Text), ..Self::default() }
    }

    /// The names under which a row's two ids enter the graph.
    #[inline]
    pub fn check<'a>(&mut self, ids: [&'a str; 2], line: u64) -> Parsed<[Cow<'a, str>; 2]> {
        self.rows += 1;
        if ids.iter().all(|id| id.bytes().all(|byte| byte.is_ascii_digit())) {
            return Ok(ids.map(Cow::from));
        }
        let at_line = |message| Problem::at(line, message);
        if !self.trusting {
            refuse_syntax(ids).map_err(at_line)?;
        }
        let names = [self.name(ids[0]).map_err(at_line)?, self.name(ids[1]).map_err(at_line)?];
        if let Some(word) = names.iter().find(|name| !is_whole(name)) {
            self.wordy_rows += 1;
            if self.labelled_rows + 1 == self.rows && is_whole(&names[0]) {
                self.labelled_rows += 1;
            }
            self.first_word.get_or_insert_with(|| (line, excerpt(word)));
        }
        Ok(names)
    }

    fn name<'a>(&self, id: &'a str) -> Result<Cow<'a, str>, String> {
        if self.trusting {
            return Ok(id.into());
        }
        let harm = match without_exponent(id) {
            Some(digits) if digits.len() > SPREADSHEET_DIGITS && id.contains('E') => "rounded",
            Some(digits) => return Ok(digits.into()),
            None if is_spreadsheet_error(id) => "lost",
            None => return Ok(id.into()),
        };
        let id = excerpt(id);
        Err(format!(
            "{id} is an id that a spreadsheet has {harm}; if it is a node, pass --ids text"
        ))
    }

    pub fn met_words(&self) -> bool {
        self.wordy_rows > 0
    }

    /// A word among whole numbers may be a node, but also a bad row, a total or a label.
    pub fn refuse_stray_words(&self) -> Parsed<()> {
        let Self { trusting: false, rows, wordy_rows, labelled_rows, .. } = *self else {
            return Ok(());
        };
        let Some((line, word)) = &self.first_word else { return Ok(()) };
        // The edges may have a header of their own.
        let message = if labelled_rows > 1 && wordy_rows <= labelled_rows + 1 && wordy_rows < rows {
            format!("{labelled_rows} rows list nodes with their labels; keep only the edges")
        } else if 2 * wordy_rows < rows {
            format!("{word} stands among whole numbers; if it is a node, pass --ids text")
        } else {
            return Ok(());
        };
        Err(Problem::at(*line, message))
    }
}
