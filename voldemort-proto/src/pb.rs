//! The messages of pb0, Voldemort's protobuf protocol.
//!
//! Required fields are written even at their defaults, as Java writes them. Transforms, which only
//! views take, are left out and skipped when read.

use bytes::Bytes;
use prost::Message;

use crate::ClockError;

/// What a client sends first, in one write.
pub const HANDSHAKE: &[u8; 3] = b"pb0";
/// The server's answer to a handshake.
pub const ACCEPTED: &[u8; 2] = b"ok";

/// Values of [`Request::kind`].
pub mod kind {
    pub const GET: i32 = 0;
    pub const GET_ALL: i32 = 1;
    pub const PUT: i32 = 2;
    pub const DELETE: i32 = 3;
    /// Its body goes in `Request::get`.
    pub const GET_VERSION: i32 = 4;
}

/// Values of [`Request::route_type`].
pub mod route_type {
    /// This node's copy, if it is a replica of the key.
    pub const NORMAL: i32 = 0;
}

/// `store` is UTF-8, kept as bytes so that naming it allocates nothing.
#[derive(Clone, PartialEq, Message)]
pub struct Request {
    #[prost(int32, required, tag = "1")]
    pub kind: i32,
    #[prost(bool, required, tag = "2")]
    pub should_route: bool,
    #[prost(bytes = "bytes", required, tag = "3")]
    pub store: Bytes,
    #[prost(message, optional, tag = "4")]
    pub get: Option<GetRequest>,
    #[prost(message, optional, tag = "5")]
    pub get_all: Option<GetAllRequest>,
    #[prost(message, optional, tag = "6")]
    pub put: Option<PutRequest>,
    #[prost(message, optional, tag = "7")]
    pub delete: Option<DeleteRequest>,
    #[prost(int32, optional, tag = "8")]
    pub route_type: Option<i32>,
}

#[derive(Clone, PartialEq, Message)]
pub struct GetRequest {
    #[prost(bytes = "bytes", optional, tag = "1")]
    pub key: Option<Bytes>,
}

#[derive(Clone, PartialEq, Message)]
pub struct GetAllRequest {
    #[prost(bytes = "bytes", repeated, tag = "1")]
    pub keys: Vec<Bytes>,
}

#[derive(Clone, PartialEq, Message)]
pub struct PutRequest {
    #[prost(bytes = "bytes", required, tag = "1")]
    pub key: Bytes,
    #[prost(message, required, tag = "2")]
    pub versioned: Versioned,
}

#[derive(Clone, PartialEq, Message)]
pub struct DeleteRequest {
    #[prost(bytes = "bytes", required, tag = "1")]
    pub key: Bytes,
    #[prost(message, required, tag = "2")]
    pub version: VectorClock,
}

#[derive(Clone, PartialEq, Message)]
pub struct GetResponse {
    #[prost(message, repeated, tag = "1")]
    pub versioned: Vec<Versioned>,
    #[prost(message, optional, tag = "2")]
    pub error: Option<Error>,
}

#[derive(Clone, PartialEq, Message)]
pub struct GetVersionResponse {
    #[prost(message, repeated, tag = "1")]
    pub versions: Vec<VectorClock>,
    #[prost(message, optional, tag = "2")]
    pub error: Option<Error>,
}

#[derive(Clone, PartialEq, Message)]
pub struct GetAllResponse {
    #[prost(message, repeated, tag = "1")]
    pub values: Vec<KeyedVersions>,
    #[prost(message, optional, tag = "2")]
    pub error: Option<Error>,
}

#[derive(Clone, PartialEq, Message)]
pub struct PutResponse {
    #[prost(message, optional, tag = "1")]
    pub error: Option<Error>,
}

#[derive(Clone, PartialEq, Message)]
pub struct DeleteResponse {
    #[prost(bool, required, tag = "1")]
    pub success: bool,
    #[prost(message, optional, tag = "2")]
    pub error: Option<Error>,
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
pub struct KeyedVersions {
    #[prost(bytes = "bytes", required, tag = "1")]
    pub key: Bytes,
    #[prost(message, repeated, tag = "2")]
    pub versions: Vec<Versioned>,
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
        for entry in &clock.entries {
            if !(0..=Self::MAX_ID.into()).contains(&entry.node_id) {
                return Err(ClockError::Id(entry.node_id.into()));
            }
            if entry.version < 0 {
                return Err(ClockError::Counter(entry.version.into()));
            }
        }
        let entries =
            clock.entries.iter().map(|entry| (entry.node_id as u16, entry.version as u64));
        Ok(Self::unchecked(entries).with_timestamp(clock.timestamp.unwrap_or(0)))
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
