//! The named distributions of delays.

use std::fmt;
use std::time::Duration;

use rand::{Rng, RngExt};
use rand_distr::{Distribution, Exp1, Gamma, LogNormal, Pareto, StandardNormal};

use super::units::{LONGEST, parse_delay};
use super::{Exact, ParseError};

pub(super) const FORMS: &str = "50ms, uniform:MIN:MAX, normal:MEAN:SD, lognormal:MEAN:SD, \
    exponential:MEAN, gamma:MEAN:SD, pareto:MIN:SHAPE, samples:A:B:..., file:PATH or 'P% A else B'";

/// The samplers count in seconds.
#[derive(Debug, PartialEq)]
pub(super) enum Jitter {
    Uniform { min: Duration, max: Duration },
    Normal { mean: Duration, sd: Duration },
    LogNormal { mean: Duration, sd: Duration, sampler: LogNormal<f64> },
    Exponential { mean: Duration },
    Gamma { mean: Duration, sd: Duration, sampler: Gamma<f64> },
    Pareto { min: Duration, shape: f64, sampler: Pareto<f64> },
    Samples { file: Option<String>, samples: Vec<Duration> },
}

impl Jitter {
    pub fn parse(name: &str, parameters: &str) -> Result<Self, ParseError> {
        let invalid = |why: &str| ParseError(format!("`{name}:{parameters}`: {why}"));
        let positive = |text: &str| match parse_delay(text)? {
            Duration::ZERO => Err(invalid("its parameters must be above zero")),
            delay => Ok(delay),
        };
        Ok(match (name, parameters.split(':').collect::<Vec<_>>().as_slice()) {
            ("uniform", [min, max]) => match (parse_delay(min)?, parse_delay(max)?) {
                (min, max) if min <= max => Self::Uniform { min, max },
                _ => return Err(invalid("the minimum is above the maximum")),
            },
            ("normal", [mean, sd]) => {
                Self::Normal { mean: parse_delay(mean)?, sd: parse_delay(sd)? }
            }
            ("lognormal", [mean, sd]) => {
                let mean = positive(mean)?;
                let sd = positive(sd)?;
                let sampler =
                    LogNormal::from_mean_cv(mean.as_secs_f64(), sd.div_duration_f64(mean));
                Self::LogNormal { mean, sd, sampler: sampler.map_err(|e| invalid(&e.to_string()))? }
            }
            ("exponential", [mean]) => Self::Exponential { mean: positive(mean)? },
            ("gamma", [mean, sd]) => {
                let mean = positive(mean)?;
                let sd = positive(sd)?;
                let shape = mean.div_duration_f64(sd).powi(2);
                let sampler = Gamma::new(shape, mean.as_secs_f64() / shape);
                Self::Gamma { mean, sd, sampler: sampler.map_err(|e| invalid(&e.to_string()))? }
            }
            ("pareto", [min, shape]) => {
                let min = positive(min)?;
                let shape = shape.parse().ok().filter(|shape: &f64| shape.is_finite());
                let both = shape.and_then(|s| Some((s, Pareto::new(min.as_secs_f64(), s).ok()?)));
                let (shape, sampler) =
                    both.ok_or_else(|| invalid("the shape must be a plain number above zero"))?;
                Self::Pareto { min, shape, sampler }
            }
            ("samples", samples) => {
                let samples = samples.iter().map(|text| parse_delay(text));
                Self::Samples { file: None, samples: samples.collect::<Result<_, _>>()? }
            }
            _ => return Err(invalid(&format!("not a delay; write {FORMS}"))),
        })
    }

    pub fn sample(&self, rng: &mut impl Rng) -> f64 {
        match self {
            Self::Uniform { min, max } => {
                min.as_secs_f64() + (*max - *min).as_secs_f64() * rng.random::<f64>()
            }
            Self::Normal { mean, sd } => {
                mean.as_secs_f64() + sd.as_secs_f64() * rng.sample::<f64, _>(StandardNormal)
            }
            Self::LogNormal { sampler, .. } => sampler.sample(rng),
            Self::Exponential { mean } => mean.as_secs_f64() * rng.sample::<f64, _>(Exp1),
            Self::Gamma { sampler, .. } => sampler.sample(rng),
            Self::Pareto { sampler, .. } => sampler.sample(rng),
            Self::Samples { samples, .. } => {
                samples[rng.random_range(..samples.len())].as_secs_f64()
            }
        }
    }

    pub fn mean(&self) -> f64 {
        match self {
            Self::Uniform { min, max } => (*min + *max).as_secs_f64() / 2.0,
            Self::Normal { mean, .. }
            | Self::LogNormal { mean, .. }
            | Self::Exponential { mean }
            | Self::Gamma { mean, .. } => mean.as_secs_f64(),
            Self::Pareto { min, shape, .. } => min.as_secs_f64() * shape / (shape - 1.0).max(0.0),
            Self::Samples { samples, .. } => {
                samples.iter().sum::<Duration>().as_secs_f64() / samples.len() as f64
            }
        }
    }
}

impl fmt::Display for Jitter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Uniform { min, max } => write!(f, "uniform:{}:{}", Exact(min), Exact(max)),
            Self::Normal { mean, sd } => write!(f, "normal:{}:{}", Exact(mean), Exact(sd)),
            Self::LogNormal { mean, sd, .. } => {
                write!(f, "lognormal:{}:{}", Exact(mean), Exact(sd))
            }
            Self::Exponential { mean } => write!(f, "exponential:{}", Exact(mean)),
            Self::Gamma { mean, sd, .. } => write!(f, "gamma:{}:{}", Exact(mean), Exact(sd)),
            Self::Pareto { min, shape, .. } => write!(f, "pareto:{}:{shape}", Exact(min)),
            Self::Samples { file: Some(ref file), .. } => write!(f, "file:{file}"),
            Self::Samples { file: None, ref samples } => f.write_str(&spell_out(samples)),
        }
    }
}

pub(super) fn spell_out(samples: &[Duration]) -> String {
    let samples: Vec<_> = samples.iter().map(|&sample| Exact(sample).to_string()).collect();
    format!("samples:{}", samples.join(":"))
}

/// The mean of a normal whose draws are kept between zero and an hour, in seconds.
pub(super) fn clamped_normal_mean(mean: Duration, sd: Duration) -> f64 {
    // A sum over eight standard deviations to each side, in small steps.
    const STEP: f64 = 0.01;
    let terms = (-800..=800).map(|step| {
        let z = f64::from(step) * STEP;
        let draw = (mean.as_secs_f64() + z * sd.as_secs_f64()).clamp(0.0, LONGEST.as_secs_f64());
        draw * (-z * z / 2.0).exp()
    });
    terms.sum::<f64>() * STEP / std::f64::consts::TAU.sqrt()
}
