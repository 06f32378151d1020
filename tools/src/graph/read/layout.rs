//! Finds an edge list's title, header and columns.

use super::ReadArgs;
use super::fields::{Delimiter, Fields, Row};
use super::numeral::{is_number, is_whole};
use crate::graph::error::{Parsed, Problem, excerpt};

/// The most rows that a title and a header take together.
const PREAMBLE_ROWS: usize = 12;

/// Names of the columns that hold an edge's ends, as [`key`] gives them.
const END_NAMES: [(&str, &str); 14] = [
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
    ("1", "2"),
    ("a", "b"),
];

/// Names of columns that are unlikely to hold an end.
const OTHER_NAMES: [&str; 12] = [
    "", "index", "edge", "no", "row", "weight", "count", "cost", "distance", "date", "time", "type",
];

pub struct Layout<'a> {
    /// The rows before the first edge.
    pub preamble: &'a [Row<'a>],
    /// The last of those, if it names the columns.
    pub header: Option<&'a Fields>,
    pub columns: [usize; 2],
    /// The most fields that an edge's row should have.
    pub width: usize,
}

impl<'a> Layout<'a> {
    pub fn of(rows: &'a [Row<'a>], delimiter: Delimiter, args: &ReadArgs) -> Parsed<Self> {
        let (preamble, headed) = preamble(rows, delimiter, args);
        let (preamble, body) = rows.split_at(preamble);
        let header = preamble.last().filter(|_| headed);
        let columns = match (&args.columns, header) {
            (Some([a, b]), _) => [named_column(a, header)?, named_column(b, header)?],
            (None, Some(header)) => columns_under(header, body, delimiter)?,
            (None, None) => first_used_columns(body),
        };
        if columns[0] == columns[1] {
            return Err(Problem::new("--columns names one column twice"));
        }
        let widths = body.iter().map(|row| row.fields.len());
        let width = match header {
            Some(header) if delimiter != Delimiter::Space => header.fields.len().max(usual(widths)),
            // Weights may be missing here and there, but a name with a space shifts the columns.
            _ => {
                let weighted = body.iter().filter(|row| row.fields.iter().skip(2).all(is_number));
                let weighted = weighted.map(|row| row.fields.len()).filter(|&width| width == 3);
                usual(widths).max(weighted.max().unwrap_or(0))
            }
        };
        let width = width.max(columns[0].max(columns[1]) + 1);
        Ok(Self { preamble, header: header.map(|row| &row.fields), columns, width })
    }
}

/// The median, or 0 of nothing.
fn usual(widths: impl Iterator<Item = usize>) -> usize {
    let mut widths: Vec<usize> = widths.collect();
    widths.sort_unstable();
    widths.get(widths.len() / 2).copied().unwrap_or(0)
}

/// How many rows precede the first edge, and whether the last of them is a header.
fn preamble(rows: &[Row], delimiter: Delimiter, args: &ReadArgs) -> (usize, bool) {
    if args.header() == Some(false) || rows.is_empty() {
        return (0, false);
    }
    let candidates = 0..rows.len().min(PREAMBLE_ROWS);
    // A row of words above rows that are numbers, or a row of known names.
    let last_wordy =
        candidates.clone().take_while(|&index| !holds_edge_numbers(&rows[index])).last();
    let header = candidates.clone().find(|&index| {
        let (row, body) = (&rows[index].fields, &rows[index + 1..]);
        let asked = |columns: &[String; 2]| {
            columns.iter().all(|name| !is_whole(name) && position(row, name).is_some())
        };
        let known = end_columns(row).is_some() && (index == 0 || !recurs(row, &rows[..index]));
        args.columns.as_ref().is_some_and(asked)
            || (Some(index) <= last_wordy
                && !recurs(row, body)
                && (known || tops_numbers(row, body)))
    });
    if let Some(header) = header {
        return (header + 1, true);
    }
    let width = usual(rows.iter().map(|row| row.fields.len()));
    let is_title = |row: &Row| {
        let prose = delimiter == Delimiter::Space && row.fields.len() > width;
        (row.fields.filled().count() < 2 || prose)
            && !row.fields.filled().all(is_number)
            && !recurs(&row.fields, &rows[1..])
    };
    let titles = usize::from(rows.len() > 1 && is_title(&rows[0]));
    let headed = args.header() == Some(true);
    (titles + usize::from(headed), headed)
}

