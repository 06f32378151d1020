//! Splits the rows of edge lists and adjacency lists into fields.

use std::cmp::Reverse;
use std::ops::Range;

use super::lines::{Line, Sample};
use super::numeral::is_number;
use super::preamble::names_ends;

/// What separates fields. Where two could, the earlier is the likelier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Delimiter {
    #[value(alias = "\t", alias = "\\t")]
    Tab,
    #[value(alias = ";")]
    Semicolon,
    #[value(alias = ",")]
    Comma,
    #[value(alias = "|")]
    Pipe,
    /// Any run of spaces and tabs.
    #[value(alias = " ")]
    Space,
}

impl Delimiter {
    const ALL: [Self; 5] = [Self::Tab, Self::Semicolon, Self::Comma, Self::Pipe, Self::Space];

    /// The one that a known header uses, or else most of the sample's rows.
    pub fn of(sample: &Sample) -> Self {
        let mut votes = [0; Self::ALL.len()];
        let mut fields = Fields::default();
        for line in sample.lines().filter(|line| line.is_content()).take(SAMPLE_ROWS) {
            let spaced = is_spaced_despite_punctuation(line.text, &mut fields);
            let mut candidates = Self::ALL.into_iter().filter(|&one| !spaced || one == Self::Space);
            let unquoted = line.text.split('"').step_by(2).collect::<Vec<_>>().join("_");
            let separates = |&delimiter: &Self| {
                fields.split_by(&unquoted, delimiter) && fields.filled().count() >= 2
            };
            match candidates.find(separates) {
                Some(delimiter) if delimiter != Self::Space && names_ends(&fields) => {
                    return delimiter;
                }
                Some(delimiter) => votes[delimiter as usize] += 1,
                None => {}
            }
        }
        let best = Self::ALL.into_iter().min_by_key(|&one| Reverse(votes[one as usize]));
        best.filter(|&best| votes[best as usize] > 0).unwrap_or(Self::Space)
    }

    pub fn plural(self) -> &'static str {
        ["tabs", "semicolons", "commas", "pipes", "spaces"][self as usize]
    }

    fn bytes(self) -> [u8; 2] {
        [*b"\t\t", *b";;", *b",,", *b"||", *b" \t"][self as usize]
    }
}

/// Rows such as `1 2 a;b`, `a b 0,5`, `a b {'x': 1, 'y': 2}` and `(0, 1) (0, 2)`.
fn is_spaced_despite_punctuation(line: &str, fields: &mut Fields) -> bool {
    fields.split(line, Delimiter::Space);
    let ends = [fields.get(0), fields.get(1)];
    let plain = ends.iter().all(|end| !end.contains([',', ';', '|']));
    let numbers = ends.into_iter().all(is_number);
    let annotated = line.contains(" {") || (fields.len() == 3 && is_number(fields.get(2)));
    let tuples = ends.iter().all(|end| end.starts_with('(') && end.ends_with(')'));
    let space_first = line.trim().chars().find(|c| c.is_whitespace()) == Some(' ');
    space_first && (tuples || (plain && (numbers || (annotated && !line.contains('\t')))))
}

/// Cuts the comment off `a,b # note`, and leaves `a,Flat # 5` whole.
fn without_comment(line: &str) -> &str {
    let Some((row, comment)) = line.split_once('#') else { return line };
    let is_note = comment.starts_with(' ') && !comment.trim_start().starts_with(char::is_numeric);
    if is_note && row.ends_with([' ', '\t']) && !row.contains('"') { row } else { line }
}

const SAMPLE_ROWS: usize = 2000;

/// A row of the sample.
pub struct Row<'a> {
    pub line: Line<'a>,
    pub fields: Fields,
}

/// The first rows that hold anything.
pub fn rows(sample: &Sample, delimiter: Delimiter) -> Vec<Row<'_>> {
    let mut lines = sample.lines();
    let mut rows = Vec::new();
    while let Some(line) = lines.find(|line| line.is_content()).filter(|_| rows.len() < SAMPLE_ROWS)
    {
        let mut fields = Fields::default();
        let mut closed = fields.split(line.text, delimiter);
        while !closed && let Some(more) = lines.next() {
            closed = fields.resume(more.text, delimiter);
        }
        if fields.len() > 0 {
            rows.push(Row { line, fields });
        }
    }
    rows
}

/// The median number of fields; 0 without rows.
pub fn usual_width(rows: &[Row]) -> usize {
    let mut widths: Vec<usize> = rows.iter().map(|row| row.fields.len()).collect();
    widths.sort_unstable();
    widths.get(widths.len() / 2).copied().unwrap_or(0)
}

