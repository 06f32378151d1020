//! Durations and bandwidths as text.

use std::fmt;
use std::num::NonZeroU64;
use std::str::FromStr;
use std::time::Duration;

use super::ParseError;

/// Keeps every sum of times far from overflow.
const LONGEST_TIME: Duration = Duration::from_secs(3650 * 86_400);

/// No parameter of a delay may be longer, and a longer draw is cut down to this.
pub(super) const LONGEST: Duration = Duration::from_secs(3600);

/// Reads a number and its unit, like `250us`, `2.5ms` or `10 s`, of at most ten years.
///
/// Several terms add up if their units fall, as in `1h 30m`. A list such as `20ms 22ms` is refused.
pub fn parse_duration(text: &str) -> Result<Duration, ParseError> {
    let text = text.trim();
    if text.starts_with('-') {
        return Err(ParseError(format!("`{text}` is negative")));
    }
    match humantime::parse_duration(text) {
        Ok(_) if is_list(text) => {
            Err(ParseError(format!("`{text}` is several durations; write one, like 10s or 1m30s")))
        }
        Ok(duration) if duration <= LONGEST_TIME => Ok(duration),
        Ok(_) => Err(ParseError(format!("`{text}` is longer than ten years"))),
        Err(_) => Err(ParseError(format!(
            "`{text}` is not a duration; write a number and a unit, like 250us, 2.5ms or 10s"
        ))),
    }
}

/// humantime adds up `20ms 22ms`, and joins the digits of `20 22ms`.
fn is_list(text: &str) -> bool {
    let has_gap = |number: &str| number.trim().contains(char::is_whitespace);
    let names = text.split(|c: char| !c.is_alphabetic()).filter(|name| !name.is_empty());
    let units = names.map(|name| humantime::parse_duration(&format!("1{name}")).ok());
    text.split(char::is_alphabetic).any(has_gap) || !units.is_sorted_by(|a, b| a > b)
}

/// The cast turns a negative number into zero.
pub(super) fn from_seconds(seconds: f64) -> Duration {
    Duration::from_nanos((seconds * 1e9 + 0.5) as u64).min(LONGEST)
}

/// One time of at most an hour. Unlike other durations, it is never a sum with spaces in it.
pub(super) fn parse_delay(text: &str) -> Result<Duration, ParseError> {
    let starts_a_number = |word: &str| word.starts_with(|c: char| c.is_ascii_digit());
    if text.split_whitespace().skip(1).any(starts_a_number) {
        return Err(ParseError(format!("`{text}` is several times, where one is expected")));
    }
    match parse_duration(text)? {
        delay if delay <= LONGEST => Ok(delay),
        _ => Err(ParseError(format!("`{text}` is above the longest delay, 1h"))),
    }
}

/// Shows a duration in one unit, without rounding.
pub(crate) struct Exact(pub Duration);

impl fmt::Display for Exact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let nanos = self.0.as_nanos();
        let (digits, unit) = if self.0.as_secs() > 0 { (9, "s") } else { (6, "ms") };
        let scale = 10u128.pow(digits as u32);
        let number = format!("{}.{:0digits$}", nanos / scale, nanos % scale);
        write!(f, "{}{unit}", number.trim_end_matches('0').trim_end_matches('.'))
    }
}

/// A cap on each direction of a link, shared by its connections: `10Mbit`, `500kB` (a second), or
/// `none`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Bandwidth(Option<NonZeroU64>);

impl Bandwidth {
    /// The cap, if there is one.
    pub fn bytes_per_second(self) -> Option<u64> {
        self.0.map(NonZeroU64::get)
    }
}

const BYTES_PER_UNIT: [(&str, f64); 11] = [
    ("bit", 0.125),
    ("kbit", 125.0),
    ("Mbit", 125e3),
    ("Gbit", 125e6),
    ("B", 1.0),
    ("kB", 1e3),
    ("MB", 1e6),
    ("GB", 1e9),
    ("KiB", 1024.0),
    ("MiB", 1_048_576.0),
    ("GiB", 1_073_741_824.0),
];

impl FromStr for Bandwidth {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        if text == "none" {
            return Ok(Self(None));
        }
        let rate = text.strip_suffix("/s").unwrap_or(text);
        let (number, unit) = rate.split_at(rate.find(char::is_alphabetic).unwrap_or(rate.len()));
        // `Mb` could mean bits or bytes.
        let unit = BYTES_PER_UNIT
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(unit) && !unit.ends_with('b'));
        let (Ok(number), Some((_, scale))) = (number.trim().parse::<f64>(), unit) else {
            return Err(ParseError(format!(
                "`{text}` is not a bandwidth; write it like 10Mbit, 500kB or 2MiB (a second), or none"
            )));
        };
        match (number * scale).round() {
            bytes @ 1.0..=1e12 => Ok(Self(NonZeroU64::new(bytes as u64))),
            _ => {
                Err(ParseError(format!("bandwidth `{text}` is not between 1B and 1000GB a second")))
            }
        }
    }
}

impl fmt::Display for Bandwidth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.bytes_per_second() {
            None => f.write_str("none"),
            Some(bytes) if bytes % 1_000_000 == 0 => write!(f, "{}MB/s", bytes / 1_000_000),
            Some(bytes) if bytes % 1000 == 0 => write!(f, "{}kB/s", bytes / 1000),
            Some(bytes) => write!(f, "{bytes}B/s"),
        }
    }
}

serde_as_text!(Bandwidth);
