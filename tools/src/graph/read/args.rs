//! The flags that settle how a file is read.

use clap::ValueEnum;
use serde::Serialize;

use super::fields::Delimiter;

/// A graph file format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Format {
    /// One edge on each line: CSV, SNAP, networkx and the like.
    #[value(alias = "edge-list", alias = "edges", alias = "csv", alias = "snap")]
    Edgelist,
    /// A node and its neighbours on each line, as networkx writes them.
    #[value(alias = "adjacency")]
    Adjlist,
    /// DIMACS: a `p` line, then `e` or `a` lines.
    Dimacs,
    /// METIS: the counts, then the neighbours of node i on line i.
    Metis,
    /// Matrix Market, in coordinate form.
    #[value(alias = "matrix-market")]
    Mtx,
    /// KONECT's `out.*` files.
    Konect,
}

impl Format {
    pub(super) fn title(self) -> &'static str {
        match self {
            Self::Edgelist => "edge list",
            Self::Adjlist => "adjacency list",
            Self::Dimacs => "DIMACS",
            Self::Metis => "METIS",
            Self::Mtx => "Matrix Market",
            Self::Konect => "KONECT",
        }
    }
}

/// What makes two ids the same node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(super) enum Ids {
    /// Any text is an id; 7, 07 and 7.0 are three nodes.
    Text,
    /// Every id is a whole number; 7, 07 and 7.0 are one node.
    Number,
}

// Whatever is left out is worked out from the file.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct ReadArgs {
    /// The graph file's format [default: told from its name and content].
    #[arg(long, value_enum, ignore_case = true, help_heading = HEADING)]
    pub format: Option<Format>,
    /// The edge list's first row is a header.
    #[arg(long, conflicts_with = "no_header", help_heading = HEADING)]
    header: bool,
    /// The edge list's first row is an edge.
    #[arg(long, help_heading = HEADING)]
    no_header: bool,
    /// What separates the fields of an edge list or adjacency list.
    #[arg(long, value_enum, help_heading = HEADING)]
    pub(super) delimiter: Option<Delimiter>,
    /// The two columns that hold an edge's ends, by name or counted from 1.
    #[arg(long, value_name = "A,B", value_parser = two_columns, help_heading = HEADING)]
    pub(super) columns: Option<[String; 2]>,
    /// Whether node ids are text or numbers.
    #[arg(long, value_enum, help_heading = HEADING)]
    pub(super) ids: Option<Ids>,
}

const HEADING: &str = "Reading the graph";

impl ReadArgs {
    /// Whether there is a header, if the user said.
    pub(super) fn header(&self) -> Option<bool> {
        (self.header || self.no_header).then_some(self.header)
    }

    /// Whether the user vouches for an edge list, so that further columns need no explanation.
    pub(super) fn insists_on_edges(&self) -> bool {
        self.format == Some(Format::Edgelist) || self.columns.is_some()
    }
}

fn two_columns(text: &str) -> Result<[String; 2], &'static str> {
    let columns: Vec<String> = text.split(',').map(|column| column.trim().to_owned()).collect();
    columns.try_into().map_err(|_| "expected two columns, such as 2,3 or from,to")
}
