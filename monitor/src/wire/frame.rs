//! The frames: a 32-bit length, one byte for the kind, then the fields.

use std::borrow::Cow;

use bytes::BytesMut;

use super::BadFrame;
use super::field::{Field, Hello};
use super::limits::FORMAT;
use crate::report::Announcement;
use crate::{Edge, Intent, Section};

const MAGIC: u32 = u32::from_be_bytes(*b"VLMN");

pub(crate) trait Frame: Sized {
    /// Appends the frame, length included.
    fn encode(&self, out: &mut BytesMut);
    /// Reads a frame's body, as [`split_frame`] returns it.
    fn decode(body: &[u8]) -> Result<Self, BadFrame>;
}

/// Defines an enum of frames together with its codec, so that the two cannot disagree.
macro_rules! frames {
    ($(#[$doc:meta])* $name:ident $(<$life:lifetime>)? {
        $($(#[$variant_doc:meta])* $kind:literal => $variant:ident { $($field:ident: $type:ty),+ },)+
    }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub(crate) enum $name $(<$life>)? {
            $($(#[$variant_doc])* $variant { $($field: $type),+ },)+
        }

        impl $(<$life>)? Frame for $name $(<$life>)? {
            fn encode(&self, out: &mut BytesMut) {
                let start = out.len();
                0u32.put(out);
                match self {
                    $(Self::$variant { $($field),+ } => {
                        u8::put(&$kind, out);
                        $($field.put(out);)+
                    })+
                }
                let length = (out.len() - start - 4) as u32;
                out[start..start + 4].copy_from_slice(&length.to_be_bytes());
            }

            fn decode(mut body: &[u8]) -> Result<Self, BadFrame> {
                let frame = match u8::get(&mut body)? {
                    $($kind => Self::$variant { $($field: Field::get(&mut body)?),+ },)+
                    kind => return Err(BadFrame::Kind(kind)),
                };
                if body.is_empty() { Ok(frame) } else { Err(BadFrame::Trailing(body.len())) }
            }
        }
    };
}

frames! {
    /// From a reporter to a monitor. `time` is the client's wall clock, in nanoseconds.
    Request<'a> {
        1 => Hello { format: Format, hello: Hello },
        /// All attempts of this client that are not listed had ended by `time`.
        2 => Resume { time: u64, open: Cow<'a, [u64]> },
        3 => Announce { versions: Cow<'a, [Announcement]> },
        /// `stamp` is the client's monotonic clock. The monitor only echoes it.
        4 => Enter { attempt: u64, time: u64, stamp: u64, sections: Cow<'a, [Section]> },
        5 => Exit { attempt: u64, time: u64 },
        6 => Ask { request: u64, intents: Cow<'a, [Intent]> },
        /// A detection latency that the client measured, for the monitor's own stats.
        7 => Measured { nanos: u64 },
        8 => Ping { mark: u64 },
    }
}

frames! {
    /// From a monitor to a reporter.
    Reply {
        129 => Welcome { generation: u64 },
        130 => Rejected { reason: String },
        /// Somebody else's report conflicts with this attempt.
        131 => Notice { attempt: u64 },
        /// This attempt's own report completed a conflict.
        132 => Detected { attempt: u64, stamp: u64 },
        133 => Granted { request: u64 },
        134 => Stale { request: u64, edge: Edge, announced: u64 },
        135 => Unannounced { request: u64, edge: Edge },
        136 => Pong { mark: u64 },
    }
}

/// The magic bytes and the format number.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Format;

impl Field for Format {
    fn put(&self, out: &mut BytesMut) {
        MAGIC.put(out);
        FORMAT.put(out);
    }

    fn get(input: &mut &[u8]) -> Result<Self, BadFrame> {
        match (u32::get(input)?, u16::get(input)?) {
            (MAGIC, FORMAT) => Ok(Self),
            (MAGIC, format) => Err(BadFrame::Format(format)),
            _ => Err(BadFrame::Invalid("magic number")),
        }
    }
}

impl From<Hello> for Request<'_> {
    fn from(hello: Hello) -> Self {
        Self::Hello { format: Format, hello }
    }
}

/// Takes one frame's body off the front of `input`, or nothing if more bytes are needed.
pub(crate) fn split_frame<'a>(
    input: &mut &'a [u8],
    limit: usize,
) -> Result<Option<&'a [u8]>, BadFrame> {
    let Some((length, rest)) = input.split_first_chunk() else { return Ok(None) };
    let length = u32::from_be_bytes(*length) as usize;
    if length > limit {
        return Err(BadFrame::TooLong { length, limit });
    }
    let Some((body, rest)) = rest.split_at_checked(length) else { return Ok(None) };
    *input = rest;
    Ok(Some(body))
}
