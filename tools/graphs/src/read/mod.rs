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
mod own;
mod table;
#[cfg(test)]
mod tests;

use std::io::Read;

use args::Delimiter;
pub use args::{Format, ReadArgs};
use input::Sample;
pub(super) use input::{Lines, Text, open};
use listing::Listing;

use crate::error::{Parsed, Problem};
use crate::loaded::LabelledGraph;

/// Reads a graph. The file's `name`, which may be empty, hints at its format.
pub(super) fn graph(input: impl Read, name: &str, args: &ReadArgs) -> Parsed<LabelledGraph> {
    let text = Text::new(input, args.encoding)?;
    let mut packaging = text.packaging.clone();
    let start = detect::after_comments(&text.start);
    let known = args.format.or_else(|| detect::nested_format(name, start));
    if args.format.is_none() {
        detect::refuse_foreign_format(name, start)?;
    }
    let (format, listing) = if let Some(delimiter) = own::delimiter(&text.start) {
        (Format::Edgelist, own::read(Lines::new(text), delimiter, args)?)
    } else if let Some((format, read)) = known.zip(known.and_then(nested::reader)) {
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
    listing.into_graph(format, packaging, args)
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
    let listing = read_format(format, name, &mut lines, &sample, args);
    Ok((format, listing.map_err(|problem| read_as(format, problem, args))?))
}

fn read_format(
    format: Format,
    name: &str,
    lines: &mut Lines,
    sample: &Sample,
    args: &ReadArgs,
) -> Parsed<Listing> {
    match format {
        Format::Lgl => table::lgl::read(lines, args),
        Format::Dimacs => numbered::dimacs::read(lines, args),
        Format::Metis => numbered::metis::read(lines, args),
        Format::Mtx => numbered::matrix_market::read(lines, args),
        Format::Konect => numbered::konect::read(lines, args),
        Format::Pajek => numbered::pajek::read(lines, sample, args),
        _ => read_table(format, name, lines, &table::separator::split(sample, args)?, args),
    }
}

fn read_table(
    format: Format,
    name: &str,
    lines: &mut Lines,
    rows: &table::rows::Table,
    args: &ReadArgs,
) -> Parsed<Listing> {
    let is_sheet = matches!(rows.delimiter, Delimiter::Comma | Delimiter::Semicolon)
        || matches!(&*detect::extension(name), "csv" | "tsv");
    let mut listing = match format {
        Format::Adjlist => table::adjacency::read(lines, rows, args),
        Format::EdgeIndex => table::edge_index::read(lines, rows, args),
        Format::Matrix => table::matrix::read(lines, rows, args),
        Format::Sif => table::sif::read(lines, rows, args),
        _ => table::edge_list::read(lines, rows, is_sheet, args),
    }?;
    listing.remarks.insert(0, format!("separated by {}", rows.delimiter.plural()));
    Ok(listing)
}
