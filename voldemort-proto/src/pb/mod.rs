//! The messages of pb0, Voldemort's protobuf protocol.
//!
//! Required fields are written even at their defaults, as Java writes them. Transforms, which only
//! views take, are left out and skipped when read.

#[cfg(test)]
pub mod schema;
#[doc(hidden)]
pub mod wire;

use bytes::Bytes;
use prost::Message;

use crate::ClockError;

/// What a client sends first, in one write.
pub const HANDSHAKE: &[u8; 3] = b"pb0";
/// The server's answer to a handshake.
pub const ACCEPTED: &[u8; 2] = b"ok";

/// The kinds of request.
#[doc(hidden)]
pub mod kind {
    pub const GET: i32 = 0;
    pub const GET_ALL: i32 = 1;
    pub const PUT: i32 = 2;
    pub const DELETE: i32 = 3;
    /// Its body is that of a get.
    pub const GET_VERSION: i32 = 4;
}

/// A request's route types.
pub mod route_type {
    /// This node's copy, if it is a replica of the key.
    pub const NORMAL: i32 = 0;
}

/// The field of a request that holds the body of this kind. An unknown kind is a get.
pub fn request_tag(kind: i32) -> u8 {
    match kind {
        kind::GET_ALL => 5,
        kind::PUT => 6,
        kind::DELETE => 7,
        _ => 4,
    }
}

/// Appends the message of a request. `write_body` must append `body_length` bytes.
#[inline]
pub fn write_request(
    out: &mut Vec<u8>,
    store: &[u8],
    kind: i32,
    body_length: usize,
    write_body: impl FnOnce(&mut Vec<u8>),
) {
    wire::put_number(1, kind as u64, out);
    wire::put_number(2, false.into(), out);
    wire::put_bytes(3, store, out);
    wire::open_field(request_tag(kind), body_length, out);
    write_body(out);
    wire::put_number(8, route_type::NORMAL as u64, out);
}

#[derive(Clone, PartialEq, Message)]
pub struct ClockEntry {
    #[prost(int32, required, tag = "1")]
    pub node_id: i32,
    #[prost(int64, required, tag = "2")]
    pub version: i64,
}

#[derive(Clone, PartialEq, Message)]
pub struct VectorClock {
    #[prost(message, repeated, tag = "1")]
    pub entries: Vec<ClockEntry>,
    #[prost(int64, optional, tag = "2")]
    pub timestamp: Option<i64>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Versioned {
    #[prost(bytes = "bytes", required, tag = "1")]
    pub value: Bytes,
    #[prost(message, required, tag = "2")]
    pub version: VectorClock,
}

#[derive(Clone, PartialEq, Message)]
pub struct Error {
    #[prost(int32, required, tag = "1")]
    pub code: i32,
    #[prost(string, required, tag = "2")]
    pub message: String,
}

impl From<&crate::VectorClock> for VectorClock {
    fn from(clock: &crate::VectorClock) -> Self {
        let entry = |&(id, counter): &(u16, u64)| ClockEntry {
            node_id: i32::from(id),
            version: counter as i64,
        };
        Self {
            entries: clock.entries().iter().map(entry).collect(),
            timestamp: Some(clock.timestamp()),
        }
    }
}

/// Takes any clock that can be represented; `check` says whether it is also safe to write.
impl TryFrom<VectorClock> for crate::VectorClock {
    type Error = ClockError;

    fn try_from(clock: VectorClock) -> Result<Self, ClockError> {
        let entries = clock.entries.iter().map(|one| wire::clock_entry(one.node_id, one.version));
        let entries = entries.collect::<Result<_, _>>()?;
        Ok(Self::of_unchecked(entries).with_timestamp(clock.timestamp.unwrap_or(0)))
    }
}

impl From<&crate::Versioned> for Versioned {
    fn from(versioned: &crate::Versioned) -> Self {
        Self { value: versioned.value.clone(), version: (&versioned.clock).into() }
    }
}

impl TryFrom<Versioned> for crate::Versioned {
    type Error = ClockError;

    fn try_from(versioned: Versioned) -> Result<Self, ClockError> {
        Ok(Self { value: versioned.value, clock: versioned.version.try_into()? })
    }
}
