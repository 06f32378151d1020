//! What an edge list's cells say against taking two columns as the ends, where no name vouches
//! for them. It only ever refuses a file, and never picks other columns.

use super::profile::{Column, Kind};
use super::rows::Row;
use crate::error::excerpt;
use crate::read::args::Delimiter;

/// Fewer rows than this may be in order, or free of repeats, by chance.
const TELLING_ROWS: usize = 8;

const UNCLEAR: &str = "cannot tell which two columns hold an edge's ends";

fn unclear() -> String {
    format!("{UNCLEAR}; name them with --columns, by name or counted from 1")
}

fn either(likelier: [usize; 2], other: [usize; 2]) -> String {
    let [likelier, other] =
        [likelier, other].map(|[a, b]| format!("--columns {},{}", a + 1, b + 1));
    format!("{UNCLEAR}; pass {likelier} or {other}")
}

pub struct Evidence<'a> {
    pub body: &'a [Row<'a>],
    pub ends: [usize; 2],
    pub width: usize,
}

impl Evidence<'_> {
    fn column(&self, column: usize) -> Column<'_> {
        Column::of(self.body, column)
    }

    /// For ends whose names speak against them.
    pub fn advice(&self) -> String {
        self.next_pair().map_or_else(unclear, |pair| either(pair, self.ends))
    }

    /// The first two neighbouring columns after the first end that could hold nodes of one kind.
    fn next_pair(&self) -> Option<[usize; 2]> {
        let pairs = || (self.ends[1]..self.width.saturating_sub(1).min(16)).map(|a| [a, a + 1]);
        let is_one_kind = |pair: &[usize; 2]| {
            let [a, b] = pair.map(|column| self.column(column).kind);
            a == b && (a.is_whole() || a == Kind::Word)
        };
        let is_one_set = |&[a, b]: &[usize; 2]| self.column(a).is_like(&self.column(b));
        pairs().filter(is_one_kind).find(is_one_set).or_else(|| pairs().find(is_one_kind))
    }

    /// A word after the ends may be the rest of a name, or the node after a relation.
    pub fn split_names(&self, delimiter: Delimiter, has_names: bool) -> Option<String> {
        let [first, second] = self.ends.map(|column| self.column(column));
        let third = self.column(self.ends[1] + 1);
        let overlap = first.overlap(&second);
        let has_relation = second.kind == Kind::Word
            && first.kind == third.kind
            && second.overlap(&third) == 0.0
            && (first.overlap(&third) > overlap || first.kind != Kind::Word);
        if has_relation && (self.width == self.ends[1] + 2 || has_names) {
            return Some(either([self.ends[0], self.ends[1] + 1], self.ends));
        }
        if has_relation && self.column(self.ends[1] + 2).overlap(&first) > 0.0 {
            return Some(super::sif::MAY_BE_RELATION.to_owned());
        }
        let is_cut = delimiter == Delimiter::Space || overlap == 0.0 || has_relation;
        let has_words = first.kind == Kind::Word && third.kind == Kind::Word;
        (is_cut && !has_names && has_words).then(|| part_of_a_name(third.cells[0], delimiter))
    }

    /// A row's number or its time may come before the ends.
    pub fn other_ends(&self) -> Option<String> {
        let [first, second] = self.ends.map(|column| self.column(column));
        let is_measure = |end: &Column, other: &Column| match end.kind {
            Kind::Time => self.width > self.ends[1] + 1,
            Kind::Fraction => !matches!(other.kind, Kind::Float | Kind::Fraction),
            _ => false,
        };
        if is_measure(&first, &second) || is_measure(&second, &first) {
            return Some(self.advice());
        }
        let Some(pair) = self.next_pair() else {
            let has_third = self.column(self.ends[1] + 1).kind == Kind::Integer;
            return (first.counts_rows() && first.kind != second.kind && has_third).then(unclear);
        };
        let rivals = pair.map(|column| self.column(column));
        let ends = [first, second];
        let is_other_kind = ends[0].kind != ends[1].kind
            && (rivals[0].kind == Kind::Word || rivals[0].is_like(&rivals[1]));
        // Columns further off are often two measures, such as the start and the end of a contact.
        let is_contender = pair[0] == self.ends[1] || ends[0].overlap(&ends[1]) == 0.0;
        let is_doubtful = is_other_kind
            || self.may_number_rows(&ends, &rivals)
            || (is_contender && self.fit_better(&rivals, &ends));
        is_doubtful.then(|| either(pair, self.ends))
    }

    fn may_number_rows(&self, [first, second]: &[Column; 2], [a, b]: &[Column; 2]) -> bool {
        let is_long = self.body.len() >= TELLING_ROWS;
        let is_index = first.kind.is_whole()
            && self.body.len() > 1
            && (first.counts_rows() || (is_long && first.never_repeats() && a.is_like(b)));
        if !is_index {
            return false;
        }
        // A weighted path or ring counts its rows too, but so does a numbered path or tree.
        let is_walk = second.cells.iter().zip(&first.cells[1..]).all(|(to, from)| to == from);
        let is_numbered_path = a.numbers().zip(b.numbers()).all(|(from, to)| to == from + 1.0);
        let is_weighted_walk = is_walk && !is_numbered_path && !b.is_below(a);
        let has_unit_weights = b.kind.is_whole() && b.numbers().all(|weight| weight.abs() == 1.0);
        !(is_weighted_walk || has_unit_weights)
    }

    /// The ends of edges share their nodes, seldom make a self-loop, and often come lower first.
    fn fit_better(&self, [a, b]: &[Column; 2], [first, second]: &[Column; 2]) -> bool {
        let overlap = first.overlap(second);
        let is_ordered = |low: &Column, high| self.body.len() >= TELLING_ROWS && low.is_below(high);
        if !a.is_like(b) || (is_ordered(first, second) && overlap > 0.0 && !is_ordered(a, b)) {
            return false;
        }
        let is_out_of_range = a.kind.is_whole()
            && (first.highest() > 2.0 * a.highest().max(b.highest())
                || 2.0 * first.highest() < a.lowest().min(b.lowest()));
        is_out_of_range
            || a.overlap(b) > (2.0 * overlap).max(0.2)
            || (first.meets(second) && !a.meets(b))
            || (is_ordered(a, b) && !is_ordered(first, second))
    }
}

pub fn part_of_a_name(cell: &str, delimiter: Delimiter) -> String {
    format!(
        "{} may be part of a name; put names that hold {} in double quotes, or else name the ends \
         with --columns",
        excerpt(cell),
        delimiter.plural()
    )
}
