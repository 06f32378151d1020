//! The state of a link, and changes to it.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Bandwidth, Delay, Exact, ParseError};

/// Which way bytes travel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From the side that dialled to the server.
    Up,
    /// From the server back.
    Down,
}

impl Direction {
    pub(crate) const BOTH: [Self; 2] = [Self::Up, Self::Down];

    pub(crate) fn opposite(self) -> Self {
        match self {
            Self::Up => Self::Down,
            Self::Down => Self::Up,
        }
    }
}

/// A failure of a whole link.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fault {
    /// The link works.
    #[default]
    None,
    /// Bytes are held, and delivered when the stall ends.
    Stall,
    /// Bytes vanish. When it ends, connections that lost some are reset, so no stream has a gap.
    BlackHole,
    /// Open connections are reset, once. It takes no time, and leaves a lasting fault as it was.
    Reset,
    /// Open connections are reset and new ones refused.
    Cut,
}

impl FromStr for Fault {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        match text {
            "none" => Ok(Self::None),
            "stall" => Ok(Self::Stall),
            "blackhole" => Ok(Self::BlackHole),
            "reset" => Ok(Self::Reset),
            "cut" => Ok(Self::Cut),
            _ => Err(ParseError(format!(
                "`{text}` is not a fault; write stall, blackhole, reset, cut or none"
            ))),
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::None => "none",
            Self::Stall => "stall",
            Self::BlackHole => "blackhole",
            Self::Reset => "reset",
            Self::Cut => "cut",
        })
    }
}

serde_as_text!(Fault);

/// What a link does at one moment. The default passes everything at once.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Conditions {
    /// The added round trip. A request and its reply each take half of one draw, so that round
    /// trips follow the distribution.
    pub rtt: Delay,
    /// A one-way delay towards the server, in place of half of `rtt`.
    pub up: Option<Delay>,
    /// A one-way delay from the server, in place of half of `rtt`.
    pub down: Option<Delay>,
    /// The cap on each direction.
    pub bandwidth: Bandwidth,
    /// The fault in force.
    pub fault: Fault,
}

impl Conditions {
    /// A working link that adds the round trip `rtt`.
    pub fn with_rtt(rtt: Delay) -> Self {
        Self { rtt, ..Self::default() }
    }

    /// The delay of every chunk in either direction, if nothing can make one differ from another.
    pub fn constant_delay(&self) -> Option<Duration> {
        let rtt = self.rtt.as_constant()?;
        (*self == Self::with_rtt(self.rtt.clone())).then_some(rtt / 2)
    }

    /// Takes over what `change` sets.
    pub fn apply(&mut self, change: &Change) {
        if let Some(rtt) = &change.rtt {
            (self.rtt, self.up, self.down) = (rtt.clone(), None, None);
        }
        self.up = change.up.clone().or(self.up.take());
        self.down = change.down.clone().or(self.down.take());
        self.bandwidth = change.bandwidth.unwrap_or(self.bandwidth);
        self.fault = change.fault.filter(|&fault| fault != Fault::Reset).unwrap_or(self.fault);
    }

    pub(crate) fn one_way(&self, direction: Direction) -> Option<&Delay> {
        match direction {
            Direction::Up => self.up.as_ref(),
            Direction::Down => self.down.as_ref(),
        }
    }

    /// The one-way delay, in words.
    pub(crate) fn describe(&self, direction: Direction) -> String {
        match (self.one_way(direction), self.rtt.as_constant()) {
            (Some(delay), _) => delay.summary(),
            (None, Some(rtt)) => Exact(rtt / 2).to_string(),
            (None, None) => format!("half of {}", self.rtt.summary()),
        }
    }
}

/// New values for some of a link's [`Conditions`]; the rest stay as they are.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Change {
    /// The round trip. Setting it drops earlier one-way delays.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rtt: Option<Delay>,
    /// The one-way delay towards the server.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub up: Option<Delay>,
    /// The one-way delay from the server.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub down: Option<Delay>,
    /// The cap on each direction.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bandwidth: Option<Bandwidth>,
    /// A fault, or [`Fault::None`] to heal the link.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fault: Option<Fault>,
}

impl Change {
    /// Sets the round trip alone.
    pub fn rtt(rtt: Delay) -> Self {
        Self { rtt: Some(rtt), ..Self::default() }
    }

    /// Sets the fault alone.
    pub fn fault(fault: Fault) -> Self {
        Self { fault: Some(fault), ..Self::default() }
    }

    pub(super) fn resets(&self) -> bool {
        matches!(self.fault, Some(Fault::Reset | Fault::Cut))
    }
}
