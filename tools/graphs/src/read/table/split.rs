//! Splits a row into fields.

use std::ops::Range;

use csv_core::{ReadFieldResult, ReaderBuilder, Terminator};

use crate::error::{Parsed, Problem};
use crate::limits::LINE_BYTES;
use crate::read::args::Delimiter;
use crate::read::input::Lines;
use crate::read::listing::numeral::is_number;

/// The fields of one row, trimmed and unquoted, up to the last that is not empty.
#[derive(Clone, Default, PartialEq)]
pub struct Fields {
    text: String,
    ranges: Vec<Range<usize>>,
    /// networkx's `{'weight': 2}` at the end of the row.
    attributes: String,
}

impl Fields {
    /// The fields of a row that is all on one line.
    pub fn of(line: &str, delimiter: Delimiter) -> Self {
        let mut splitter = Splitter::new(delimiter);
        splitter.start(line);
        splitter.fields
    }

    pub fn len(&self) -> usize {
        self.ranges.len()
    }

    /// The field in this column; empty if there is none.
    #[inline]
    pub fn get(&self, column: usize) -> &str {
        self.ranges.get(column).map_or("", |range| &self.text[range.clone()])
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> + Clone {
        (0..self.len()).map(|column| self.get(column))
    }

    pub fn filled(&self) -> impl Iterator<Item = &str> + Clone {
        self.iter().filter(|field| !field.is_empty())
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.iter().position(|field| field.eq_ignore_ascii_case(name))
    }

    /// The names and the values of networkx's attributes.
    pub fn attributes(&self) -> impl Iterator<Item = (&str, &str)> {
        self.attributes.split(['{', ',', '}']).filter_map(|entry| {
            let (name, value) = entry.split_once(':')?;
            // numpy prints its numbers as `np.float64(2.5)`.
            let value = value.trim().trim_end_matches(')').rsplit('(').next()?;
            Some((name.trim_matches([' ', '\'', '"']), value))
        })
    }

    /// Ends the field that was last added to the text.
    #[inline]
    fn close(&mut self, keeps_spaces: bool) {
        let mut start = self.ranges.last().map_or(0, |range| range.end);
        let field = &self.text.as_bytes()[start..];
        let is_bare = [field.first(), field.last()].into_iter().flatten().all(u8::is_ascii_graphic);
        if !is_bare && !keeps_spaces {
            self.text.truncate(start + self.text[start..].trim_end().len());
            start = self.text.len() - self.text[start..].trim_start().len();
        }
        self.ranges.push(start..self.text.len());
    }
}

/// Leaves quoted fields to the CSV parser. Around them it allows what CSV does not: runs of
/// spaces, comments, and Python's tuples and dictionaries.
pub struct Splitter {
    pub fields: Fields,
    /// Whether spaces at the ends of a quoted field belong to it. People leave them by accident.
    pub keeps_spaces: bool,
    delimiter: Delimiter,
    csv: csv_core::Reader,
    unquoted: Vec<u8>,
}

impl Splitter {
    pub fn new(delimiter: Delimiter) -> Self {
        let [one, other] = delimiter.bytes();
        let terminator = Terminator::Any(if one == other { b'\n' } else { other });
        let csv = ReaderBuilder::new().delimiter(one).terminator(terminator).build();
        Self { fields: Fields::default(), keeps_spaces: false, delimiter, csv, unquoted: vec![] }
    }

    /// Splits the next row that holds anything, and returns the line on which it starts.
    pub fn next_row(&mut self, lines: &mut Lines) -> Parsed<Option<u64>> {
        while let Some(line) = lines.next_content()? {
            let number = line.number;
            if !self.start(line.text) {
                self.finish_row(lines)?;
            }
            if self.fields.len() > 0 {
                return Ok(Some(number));
            }
        }
        Ok(None)
    }

    /// Starts a row. Returns false if a quote is still open at the end of the line.
    pub fn start(&mut self, line: &str) -> bool {
        let line = without_comment(line);
        self.fields.text.clear();
        self.fields.ranges.clear();
        self.fields.attributes.clear();
        // Files typed by hand mix tabs with spaces.
        let is_typed = self.delimiter == Delimiter::Tab
            && !line.contains('\t')
            && line.split_whitespace().all(is_number);
        self.push_all(line, if is_typed { Delimiter::Space } else { self.delimiter })
    }

