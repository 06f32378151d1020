//! Numbered lines of bounded length, whatever the line ending.

use std::io::Read;
use std::ops::Range;

use super::decode::{Input, Text};
use crate::error::{Parsed, Problem, excerpt};
use crate::limits::{LINE_BYTES, Limit, TEXT_BYTES};

const BLOCK_BYTES: usize = 256 << 10;

pub struct Lines<'a> {
    input: Input<'a>,
    /// Whole lines; those from `position` on are unread.
    block: String,
    position: usize,
    /// The start of the line that follows the block.
    rest: Vec<u8>,
    ended: bool,
    bytes: u64,
    number: u64,
}

#[derive(Clone, Copy)]
pub struct Line<'a> {
    pub number: u64,
    pub text: &'a str,
}

/// The first lines of a file, from which its format and layout are told.
pub struct Sample {
    lines: Vec<String>,
    pub is_whole_file: bool,
}

impl Sample {
    pub fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        self.lines.iter().zip(1..).map(|(text, number)| Line { number, text })
    }
}

impl<'a> Lines<'a> {
    pub fn new(text: Text<'a>) -> Self {
        Self {
            input: text.input,
            block: String::new(),
            position: 0,
            rest: Vec::new(),
            ended: false,
            bytes: 0,
            number: 0,
        }
    }

    /// Looks at the start of the file without consuming it. Call it first.
    pub fn sample(&mut self) -> Parsed<Sample> {
        self.refill()?;
        let mut lines = Vec::new();
        while self.position < self.block.len() {
            let range = self.take_line();
            lines.push(self.line(range).text.to_owned());
        }
        self.position = 0;
        self.number = 0;
        Ok(Sample { lines, is_whole_file: self.ended })
    }

    pub fn next(&mut self) -> Parsed<Option<Line<'_>>> {
        Ok(self.advance()?.map(|range| self.line(range)))
    }

    /// The next line that is neither blank nor a comment.
    pub fn next_content(&mut self) -> Parsed<Option<Line<'_>>> {
        self.next_where(|line| line.is_content())
    }

    pub fn next_where(&mut self, wanted: impl Fn(Line) -> bool) -> Parsed<Option<Line<'_>>> {
        while let Some(range) = self.advance()? {
            if wanted(self.line(range.clone())) {
                return Ok(Some(self.line(range)));
            }
        }
        Ok(None)
    }

    /// The number of the line last read.
    pub fn number(&self) -> u64 {
        self.number
    }

    fn line(&self, range: Range<usize>) -> Line<'_> {
        // Files that were joined end to end have byte-order marks within.
        Line { number: self.number, text: self.block[range].trim_start_matches('\u{feff}') }
    }

    fn advance(&mut self) -> Parsed<Option<Range<usize>>> {
        if self.position == self.block.len() {
            self.refill()?;
        }
        Ok((!self.block.is_empty()).then(|| self.take_line()))
    }

    fn take_line(&mut self) -> Range<usize> {
        let start = self.position;
        let unread = &self.block.as_bytes()[start..];
        let length = unread.iter().position(is_line_end).unwrap_or(unread.len());
        self.position += match unread[length..] {
            [] => length,
            // Python's csv module writes this on Windows.
            [b'\r', b'\r', b'\n', ..] => length + 3,
            [b'\r', b'\n', ..] => length + 2,
            _ => length + 1,
        };
        self.number += 1;
        start..start + length
    }

    fn refill(&mut self) -> Parsed<()> {
        let whole_lines = self.read_past_a_line_end()?;
        let bytes = &self.rest[..whole_lines];
        if bytes.contains(&0) {
            let before = bytes.iter().take_while(|&&byte| byte != 0);
            let line = self.number + 1 + before.filter(|&&byte| byte == b'\n').count() as u64;
            let message = "a zero byte: the file is damaged, is not text, or is UTF-16 without \
                           a byte-order mark and needs --encoding utf-16le or utf-16be";
            return Err(Problem::at(line, message));
        }
        self.block.clear();
        self.position = 0;
        self.block.push_str(str::from_utf8(bytes).map_err(Problem::new)?);
        // Old Windows tools end a file with Ctrl-Z.
        if self.ended && self.block.ends_with('\x1a') {
            self.block.pop();
        }
        self.rest.drain(..whole_lines);
        Ok(())
    }

    /// Reads on into `rest`, and returns how much of it is whole lines.
    fn read_past_a_line_end(&mut self) -> Parsed<usize> {
        let problem = |message: String| Problem::at(self.number + 1, message);
        while !self.ended {
            let searched = self.rest.len().saturating_sub(2);
            let mut block = self.input.by_ref().take(BLOCK_BYTES as u64);
            let count = block.read_to_end(&mut self.rest).map_err(Problem::new)?;
            self.ended = count < BLOCK_BYTES;
            self.bytes += count as u64;
            if self.bytes > TEXT_BYTES {
                let limit = TEXT_BYTES >> 30;
                return Err(problem(format!("the text is longer than the limit of {limit} GiB")));
            }
            let fresh = &self.rest[searched..];
            if searched + fresh.iter().position(is_line_end).unwrap_or(fresh.len()) > LINE_BYTES {
                let limit = LINE_BYTES >> 20;
                return Err(problem(format!("the line is longer than the limit of {limit} MiB")));
            }
            // A carriage return near the end may yet be followed by its line feed.
            let last_end = fresh
                .iter()
                .rposition(|&byte| byte == b'\n')
                .or_else(|| fresh[..fresh.len().saturating_sub(2)].iter().rposition(is_line_end));
            if let Some(last_end) = last_end.filter(|_| !self.ended) {
                return Ok(searched + last_end + 1);
            }
        }
        Ok(self.rest.len())
    }
}

