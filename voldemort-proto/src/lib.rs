//! A client for Project Voldemort.

pub mod admin;
mod clock;
mod code;
pub mod env;
pub mod frame;
mod metadata;
pub mod native;
mod pb;
mod ring;
#[cfg(feature = "standin")]
pub mod standin;
mod versioned;

pub use clock::{Causality, ClockError, VectorClock};
pub use code::ErrorCode;
pub use metadata::{
    Cluster, MetadataError, Node, RoutingStrategy, SerializerDefinition, StoreDefinition, Stores,
    Zone,
};
pub use ring::{Placement, Ring};
pub use versioned::{Versioned, resolve};
