//! Pajek: `*Vertices N`, perhaps a line for each node, then sections such as `*Edges`.

use crate::error::{Parsed, Problem};
use crate::limits::NODES;
use crate::read::args::ReadArgs;
use crate::read::input::{Line, Lines, Sample};
use crate::read::listing::{Listing, names};

const MOST_TITLE_LINES: usize = 100;

#[derive(Clone, Copy)]
enum Section {
    Vertices,
    /// `A B WEIGHT` on each line.
    Edges,
    /// A node and its neighbours on each line.
    Lists,
    /// So many cells have been read.
    Matrix(usize),
    /// A project file's partitions and vectors.
    Other,
}

/// The word after the star that starts a section, in lower case.
fn keyword(line: Line) -> Option<String> {
    Some(line.words().next()?.strip_prefix('*')?.to_lowercase())
}

/// The line `*Vertices N`. What stands above it is a title.
fn header(sample: &Sample) -> Option<Line<'_>> {
    let mut lines = sample.lines().filter(|line| line.is_content()).take(MOST_TITLE_LINES);
    let first = lines.find(|&line| {
        matches!(
            keyword(line).as_deref(),
            Some("vertices" | "edges" | "arcs" | "edgeslist" | "arcslist")
        )
    })?;
    (keyword(first)? == "vertices").then_some(first)
}

pub fn resembles(sample: &Sample) -> bool {
    let first = sample.lines().find(|line| line.is_content());
    header(sample).is_some() || first.and_then(keyword).is_some_and(|word| word == "network")
}

pub fn read(lines: &mut Lines, sample: &Sample, args: &ReadArgs) -> Parsed<Listing> {
    let first = header(sample).ok_or_else(|| Problem::new("it does not start with `*Vertices`"))?;
    lines.next_where(|line| line.number == first.number)?;
    let mut reader = Reader::after_header(first, args)?;
    while let Some(line) = lines.next_content()? {
        match keyword(line) {
            Some(keyword) => reader.start_section(&keyword, line)?,
            None => reader.take(line)?,
        }
    }
    reader.finish(lines.number())
}

struct Reader {
    listing: Listing,
    /// The nodes of a two-mode network's first side; otherwise 0.
    first_side: usize,
    labels: Vec<(u32, String)>,
    section: Section,
}

impl Reader {
    fn after_header(line: Line, args: &ReadArgs) -> Parsed<Self> {
        let mut words = line.words().skip(1);
        let nodes = line.count(words.next(), "the node count", NODES)?;
        let first_side = words.next().map(|word| line.node(Some(word), nodes)).transpose()?;
        Ok(Self {
            listing: Listing::new(nodes, args.wants_own_weights()?),
            first_side: first_side.map_or(0, |last| last as usize + 1),
            labels: Vec::new(),
            section: Section::Vertices,
        })
    }

    fn start_section(&mut self, keyword: &str, line: Line) -> Parsed<()> {
        self.end_section(line.number)?;
        self.section = match (keyword, self.section) {
            ("edges" | "arcs", _) => Section::Edges,
            ("edgeslist" | "arcslist", _) => Section::Lists,
            ("matrix", _) => Section::Matrix(0),
            ("partition" | "vector" | "permutation" | "cluster", _)
            | ("vertices", Section::Other) => Section::Other,
            ("network" | "vertices", _) => {
                return Err(line.problem("a second network starts here; keep one in a file"));
            }
            _ => return Err(line.expected("a section such as `*Edges`", Some(line.text))),
        };
        Ok(())
    }

    fn end_section(&self, line: u64) -> Parsed<()> {
        let (rows, columns) = self.matrix_size();
        match self.section {
            Section::Matrix(cells) if cells != rows * columns => Err(Problem::at(
                line,
                format!("the matrix has {cells} cells, not {rows} by {columns}"),
            )),
            _ => Ok(()),
        }
    }

    fn matrix_size(&self) -> (usize, usize) {
        let nodes = self.listing.nodes;
        (if self.first_side == 0 { nodes } else { self.first_side }, nodes - self.first_side)
    }

    fn take(&mut self, line: Line) -> Parsed<()> {
        let nodes = self.listing.nodes;
        let mut words = line.words();
        match self.section {
            Section::Vertices => {
                let node = line.node(words.next(), nodes)?;
                self.labels.push((node, label(line).to_owned()));
            }
            Section::Edges => {
                let edge = line.edge(&mut words, nodes)?;
                // Without a weight, a line may go straight on to its colour.
                let weight = || line.weight(2).filter(|word| !is_style(word)).or(Some("1"));
                self.listing.push(edge, weight, line.number)?;
            }
            Section::Lists => {
                let node = line.node(words.next(), nodes)?;
                for word in words {
                    let edge = (node, line.node(Some(word), nodes)?);
                    self.listing.push(edge, || Some("1"), line.number)?;
                }
            }
            Section::Matrix(mut cells) => {
                let columns = self.matrix_size().1.max(1);
                for word in words {
                    let value: f64 =
                        word.parse().map_err(|_| line.expected("a number", Some(word)))?;
                    if value != 0.0 {
                        let edge =
                            ((cells / columns) as u32, (self.first_side + cells % columns) as u32);
                        self.listing.push(edge, || Some(word), line.number)?;
                    }
                    cells += 1;
                }
                self.section = Section::Matrix(cells);
            }
            Section::Other => {}
        }
        Ok(())
    }

    fn finish(mut self, last_line: u64) -> Parsed<Listing> {
        self.end_section(last_line)?;
        if matches!(self.section, Section::Vertices) {
            return Err(Problem::at(last_line, "the file ends before `*Edges` or `*Arcs`"));
        }
        self.labels.sort_unstable();
        let is_complete =
            self.labels.iter().map(|&(node, _)| node).eq(0..self.listing.nodes as u32);
        let labels = self.labels.iter().map(|(_, label)| label.as_str());
        if is_complete && let Some(names) = names::from_labels(labels).map_err(Problem::new)? {
            self.listing.name_nodes(names);
            self.listing.remarks.push("nodes named by their labels".into());
        }
        Ok(self.listing)
    }
}

/// What follows a node's number: text in quotes, or one word.
fn label(line: Line<'_>) -> &str {
    let word = line.words().nth(1).unwrap_or_default();
    if word.starts_with('"') {
        line.text.split('"').nth(1).unwrap_or_default().trim()
    } else {
        word
    }
}

fn is_style(word: &str) -> bool {
    word.starts_with(char::is_alphabetic) && word.parse::<f64>().is_err()
}
