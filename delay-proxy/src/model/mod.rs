//! What a link does to the bytes that cross it.
//!
//! Nothing here owns a socket or reads a clock: time is a [`Duration`](std::time::Duration) from
//! an origin that the caller picks. The relay and simulated networks share this code.
//!
//! ```
//! use std::time::Duration;
//! use delay_proxy::model::{Conditions, Direction, Fate, Link};
//!
//! let mut link = Link::new(Conditions::with_rtt("50ms".parse()?));
//! let mut connection = link.open(Duration::ZERO, 1).expect("the link is not cut");
//! let fate = link.send(&mut connection, Direction::Up, Duration::from_secs(1), 64);
//! assert_eq!(fate, Fate::Delivered(Duration::from_millis(1025)));
//! # Ok::<(), delay_proxy::model::ParseError>(())
//! ```

/// Implements serde for a type by way of its `Display` and `FromStr`.
macro_rules! serde_as_text {
    ($type:ty) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(text: D) -> Result<Self, D::Error> {
                String::deserialize(text)?.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}

mod conditions;
mod delay;
mod distribution;
mod link;
mod samples;
mod timeline;
mod timetable;
mod units;
mod words;

pub use conditions::{Change, Conditions, Direction, Fault};
pub use delay::Delay;
pub(crate) use link::Passage;
pub use link::{Fate, Link, Schedule};
pub use timetable::{Event, Timetable};
pub(crate) use units::Exact;
pub use units::{Bandwidth, parse_duration};
pub use words::Words;

/// Text that describes no duration, delay, bandwidth, fault or event.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ParseError(String);
