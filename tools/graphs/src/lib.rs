//! Graph files, generators and partitions.

mod answer;
mod cell;
mod error;
mod generate;
mod limits;
mod loaded;
mod partition;
mod read;
mod seed;
mod spec;
mod stats;
mod weights;
pub mod write;

pub use answer::Answer;
pub use cell::csv_cell;
pub use error::GraphError;
pub use loaded::LabelledGraph;
pub use partition::{PartFile, PartStats, PartitionSpec};
pub use read::{Format, ReadArgs};
pub use spec::GraphSpec;
pub use stats::GraphStats;
pub use weights::WeightSpec;
