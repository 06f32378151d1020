//! What the sampled cells of a column have in common.

use rustc_hash::FxHashSet;

use super::rows::{Row, counts_from};
use crate::read::listing::numeral::is_number;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Empty,
    Integer,
    /// A whole number that is written like `7.0`.
    Float,
    Fraction,
    /// A date or a time of day.
    Time,
    Word,
}

impl Kind {
    pub fn of(cell: &str) -> Self {
        let is_stamp = cell.starts_with(|c: char| c.is_ascii_digit())
            && cell.bytes().all(|byte| byte.is_ascii_digit() || b"-/:.+ TZ".contains(&byte))
            && (cell.matches(['-', '/']).count() >= 2 || cell.contains(':') && !cell.contains('.'));
        match number(cell) {
            _ if cell.is_empty() => Self::Empty,
            None if is_stamp => Self::Time,
            None => Self::Word,
            Some(value) if value.fract() != 0.0 => Self::Fraction,
            Some(_) if cell.contains(['.', ',']) => Self::Float,
            Some(_) => Self::Integer,
        }
    }

    pub fn is_whole(self) -> bool {
        matches!(self, Self::Integer | Self::Float)
    }
}

/// A cell's value, with a decimal point or comma.
pub fn number(cell: &str) -> Option<f64> {
    cell.parse().or_else(|_| cell.replace(',', ".").parse()).ok().filter(|_| is_number(cell))
}

pub struct Column<'a> {
    pub cells: Vec<&'a str>,
    distinct: FxHashSet<&'a str>,
    /// That of the median cell, so that a few odd ones do not count; but some weights are whole.
    pub kind: Kind,
}

impl<'a> Column<'a> {
    pub fn of(rows: &'a [Row], column: usize) -> Self {
        let cells: Vec<&str> = rows.iter().map(|row| row.fields.get(column)).collect();
        let mut kinds: Vec<Kind> = cells.iter().map(|cell| Kind::of(cell)).collect();
        kinds.sort_unstable();
        let median = kinds.get(kinds.len() / 2).copied().unwrap_or(Kind::Empty);
        let fractions = kinds.iter().filter(|&&kind| kind == Kind::Fraction).count();
        let kind =
            if median.is_whole() && 10 * fractions > kinds.len() { Kind::Fraction } else { median };
        Self { distinct: cells.iter().copied().collect(), cells, kind }
    }

    pub fn never_repeats(&self) -> bool {
        self.distinct.len() == self.cells.len()
    }

    pub fn counts_rows(&self) -> bool {
        (0..=1).any(|first| counts_from(first, self.cells.iter().copied()))
    }

    /// The share of the two columns' values that are in both.
    pub fn overlap(&self, other: &Self) -> f64 {
        let shared = self.distinct.intersection(&other.distinct).count();
        shared as f64 / (self.distinct.len() + other.distinct.len() - shared).max(1) as f64
    }

    pub fn numbers(&self) -> impl Iterator<Item = f64> {
        self.cells.iter().filter_map(|cell| number(cell))
    }

    pub fn highest(&self) -> f64 {
        self.numbers().fold(f64::NEG_INFINITY, f64::max)
    }

    pub fn lowest(&self) -> f64 {
        self.numbers().fold(f64::INFINITY, f64::min)
    }

    /// Whether both could be drawn from one set of nodes. In a sample of a large graph few nodes
    /// recur, so numbers need only reach much the same height.
    pub fn is_like(&self, other: &Self) -> bool {
        let highest = [self.highest(), other.highest()];
        let same_range =
            self.kind.is_whole() && 2.0 * highest[0] > highest[1] && 2.0 * highest[1] > highest[0];
        self.kind == other.kind && (same_range || self.overlap(other) >= 0.25)
    }

    /// Whether some row has the same cell in both.
    pub fn meets(&self, other: &Self) -> bool {
        self.cells.iter().zip(&other.cells).any(|(a, b)| a == b)
    }

    /// Whether every row has the lower number here.
    pub fn is_below(&self, other: &Self) -> bool {
        self.kind.is_whole() && self.numbers().zip(other.numbers()).all(|(a, b)| a < b)
    }
}
