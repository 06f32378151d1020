//! Tells an edge list's title and header from its first edges.

use super::ReadArgs;
use super::fields::{Delimiter, Fields, Row, usual_width};
use super::numeral::{is_number, is_whole};

/// The most rows that a title and a header take together.
const MOST_ROWS: usize = 12;

/// Names of the columns that hold an edge's ends, as [`key`] gives them.
const END_NAMES: [(&str, &str); 12] = [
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
];

/// How many rows precede the first edge, and whether the last of them is a header.
pub fn find(rows: &[Row], delimiter: Delimiter, args: &ReadArgs) -> (usize, bool) {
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
        let (row, body) = (&rows[index].fields, &rows[index + 1..]);
        names_ends(row) || paired_columns(row, body).is_some() || tops_numbers(row, body)
    });
    if let Some(header) = header {
        return (header + 1, true);
    }
    let width = usual_width(rows);
    let is_title = |row: &&Row| {
        let prose = delimiter == Delimiter::Space && row.fields.len() > width + 1;
        (row.fields.filled().count() < 2 || prose) && !row.fields.filled().all(is_number)
    };
    let titles = rows[..leading].iter().take_while(is_title).count();
    // A file of nothing but titles is a bad file.
    let titles = if titles < rows.len().min(MOST_ROWS) { titles } else { 0 };
    let headed = args.header() == Some(true) && !rows.is_empty();
    (titles + usize::from(headed), headed)
}

pub fn holds_edge_numbers(row: &Row) -> bool {
    row.fields.len() >= 2 && row.fields.filled().take(2).all(is_number)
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

pub fn names_ends(header: &Fields) -> bool {
    named_ends(header).is_some()
}

/// Columns such as `source` and `target`.
pub fn named_ends(header: &Fields) -> Option<[usize; 2]> {
    let keys: Vec<String> = header.iter().take(64).map(key).collect();
    let find = |name: &str| keys.iter().position(|key| key == name);
    END_NAMES.iter().find_map(|(a, b)| Some([find(a)?, find(b)?]))
}

/// Columns such as `user1` and `user2`, unless the rows go on to a node `user3`.
pub fn paired_columns(header: &Fields, body: &[Row]) -> Option<[usize; 2]> {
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
