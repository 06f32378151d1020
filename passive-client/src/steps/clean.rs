//! Removing a run from a store that has no prefix scan and no tombstones.
//!
//! The keys follow from the manifest and the shares, so those go last: a cleaning that is cut
//! short can be started again.

use bytes::Bytes;

use crate::error::RunError;
use crate::membership;
use crate::records::{RUN_LIST, Slot, check_id, graph_after, list_entry};
use crate::spec::Skip;
use crate::store::{BATCH_KEYS, ControlStore, Lab, Need};

pub async fn clean(lab: &Lab, id: &str) -> Result<(), RunError> {
    check_id(id)?;
    match ControlStore::open(lab, id).await {
        Ok(control) => delete_records(&control).await?,
        // Its loading was cut short before the manifest, or its cleaning after it.
        Err(RunError::NoSuchRun(_)) if lab.runs().await?.iter().any(|listed| listed == id) => {}
        Err(error) => return Err(error),
    }
    let nodes = lab.replicas.store().replicas(&RUN_LIST).to_vec();
    lab.replicas.delete_from(nodes, &RUN_LIST, &list_entry(id)?.clock).await
}

async fn delete_records(control: &ControlStore) -> Result<(), RunError> {
    let spec = control.spec();
    let keys = &control.keys;
    match membership::stop(control).await {
        Ok(()) | Err(RunError::NotLoaded(_)) => {}
        Err(error) => return Err(error),
    }
    control.lab.client().flush().await;
    control.delete(vec![keys.command()]).await?;

    let nodes = || 0..control.manifest.nodes as u32;
    for batch in control.manifest.state_keys(keys, BATCH_KEYS) {
        control.delete(batch).await?;
    }
    control
        .delete((0..control.manifest.owner_chunks()).map(|at| keys.owners(at)).collect())
        .await?;
    if spec.skip != Skip::None {
        control.delete_slots(nodes().map(Slot::NeighbourChange)).await?;
        control.delete_slots(nodes().map(Slot::QuietSince)).await?;
    }
    delete_graph_changes(control).await?;
    for (client, &chunks) in (0..).zip(&control.manifest.share_chunks) {
        if spec.plan().locks {
            match control.read_share(client).await {
                // No client ran without its share, and a share is deleted after its locks.
                Err(RunError::Record { .. }) => {}
                share => control.delete_slots(share?.edge_slots(spec).into_iter()).await?,
            }
        }
        delete_backwards(control, (0..chunks).map(|at| keys.share(client, at)).collect()).await?;
    }
    delete_backwards(control, control.journal_keys(Need::All).await?).await?;
    delete_backwards(
        control,
        (0..control.manifest.label_chunks).map(|at| keys.labels(at)).collect(),
    )
    .await?;
    let instance = 0..control.manifest.instance_chunks.unwrap_or(0);
    delete_backwards(control, instance.map(|at| keys.instance(at)).collect()).await?;
    let statuses = spec.every_role().into_iter().map(|role| keys.status(role));
    control.delete(statuses.chain([keys.command()]).collect()).await?;
    control.delete(vec![keys.manifest()]).await
}

/// The locks and markers of the edges that faults have added, and then the changes themselves.
async fn delete_graph_changes(control: &ControlStore) -> Result<(), RunError> {
    let changes = control.lab.brief_retry().run(|| control.read_graph_changes(0)).await?;
    if control.spec().plan().locks && !changes.is_empty() {
        let radius = control.manifest.radius();
        let mut graph = control.read_instance().await?;
        for change in changes.chunks(1) {
            let next = graph_after(&graph, change);
            let added: Vec<_> = next.reach(radius).edges_beyond(&graph.reach(radius)).collect();
            let slots = |(a, b)| {
                [Slot::Lock(a, b), Slot::Lock(b, a), Slot::Marker(a, b), Slot::Marker(b, a)]
            };
            control.delete_slots(added.into_iter().flat_map(slots)).await?;
            graph = next;
        }
    }
    let keys = (0..changes.len() as u32).map(|at| control.keys.graph_change(at));
    delete_backwards(control, keys.collect()).await
}

/// From the last to the first, so that the chunks that are left can still be counted.
async fn delete_backwards(control: &ControlStore, chunks: Vec<Bytes>) -> Result<(), RunError> {
    for key in chunks.into_iter().rev() {
        control.delete(vec![key]).await?;
    }
    Ok(())
}
