//! Matrix Market: a banner, `ROWS COLUMNS ENTRIES`, then one entry on each line.

use crate::error::{Parsed, Problem};
use crate::read::args::ReadArgs;
use crate::read::input::{Line, Lines, Sample};
use crate::read::listing::{Counts, Listing};

/// The banner in lower case. Some collections write it with one percent sign.
fn banner(line: Line) -> Option<String> {
    let text = line.text.trim().strip_prefix('%')?.trim_start_matches(['%', ' ']).to_lowercase();
    text.starts_with("matrixmarket").then_some(text)
}

pub fn resembles(sample: &Sample) -> bool {
    sample.lines().take_while(|line| !line.is_content()).any(|line| banner(line).is_some())
}

pub fn read(lines: &mut Lines, args: &ReadArgs) -> Parsed<Listing> {
    let counts = header(lines)?;
    let mut listing = Listing::new(counts.nodes, args.wants_own_weights()?);
    while let Some(line) = lines.next_content()? {
        counts.require_room(listing.edges.len(), line)?;
        let edge = line.edge(&mut line.words(), counts.nodes)?;
        listing.push(edge, || line.weight(2), line.number)?;
    }
    counts.require_all(listing.edges.len(), lines.number())?;
    Ok(listing)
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
        let [rows, columns, entries] = std::array::from_fn(|_| words.next());
        let counts = Counts::parse(line, rows, entries)?;
        let rows = counts.nodes as u64;
        let columns = line.whole_number(columns, "a column count")?;
        if rows != columns {
            return Err(
                line.problem(format!("a graph's matrix is square, not {rows} by {columns}"))
            );
        }
        return Ok(counts);
    }
    Err(Problem::new("it has no line `ROWS COLUMNS ENTRIES`"))
}
