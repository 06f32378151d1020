//! Matrix Market: a banner, `ROWS COLUMNS ENTRIES`, then one entry on each line.

use super::Listing;
use super::counts::Counts;
use super::lines::{Line, Lines, Sample};
use crate::graph::error::{Parsed, Problem};

/// The banner in lower case. Some collections write it with one percent sign.
fn banner(line: Line) -> Option<String> {
    let text = line.text.trim().strip_prefix('%')?.trim_start_matches(['%', ' ']).to_lowercase();
    text.starts_with("matrixmarket").then_some(text)
}

pub fn resembles(sample: &Sample) -> bool {
    sample.lines().take_while(|line| !line.is_content()).any(|line| banner(line).is_some())
}

pub fn read(lines: &mut Lines) -> Parsed<Listing> {
    let counts = header(lines)?;
    let mut edges = Vec::new();
    while let Some(line) = lines.next_content()? {
        counts.require_room(edges.len(), line)?;
        let mut words = line.words();
        edges
            .push((line.node(words.next(), counts.nodes)?, line.node(words.next(), counts.nodes)?));
    }
    counts.require_all(edges.len(), lines.number())?;
    Ok(Listing::counting_from_one(counts.nodes, edges))
}

fn header(lines: &mut Lines) -> Parsed<Counts> {
    while let Some(line) = lines.next()? {
        if banner(line).is_some_and(|banner| banner.contains("array")) {
            return Err(line.problem("this is a dense array; save it in coordinate form"));
        }
        if !line.is_content() {
            continue;
        }
        let mut words = line.words();
        let (rows, columns, entries) = (words.next(), words.next(), words.next());
        let counts = Counts::parse(line, rows, entries)?;
        let (rows, columns) = (counts.nodes as u64, line.whole_number(columns, "a column count")?);
        if rows != columns {
            return Err(
                line.problem(format!("a graph's matrix is square, not {rows} by {columns}"))
            );
        }
        return Ok(counts);
    }
    Err(Problem::new("it has no line `ROWS COLUMNS ENTRIES`"))
}
