//! Giving a replica that came back empty the records that nobody writes again.
//!
//! Without this, restarting the nodes of a `memory` store one after another would lose the run.

use std::convert::Infallible;

use bytes::Bytes;

use super::shared::Shared;
use crate::error::RunError;
use crate::records::{RUN_LIST, list_entry};
use crate::signal::Signal;
use crate::store::{BATCH_KEYS, ControlStore, Copies, Need, in_parallel};

const HEARTBEATS_BETWEEN_LOOKS: u32 = 5;

pub async fn keep_replicas_filled(control: &ControlStore, shared: &Signal<Shared>) -> Infallible {
    loop {
        control.env().sleep(HEARTBEATS_BETWEEN_LOOKS * control.spec().heartbeat).await;
        if let Err(error) = refill_if_emptied(control, shared).await {
            tracing::debug!("a replica's refill must wait: {error}");
        }
    }
}

pub async fn refill_if_emptied(
    control: &ControlStore,
    shared: &Signal<Shared>,
) -> Result<(), RunError> {
    let replicas = control.replicas();
    let manifest = &control.manifest;
    // With more nodes than replicas, no single key stands on every node.
    let firsts = (0..control.spec().clients).take(64).map(|client| control.keys.share(client, 0));
    let sentinels: Vec<_> = firsts.chain([control.keys.manifest()]).collect();
    let copies = replicas.read_many(sentinels.clone(), Need::Reachable).await?;
    if copies.iter().all(|copies| copies.agree()) {
        return Ok(());
    }
    shared.update(|shared| shared.emptied_servers.extend(copies.iter().flat_map(Copies::laggards)));
    tracing::info!("a replica has lost records of run {}; writing them again", control.id);
    replicas.write(&RUN_LIST, &list_entry(&control.id)?, Need::Reachable).await?;
    for keys in manifest.state_keys(&control.keys, BATCH_KEYS) {
        refill(control, keys).await?;
    }
    let mut chunks: Vec<_> = (0..manifest.label_chunks).map(|at| control.keys.labels(at)).collect();
    chunks.extend((0..manifest.owner_chunks()).map(|at| control.keys.owners(at)));
    chunks.extend(control.journal_keys(Need::Reachable).await?);
    let changes = 0..control.read_graph_changes(0).await?.len() as u32;
    chunks.extend(changes.map(|at| control.keys.graph_change(at)));
    chunks.extend((0..manifest.instance_chunks.unwrap_or(0)).map(|at| control.keys.instance(at)));
    for (client, &count) in (0..).zip(&manifest.share_chunks) {
        chunks.extend((0..count).map(|at| control.keys.share(client, at)));
    }
    // The sentinels go last, so that a refill that is cut short starts again.
    chunks.retain(|key| !sentinels.contains(key));
    for key in chunks.into_iter().chain(sentinels) {
        refill(control, vec![key]).await?;
    }
    Ok(())
}

/// Fills only the copies that are absent: a replica that merely lags is what a run studies.
async fn refill(control: &ControlStore, keys: Vec<Bytes>) -> Result<(), RunError> {
    let all = control.replicas().read_many(keys, Need::Reachable).await?;
    let lacking = all.iter().filter(|copies| copies.held.iter().any(|(_, held)| held.is_empty()));
    let repairs: Vec<_> = lacking.map(|c| control.replicas().repair(c, Need::Reachable)).collect();
    in_parallel(repairs).await
}
