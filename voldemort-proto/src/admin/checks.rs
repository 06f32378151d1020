//! Requests that a server would take, and be harmed by.

use super::error::{Hazard, InvalidRequest, MAX_NAME};
use crate::{Cluster, Serializer, StoreDefinition, Stores};

/// A server's own stores and metadata keys, which share one name space with users' stores.
const RESERVED_NAMES: [&str; 15] = [
    "cluster.xml",
    "metadata",
    "node.id",
    "partition.streaming.enabled",
    "quota.enforcement.enabled",
    "readonly.fetch.enabled",
    "rebalancing.source.cluster.xml",
    "rebalancing.source.stores.xml",
    "rebalancing.steal.info.key",
    "server.state",
    "slop",
    "slop.streaming.enabled",
    "stores.xml",
    "system.stores",
    "vlab.standin",
];

/// Checks that the servers of `cluster` can take `store` safely, as [`add_store`](super::Admin::add_store) does.
pub fn check_store(store: &StoreDefinition, cluster: &Cluster) -> Result<(), InvalidRequest> {
    let name = &store.name;
    let nodes = cluster.nodes().len();
    let plain = name.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
    if !plain || name.len() > MAX_NAME {
        Err(InvalidRequest::Name(name.clone()))
    } else if RESERVED_NAMES.contains(&name.as_str()) {
        Err(InvalidRequest::ReservedName(name.clone()))
    } else if store.replication_factor > nodes {
        Err(InvalidRequest::TooManyReplicas { replicas: store.replication_factor, nodes })
    } else if store.view_of().is_some() {
        Err(InvalidRequest::View(name.clone()))
    } else {
        store.check_for(cluster)?;
        Serializer::check(&store.key_serializer).map_err(InvalidRequest::KeySerializer)?;
        Serializer::check(&store.value_serializer).map_err(InvalidRequest::ValueSerializer)
    }
}

/// Checks that a node with these `stores` can still start once `name` is deleted.
pub fn check_delete(stores: &Stores, name: &str) -> Result<(), Hazard> {
    check_not_reserved(name)?;
    match stores.views().find(|(_, target)| *target == name) {
        Some((view, _)) => Err(Hazard::Viewed { store: name.to_owned(), view: view.to_owned() }),
        None => Ok(()),
    }
}

/// Checks that truncating `name` on a node with these `stores` empties that store and no other.
pub fn check_truncate(stores: &Stores, name: &str) -> Result<(), Hazard> {
    check_not_reserved(name)?;
    if let Some((_, target)) = stores.views().find(|(view, _)| *view == name) {
        return Err(Hazard::View { view: name.to_owned(), target: target.to_owned() });
    }
    if stores.get(name).is_some_and(StoreDefinition::is_read_only) {
        return Err(Hazard::ReadOnly(name.to_owned()));
    }
    Ok(())
}

fn check_not_reserved(name: &str) -> Result<(), Hazard> {
    if RESERVED_NAMES.contains(&name) || name.starts_with("voldsys$") {
        return Err(Hazard::System(name.to_owned()));
    }
    Ok(())
}
