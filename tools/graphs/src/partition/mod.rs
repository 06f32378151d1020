//! Which client owns which node.

mod file;
mod metis;
mod stats;

use std::convert::Infallible;
use std::fmt::{self, Display};
use std::path::PathBuf;
use std::str::FromStr;

pub use file::PartFile;
use passive_program::Graph;
use rand::seq::SliceRandom;
pub use stats::PartStats;

use crate::GraphError;
use crate::seed::{Stream, random};

/// A way to divide the nodes into parts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum PartitionSpec {
    /// Consecutive nodes, in parts whose sizes differ by at most one.
    #[default]
    Sequential,
    /// Parts of the same sizes, filled at random.
    Random,
    /// METIS's k-way partition, which cuts few edges.
    Metis,
    /// A file as `gpmetis` writes it: line i holds the part of the i-th node.
    File(PathBuf),
}

impl PartitionSpec {
    /// The number of parts in a file; none for the methods, which make any number.
    pub fn parts(&self) -> Result<Option<usize>, GraphError> {
        match self {
            Self::File(path) => Ok(Some(PartFile::read(path)?.parts())),
            _ => Ok(None),
        }
    }

    /// The part of each node, below `parts`. None is empty.
    pub fn assign(&self, graph: &Graph, parts: usize, seed: u64) -> Result<Vec<u32>, GraphError> {
        let nodes = graph.node_count();
        let random = &mut random(seed, Stream::Partition);
        let sequential = || (0..nodes).map(|node| (node * parts / nodes) as u32).collect();
        match self {
            Self::File(path) => PartFile::read(path)?.owners(nodes, parts),
            _ if !(1..=nodes).contains(&parts) => Err(GraphError::Partition(format!(
                "a graph of {nodes} nodes divides into 1 to {nodes} parts, not {parts}"
            ))),
            Self::Sequential => Ok(sequential()),
            Self::Random => {
                let mut owners: Vec<u32> = sequential();
                owners.shuffle(random);
                Ok(owners)
            }
            // There is nothing to choose, and METIS fails on one part.
            Self::Metis if parts == 1 || parts == nodes => Ok(sequential()),
            Self::Metis => metis::owners(graph, parts, random),
        }
    }
}

impl FromStr for PartitionSpec {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(match text {
            "sequential" => Self::Sequential,
            "random" => Self::Random,
            "metis" => Self::Metis,
            path => Self::File(path.into()),
        })
    }
}

impl Display for PartitionSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sequential => f.write_str("sequential"),
            Self::Random => f.write_str("random"),
            Self::Metis => f.write_str("metis"),
            Self::File(path) => path.display().fmt(f),
        }
    }
}
