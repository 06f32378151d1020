//! The random numbers that a seed gives.

use rand::SeedableRng;

/// Named outright, since `StdRng` may change between releases and a seed must keep its graph.
pub type Random = rand::rngs::Xoshiro256PlusPlus;

/// The independent uses of one seed.
pub enum Stream {
    Generator = 1,
    Partition = 2,
    Weights = 3,
}

pub fn random(seed: u64, stream: Stream) -> Random {
    Random::seed_from_u64(seed ^ (stream as u64).rotate_right(8))
}
