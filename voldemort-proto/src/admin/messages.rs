//! The messages of ad1 that manage stores. They are framed as in pb0.

use bytes::Bytes;
use prost::Message;

use crate::pb::{Error, Versioned};

/// What a client sends first, in one write.
pub const HANDSHAKE: &[u8; 3] = b"ad1";
/// The frame length that ends a fetch.
pub const END_OF_STREAM: i32 = -1;

/// Values of [`Request::kind`].
pub mod kind {
    pub const GET_METADATA: i32 = 0;
    pub const FETCH: i32 = 3;
    pub const LIST_JOBS: i32 = 9;
    pub const TRUNCATE: i32 = 10;
    pub const ADD_STORE: i32 = 11;
    pub const DELETE_STORE: i32 = 12;
    pub const PURGE_HINTS: i32 = 31;
}

#[derive(Clone, PartialEq, Message)]
pub struct Request {
    #[prost(int32, required, tag = "1")]
    pub kind: i32,
    /// The key.
    #[prost(message, optional, tag = "2")]
    pub get_metadata: Option<Text>,
    #[prost(message, optional, tag = "5")]
    pub fetch: Option<FetchRequest>,
    #[prost(message, optional, tag = "11")]
    pub list_jobs: Option<JobsRequest>,
    /// The store's name.
    #[prost(message, optional, tag = "12")]
    pub truncate: Option<Text>,
    /// One bare `<store>` element.
    #[prost(message, optional, tag = "13")]
    pub add_store: Option<Text>,
    /// The store's name.
    #[prost(message, optional, tag = "14")]
    pub delete_store: Option<Text>,
    #[prost(message, optional, tag = "33")]
    pub purge_hints: Option<PurgeRequest>,
}

/// The body of each request that has a single argument.
#[derive(Clone, PartialEq, Message)]
pub struct Text {
    #[prost(string, required, tag = "1")]
    pub text: String,
}

#[derive(Clone, PartialEq, Message)]
pub struct FetchRequest {
    #[prost(int32, repeated, packed = "false", tag = "1")]
    pub partitions: Vec<i32>,
    #[prost(string, required, tag = "2")]
    pub store: String,
    #[prost(bool, optional, tag = "4")]
    pub fetch_values: Option<bool>,
    /// A `cluster.xml` by which to choose the keys, in place of the node's own.
    #[prost(string, optional, tag = "6")]
    pub initial_cluster: Option<String>,
}

#[derive(Clone, PartialEq, Message)]
pub struct MetadataResponse {
    #[prost(message, optional, tag = "1")]
    pub version: Option<Versioned>,
    #[prost(message, optional, tag = "2")]
    pub error: Option<Error>,
}

/// The reply to truncate, add store, delete store and purge hints.
#[derive(Clone, PartialEq, Message)]
pub struct ChangeResponse {
    #[prost(message, optional, tag = "1")]
    pub error: Option<Error>,
}

#[derive(Clone, PartialEq, Message)]
pub struct FetchItem {
    #[prost(message, optional, tag = "1")]
    pub entry: Option<FetchedEntry>,
    #[prost(bytes = "bytes", optional, tag = "2")]
    pub key: Option<Bytes>,
    #[prost(message, optional, tag = "3")]
    pub error: Option<Error>,
}

#[derive(Clone, PartialEq, Message)]
pub struct FetchedEntry {
    #[prost(bytes = "bytes", required, tag = "1")]
    pub key: Bytes,
    #[prost(message, required, tag = "2")]
    pub versioned: Versioned,
}

#[derive(Clone, PartialEq, Message)]
pub struct PurgeRequest {
    #[prost(string, repeated, tag = "3")]
    pub stores: Vec<String>,
}

#[derive(Clone, PartialEq, Message)]
pub struct JobsRequest {
    #[prost(bool, required, tag = "2")]
    pub with_finished: bool,
}

#[derive(Clone, PartialEq, Message)]
pub struct JobsResponse {
    #[prost(int32, repeated, packed = "false", tag = "1")]
    pub ids: Vec<i32>,
    #[prost(message, optional, tag = "2")]
    pub error: Option<Error>,
}
