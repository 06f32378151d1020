//! Tells an edge list's title and header from its first edges.

use super::profile::{Column, Kind};
use super::rows::{Row, Table, as_counts, counts_from, usual_width};
use super::split::Fields;
use crate::read::args::{Delimiter, ReadArgs};
use crate::read::listing::numeral::{is_number, is_whole};

/// The most rows that a title and a header take together.
pub const MOST_ROWS: usize = 12;

/// Names of the columns that hold an edge's ends, as [`key`] gives them.
const END_NAMES: [(&str, &str); 15] = [
    ("source", "target"),
    ("source", "destination"),
    ("source", "dest"),
    ("src", "dst"),
    ("src", "dest"),
    ("src", "tgt"),
    ("from", "to"),
    ("origin", "destination"),
    ("origin", "dest"),
    ("start", "end"),
    ("head", "tail"),
    ("parent", "child"),
    ("sender", "receiver"),
    ("sender", "recipient"),
    ("subject", "object"),
];

/// These could be nodes, so they name the ends only in a row that is known to be a header.
const END_LETTERS: [(&str, &str); 3] = [("i", "j"), ("u", "v"), ("a", "b")];

/// How many rows precede the first edge, and whether the last of them is a header.
pub fn find(table: &Table, args: &ReadArgs) -> (usize, bool) {
    let rows = &table.rows[..];
    if args.header() == Some(false) {
        return (0, false);
    }
    let candidates = || rows.iter().take(MOST_ROWS);
    if let Some(asked) = &args.columns {
        let has = |row: &Row, name: &String| !is_whole(name) && row.fields.position(name).is_some();
        if let Some(header) = candidates().position(|row| asked.iter().any(|name| has(row, name))) {
            return (header + 1, true);
        }
    }
    let is_no_edge = |index: usize| {
        !holds_edge_numbers(&rows[index]) && !recurs(&rows[index].fields, &rows[index + 1..])
    };
    let leading = (0..candidates().len()).take_while(|&index| is_no_edge(index)).count();
    let header = (0..leading).find(|&index| {
        let row = &rows[index].fields;
        let body = &rows[index + 1..];
        names_ends(row) || paired_columns(row, body).is_some() || tops_numbers(row, body)
    });
    // A title may stand above a header of numbers too.
    let is_numeric_header = match &rows[leading..] {
        [row, body @ ..] => {
            !body.is_empty() && (numbers_columns(row, body) || states_counts(row, body))
        }
        [] => false,
    };
    if let Some(header) = is_numeric_header.then_some(leading).or(header) {
        return (header + 1, true);
    }
    let width = usual_width(rows);
    let is_title = |row: &&Row| {
        let prose = table.delimiter == Delimiter::Space && row.fields.len() > width + 1;
        (row.fields.filled().count() < 2 || prose) && !row.fields.filled().all(is_number)
    };
    let titles = rows[..leading].iter().take_while(is_title).count();
    // A file of nothing but titles is a bad file.
    let titles = if titles < rows.len().min(MOST_ROWS) { titles } else { 0 };
    let headed = args.header() == Some(true) && !rows.is_empty();
    (titles + usize::from(headed), headed)
}

pub fn holds_edge_numbers(row: &Row) -> bool {
    let mut cells = row.fields.filled().filter(|cell| !cell.starts_with("Unnamed: ")).take(2);
    row.fields.len() >= 2 && cells.all(is_number)
}

/// Whether the row is pandas' `0,1`, where it cannot be an edge like those below it.
fn numbers_columns(row: &Row, body: &[Row]) -> bool {
    let names = &row.fields;
    let labels =
        names.iter().take_while(|name| name.is_empty() || name.starts_with("Unnamed: ")).count();
    let tops_words =
        |column| Column::of(body, column).cells.iter().all(|cell| Kind::of(cell) >= Kind::Time);
    let is_printed = row.line.text.starts_with(' ') && usual_width(body) == names.len() + 1;
    let tops_labels = labels > 0 && body.iter().all(|row| !row.fields.get(0).is_empty());
    counts_from(0, names.iter().skip(labels))
        && (tops_labels || is_printed || (labels..names.len().min(16)).any(tops_words))
}

