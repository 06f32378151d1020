//! Graph files. Bytes become text in [`input`], [`detect`] tells the format, and one reader for
//! each format makes a [`Listing`] of the edges.
//!
//! A file gives its true graph or is refused. A reader that is in doubt does not guess: it names
//! the flag that settles the matter.

mod args;
mod detect;
mod input;
mod listing;
mod nested;
mod numbered;
mod table;
#[cfg(test)]
mod tests;

use std::io::Read;

pub use args::{Format, ReadArgs};
use input::Sample;
pub(super) use input::{Lines, Text, open};
use listing::Listing;
pub(super) use table::CONVERTED_MARK;
use table::Table;

use super::LabelledGraph;
use super::error::{Parsed, Problem};

/// Reads a graph. The file's `name`, which may be empty, hints at its format.
pub(super) fn graph(input: impl Read, name: &str, args: &ReadArgs) -> Parsed<LabelledGraph> {
    let text = Text::new(input, args.encoding)?;
    let mut packaging = text.packaging.clone();
    let start = detect::after_comments(&text.start);
    let known = args.format.or_else(|| detect::nested_format(name, start));
    let (format, listing) = if let Some((format, read)) = known.zip(known.and_then(nested::reader))
    {
        (
            format,
            read(&text.into_string()?, args).map_err(|problem| read_as(format, problem, args))?,
        )
    } else if table::brackets::resembles(start) {
        packaging.push("in brackets".to_owned());
        read_brackets(&text.into_string()?, args)?
    } else {
        read_lines(text, name, args)?
    };
    listing.into_graph(format, packaging)
}

/// Says which format was assumed, where that may be the fault.
fn read_as(format: Format, mut problem: Problem, args: &ReadArgs) -> Problem {
    if args.format.is_none() && format != Format::Edgelist {
        problem.message += &format!(" (read as {}; --format overrides)", format.title());
    }
    problem
}

fn read_brackets(text: &str, args: &ReadArgs) -> Parsed<(Format, Listing)> {
    let (rows, lines) = table::brackets::unwrap(text)?;
    read_lines(Text::of(rows), "", &args.for_unbracketed_rows()).map_err(|problem| {
        let line = problem.line.and_then(|row| lines.get((row as usize).checked_sub(1)?).copied());
        Problem { line, ..problem }
    })
}

fn read_lines(text: Text, name: &str, args: &ReadArgs) -> Parsed<(Format, Listing)> {
    let mut lines = Lines::new(text);
    let sample = lines.sample()?;
    let format = args.format.map_or_else(|| detect::line_format(name, &sample, args), Ok)?;
    let listing = read_format(format, &mut lines, &sample, args);
    Ok((format, listing.map_err(|problem| read_as(format, problem, args))?))
}

fn read_format(
    format: Format,
    lines: &mut Lines,
    sample: &Sample,
    args: &ReadArgs,
) -> Parsed<Listing> {
    let table = || Table::of(sample, args);
    match format {
        Format::Edgelist => table::edge_list::read(lines, &table()?, args),
        Format::Adjlist => table::adjacency::read(lines, &table()?, args),
        Format::EdgeIndex => table::edge_index::read(lines, &table()?, args),
        Format::Matrix => table::matrix::read(lines, &table()?, args),
        Format::Sif => table::sif::read(lines, &table()?, args),
        Format::Lgl => table::lgl::read(lines, args),
        Format::Dimacs => numbered::dimacs::read(lines, args),
        Format::Metis => numbered::metis::read(lines, args),
        Format::Mtx => numbered::matrix_market::read(lines, args),
        Format::Konect => numbered::konect::read(lines, args),
        Format::Pajek => numbered::pajek::read(lines, args),
        Format::Graphml | Format::Gexf | Format::Gml | Format::Dot | Format::Json => {
            unreachable!("`nested::reader` takes these")
        }
    }
}
