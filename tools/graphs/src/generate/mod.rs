//! Generated graphs: the paper's three kinds, and simple shapes.

mod planar;
mod planar_uniform;
mod regular;
mod shapes;
mod social;

use std::fmt::{self, Display};

use passive_program::Graph;

use crate::limits;
use crate::loaded::LabelledGraph;
use crate::seed::{Stream, random};

const DEFAULT_DEGREE: u32 = 6;

/// Parameters for which a graph exists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Generator {
    Regular { nodes: u32, degree: u32 },
    Social { nodes: u32 },
    Planar { nodes: u32 },
    PlanarUniform { nodes: u32 },
    Ring { nodes: u32 },
    Path { nodes: u32 },
    Star { nodes: u32 },
    Complete { nodes: u32 },
    Grid { rows: u32, columns: u32 },
    Tree { nodes: u32 },
}

impl Generator {
    pub const FORMS: &str = "regular:N[:degree], social:N, planar:N, planar-uniform:N, ring:N, \
                             path:N, star:N, complete:N, grid:ROWS:COLUMNS and tree:N";

    /// `None` if the text does not start with a generator's name.
    pub fn parse(text: &str) -> Result<Option<Self>, String> {
        let parts: Vec<&str> = text.split(':').collect();
        let generator = match parts[..] {
            ["regular", nodes] => Self::regular(node_count(nodes, 2)?, DEFAULT_DEGREE.into())?,
            ["regular", nodes, degree] => Self::regular(node_count(nodes, 2)?, number(degree)?)?,
            ["social", nodes] => Self::Social { nodes: node_count(nodes, social::LINKS + 1)? },
            ["planar", nodes] => Self::Planar { nodes: node_count(nodes, 2)? },
            ["planar-uniform", nodes] => {
                limits::PLANAR_UNIFORM_NODES.check(number(nodes)?)?;
                Self::PlanarUniform { nodes: node_count(nodes, planar_uniform::LEAST_NODES)? }
            }
            ["ring", nodes] => Self::Ring { nodes: node_count(nodes, 3)? },
            ["path", nodes] => Self::Path { nodes: node_count(nodes, 2)? },
            ["star", nodes] => Self::Star { nodes: node_count(nodes, 2)? },
            ["complete", nodes] => {
                let nodes = node_count(nodes, 2)?;
                limits::EDGES.check(u64::from(nodes) * u64::from(nodes - 1) / 2)?;
                Self::Complete { nodes }
            }
            ["grid", rows, columns] => Self::grid(rows, columns)?,
            ["grid", size] => {
                // One number could be the nodes or the side.
                let (rows, columns) =
                    size.split_once('x').ok_or("give both sides, such as grid:10:20")?;
                Self::grid(rows, columns)?
            }
            ["tree", nodes] => Self::Tree { nodes: node_count(nodes, 2)? },
            [
                "regular" | "social" | "planar" | "planar-uniform" | "ring" | "path" | "star"
                | "complete" | "grid" | "tree",
                _,
                ..,
            ] => {
                return Err(format!("too many parameters; the generators are {}", Self::FORMS));
            }
            _ => return Ok(None),
        };
        Ok(Some(generator))
    }

    fn regular(nodes: u32, degree: u64) -> Result<Self, String> {
        if !(1..nodes.into()).contains(&degree) {
            let most = nodes - 1;
            return Err(format!("{nodes} nodes allow a degree from 1 to {most}, not {degree}"));
        }
        let ends = u64::from(nodes) * degree;
        if ends % 2 == 1 {
            return Err("the node count or the degree must be even: an edge has two ends".into());
        }
        limits::EDGES.check(ends / 2)?;
        Ok(Self::Regular { nodes, degree: degree as u32 })
    }

    fn grid(rows: &str, columns: &str) -> Result<Self, String> {
        let rows = number(rows)?;
        let columns = number(columns)?;
        if limits::NODES.check(rows.saturating_mul(columns))? < 2 {
            return Err("this generator needs at least 2 nodes".into());
        }
        Ok(Self::Grid { rows: rows as u32, columns: columns as u32 })
    }

    pub fn is_random(self) -> bool {
        !matches!(
            self,
            Self::Ring { .. }
                | Self::Path { .. }
                | Self::Star { .. }
                | Self::Complete { .. }
                | Self::Grid { .. }
        )
    }

    pub fn generate(self, seed: u64) -> LabelledGraph {
        let random = &mut random(seed, Stream::Generator);
        let (kind, nodes, edges) = match self {
            Self::Regular { nodes, degree } => {
                ("random regular", nodes, regular::edges(nodes, degree, random))
            }
            Self::Social { nodes } => {
                ("power law with clustering", nodes, social::edges(nodes, random))
            }
            Self::Planar { nodes } => {
                ("thinned Delaunay triangulation", nodes, planar::edges(nodes, random))
            }
            Self::PlanarUniform { nodes } => {
                ("nearly uniform planar", nodes, planar_uniform::edges(nodes, random))
            }
            Self::Ring { nodes } => ("ring", nodes, shapes::ring(nodes)),
            Self::Path { nodes } => ("path", nodes, shapes::grid(1, nodes)),
            Self::Star { nodes } => ("star", nodes, shapes::star(nodes)),
            Self::Complete { nodes } => ("complete graph", nodes, shapes::complete(nodes)),
            Self::Grid { rows, columns } => ("grid", rows * columns, shapes::grid(rows, columns)),
            Self::Tree { nodes } => ("uniform random tree", nodes, shapes::tree(nodes, random)),
        };
        LabelledGraph {
            graph: Graph::from_edges(nodes as usize, &edges),
            format: None,
            self_loops: 0,
            duplicates: 0,
            description: if self.is_random() {
                format!("{kind}, seed {seed}")
            } else {
                kind.to_owned()
            },
            first_edge: edges.first().copied(),
        }
    }
}

fn number(text: &str) -> Result<u64, String> {
    text.parse().map_err(|_| format!("expected a whole number, found {text:?}"))
}

fn node_count(text: &str, least: u32) -> Result<u32, String> {
    match limits::NODES.check(number(text)?)? as u32 {
        nodes if nodes < least => Err(format!("this generator needs at least {least} nodes")),
        nodes => Ok(nodes),
    }
}

impl Display for Generator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Regular { nodes, degree: DEFAULT_DEGREE } => write!(f, "regular:{nodes}"),
            Self::Regular { nodes, degree } => write!(f, "regular:{nodes}:{degree}"),
            Self::Social { nodes } => write!(f, "social:{nodes}"),
            Self::Planar { nodes } => write!(f, "planar:{nodes}"),
            Self::PlanarUniform { nodes } => write!(f, "planar-uniform:{nodes}"),
            Self::Ring { nodes } => write!(f, "ring:{nodes}"),
            Self::Path { nodes } => write!(f, "path:{nodes}"),
            Self::Star { nodes } => write!(f, "star:{nodes}"),
            Self::Complete { nodes } => write!(f, "complete:{nodes}"),
            Self::Grid { rows, columns } => write!(f, "grid:{rows}:{columns}"),
            Self::Tree { nodes } => write!(f, "tree:{nodes}"),
        }
    }
}