/// Whether the row is Gset's `NODES EDGES`, above edges among those nodes that all have a weight.
fn states_counts(row: &Row, body: &[Row]) -> bool {
    let Some((nodes, edges)) = as_counts(&row.fields) else { return false };
    let is_node = |cell: &str| cell.parse().is_ok_and(|node: u64| node <= nodes);
    let is_weighted = |edge: &Row| {
        edge.fields.len() > row.fields.len() && edge.fields.iter().take(2).all(is_node)
    };
    body.len() > 1 && edges >= body.len() as u64 && body.iter().all(is_weighted)
}

/// Whether another row uses one of this row's first two words, which makes it a node's name.
fn recurs(row: &Fields, others: &[Row]) -> bool {
    let names: Vec<&str> = row.filled().take(2).filter(|name| !is_number(name)).collect();
    // A title may share a word with the header, and a header may be repeated.
    let others = others.iter().filter(|other| other.fields != *row && !names_ends(&other.fields));
    others.flat_map(|other| other.fields.filled().take(2)).any(|name| names.contains(&name))
}

/// Whether the row starts with words, and has one above a column of numbers.
fn tops_numbers(row: &Fields, body: &[Row]) -> bool {
    let Some(next) = body.first() else { return false };
    let is_word = |field: &str| {
        !is_number(field) && !["", "-", "na", "n/a", "nan", "inf"].contains(&&*field.to_lowercase())
    };
    let tops = |column: usize| {
        let numbers = body.iter().filter(|row| is_number(row.fields.get(column)));
        is_word(row.get(column))
            && is_number(next.fields.get(column))
            && 2 * numbers.count() > body.len()
    };
    let is_prose = row.len() > next.fields.len().max(2);
    let words = row.filled().take(2).filter(|field| is_word(field)).count();
    (words == 2 || is_prose) && (0..row.len().min(64)).any(tops)
}

/// A column's name without case, punctuation and filler: `FromNodeId` is `from`.
pub fn key(name: &str) -> String {
    let letters: String = name.to_lowercase().chars().filter(|c| c.is_alphanumeric()).collect();
    ["node", "vertex", "name", "id"].iter().fold(letters, |key, filler| key.replace(filler, ""))
}

/// Whether the row has names such as `source` and `target`.
pub fn names_ends(row: &Fields) -> bool {
    named_ends(row, &END_NAMES).is_some()
}

/// The columns that a header names as the ends.
pub fn ends(header: &Fields, body: &[Row]) -> Option<[usize; 2]> {
    let named = named_ends(header, &END_NAMES);
    // `start` and `end` beside other ends are the times of a contact.
    let is_span = |&[first, _]: &[usize; 2]| key(header.get(first)) == "start";
    let other = paired_columns(header, body).or_else(|| named_ends(header, &END_LETTERS));
    named.filter(|ends| !is_span(ends)).or(other).or(named)
}

fn named_ends(header: &Fields, known: &[(&str, &str)]) -> Option<[usize; 2]> {
    let keys: Vec<String> = header.iter().take(64).map(key).collect();
    let find = |name: &str| keys.iter().position(|key| key == name);
    known.iter().find_map(|(a, b)| Some([find(a)?, find(b)?]))
}

/// Columns such as `user1` and `user2`, unless the rows go on to a node `user3`.
fn paired_columns(header: &Fields, body: &[Row]) -> Option<[usize; 2]> {
    let endings = [("1", "2"), ("_a", "_b"), (" a", " b"), ("A", "B"), (" x", " y")];
    header.iter().take(64).enumerate().find_map(|(first, name)| {
        let (stem, ending) = endings.iter().find_map(|(a, b)| Some((name.strip_suffix(a)?, b)))?;
        let second = header.position(&format!("{stem}{ending}"))?;
        let mut cells =
            body.iter().filter(|row| row.fields != *header).flat_map(|row| row.fields.iter());
        let is_stem = stem.len() > 1 && stem.starts_with(char::is_alphabetic);
        (is_stem && !body.is_empty() && !cells.any(|cell| cell.starts_with(stem)))
            .then_some([first, second])
    })
}
