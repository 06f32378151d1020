//! Watches a table's ids for the marks of a bad row or a careless export.

use std::borrow::Cow;

use super::Row;
use crate::error::{Parsed, Problem, excerpt};
use crate::read::args::Ids;
use crate::read::listing::numeral::{is_whole, without_exponent};

/// Spreadsheets round a number of more digits than this when they save it with an exponent.
const SPREADSHEET_DIGITS: usize = 11;

pub fn is_spreadsheet_error(cell: &str) -> bool {
    matches!(cell, "#N/A" | "#REF!" | "#VALUE!" | "#NAME?" | "#DIV/0!" | "#NUM!" | "#NULL!")
}

pub fn refuse_syntax_in(row: &Row, ends: [usize; 2]) -> Parsed<()> {
    let ids = ends.map(|column| row.fields.get(column));
    refuse_syntax(ids).map_err(|message| row.line.problem(message))
}

/// Refuses ids that are left over from a printed list or frame.
fn refuse_syntax(ids: [&str; 2]) -> Result<(), String> {
    const OPENERS: [char; 3] = ['(', '[', '{'];
    const CLOSERS: [char; 3] = [')', ']', '}'];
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

pub struct IdCheck {
    /// The user said that any text is an id.
    trusting: bool,
    rows: usize,
    /// The rows with an id that is no whole number.
    wordy_rows: usize,
    first_word: Option<(u64, String)>,
}

impl IdCheck {
    pub fn new(ids: Option<Ids>) -> Self {
        Self { trusting: ids == Some(Ids::Text), rows: 0, wordy_rows: 0, first_word: None }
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

    /// A rare word among numbers is more likely a bad row, or a total, than a node.
    pub fn refuse_stray_words(&self) -> Parsed<()> {
        let rare = self.wordy_rows == 1 || self.wordy_rows * 10 <= self.rows;
        match self.word_among_numbers() {
            Some((line, what)) if rare => Err(Problem::at(line, what)),
            _ => Ok(()),
        }
    }

    pub fn warning(&self) -> Option<String> {
        self.word_among_numbers().map(|(line, what)| format!("line {line}: {what}"))
    }

    fn word_among_numbers(&self) -> Option<(u64, String)> {
        let (line, word) = self.first_word.as_ref()?;
        let what = format!("{word} stands among whole numbers; if it is a node, pass --ids text");
        (!self.trusting && 2 * self.wordy_rows < self.rows).then_some((*line, what))
    }
}
