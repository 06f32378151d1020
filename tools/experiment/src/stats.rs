//! Means, ranges and Student's confidence intervals.

use std::f64::consts::{FRAC_2_PI, FRAC_PI_2};

const CONFIDENCE: f64 = 0.95;
/// Two samples would give an interval 25 standard errors wide, which says nothing.
pub const FEWEST_FOR_INTERVAL: usize = 3;

/// What some independent samples say of their mean.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    pub samples: usize,
    pub mean: f64,
    pub min: f64,
    pub max: f64,
    /// Fewer than [`FEWEST_FOR_INTERVAL`] samples give none.
    pub ci95: Option<(f64, f64)>,
}

impl Estimate {
    pub fn of(values: &[f64]) -> Option<Self> {
        let mean = mean(values)?;
        let samples = values.len();
        let ci95 = (samples >= FEWEST_FOR_INTERVAL).then(|| {
            let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
            let error = (squares / (samples - 1) as f64 / samples as f64).sqrt();
            let margin = student_quantile(samples - 1) * error;
            (mean - margin, mean + margin)
        });
        let min = values.iter().copied().fold(f64::INFINITY, f64::min);
        let max = values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        Some(Self { samples, mean, min, max, ci95 })
    }

    /// For times and counts. The interval is taken on the logarithm of the mean, so it stays above
    /// zero, and reaches further up than down as such values do.
    pub fn of_amounts(amounts: &[f64]) -> Option<Self> {
        Some(Self::of(amounts)?.bent(|mean, margin| mean * (margin / mean).exp()))
    }

    /// For shares from 0 to 1. The interval is taken on the logarithm of the mean's odds, so it
    /// stays between them.
    pub fn of_shares(shares: &[f64]) -> Option<Self> {
        Some(Self::of(shares)?.bent(|mean, margin| {
            let factor = (-margin / (mean * (1.0 - mean))).exp();
            mean / (mean + (1.0 - mean) * factor)
        }))
    }

    /// The delta method: `end` carries the signed margin to another scale by the slope at the mean,
    /// and gives the point that it reaches there. Equal samples have no margin to carry.
    fn bent(self, end: impl Fn(f64, f64) -> f64) -> Self {
        if self.min == self.max {
            return self;
        }
        let Self { mean, ci95, .. } = self;
        Self {
            ci95: ci95.map(|(low, high)| (end(mean, low - mean), end(mean, high - mean))),
            ..self
        }
    }

    /// The geometric mean, under which swapping the two sides of a ratio only inverts it.
    pub fn of_ratios(ratios: &[f64]) -> Option<Self> {
        let logarithms: Vec<f64> = ratios.iter().map(|ratio| ratio.ln()).collect();
        Some(Self::of(&logarithms)?.map(f64::exp))
    }

    /// The same estimate on another scale. `convert` must never decrease.
    pub fn map(self, convert: impl Fn(f64) -> f64) -> Self {
        Self {
            samples: self.samples,
            mean: convert(self.mean),
            min: convert(self.min),
            max: convert(self.max),
            ci95: self.ci95.map(|(low, high)| (convert(low), convert(high))),
        }
    }
}

pub fn mean(values: &[f64]) -> Option<f64> {
    (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
}

/// The t for which Student's distribution has 95% of its mass between -t and t.
fn student_quantile(freedom: usize) -> f64 {
    let mut low = 0.0;
    let mut high = FRAC_PI_2;
    for _ in 0..f64::MANTISSA_DIGITS {
        let middle = f64::midpoint(low, high);
        if central_mass(middle, freedom) < CONFIDENCE { low = middle } else { high = middle }
    }
    (freedom as f64).sqrt() * high.tan()
}

/// The mass within ±√freedom·tan(angle). For whole degrees of freedom it is a finite sum.
fn central_mass(angle: f64, freedom: usize) -> f64 {
    let (sin, cos) = angle.sin_cos();
    let is_odd = freedom % 2 == 1;
    let mut term = if is_odd { cos } else { 1.0 };
    let mut sum = 0.0;
    for power in (freedom % 2..freedom - 1).step_by(2) {
        sum += term;
        term *= cos * cos * (power + 1) as f64 / (power + 2) as f64;
    }
    if is_odd { FRAC_2_PI * (angle + sin * sum) } else { sin * sum }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_match_the_published_table() {
        let table = [
            (1, 12.7062),
            (2, 4.3027),
            (3, 3.1824),
            (4, 2.7764),
            (9, 2.2622),
            (30, 2.0423),
            (120, 1.9799),
            (1001, 1.9623),
            (100_000, 1.9600),
        ];
        for (freedom, expected) in table {
            let found = student_quantile(freedom);
            assert!((found - expected).abs() < 1e-4, "{freedom} degrees gave {found}");
        }
    }

    #[test]
    fn an_interval_needs_three_samples() {
        assert_eq!(Estimate::of(&[]), None);
        assert_eq!(Estimate::of(&[3.0, 4.0]).unwrap().ci95, None);
        let (low, high) = Estimate::of(&[9.0, 10.0, 11.0]).unwrap().ci95.unwrap();
        assert!((low - 7.5159).abs() < 1e-4 && (high - 12.4841).abs() < 1e-4);
    }

    #[test]
    fn an_interval_stays_where_its_values_can_be() {
        // The mean is 16 and Student's margin 29.8096, which would reach below zero.
        let times = Estimate::of_amounts(&[4.0, 16.0, 28.0]).unwrap();
        let (low, high) = times.ci95.unwrap();
        assert!(times.mean == 16.0 && (low - 2.4831).abs() < 1e-3 && (high - 103.098).abs() < 1e-2);
        assert_eq!(Estimate::of_amounts(&[0.0; 3]).unwrap().ci95, Some((0.0, 0.0)));

        // The odds are 9, and the margin of their logarithm is 0.2484 / 0.09.
        let (low, high) = Estimate::of_shares(&[0.8, 0.9, 1.0]).unwrap().ci95.unwrap();
        assert!((low - 0.3629).abs() < 1e-3 && (high - 0.9930).abs() < 1e-3);
        assert_eq!(Estimate::of_shares(&[1.0; 3]).unwrap().ci95, Some((1.0, 1.0)));
    }

    #[test]
    fn twice_as_fast_and_twice_as_slow_cancel() {
        assert!((Estimate::of_ratios(&[2.0, 0.5]).unwrap().mean - 1.0).abs() < 1e-12);
    }
}