    /// Continues a row whose quote was open.
    pub fn resume(&mut self, line: &str) -> bool {
        self.push_quoted(line).is_some_and(|rest| self.push_all(rest, self.delimiter))
    }

    /// Reads on until the row's open quote is closed.
    pub fn finish_row(&mut self, lines: &mut Lines) -> Parsed<()> {
        let first_line = lines.number();
        while let Some(line) = lines.next()?.filter(|_| self.fields.text.len() <= LINE_BYTES) {
            if self.resume(line.text) {
                return Ok(());
            }
        }
        Err(Problem::at(first_line, "a quote is never closed"))
    }

    fn push_all(&mut self, mut rest: &str, delimiter: Delimiter) -> bool {
        let spaced = delimiter == Delimiter::Space;
        let [one, other] = delimiter.bytes();
        loop {
            if !rest.as_bytes().first().is_none_or(u8::is_ascii_graphic) {
                rest =
                    rest.trim_start_matches(|c: char| c.is_whitespace() && (spaced || c != '\t'));
            }
            let after_ends = self.fields.len() >= 2;
            match rest.as_bytes() {
                [] => break,
                [b'{', ..] if after_ends && (spaced || rest.trim_end().ends_with('}')) => {
                    self.fields.attributes.push_str(rest);
                    break;
                }
                [b'#' | b'%', ..] | [b'/', b'/', ..] if spaced && after_ends => break,
                [b'#'] | [b'#', b' ', ..] if spaced => break,
                [b'"', ..] => {
                    self.csv.reset();
                    let Some(after) = self.push_quoted(rest) else { return false };
                    rest = after;
                }
                bytes => {
                    let from = if bytes[0] == b'(' { tuple_length(bytes) } else { 0 };
                    let length = bytes[from..].iter().position(|&b| b == one || b == other);
                    let end = length.map_or(rest.len(), |length| from + length);
                    self.fields.text.push_str(&rest[..end]);
                    self.fields.close(false);
                    rest = rest.get(end + 1..).unwrap_or_default();
                }
            }
        }
        while self.fields.ranges.pop_if(|range| range.start == range.end).is_some() {}
        true
    }

    /// Returns what follows the field, unless its quote stays open.
    fn push_quoted<'a>(&mut self, text: &'a str) -> Option<&'a str> {
        self.unquoted.resize(self.unquoted.len().max(text.len() + 1), 0);
        let mut result = ReadFieldResult::InputEmpty;
        let mut taken = 0;
        if !text.is_empty() {
            let written;
            (result, taken, written) = self.csv.read_field(text.as_bytes(), &mut self.unquoted);
            self.fields.text.push_str(&String::from_utf8_lossy(&self.unquoted[..written]));
        }
        if result == ReadFieldResult::InputEmpty {
            // The line is over, and so is the field unless a delimiter would be part of it.
            (result, _, _) = self.csv.read_field(&self.delimiter.bytes()[..1], &mut self.unquoted);
        }
        if result == ReadFieldResult::InputEmpty {
            self.fields.text.push('\n');
            return None;
        }
        self.fields.close(self.keeps_spaces);
        Some(&text[taken..])
    }
}

/// networkx names the nodes of a grid `(0, 1)`, and writes them without quotes. 0 if it is no tuple.
fn tuple_length(bytes: &[u8]) -> usize {
    let mut depth = 0;
    let end = bytes.iter().take(256).position(|&byte| {
        depth += i32::from(byte == b'(') - i32::from(byte == b')');
        depth == 0
    });
    end.unwrap_or(0)
}

/// Cuts the comment off `a,b # note`, and leaves `a,Flat # 5` whole.
fn without_comment(line: &str) -> &str {
    let Some((row, comment)) = line.split_once('#') else { return line };
    let is_note = comment.starts_with(' ') && !comment.trim_start().starts_with(char::is_numeric);
    if is_note && row.ends_with([' ', '\t']) && !row.contains('"') { row } else { line }
}
