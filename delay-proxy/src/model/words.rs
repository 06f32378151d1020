//! The words of one line of a timetable, such as `at 30s cut node 2 for 10s`.

use std::time::Duration;

use super::{ParseError, parse_duration};

/// One line of a timetable: a time, and then words in any order.
///
/// Each word is taken out as it is understood, so that a reader can refuse what is left over. The
/// proxy's [`Event`](super::Event) and a run's faults are two vocabularies on this one grammar.
#[derive(Clone, Debug)]
pub struct Words(Vec<String>);

impl Words {
    /// Splits at spaces, except between a number and its unit.
    pub fn new(line: &str) -> Self {
        let mut words: Vec<String> = Vec::new();
        for word in line.split_whitespace() {
            let is_unit = matches!(word, "us" | "ms" | "s" | "m" | "min" | "h" | "%");
            match words.last_mut() {
                Some(number) if is_unit && number.ends_with(|c: char| c.is_ascii_digit()) => {
                    *number += word;
                }
                _ => words.push(word.to_owned()),
            }
        }
        Self(words)
    }

    /// Takes the time at the start of the line, with or without `at`.
    pub fn time(&mut self) -> Result<Duration, ParseError> {
        let first = self.first().filter(|word| word != "at");
        parse_duration(&first.or_else(|| self.first()).unwrap_or_default())
    }

    /// Takes the first word that is left.
    pub fn first(&mut self) -> Option<String> {
        self.find(|_| true)
    }

    /// Takes the first word that is wanted.
    pub fn find(&mut self, is_wanted: impl Fn(&str) -> bool) -> Option<String> {
        let place = self.0.iter().position(|word| is_wanted(word))?;
        Some(self.0.remove(place))
    }

    /// Takes `keyword` and the word after it, and gives that word.
    pub fn value(&mut self, keyword: &str) -> Result<Option<String>, ParseError> {
        let Some(place) = self.0.iter().position(|word| word == keyword) else { return Ok(None) };
        self.0.remove(place);
        if place == self.0.len() {
            return Err(ParseError(format!("`{keyword}` needs a value")));
        }
        Ok(Some(self.0.remove(place)))
    }

    /// Takes `keyword` and the delay after it, which has several words if it is a mixture.
    pub(super) fn delay(&mut self, keyword: &str) -> Result<Option<String>, ParseError> {
        if let Some(place) = self.0.iter().position(|word| word == keyword) {
            // Each `P% A else` is three words, and one more delay follows the last.
            let parts = self.0[place + 1..].chunks_exact(3);
            let shares = parts.take_while(|part| part[2].eq_ignore_ascii_case("else")).count();
            if shares > 0 {
                let end = self.0.len().min(place + 2 + 3 * shares);
                let mixture: Vec<_> = self.0.drain(place..end).skip(1).collect();
                return Ok(Some(mixture.join(" ")));
            }
        }
        self.value(keyword)
    }

    /// Takes `keyword` and the duration after it.
    pub fn duration(&mut self, keyword: &str) -> Result<Option<Duration>, ParseError> {
        self.value(keyword)?.as_deref().map(parse_duration).transpose()
    }
}
