//! The task that keeps a reporter's connection to one monitor up.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use voldemort_proto::env::{Address, Env};

use super::ReporterSettings;
use super::state::State;
use crate::wire::{
    Ended, Frame, Hello, MAX_SHORT_FRAME, Outbox, Reply, Request, pump, split_frame,
};

/// Bytes that may wait for one monitor. Past that, its connection counts as lost.
const QUEUE_BYTES: usize = 1 << 20;
const FIRST_PAUSE: Duration = Duration::from_millis(25);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

pub(super) struct Shared {
    pub env: Env,
    pub settings: ReporterSettings,
    pub state: Mutex<State>,
    /// Signalled after a reply has arrived or a connection has ended.
    pub changed: Notify,
}

/// Connects to `address` again and again, until the shard gets another one.
pub(super) async fn maintain(shared: Arc<Shared>, shard: usize, address: Address, mut dial: u64) {
    let mut pause = FIRST_PAUSE;
    loop {
        let why = converse(&shared, shard, &address, dial).await;
        {
            let mut state = shared.state.lock();
            if state.links[shard].dial != dial {
                return;
            }
            let link = &mut state.links[shard];
            let error = format!("{address}: {why}");
            if link.outbox.is_some() {
                tracing::debug!("lost monitor {shard} at {error}");
                pause = FIRST_PAUSE;
            } else {
                tracing::debug!("cannot reach monitor {shard} at {error}");
                link.stats.failures += 1;
            }
            link.stats.last_error = Some(error);
            dial = state.disconnect(shard);
        }
        shared.changed.notify_waiters();
        shared.env.sleep(pause).await;
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}

async fn converse(shared: &Shared, shard: usize, address: &Address, dial: u64) -> Ended {
    let Shared { env, settings, .. } = shared;
    let mut stream = match env.timeout(settings.patience, env.dial(address)).await {
        Ok(Ok(stream)) => stream,
        Ok(Err(error)) => return error.into(),
        Err(_) => return Ended::Silent,
    };
    let outbox = Outbox::new(QUEUE_BYTES);
    outbox.push_bulk(&Request::from(Hello {
        client: settings.client,
        incarnation: settings.incarnation,
        dial,
        shard: shard as u32,
        shards: settings.shards,
        run: settings.run.clone(),
    }));

    let heard = AtomicBool::new(false);
    let talk = pump(&mut stream, &outbox, |input| {
        heard.store(true, Ordering::Relaxed);
        let received = receive(shared, shard, dial, &outbox, input);
        shared.changed.notify_waiters();
        received
    });
    // A host that loses power or its link closes nothing, so only silence gives it away.
    let watch = async {
        loop {
            env.sleep(settings.patience).await;
            if !heard.swap(false, Ordering::Relaxed) {
                return Ended::Silent;
            }
            shared.state.lock().links[shard].ping();
        }
    };
    tokio::select! {
        biased;
        why = talk => why,
        why = watch => why,
    }
}

fn receive(
    shared: &Shared,
    shard: usize,
    dial: u64,
    outbox: &Outbox,
    input: &mut &[u8],
) -> Result<(), Ended> {
    let mut state = shared.state.lock();
    if state.links[shard].dial != dial {
        return Err(Ended::Replaced);
    }
    while let Some(body) = split_frame(input, MAX_SHORT_FRAME)? {
        state.handle(&shared.env, shard, outbox, Reply::decode(body)?)?;
    }
    Ok(())
}
