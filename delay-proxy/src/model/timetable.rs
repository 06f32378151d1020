//! Changes that are planned ahead.

use std::fmt;
use std::path::Path;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Change, Delay, Exact, Fault, ParseError, Words};

/// A change at a set time, written like `at 30s cut node 2 for 10s` or `1m rtt 80ms`.
///
/// After the time come any of `cut`, `stall`, `blackhole`, `reset`, `heal`, `rtt DELAY`,
/// `up DELAY`, `down DELAY`, `bandwidth RATE`, `node NAME` and `for DURATION`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Event {
    /// When, from the start of the timetable.
    pub at: Duration,
    /// The name of the link, or `None` for every link.
    pub link: Option<String>,
    /// What happens.
    pub change: Change,
    /// How long until the change is undone, if ever.
    pub lasting: Option<Duration>,
}

impl Event {
    /// A change to every link, for good.
    pub fn new(at: Duration, change: Change) -> Self {
        Self { at, link: None, change, lasting: None }
    }

    /// Refuses an event that would do nothing, or not what it says.
    pub(crate) fn checked(self) -> Result<Self, ParseError> {
        if self.change == Change::default() {
            return Err(ParseError(
                "nothing to change; give a delay, a bandwidth or a fault".into(),
            ));
        }
        if self.change.fault == Some(Fault::Reset) && self.lasting.is_some() {
            return Err(ParseError("a reset takes no time; `cut` is the one that lasts".into()));
        }
        let Change { rtt, up, down, .. } = &self.change;
        [rtt, up, down].into_iter().flatten().try_for_each(Delay::check)?;
        Ok(self)
    }

    pub(crate) fn parse(text: &str, folder: &Path) -> Result<Self, ParseError> {
        let mut words = Words::new(text);
        let mut event = Self::new(words.time()?, Change::default());
        event.link = words.value("node")?;
        event.lasting = words.duration("for")?;
        let change = &mut event.change;
        let mut delay =
            |keyword| words.delay(keyword)?.map(|text| Delay::parse(&text, folder)).transpose();
        change.rtt = delay("rtt")?;
        change.up = delay("up")?;
        change.down = delay("down")?;
        change.bandwidth = words.value("bandwidth")?.map(|text| text.parse()).transpose()?;
        change.fault =
            words.find(|word| fault_named(word).is_some()).and_then(|word| fault_named(&word));
        words.first().map_or_else(|| event.checked(), |word| Err(left_over(&word)))
    }
}

fn fault_named(word: &str) -> Option<Fault> {
    if word == "heal" { Some(Fault::None) } else { word.parse().ok() }
}

fn left_over(word: &str) -> ParseError {
    let is_keyword = ["node", "for", "rtt", "up", "down", "bandwidth"].contains(&word);
    ParseError(if is_keyword || fault_named(word).is_some() {
        format!("`{word}` clashes with an earlier word; use two events")
    } else {
        format!(
            "unknown word `{word}`; after the time come cut, stall, blackhole, reset, heal, rtt, \
             up, down, bandwidth, node and for"
        )
    })
}

impl FromStr for Event {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        Self::parse(text, Path::new(""))
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn part(
            f: &mut fmt::Formatter<'_>,
            word: &str,
            value: Option<impl fmt::Display>,
        ) -> fmt::Result {
            value.map_or(Ok(()), |value| write!(f, " {word} {value}"))
        }
        write!(f, "at {}", Exact(self.at))?;
        match self.change.fault {
            Some(Fault::None) => f.write_str(" heal")?,
            Some(fault) => write!(f, " {fault}")?,
            None => {}
        }
        part(f, "rtt", self.change.rtt.as_ref())?;
        part(f, "up", self.change.up.as_ref())?;
        part(f, "down", self.change.down.as_ref())?;
        part(f, "bandwidth", self.change.bandwidth)?;
        part(f, "node", self.link.as_ref())?;
        part(f, "for", self.lasting.map(Exact))
    }
}

/// Events in any order. Where two overlap, the one that began later wins while it lasts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Timetable(Vec<Event>);

impl Timetable {
    /// The events, as they were given.
    pub fn events(&self) -> &[Event] {
        &self.0
    }

    /// The same events for a start that is `elapsed` later.
    pub(crate) fn advanced_by(mut self, elapsed: Duration) -> Self {
        self.0.sort_by_key(|event| event.at);
        for event in &mut self.0 {
            let past = elapsed.saturating_sub(event.at);
            event.lasting = event.lasting.map(|lasting| lasting.saturating_sub(past));
            event.at = event.at.saturating_sub(elapsed);
        }
        self
    }
}

impl FromIterator<Event> for Timetable {
    fn from_iter<I: IntoIterator<Item = Event>>(events: I) -> Self {
        Self(events.into_iter().collect())
    }
}
