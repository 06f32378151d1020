//! Tells a file's format from its name and its first lines.

use rustc_hash::FxHashSet;

use super::fields::{self, Delimiter, Row};
use super::lines::Sample;
use super::metis::Likeness;
use super::numeral::{is_number, is_whole};
use super::{Format, ReadArgs, dimacs, konect, matrix_market, metis};
use crate::graph::error::{Parsed, Problem};

pub fn format(name: &str, sample: &Sample, args: &ReadArgs) -> Parsed<Format> {
    refuse_other_formats(sample)?;
    if matrix_market::resembles(sample) {
        return Ok(Format::Mtx);
    } else if konect::resembles(sample) {
        return Ok(Format::Konect);
    } else if dimacs::resembles(sample) {
        return Ok(Format::Dimacs);
    } else if args.columns.is_some() {
        return Ok(Format::Edgelist);
    }
    by_name(name).map_or_else(|| by_shape(sample, args), Ok)
}

fn by_name(name: &str) -> Option<Format> {
    let name = name.to_lowercase();
    match name.strip_suffix(".gz").unwrap_or(&name).rsplit_once('.')?.1 {
        "edgelist" | "edges" | "el" => Some(Format::Edgelist),
        "adjlist" | "adj" => Some(Format::Adjlist),
        "col" | "clq" | "dimacs" | "gr" => Some(Format::Dimacs),
        "graph" | "metis" | "chaco" => Some(Format::Metis),
        "mtx" | "mm" => Some(Format::Mtx),
        "konect" => Some(Format::Konect),
        _ => None,
    }
}

/// Many formats would pass for an edge list with odd names.
fn refuse_other_formats(sample: &Sample) -> Parsed<()> {
    let mut content = sample.lines().filter(|line| line.is_content());
    let Some(line) = content.next() else { return Ok(()) };
    let first = line.text.trim().to_lowercase();
    let second = content.next().map_or("", |line| line.text.trim());
    let starts = |marks: &[&str]| marks.iter().any(|mark| first.starts_with(mark));
    let opens = |bracket: char| first.contains(bracket) || second.starts_with(bracket);
    let other = if starts(&["<?xml", "<graphml", "<gexf", "<!doctype", "<html"]) {
        "XML or HTML"
    } else if starts(&["{\"", "[{", "[["]) || first == "{" || first == "[" {
        "JSON"
    } else if starts(&["*vertices", "*network"]) {
        "Pajek"
    } else if starts(&["graph", "digraph", "strict "]) && opens('{') {
        "Graphviz DOT"
    } else if (starts(&["graph"]) && opens('[')) || starts(&["creator \""]) {
        "GML"
    } else if starts(&["version https://git-lfs"]) {
        "a Git LFS pointer"
    } else {
        return Ok(());
    };
    Err(line
        .problem(format!("this looks like {other}, which vlab does not read; give an edge list")))
}

/// Chooses among the formats that are nothing but rows of ids.
fn by_shape(sample: &Sample, args: &ReadArgs) -> Parsed<Format> {
    let delimiter = args.delimiter.unwrap_or_else(|| Delimiter::of(sample));
    let rows = fields::rows(sample, delimiter);
    let Some(first) = rows.first() else { return Ok(Format::Edgelist) };
    let uniform = rows.iter().all(|row| row.fields.len() == first.fields.len());
    match metis::likeness(sample) {
        Likeness::Full if uniform && args.header().is_none() => {
            return Err(first.line.problem(
                "this may be a METIS header or an edge; pass --format metis or --format edgelist",
            ));
        }
        Likeness::Full | Likeness::Damaged if !uniform => return Ok(Format::Metis),
        _ => {}
    }
    // networkx stamps its adjacency lists, and not its edge lists, with the time.
    if sample.lines().take(3).any(|line| line.text.starts_with("# GMT "))
        || rows.iter().all(|row| row.fields.get(0).ends_with(':'))
    {
        return Ok(Format::Adjlist);
    }
    if !could_be_adjacency(&rows) {
        return Ok(Format::Edgelist);
    }
    let widths: FxHashSet<usize> = rows.iter().map(|row| row.fields.len()).collect();
    let pairs = rows.iter().filter(|row| row.fields.len() == 2).count();
    let heads: FxHashSet<&str> = rows.iter().map(|row| row.fields.get(0)).collect();
    let all_have_rows =
        rows.iter().flat_map(|row| row.fields.filled()).all(|id| heads.contains(id));
    let Some(wide) = rows.iter().find(|row| row.fields.len() > 2) else {
        return Ok(Format::Edgelist);
    };
    if widths.len() >= 3 && 2 * pairs <= rows.len() && (all_have_rows || !sample.is_whole_file) {
        Ok(Format::Adjlist)
    } else if is_table(&rows) && !(all_have_rows && wide.fields.len() > 3) {
        Ok(Format::Edgelist)
    } else {
        Err(ambiguous_row(wide))
    }
}

/// Whether each row starts with a new id, and holds only more ids of the same kind.
fn could_be_adjacency(rows: &[Row]) -> bool {
    let mut heads = FxHashSet::default();
    let numeric = is_whole(rows[0].fields.get(0));
    let alike = |id: &str| if numeric { is_whole(id) } else { !is_number(id) };
    rows.iter().all(|row| heads.insert(row.fields.get(0)) && row.fields.iter().all(alike))
}

/// Whether the rows are as even as a table's, without being a regular graph's neighbours.
fn is_table(rows: &[Row]) -> bool {
    // The first row may hold counts, `NODES EDGES` or `NODES NODES EDGES`.
    let first = &rows[0].fields;
    let counts = rows.len() > 2 && (first.len() == 2 || first.get(0) == first.get(1));
    let body = &rows[usize::from(counts)..];
    let width = body[0].fields.len();
    let pairs: FxHashSet<(&str, &str)> = rows
        .iter()
        .flat_map(|row| row.fields.iter().skip(1).map(|id| (row.fields.get(0), id)))
        .collect();
    let heads: FxHashSet<&str> = rows.iter().map(|row| row.fields.get(0)).collect();
    let mut known = pairs.iter().filter(|(_, b)| heads.contains(b)).peekable();
    let mirrored = known.peek().is_some() && known.all(|&(a, b)| a != b && pairs.contains(&(b, a)));
    body.iter().all(|row| row.fields.len() == width) && !mirrored
}

fn ambiguous_row(row: &Row) -> Problem {
    row.line.problem(format!(
        "these {} fields may be an edge with more columns, or a node with its neighbours; \
         pass --format edgelist or --format adjlist",
        row.fields.len()
    ))
}