fn holds_edge_numbers(row: &Row) -> bool {
    row.fields.len() >= 2 && row.fields.filled().take(2).all(is_number)
}

/// Whether another row uses one of this row's first two fields, which makes it a node's name.
fn recurs(row: &Fields, others: &[Row]) -> bool {
    let names: Vec<&str> = row.filled().take(2).filter(|name| !is_number(name)).collect();
    let others = others.iter().filter(|other| other.fields != *row);
    others.flat_map(|other| other.fields.filled().take(2)).any(|name| names.contains(&name))
}

/// Whether the row is all words, and one of them stands above a column of numbers.
fn tops_numbers(row: &Fields, body: &[Row]) -> bool {
    let numeric = |column: usize| {
        let numbers = body.iter().filter(|row| is_number(row.fields.get(column))).count();
        body.first().is_some_and(|row| is_number(row.fields.get(column)))
            && 2 * numbers > body.len()
    };
    let is_word =
        |field: &str| !is_number(field) && !["", "NA", "N/A", "nan", "NaN", "-"].contains(&field);
    let prose = row.len() > 2 && body.first().is_some_and(|next| next.fields.len() < row.len());
    let words = row.filled().take(2).filter(|field| is_word(field)).count();
    (words == 2 || prose)
        && (0..row.len().min(64)).any(|column| is_word(row.get(column)) && numeric(column))
}

/// A column's name without case, punctuation and filler: `FromNodeId` is `from`.
fn key(name: &str) -> String {
    let letters: String = name.to_lowercase().chars().filter(|c| c.is_alphanumeric()).collect();
    ["node", "vertex", "name", "id"].iter().fold(letters, |key, filler| key.replace(filler, ""))
}

fn end_columns(header: &Fields) -> Option<[usize; 2]> {
    // Alone, `1` or `a` is a node; `node1` or `id_a` is a column.
    let keys: Vec<String> =
        header.iter().map(|name| if name.len() > 1 { key(name) } else { String::new() }).collect();
    let find = |name: &str| keys.iter().position(|key| key == name);
    END_NAMES.iter().find_map(|(a, b)| Some([find(a)?, find(b)?]))
}

fn position(header: &Fields, name: &str) -> Option<usize> {
    header.iter().position(|field| field.eq_ignore_ascii_case(name))
}

fn named_column(name: &str, header: Option<&Row>) -> Parsed<usize> {
    let numbered = name.parse::<usize>().ok().and_then(|number| number.checked_sub(1));
    numbered.or_else(|| position(&header?.fields, name)).ok_or_else(|| {
        let message = format!("--columns: no column is named {}", excerpt(name));
        Problem { line: header.map(|header| header.line.number), message }
    })
}

/// The first two columns that hold anything: a sheet's table need not start in column A.
fn first_used_columns(body: &[Row]) -> [usize; 2] {
    let indent = |row: &Row| row.fields.iter().take_while(|field| field.is_empty()).count();
    let first = body.iter().map(indent).min().unwrap_or(0);
    [first, first + 1]
}

fn columns_under(header: &Row, body: &[Row], delimiter: Delimiter) -> Parsed<[usize; 2]> {
    let names = &header.fields;
    let width = usual(body.iter().map(|row| row.fields.len()));
    let [first, second] = first_used_columns(body);
    // R leaves its column of row names out of the header.
    let counts_rows =
        |(row, number): (&Row, usize)| row.line.text.starts_with(&format!("\"{number}\""));
    let shift = usize::from(width == names.len() + 1 && body.iter().zip(1..).all(counts_rows));
    if delimiter == Delimiter::Space && names.len() > width {
        return Ok([first, second]);
    }
    if let Some(columns) = end_columns(names) {
        return Ok(columns.map(|column| column + shift));
    }
    let unlikely = |column: usize| OTHER_NAMES.contains(&key(names.get(column)).as_str());
    if width > second + 1 && (shift == 1 || unlikely(first) || unlikely(second)) {
        return Err(header.line.problem(
            "cannot tell which two columns hold an edge's ends; pass --columns, such as --columns 2,3",
        ));
    }
    Ok([first, second])
}
