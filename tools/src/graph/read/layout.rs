//! Finds the columns of an edge list that hold the ends.

use super::fields::{Delimiter, Fields, Row, usual_width};
use super::lines::Sample;
use super::numeral::is_number;
use super::{ReadArgs, preamble};
use crate::graph::error::{Parsed, Problem, excerpt};

/// Names of columns that are unlikely to hold an end, as [`preamble::key`] gives them.
const OTHER_NAMES: [&str; 10] =
    ["index", "edge", "no", "row", "weight", "count", "cost", "date", "time", "type"];

const UNCLEAR: &str =
    "cannot tell which two columns hold an edge's ends; pass --columns, such as --columns 2,3";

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
    pub fn of(
        rows: &'a [Row<'a>],
        sample: &Sample,
        delimiter: Delimiter,
        args: &ReadArgs,
    ) -> Parsed<Self> {
        let (length, headed) = preamble::find(rows, delimiter, args);
        let (preamble, body) = rows.split_at(length);
        let header = preamble.last().filter(|_| headed);
        let columns = match (&args.columns, header) {
            (Some([a, b]), _) => [asked_column(a, header)?, asked_column(b, header)?],
            (None, Some(header)) => columns_under(header, body, delimiter)?,
            (None, None) => columns_in_comment(sample, body, delimiter)
                .map_or_else(|| bare_columns(body), Ok)?,
        };
        if columns[0] == columns[1] {
            return Err(Problem::new("--columns names one column twice"));
        }
        let allowed = match header {
            Some(header) if delimiter != Delimiter::Space => header.fields.len(),
            // Most edges may lack the weight that some have.
            _ if body.iter().any(|row| row.fields.len() == 3 && is_number(row.fields.get(2))) => 3,
            _ => 0,
        };
        let width = usual_width(body).max(allowed).max(columns[0].max(columns[1]) + 1);
        Ok(Self { preamble, header: header.map(|row| &row.fields), columns, width })
    }
}

fn asked_column(name: &str, header: Option<&Row>) -> Parsed<usize> {
    let numbered = name.parse::<usize>().ok().and_then(|number| number.checked_sub(1));
    numbered.or_else(|| header?.fields.position(name)).ok_or_else(|| {
        let message = format!("--columns: no column is named {}", excerpt(name));
        Problem { line: header.map(|header| header.line.number), message }
    })
}

/// The first two columns that hold anything: a sheet may have empty ones.
fn first_used_columns(body: &[Row]) -> [usize; 2] {
    let first_used = |from: usize| {
        let used = |row: &Row| (from..row.fields.len()).find(|&at| !row.fields.get(at).is_empty());
        body.iter().filter_map(used).min().unwrap_or(from)
    };
    let first = first_used(0);
    [first, first_used(first + 1)]
}

/// A header that starts like a comment: `#,source,target` or `# weight from to`.
fn columns_in_comment(sample: &Sample, body: &[Row], delimiter: Delimiter) -> Option<[usize; 2]> {
    let comment =
        sample.lines().take_while(|line| !line.is_content()).filter(|line| line.is_comment());
    let mut names = Fields::default();
    names.split(comment.last()?.text.trim_start_matches(['#', '%']), delimiter);
    preamble::named_ends(&names).filter(|_| names.len() == usual_width(body))
}

fn bare_columns(body: &[Row]) -> Parsed<[usize; 2]> {
    let [first, second] = first_used_columns(body);
    let numbered_words = |row: &Row| {
        let is_word =
            |column| !row.fields.get(column).is_empty() && !is_number(row.fields.get(column));
        is_number(row.fields.get(first)) && is_word(second) && is_word(second + 1)
    };
    match body.first() {
        Some(row) if body.iter().all(numbered_words) => Err(row.line.problem(UNCLEAR)),
        _ => Ok([first, second]),
    }
}

fn columns_under(header: &Row, body: &[Row], delimiter: Delimiter) -> Parsed<[usize; 2]> {
    let (names, width) = (&header.fields, usual_width(body));
    let [first, second] = first_used_columns(body);
    if delimiter == Delimiter::Space && names.len() > width {
        return Ok([first, second]);
    }
    // R leaves its column of row names out of the header.
    let quoted = |row: &Row| row.line.text.starts_with('"');
    let numbered = |row: &Row| quoted(row) && is_number(row.fields.get(0));
    let shift = usize::from(width == names.len() + 1 && body.iter().all(numbered));
    let ends = preamble::named_ends(names).or_else(|| preamble::paired_columns(names, body));
    if let Some(columns) = ends {
        return Ok(columns.map(|column| column + shift));
    }
    let numbers_rows = shift == 1 || ["", "id"].contains(&names.get(first).to_lowercase().as_str());
    let unlikely = |column| OTHER_NAMES.contains(&preamble::key(names.get(column)).as_str());
    if (numbers_rows && width > second + 1) || unlikely(first) || unlikely(second) {
        return Err(header.line.problem(UNCLEAR));
    }
    Ok([first, second])
}
