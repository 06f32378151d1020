//! Seeded randomness.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

/// A stream of random choices that derives from the run's seed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dice(Xoshiro256PlusPlus);

impl Dice {
    /// The stream for one purpose and one node or client. Different streams are independent.
    pub fn new(seed: u64, purpose: &str, index: u64) -> Self {
        let mut hash = Fingerprint::default();
        hash.add(&seed.to_le_bytes());
        hash.add(purpose.as_bytes());
        hash.add(&index.to_le_bytes());
        Self(Xoshiro256PlusPlus::seed_from_u64(hash.0))
    }

    /// A number from 0 to `bound` less one; 0 if `bound` is 0.
    pub fn below(&mut self, bound: u64) -> u64 {
        self.0.random_range(0..bound.max(1))
    }

    /// True one time in `times`.
    pub fn one_in(&mut self, times: u64) -> bool {
        self.below(times) == 0
    }

    /// True with the given probability, from 0 to 1.
    pub fn chance(&mut self, probability: f64) -> bool {
        self.0.random::<f64>() < probability
    }

    /// One of `items`, each as likely as the others.
    pub fn choose<'a, T>(&mut self, items: &'a [T]) -> Option<&'a T> {
        items.get(self.below(items.len() as u64) as usize)
    }
}

/// 64-bit FNV-1a. Stored records depend on it, which rules out the standard library's hasher.
pub struct Fingerprint(pub u64);

impl Default for Fingerprint {
    fn default() -> Self {
        Self(0xcbf2_9ce4_8422_2325)
    }
}

impl Fingerprint {
    /// Adds one field. Its length goes in too, so that fields cannot run together.
    pub fn add(&mut self, field: &[u8]) {
        for &byte in field.iter().chain(&(field.len() as u32).to_le_bytes()) {
            self.0 = (self.0 ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
        }
    }
}
