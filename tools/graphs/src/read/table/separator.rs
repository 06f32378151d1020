//! Tells what separates the fields.

use std::cmp::Reverse;

use super::header::{MOST_ROWS, names_ends};
use super::profile::Column;
use super::rows::{SAMPLE_ROWS, Table, usual_width};
use super::split::Fields;
use crate::error::Parsed;
use crate::read::args::{Delimiter, ReadArgs};
use crate::read::input::Sample;
use crate::read::listing::numeral::is_number;

/// Splits the sample by the delimiter that the user gave, or that a known header uses, or else most of its rows.
pub fn split<'a>(sample: &'a Sample, args: &ReadArgs) -> Parsed<Table<'a>> {
    if let Some(delimiter) = args.delimiter {
        return Ok(Table::split(sample, delimiter));
    }
    let mut votes = [0; Delimiter::ALL.len()];
    for line in sample.lines().filter(|line| line.is_content()).take(SAMPLE_ROWS) {
        let Some(delimiter) = likeliest(&without_enclosed_text(line.text)) else { continue };
        let may_be_header = votes.iter().sum::<usize>() < MOST_ROWS;
        if may_be_header
            && delimiter != Delimiter::Space
            && names_ends(&Fields::of(line.text, delimiter))
        {
            return Ok(Table::split(sample, delimiter));
        }
        votes[delimiter as usize] += 1;
    }
    let best = Delimiter::ALL.into_iter().min_by_key(|&one| Reverse(votes[one as usize]));
    let best = best.filter(|&best| votes[best as usize] > 0).unwrap_or(Delimiter::Space);
    let table = Table::split(sample, best);
    refuse_rivals(&table)?;
    Ok(table)
}

fn likeliest(line: &str) -> Option<Delimiter> {
    // In `1 2 a;b` and `a b 0,5` the punctuation comes after both ends.
    if let [a, b, ref more @ ..] = line.trim().splitn(4, ' ').collect::<Vec<_>>()[..]
        && ![a, b].iter().any(|end| end.contains([',', ';', '|', '\t']))
        && ((is_number(a) && is_number(b)) || matches!(more, [weight] if is_number(weight)))
    {
        return Some(Delimiter::Space);
    }
    Delimiter::ALL.into_iter().find(|delimiter| delimiter.split(line).nth(1).is_some())
}

/// With one mark in place of each text in quotes or brackets.
fn without_enclosed_text(line: &str) -> String {
    let mut outside = String::new();
    let mut rest = line;
    while let Some(start) = rest.find(['"', '(', '{']) {
        let closer = match rest.as_bytes()[start] {
            b'(' => ')',
            b'{' => '}',
            _ => '"',
        };
        let Some((_, after)) = rest[start + 1..].split_once(closer) else { break };
        outside.extend([&rest[..start], "_"]);
        rest = after;
    }
    outside + rest
}

/// In `0,0 0,1` and `Lee, Ann|Kim, Bo` the likelier delimiter is part of the names.
fn refuse_rivals(table: &Table) -> Parsed<()> {
    let overlap = |table: &Table| Column::of(&table.rows, 0).overlap(&Column::of(&table.rows, 1));
    if matches!(table.delimiter, Delimiter::Tab | Delimiter::Space) || overlap(table) > 0.0 {
        return Ok(());
    }
    let Some(last) = table.rows.last() else { return Ok(()) };
    let is_in_line =
        |rival: &Delimiter| rival.split(&without_enclosed_text(last.line.text)).count() > 1;
    for rival in
        Delimiter::ALL.into_iter().filter(|&rival| rival != table.delimiter).filter(is_in_line)
    {
        let other = Table::split(table.sample, rival);
        let width = usual_width(&other.rows);
        let is_even = width >= 2 && other.rows.iter().skip(1).all(|row| row.fields.len() == width);
        let is_simpler =
            width == 2 && last.fields.len() > 2 && rival.split(last.fields.get(1)).count() > 1;
        if is_even && (is_simpler || overlap(&other) > 0.2) {
            return Err(last.line.problem(format!(
                "{} or {} may separate the fields; pass --delimiter {} or --delimiter {}",
                rival.plural(),
                table.delimiter.plural(),
                rival.name(),
                table.delimiter.name()
            )));
        }
    }
    Ok(())
}
