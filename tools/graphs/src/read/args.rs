//! The flags that settle how a file is read.

use clap::ValueEnum;
use encoding_rs::Encoding;
use serde::Serialize;

use crate::error::{Parsed, Problem, excerpt};
use crate::weights::WeightSpec;

/// A graph file format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Format {
    /// One edge on each line: CSV, SNAP, Gset, networkx and the like.
    #[value(
        alias = "edge-list",
        alias = "edges",
        alias = "csv",
        alias = "snap",
        alias = "ncol",
        alias = "gset"
    )]
    Edgelist,
    /// A node and its neighbours on each line, as networkx writes them.
    #[value(alias = "adjacency")]
    Adjlist,
    /// Two rows, the sources and then the targets, as PyG keeps edges.
    #[value(alias = "edge_index")]
    EdgeIndex,
    /// An adjacency matrix, with or without names for its rows and columns.
    Matrix,
    /// Cytoscape's SIF: a node, a relation and the related nodes on each line.
    Sif,
    /// LGL: `# NODE`, then a neighbour on each line.
    Lgl,
    /// DIMACS and PACE: a `p` line, then the edges.
    #[value(alias = "pace")]
    Dimacs,
    /// METIS: the counts, then the neighbours of node i on line i.
    Metis,
    /// Matrix Market, in coordinate form.
    #[value(alias = "matrix-market")]
    Mtx,
    /// KONECT's `out.*` files.
    Konect,
    /// Pajek's `.net` files.
    Pajek,
    /// GraphML.
    Graphml,
    /// Gephi's GEXF.
    Gexf,
    /// GML.
    Gml,
    /// Graphviz's DOT.
    Dot,
    /// Node-link JSON, as networkx, D3 and Cytoscape write it.
    #[value(alias = "node-link")]
    Json,
}

impl Format {
    pub(super) fn title(self) -> &'static str {
        match self {
            Self::Edgelist => "edge list",
            Self::Adjlist => "adjacency list",
            Self::EdgeIndex => "edge index",
            Self::Matrix => "adjacency matrix",
            Self::Sif => "SIF",
            Self::Lgl => "LGL",
            Self::Dimacs => "DIMACS",
            Self::Metis => "METIS",
            Self::Mtx => "Matrix Market",
            Self::Konect => "KONECT",
            Self::Pajek => "Pajek",
            Self::Graphml => "GraphML",
            Self::Gexf => "GEXF",
            Self::Gml => "GML",
            Self::Dot => "DOT",
            Self::Json => "JSON",
        }
    }
}

/// What separates fields. Where two could, the earlier is the likelier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Delimiter {
    #[value(alias = "\t", alias = "\\t")]
    Tab,
    #[value(alias = ";")]
    Semicolon,
    #[value(alias = ",")]
    Comma,
    #[value(alias = "|")]
    Pipe,
    /// Any run of spaces and tabs.
    #[value(alias = " ")]
    Space,
}

impl Delimiter {
    pub(super) const ALL: [Self; 5] =
        [Self::Tab, Self::Semicolon, Self::Comma, Self::Pipe, Self::Space];

    pub(super) fn plural(self) -> String {
        format!("{}s", self.name())
    }

    pub(super) fn name(self) -> &'static str {
        ["tab", "semicolon", "comma", "pipe", "space"][self as usize]
    }

    pub(super) fn bytes(self) -> [u8; 2] {
        [*b"\t\t", *b";;", *b",,", *b"||", *b" \t"][self as usize]
    }

    pub(super) fn split(self, text: &str) -> impl Iterator<Item = &str> {
        text.split(self.bytes().map(char::from)).filter(|field| !field.trim().is_empty())
    }
}

/// What makes two ids the same node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Ids {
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
    /// The file's encoding, such as windows-1252 [default: UTF-8, or what the file declares].
    #[arg(long, value_name = "NAME", value_parser = encoding, help_heading = HEADING)]
    pub(super) encoding: Option<&'static Encoding>,
    /// Take the edges that the file lists, whatever counts its header declares.
    #[arg(long, help_heading = HEADING)]
    pub(super) ignore_counts: bool,
    /// Edge weights: a column or attribute by name, a column counted from 1, random:LOW:HIGH, or
    /// none [default: the file's own, if the program reads weights].
    #[arg(long, value_name = "COLUMN", help_heading = HEADING)]
    pub weights: Option<WeightSpec>,
    /// Whether the graph is for a program that reads weights.
    #[arg(skip)]
    pub reads_weights: bool,
}

const HEADING: &str = "Reading the graph";

impl ReadArgs {
    /// Whether there is a header, if the user said.
    pub(super) fn header(&self) -> Option<bool> {
        (self.header || self.no_header).then_some(self.header)
    }

    /// The same flags, for rows that were taken out of their brackets.
    pub(super) fn for_unbracketed_rows(&self) -> Self {
        Self { delimiter: Some(Delimiter::Tab), ..self.clone() }
    }

    /// Whether the user vouches for an edge list, so that further columns need no explanation.
    pub(super) fn insists_on_edges(&self) -> bool {
        self.format == Some(Format::Edgelist) || self.columns.is_some()
    }

    /// Whether another seed gives the same file other weights.
    pub fn depends_on_seed(&self) -> bool {
        matches!(self.weights, Some(WeightSpec::Random { .. }))
    }

    /// The column or attribute that holds the weights, if they come from the file.
    pub(super) fn weight_column(&self) -> Option<&str> {
        match &self.weights {
            Some(WeightSpec::Column(name)) => Some(name),
            None if self.reads_weights => Some("weight"),
            _ => None,
        }
    }

    /// Whether the file's weights are wanted if it has any, though no flag says where they are.
    pub(super) fn seeks_weights(&self) -> bool {
        self.reads_weights && self.weights.is_none()
    }

    /// Whether weights are wanted from a format that has one place for them, and no names.
    pub(super) fn wants_own_weights(&self) -> Parsed<bool> {
        match self.weight_column() {
            None => Ok(false),
            Some(name) if name == "3" || name.eq_ignore_ascii_case("weight") => Ok(true),
            Some(name) => Err(Problem::new(format!(
                "this format has no column {}; --weights weight takes its own weights",
                excerpt(name)
            ))),
        }
    }
}

fn encoding(name: &str) -> Result<&'static Encoding, &'static str> {
    // Python's spellings have a hyphen or an underscore where the standard's may have none.
    let spellings = [name.to_owned(), name.replace('_', "-"), name.replace(['-', '_'], "")];
    let find = |name: &String| Encoding::for_label_no_replacement(name.as_bytes());
    let known = spellings.iter().find_map(find);
    known.ok_or("expected an encoding, such as utf-8, utf-16le, windows-1252 or shift_jis")
}

fn two_columns(text: &str) -> Result<[String; 2], &'static str> {
    let columns: Vec<String> = text.split(',').map(|column| column.trim().to_owned()).collect();
    columns.try_into().map_err(|_| "expected two columns, such as 2,3 or from,to")
}
