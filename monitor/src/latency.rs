//! A histogram that travels between processes.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Leading bits kept of each sample, which bounds the rounding at 1 part in 64.
const PRECISION: u32 = 7;

/// A distribution of delays, in whole microseconds rounded up by at most 1.6%.
///
/// It serializes as a list of `[microseconds, count]`, with at most 64 entries per doubling.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Vec<(u64, u64)>", into = "Vec<(u64, u64)>")]
pub struct Latency {
    buckets: Vec<(u64, u64)>,
}

impl Latency {
    /// Adds one sample.
    pub(crate) fn record(&mut self, delay: Duration) {
        self.add(crate::nanos(delay).div_ceil(1000), 1);
    }

    /// Adds all samples of `other`, with no further rounding.
    pub fn merge(&mut self, other: &Self) {
        other.buckets.iter().for_each(|&(micros, count)| self.add(micros, count));
    }

    /// The number of samples.
    pub fn count(&self) -> u64 {
        self.buckets.iter().fold(0, |sum, &(_, count)| sum.saturating_add(count))
    }

    /// The least delay that a `share` (0 to 1) of the samples do not exceed; `None` without samples.
    pub fn quantile(&self, share: f64) -> Option<Duration> {
        let rank = (share.clamp(0.0, 1.0) * self.count() as f64).ceil() as u64;
        let mut passed = 0u64;
        let bucket = self.buckets.iter().find(|&&(_, count)| {
            passed = passed.saturating_add(count);
            passed >= rank
        });
        bucket.or(self.buckets.last()).map(|&(micros, _)| Duration::from_micros(micros))
    }

    fn add(&mut self, micros: u64, count: u64) {
        let step = 1 << (u64::BITS - micros.leading_zeros()).saturating_sub(PRECISION);
        let bound = micros.checked_next_multiple_of(step).unwrap_or(u64::MAX);
        match self.buckets.binary_search_by_key(&bound, |bucket| bucket.0) {
            Ok(at) => self.buckets[at].1 = self.buckets[at].1.saturating_add(count),
            Err(at) if count > 0 => self.buckets.insert(at, (bound, count)),
            Err(_) => {}
        }
    }
}

impl From<Vec<(u64, u64)>> for Latency {
    fn from(buckets: Vec<(u64, u64)>) -> Self {
        let mut sorted = Self::default();
        sorted.merge(&Self { buckets });
        sorted
    }
}

impl From<Latency> for Vec<(u64, u64)> {
    fn from(latency: Latency) -> Self {
        latency.buckets
    }
}
