//! Giving a replica that came back empty the records that nobody writes again.
//!
//! Without this, restarting the nodes of a `memory` store one after another would lose the run.

use std::convert::Infallible;

use bytes::Bytes;

use crate::run::client::Journal;
use crate::run::lab::list_entry;
use crate::run::store::{BATCH_KEYS, Need, RUN_LIST, Replicas};
use crate::run::{Run, RunError};

const HEARTBEATS_BETWEEN_LOOKS: u32 = 5;

pub async fn keep_replicas_filled(run: &Run) -> Infallible {
    loop {
        run.env().sleep(HEARTBEATS_BETWEEN_LOOKS * run.settings().heartbeat).await;
        if let Err(error) = refill_if_emptied(run).await {
            tracing::debug!("a replica's refill must wait: {error}");
        }
    }
}

async fn refill_if_emptied(run: &Run) -> Result<(), RunError> {
    let (replicas, manifest) = (run.replicas(), run.manifest());
    // With more nodes than replicas, no single key stands on every node.
    let firsts = (0..run.settings().clients).take(64).map(|client| run.keys.share(client, 0));
    let sentinels: Vec<_> = firsts.chain([run.keys.manifest()]).collect();
    let copies = replicas.read_many(sentinels.clone(), Need::Reachable).await?;
    if copies.iter().all(|copies| copies.agree()) {
        return Ok(());
    }
    tracing::info!("a replica has lost records of run {}; writing them again", run.id());
    replicas.write(&RUN_LIST, &list_entry(run.id())?, Need::Reachable).await?;
    let nodes: Vec<_> = (0..manifest.nodes as u32).collect();
    for batch in nodes.chunks(BATCH_KEYS) {
        refill(run, run.keys.nodes(batch)).await?;
    }
    let mut chunks: Vec<_> = (0..manifest.label_chunks).map(|at| run.keys.labels(at)).collect();
    for writer in 0..=Journal::outsider_id(run) {
        let count = Journal::count_chunks(run, writer, Need::Reachable).await?;
        chunks.extend((0..count).map(|at| run.keys.journal(writer, at)));
    }
    for (client, &count) in (0..).zip(&manifest.share_chunks) {
        chunks.extend((0..count).map(|at| run.keys.share(client, at)));
    }
    // The sentinels go last, so that a refill that is cut short starts again.
    chunks.retain(|key| !sentinels.contains(key));
    for key in chunks.into_iter().chain(sentinels) {
        refill(run, vec![key]).await?;
    }
    Ok(())
}

/// Fills only the copies that are absent: a replica that merely lags is what a run studies.
async fn refill(run: &Run, keys: Vec<Bytes>) -> Result<(), RunError> {
    let all = run.replicas().read_many(keys, Need::Reachable).await?;
    let lacking = all.iter().filter(|copies| copies.held.iter().any(|(_, held)| held.is_empty()));
    let repairs: Vec<_> = lacking.map(|c| run.replicas().repair(c, Need::Reachable)).collect();
    Replicas::in_parallel(repairs).await
}
