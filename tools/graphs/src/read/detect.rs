//! Tells a file's format: by a mark in its text, then by its name, then by the shape of its rows.

use super::args::{Format, ReadArgs};
use super::input::{Line, Sample};
use super::listing::Counts;
use super::nested;
use super::nested::{dot, gml, json, xml};
use super::numbered::metis::{self, Likeness};
use super::numbered::{dimacs, konect, matrix_market, pajek};
use super::table::{adjacency, edge_index, lgl, matrix, separator, sif};
use crate::error::{Parsed, Problem};

/// The text from its first line that is neither blank nor a comment.
pub fn after_comments(mut text: &str) -> &str {
    while let Some((first, rest)) = text.split_once(['\n', '\r'])
        && !(Line { number: 0, text: first }).is_content()
    {
        text = rest;
    }
    text
}

/// The format of a file that starts so, if it has a grammar.
pub fn nested_format(name: &str, start: &str) -> Option<Format> {
    if xml::resembles(start) {
        Some(if start.contains("<gexf") { Format::Gexf } else { Format::Graphml })
    } else if json::resembles(start) {
        Some(Format::Json)
    } else if dot::resembles(start) {
        Some(Format::Dot)
    } else if gml::resembles(start) {
        Some(Format::Gml)
    } else {
        by_name(name).filter(|&format| nested::reader(format).is_some())
    }
}

pub fn line_format(name: &str, sample: &Sample, args: &ReadArgs) -> Parsed<Format> {
    if matrix_market::resembles(sample) {
        Ok(Format::Mtx)
    } else if konect::resembles(sample) {
        Ok(Format::Konect)
    } else if pajek::resembles(sample) {
        Ok(Format::Pajek)
    } else if dimacs::resembles(sample) {
        Ok(Format::Dimacs)
    } else if args.columns.is_some() {
        Ok(Format::Edgelist)
    } else {
        match by_name(name) {
            // `.adj` is as common for a matrix as for lists.
            Some(Format::Adjlist) if matrix::resembles(&separator::split(sample, args)?, args) => {
                Ok(Format::Matrix)
            }
            Some(format) => Ok(format),
            None => by_shape(sample, args),
        }
    }
}

/// Refuses the formats that would pass for an edge list, and give a wrong graph.
pub fn refuse_foreign_format(name: &str, start: &str) -> Parsed<()> {
    let start = start.trim_start().chars().take(64).collect::<String>().to_lowercase();
    let words: Vec<&str> = Line { number: 1, text: &start }.words().collect();
    let format = match (&*extension(name), &words[..]) {
        ("tgf", _) => "the Trivial Graph Format",
        ("gdf", _) => "GDF",
        _ if start.starts_with("nodedef>") => "GDF",
        ("dl", _) => "UCINET's DL",
        (_, ["dl", ..]) if start.contains('=') => "UCINET's DL",
        ("vna", _) | (_, ["*node" | "*tie", "data", ..]) => "Netdraw's VNA",
        _ => return Ok(()),
    };
    Err(Problem::new(format!("vlab does not read {format}; export GraphML or an edge list")))
}

/// In lower case, and before any `.gz`.
pub fn extension(name: &str) -> String {
    let name = name.to_lowercase();
    let parts = name.strip_suffix(".gz").unwrap_or(&name).rsplit_once('.');
    parts.map_or("", |(_, extension)| extension).to_owned()
}

fn by_name(name: &str) -> Option<Format> {
    match &*extension(name) {
        "edgelist" | "edges" | "el" | "ncol" => Some(Format::Edgelist),
        "adjlist" | "adj" => Some(Format::Adjlist),
        "sif" => Some(Format::Sif),
        "lgl" => Some(Format::Lgl),
        "col" | "clq" | "dimacs" | "gr" => Some(Format::Dimacs),
        "graph" | "metis" | "chaco" => Some(Format::Metis),
        "mtx" | "mm" => Some(Format::Mtx),
        "konect" => Some(Format::Konect),
        "graphml" => Some(Format::Graphml),
        "gexf" => Some(Format::Gexf),
        "gml" => Some(Format::Gml),
        "dot" | "gv" => Some(Format::Dot),
        _ => None,
    }
}

/// Chooses among the formats that are nothing but rows of ids.
fn by_shape(sample: &Sample, args: &ReadArgs) -> Parsed<Format> {
    if lgl::resembles(sample)? {
        return Ok(Format::Lgl);
    }
    let table = separator::split(sample, args)?;
    let Some(first) = table.rows.first() else { return Ok(Format::Edgelist) };
    if Counts::in_comment(sample)?.is_some() {
        return Ok(Format::Edgelist);
    } else if matrix::resembles(&table, args) {
        return Ok(Format::Matrix);
    } else if edge_index::resembles(&table) {
        return Ok(Format::EdgeIndex);
    }
    let is_even = table.rows.iter().all(|row| row.fields.len() == first.fields.len());
    match metis::likeness(sample) {
        Likeness::Full if is_even && args.header().is_none() => {
            return Err(first.line.problem(
                "this may be a METIS header or an edge; pass --format metis or --format edgelist",
            ));
        }
        Likeness::Full | Likeness::Damaged if !is_even => return Ok(Format::Metis),
        _ => {}
    }
    sif::refuse_as_other_format(&table)?;
    Ok(if adjacency::resembles(&table)? { Format::Adjlist } else { Format::Edgelist })
}
