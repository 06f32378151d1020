//! A delay: a constant, a distribution, their sum, or a mixture of those.

use std::fmt;
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use rand::{Rng, RngExt};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::distribution::{FORMS, Jitter, clamped_normal_mean, spell_out};
use super::units::{LONGEST, from_seconds, parse_delay};
use super::{Exact, ParseError, samples};

/// How far keeping a normal's draws above zero may move its mean.
const MEAN_TOLERANCE: f64 = 0.01;
const MOST_PARTS: usize = 16;

/// A constant delay or a distribution of delays. The default is no delay.
///
/// The text forms are `50ms`, `uniform:MIN:MAX`, `normal:MEAN:SD`, `lognormal:MEAN:SD`,
/// `exponential:MEAN`, `gamma:MEAN:SD`, `pareto:MIN:SHAPE`, `samples:A:B:...` and `file:PATH`.
/// A constant may go in front, as in `45ms+exponential:5ms`. `P% A else B` draws from `A` with
/// that chance and otherwise from `B`, which may be another such mixture.
///
/// Parsing `file:PATH` reads the file, which holds one time a line or the output of `ping`.
/// Serde writes its samples in place of its name, and refuses
/// to read one, so a stored delay means the same on every host.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Delay {
    base: Duration,
    random: Option<Arc<Random>>,
}

#[derive(Debug, PartialEq)]
enum Random {
    Jitter(Jitter),
    Mixture { percent: f64, first: Delay, rest: Delay },
}

impl Delay {
    /// Always `delay`, or an hour if that is shorter.
    pub fn constant(delay: Duration) -> Self {
        Self { base: delay.min(LONGEST), random: None }
    }

    /// A delay as a result stored it. Unlike `parse`, it reads no file, and takes any normal.
    pub fn recorded(text: &str) -> Result<Self, ParseError> {
        Self::parse_mixture(text, None, MOST_PARTS)
    }

    /// The delay, if it never varies.
    pub fn as_constant(&self) -> Option<Duration> {
        self.random.is_none().then_some(self.base)
    }

    /// The mean, leaving aside that draws are kept between zero and an hour.
    pub fn mean(&self) -> Duration {
        match self.random.as_deref() {
            None => self.base,
            Some(Random::Jitter(jitter)) => (self.base + from_seconds(jitter.mean())).min(LONGEST),
            Some(Random::Mixture { percent, first, rest }) => {
                let [first, rest] = [first, rest].map(|part| part.mean().as_secs_f64());
                from_seconds(rest + (first - rest) * percent / 100.0)
            }
        }
    }

    /// Draws one delay.
    #[inline]
    pub fn sample(&self, rng: &mut impl Rng) -> Duration {
        match self.random.as_deref() {
            None => self.base,
            Some(Random::Jitter(jitter)) => {
                from_seconds(self.base.as_secs_f64() + jitter.sample(rng))
            }
            Some(Random::Mixture { percent, first, rest }) => {
                if rng.random_bool(percent / 100.0) { first } else { rest }.sample(rng)
            }
        }
    }

    /// Like `Display`, but it counts a list of samples instead of spelling it out.
    pub(crate) fn summary(&self) -> String {
        self.text(|jitter| match jitter {
            Jitter::Samples { file: None, samples } if samples.len() > 8 => {
                format!("{} samples", samples.len())
            }
            _ => jitter.to_string(),
        })
    }

    fn text(&self, spell: fn(&Jitter) -> String) -> String {
        match self.random.as_deref() {
            None => Exact(self.base).to_string(),
            Some(Random::Jitter(jitter)) if self.base.is_zero() => spell(jitter),
            Some(Random::Jitter(jitter)) => format!("{}+{}", Exact(self.base), spell(jitter)),
            Some(Random::Mixture { percent, first, rest }) => {
                format!("{percent}% {} else {}", first.text(spell), rest.text(spell))
            }
        }
    }

    /// Refuses a normal that would not have the mean that it names.
    pub(super) fn check(&self) -> Result<(), ParseError> {
        match self.random.as_deref() {
            Some(Random::Mixture { first, rest, .. }) => first.check().and(rest.check()),
            Some(&Random::Jitter(Jitter::Normal { mean, sd })) => {
                let mean = self.base + mean;
                let actual = clamped_normal_mean(mean, sd);
                if (actual - mean.as_secs_f64()).abs() <= MEAN_TOLERANCE * mean.as_secs_f64() {
                    return Ok(());
                }
                let parameters = format!("{}:{}", Exact(mean), Exact(sd));
                Err(ParseError(format!(
                    "`{self}` would have a mean of {:.1?}, since a delay lies between zero and an \
                     hour; write lognormal:{parameters} or gamma:{parameters}",
                    from_seconds(actual)
                )))
            }
            _ => Ok(()),
        }
    }