/// The fields of one row, trimmed and unquoted, up to the last that is not empty.
#[derive(Default, PartialEq)]
pub struct Fields {
    text: String,
    ranges: Vec<Range<usize>>,
}

impl Fields {
    pub fn len(&self) -> usize {
        self.ranges.len()
    }

    /// The field in this column; empty if there is none.
    #[inline]
    pub fn get(&self, column: usize) -> &str {
        self.ranges.get(column).map_or("", |range| &self.text[range.clone()])
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).map(|column| self.get(column))
    }

    pub fn filled(&self) -> impl Iterator<Item = &str> {
        self.iter().filter(|field| !field.is_empty())
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.iter().position(|field| field.eq_ignore_ascii_case(name))
    }

    /// Starts a row. Returns false if a quote is still open at the end of the line.
    pub fn split(&mut self, line: &str, delimiter: Delimiter) -> bool {
        let line = without_comment(line);
        // Files typed by hand mix tabs with spaces.
        let typed = delimiter == Delimiter::Tab
            && !line.contains('\t')
            && line.split_whitespace().all(is_number);
        self.split_by(line, if typed { Delimiter::Space } else { delimiter })
    }

    /// Continues a row whose quote was open.
    pub fn resume(&mut self, line: &str, delimiter: Delimiter) -> bool {
        self.text.push('\n');
        self.close_quote(line, delimiter).is_some_and(|rest| self.push_all(rest, delimiter))
    }

    pub fn byte_count(&self) -> usize {
        self.text.len()
    }

    fn split_by(&mut self, line: &str, delimiter: Delimiter) -> bool {
        self.text.clear();
        self.ranges.clear();
        self.push_all(line, delimiter)
    }

    fn push_all(&mut self, mut rest: &str, delimiter: Delimiter) -> bool {
        let spaced = delimiter == Delimiter::Space;
        loop {
            if !rest.as_bytes().first().is_none_or(u8::is_ascii_graphic) {
                rest =
                    rest.trim_start_matches(|c: char| c.is_whitespace() && (spaced || c != '\t'));
            }
            let after_ends = self.len() >= 2;
            match rest.as_bytes() {
                [] => break,
                // A comment, or networkx's dictionary of attributes.
                [b'#' | b'%' | b'{', ..] | [b'/', b'/', ..] if spaced && after_ends => break,
                [b'#'] | [b'#', b' ', ..] if spaced => break,
                [b'"', ..] => match self.close_quote(&rest[1..], delimiter) {
                    Some(after) => rest = after,
                    None => return false,
                },
                bytes => {
                    // networkx names the nodes of a grid `(0, 1)`.
                    let tuple = spaced && bytes[0] == b'(';
                    let inside =
                        if tuple { bytes.iter().take(64).position(|&b| b == b')') } else { None };
                    rest = self.push_until_delimiter(rest, inside.unwrap_or(0), delimiter);
                }
            }
        }
        while self.ranges.pop_if(|range| range.start == range.end).is_some() {}
        true
    }

    /// Takes quoted text. Returns what follows the field, unless the quote stays open.
    fn close_quote<'a>(&mut self, mut rest: &'a str, delimiter: Delimiter) -> Option<&'a str> {
        while let Some((inside, after)) = rest.split_once('"') {
            self.text.push_str(inside);
            let Some(after) = after.strip_prefix('"') else {
                return Some(self.push_until_delimiter(after, 0, delimiter));
            };
            self.text.push('"');
            rest = after;
        }
        self.text.push_str(rest);
        None
    }

    /// Ends the field at the first delimiter from byte `from` on, and returns what follows it.
    fn push_until_delimiter<'a>(
        &mut self,
        rest: &'a str,
        from: usize,
        delimiter: Delimiter,
    ) -> &'a str {
        let [one, other] = delimiter.bytes();
        let length = rest.as_bytes()[from..].iter().position(|&byte| byte == one || byte == other);
        let end = length.map_or(rest.len(), |length| from + length);
        let mut start = self.ranges.last().map_or(0, |range| range.end);
        self.text.push_str(&rest[..end]);
        let field = &self.text.as_bytes()[start..];
        if ![field.first(), field.last()].into_iter().flatten().all(u8::is_ascii_graphic) {
            self.text.truncate(start + self.text[start..].trim_end().len());
            start = self.text.len() - self.text[start..].trim_start().len();
        }
        self.ranges.push(start..self.text.len());
        rest.get(end + 1..).unwrap_or_default()
    }
}
