//! Graph files, generators and partitions.

mod answer;
mod cell;
mod error;
mod generate;
mod limits;
mod loaded;
mod partition;
mod read;
mod spec;
mod stats;
mod weights;
pub mod write;

pub use answer::Answer;
pub use cell::csv_cell;
pub use error::GraphError;
pub use loaded::LabelledGraph;
pub use partition::{PartStats, PartitionSpec};
use rand::SeedableRng;
pub use read::{Format, ReadArgs};
pub use spec::GraphSpec;
pub use stats::GraphStats;
pub use weights::WeightSpec;

/// Named outright, since `StdRng` may change between releases and a seed must keep its graph.
type Random = rand::rngs::Xoshiro256PlusPlus;

/// The independent uses of one seed.
enum Stream {
    Generator = 1,
    Partition = 2,
    Weights = 3,
}

fn random(seed: u64, stream: Stream) -> Random {
    Random::seed_from_u64(seed ^ (stream as u64).rotate_right(8))
}
