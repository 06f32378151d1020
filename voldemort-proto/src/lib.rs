//! A client for Project Voldemort.
//!
//! [`Client::connect`] reads a cluster's metadata from any node. A [`Store`] then reads and writes
//! data that Java clients can share, and a [`RawStore`] does the same with plain bytes.
//!
//! ```
//! use voldemort_proto::{Client, Quorum, Versioned};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let cluster = voldemort_proto::standin::StandIn::start(&Default::default(), 3).await?;
//! # let url = format!("tcp://{}", cluster.bootstrap()[0]);
//! let client = Client::connect(url.parse()?).await?;
//! let store = client.store::<String>("test")?;
//! store.put("greeting", "hello").await?;
//!
//! // A versioned put succeeds only if nobody has written since the read.
//! let read = store.get("greeting").await?.expect("it was just written");
//! let changed = Versioned { value: read.value + ", world", clock: read.clock };
//! store.put_versioned("greeting", changed.clone()).await?;
//! assert!(store.put_versioned("greeting", changed).await.unwrap_err().is_obsolete());
//!
//! // Settings are overridden on a cheap copy of the handle.
//! let careful = store.raw().with_quorum(Quorum::new(3, 3))?;
//! assert_eq!(careful.get("greeting").await?[0].value, "hello, world");
//! # Ok(()) }
//! ```
//!
//! | Feature | Default | Adds |
//! |---|---|---|
//! | `avro` | off | The serializers `avro-generic` and `avro-generic-versioned`. |
//! | `snappy` | off | Snappy compression. |
//! | `gzip-keys` | on | Stores with compressed keys. It builds zlib, which takes a C compiler. |
//! | `standin` | off | `standin`, an in-memory server for tests. |
//! | `sim` | off | `env::sim`, a virtual clock and network. |

pub mod admin;
mod client;
mod clock;
mod code;
mod copies;
pub mod env;
mod error;
pub mod frame;
mod metadata;
pub mod native;
mod pb;
mod ring;
mod serializer;
#[cfg(feature = "standin")]
pub mod standin;
#[cfg(test)]
mod tests;
mod versioned;

pub use client::{
    Client, ClientConfig, ClientStats, NodeOverride, Quorum, RawStore, Replica, Route, Store,
};
pub use clock::{Causality, ClockError, VectorClock};
pub use code::ErrorCode;
pub use copies::{Conflict, Copies, CopyState, latest};
pub use error::{Cause, Error, MissedQuorum, NodeFailure};
pub use metadata::{
    Cluster, MetadataError, Node, RoutingStrategy, SerializerDefinition, ServerState,
    StoreDefinition, Stores, Zone,
};
pub use ring::{Placement, Ring};
pub use serializer::{Decode, Encode, Json, Serializer, SerializerError};
pub use versioned::{Versioned, resolve};
