//! What a cluster says about itself: `cluster.xml` and `stores.xml`.

mod cluster;
mod grammar;
mod settings;
mod state;
mod store;
mod stores;
mod xml;

pub use cluster::{Cluster, Node, Zone};
pub use state::ServerState;
pub use store::{RoutingStrategy, SerializerDefinition, StoreDefinition};
pub use stores::Stores;

/// Metadata that is malformed or contradicts itself. The text names the element and its line.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct MetadataError(String);

fn invalid<T>(problem: impl Into<String>) -> Result<T, MetadataError> {
    Err(MetadataError(problem.into()))
}