    /// Parses `text`, looking for a file in `folder`.
    pub(crate) fn parse(text: &str, folder: &Path) -> Result<Self, ParseError> {
        let delay = Self::parse_mixture(text, Some(folder), MOST_PARTS)?;
        delay.check()?;
        Ok(delay)
    }

    /// With no folder, files are refused.
    fn parse_mixture(text: &str, folder: Option<&Path>, most: usize) -> Result<Self, ParseError> {
        let text = text.trim();
        // A file's name or netem's spelling may hold a percent sign too, but only after a word.
        let share = text.split_once('%').filter(|(share, _)| !share.contains(char::is_alphabetic));
        let Some((percent, parts)) = share else { return Self::parse_sum(text, folder) };
        let invalid = |why: &str| {
            ParseError(format!("`{text}`: {why}; write a mixture like '90% 2ms else 50ms'"))
        };
        let Ok(percent @ 0.0..=100.0) = percent.trim().parse::<f64>() else {
            return Err(invalid("the share must be a number from 0 to 100"));
        };
        let split = parts.to_ascii_lowercase().find(" else ");
        let split = split.ok_or_else(|| invalid("it needs `else` and a second delay"))?;
        if most == 1 {
            return Err(ParseError(format!("a mixture has at most {MOST_PARTS} parts")));
        }
        let first = Self::parse_sum(parts[..split].trim(), folder)?;
        let rest = Self::parse_mixture(&parts[split + " else ".len()..], folder, most - 1)?;
        let mixture = Random::Mixture { percent, first, rest };
        Ok(Self { base: Duration::ZERO, random: Some(Arc::new(mixture)) })
    }

    fn parse_sum(text: &str, folder: Option<&Path>) -> Result<Self, ParseError> {
        if text.contains(" else ") && !text.contains("file:") {
            return Err(ParseError(format!("`{text}` lacks its share, as in '90% 2ms else 50ms'")));
        }
        if text == "none" {
            return Ok(Self::default());
        }
        let Some((head, parameters)) = text.split_once(':') else {
            refuse_netem(text)?;
            if text.contains('+') || text.starts_with(char::is_alphabetic) {
                return Err(ParseError(format!("`{text}` is not a delay; write {FORMS}")));
            }
            return parse_delay(text).map(Self::constant);
        };
        let (base, name) = match head.split_once('+') {
            Some((base, name)) => (parse_delay(base)?, name),
            None => (Duration::ZERO, head),
        };
        let jitter = match (name, folder) {
            ("file", Some(folder)) => {
                let samples = samples::read(&folder.join(parameters))?;
                Jitter::Samples { file: Some(parameters.to_owned()), samples }
            }
            ("file", None) => {
                return Err(ParseError(
                    "a file cannot be named here; write samples:A:B:...".into(),
                ));
            }
            _ => Jitter::parse(name, parameters)?,
        };
        Ok(Self { base, random: Some(Arc::new(Random::Jitter(jitter))) })
    }
}

/// Says how to write netem's `[delay] TIME JITTER ...`.
///
/// It is not simply accepted, because netem delays one direction and `--rtt` sets both together.
fn refuse_netem(text: &str) -> Result<(), ParseError> {
    let mut words = text.split_whitespace().skip_while(|&word| word == "delay");
    let mut time = || parse_delay(words.next()?).ok();
    let Some((mean, jitter)) = time().zip(time()) else { return Ok(()) };
    let min = Exact(mean.saturating_sub(jitter));
    let max = Exact(mean + jitter);
    let mean = Exact(mean);
    let jitter = Exact(jitter);
    Err(ParseError(format!(
        "`{text}` is netem's spelling for jitter; write uniform:{min}:{max}, which is netem's \
         default, or normal:{mean}:{jitter}"
    )))
}

impl From<Duration> for Delay {
    fn from(delay: Duration) -> Self {
        Self::constant(delay)
    }
}

impl FromStr for Delay {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        Self::parse(text, Path::new(""))
    }
}

impl fmt::Display for Delay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text(Jitter::to_string))
    }
}

impl Serialize for Delay {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.text(|jitter| match jitter {
            Jitter::Samples { samples, .. } => spell_out(samples),
            _ => jitter.to_string(),
        }))
    }
}

impl<'de> Deserialize<'de> for Delay {
    fn deserialize<D: Deserializer<'de>>(text: D) -> Result<Self, D::Error> {
        Self::recorded(&String::deserialize(text)?).map_err(serde::de::Error::custom)
    }
}
