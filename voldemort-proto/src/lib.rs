//! A client for Project Voldemort.

pub mod admin;
mod client;
mod clock;
mod code;
pub mod env;
mod error;
pub mod frame;
mod metadata;
pub mod native;
mod pb;
mod ring;
#[cfg(feature = "standin")]
pub mod standin;
mod versioned;

pub use client::{Client, ClientConfig, ClientStats, Quorum, RawStore, Replica, Route};
pub use clock::{Causality, ClockError, VectorClock};
pub use code::ErrorCode;
pub use error::{Cause, Error, MissedQuorum, NodeFailure};
pub use metadata::{
    Cluster, MetadataError, Node, RoutingStrategy, SerializerDefinition, StoreDefinition, Stores,
    Zone,
};
pub use ring::{Placement, Ring};
pub use versioned::{Versioned, resolve};
