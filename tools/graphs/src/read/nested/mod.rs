//! Formats with a grammar. They are parsed in memory, and a line may be of any length.

mod attributes;
pub mod dot;
pub mod gml;
pub mod json;
pub mod place;
pub mod xml;

use super::args::{Format, ReadArgs};
use super::listing::Listing;
use crate::error::Parsed;

type Reader = fn(&str, &ReadArgs) -> Parsed<Listing>;

/// None for the formats that are read line by line.
pub fn reader(format: Format) -> Option<Reader> {
    match format {
        Format::Graphml | Format::Gexf => Some(xml::read),
        Format::Gml => Some(gml::read),
        Format::Dot => Some(dot::read),
        Format::Json => Some(json::read),
        _ => None,
    }
}
