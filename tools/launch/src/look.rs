//! A first look at the cluster that a command names.

use vlab_console::cluster::{ClusterAccess, explain};
use vlab_console::exit::Outcome;
use vlab_console::fit::admit_store;
use vlab_experiment::lab::open_lab;
use vlab_experiment::results::SINGLE_REPLICA_WARNING;
use vlab_experiment::spec::{Backend, ClusterFacts};

/// What a cluster is, and how it keeps the store that is to hold runs.
pub async fn look_at_cluster(access: &ClusterAccess) -> Outcome<(Backend, ClusterFacts)> {
    let lab = open_lab(access.config.clone(), &access.store).await?;
    admit_store(lab.client(), &access.store)?;
    let replicas = lab.replica_count();
    if replicas == 1 {
        tracing::warn!("{SINGLE_REPLICA_WARNING}");
    }
    let nodes: Vec<_> = lab.client().cluster().nodes().iter().map(|node| node.id()).collect();
    let addresses = nodes.iter().filter_map(|&id| lab.client().address_of(id));
    let addresses: Vec<_> = addresses.map(|address| address.to_string()).collect();
    let description = format!("{} at {}", lab.client().cluster().name(), addresses.join(" "));
    let facts = ClusterFacts { store: access.store.clone(), description, nodes, replicas };
    Ok((Backend::of(lab.client()).await.map_err(explain)?, facts))
}