fn is_line_end(byte: &u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

/// A file that went through a spreadsheet has commas or semicolons for its spaces.
fn is_separator(c: char) -> bool {
    c.is_whitespace() || c == ',' || c == ';'
}

impl<'a> Line<'a> {
    pub fn is_comment(self) -> bool {
        match self.text.trim_start().as_bytes() {
            [b'#' | b'%', ..] | [b'/', b'/', ..] | [b'`', b'`', b'`', ..] => true,
            // A spreadsheet quotes a comment that holds a comma.
            [b'"', b'#' | b'%', b' ', ..] => true,
            _ => false,
        }
    }

    pub fn is_content(self) -> bool {
        !self.text.trim_start_matches(is_separator).is_empty() && !self.is_comment()
    }

    /// The words before any comment.
    pub fn words(self) -> impl Iterator<Item = &'a str> {
        let words = self.text.split(is_separator).filter(|word| !word.is_empty());
        words.take_while(|word| !word.starts_with(['#', '%']))
    }

    /// The word in this place, from 0, with a decimal comma left in it.
    pub fn weight(self, place: usize) -> Option<&'a str> {
        let mut spaced = self.text.split([' ', '\t', ';']).filter(|word| !word.is_empty());
        let word = self.words().nth(place)?;
        spaced.nth(place).filter(|longer| longer.starts_with(word)).or(Some(word))
    }

    /// The words of a comment, after its mark.
    pub fn comment_words(self) -> Vec<&'a str> {
        Self { text: self.text.trim_start_matches([' ', '#', '%']), ..self }.words().collect()
    }

    pub fn problem(self, message: impl ToString) -> Problem {
        Problem::at(self.number, message)
    }

    pub fn expected(self, what: &str, found: Option<&str>) -> Problem {
        let found = found.map_or("the end of the line".to_owned(), excerpt);
        self.problem(format!("expected {what}, found {found}"))
    }

    pub fn whole_number(self, word: Option<&str>, what: &str) -> Parsed<u64> {
        word.and_then(|word| word.parse().ok()).ok_or_else(|| self.expected(what, word))
    }

    /// A count in a header, which must be within its limit.
    pub fn count(self, word: Option<&str>, what: &str, limit: Limit) -> Parsed<usize> {
        let count = self.whole_number(word, what)?;
        limit.check(count).map_err(|message| self.problem(format!("the header's {message}")))
    }

    /// The next two words, as nodes that the file counts from 1.
    pub fn edge(
        self,
        words: &mut impl Iterator<Item = &'a str>,
        nodes: usize,
    ) -> Parsed<(u32, u32)> {
        Ok((self.node(words.next(), nodes)?, self.node(words.next(), nodes)?))
    }

    /// A node that the file counts from 1, counted from 0.
    pub fn node(self, word: Option<&str>, nodes: usize) -> Parsed<u32> {
        match self.whole_number(word, "a node number")? {
            node if (1..=nodes as u64).contains(&node) => Ok(node as u32 - 1),
            node => Err(self.problem(format!("node {node} is outside the range 1 to {nodes}"))),
        }
    }
}
