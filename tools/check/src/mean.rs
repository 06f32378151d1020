//! The mean of independent samples.

use serde::Serialize;

pub const FEWEST_SAMPLES: usize = 32;
/// Student's quantile for that many samples. With more, the interval is up to 4% too wide.
const STANDARD_ERRORS: f64 = 2.04;

/// A mean with its 95% interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Mean {
    pub mean: f64,
    pub low: f64,
    pub high: f64,
}

impl Mean {
    pub(crate) fn of(samples: &[f64]) -> Self {
        let count = samples.len() as f64;
        let mean = samples.iter().sum::<f64>() / count;
        let squares: f64 = samples.iter().map(|sample| (sample - mean).powi(2)).sum();
        let margin = STANDARD_ERRORS * (squares / (count - 1.0) / count).sqrt();
        Self { mean, low: mean - margin, high: mean + margin }
    }
}
