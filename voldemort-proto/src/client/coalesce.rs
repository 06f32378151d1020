//! Gathers concurrent gets into one getAll per node.
//!
//! Each node has at most one batch open. The gets that arrive meanwhile make up the next, so
//! batches grow with the load and a lone get waits for no timer.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::Poll;

use bytes::Bytes;
use tokio::sync::oneshot;

use super::read::BATCH_KEYS;
use super::view::{Options, View, Waiter};
use super::{Route, request};
use crate::Versioned;
use crate::versioned::drop_superseded;

impl View {
    /// If this get cannot be coalesced or its batch fails, it must go the ordinary way, which
    /// knows about fallbacks and errors.
    pub fn join_batch(
        self: &Arc<Self>,
        key: &Bytes,
        options: Options,
    ) -> Option<oneshot::Receiver<Vec<Versioned>>> {
        if options.route != Route::Master || self.read_need(options).preferred != 1 {
            return None;
        }
        let places = self.replicas(key, options).ok()?;
        let &place = places.first()?;
        let &last = places.last()?;
        if !self.peer(last).is_up() {
            places.iter().for_each(|&place| _ = self.peer(place).health().probe_if_due());
        }
        let (sender, receiver) = oneshot::channel();
        let was_idle = {
            let mut queue = self.queues[place].lock();
            let was_idle = queue.is_none();
            queue.get_or_insert_default().push((key.clone(), sender));
            was_idle
        };
        if was_idle {
            self.env().spawn(Arc::clone(self).send_batches(place));
        }
        Some(receiver)
    }

    async fn send_batches(self: Arc<Self>, place: usize) {
        while let Some(batch) = self.next_batch(place) {
            self.send_batch(place, batch).await;
            // The callers just answered may have their next keys ready.
            yield_now().await;
        }
    }

    fn next_batch(&self, place: usize) -> Option<Vec<Waiter>> {
        let mut queue = self.queues[place].lock();
        let Some(waiters) = queue.as_mut().filter(|waiters| !waiters.is_empty()) else {
            *queue = None;
            return None;
        };
        Some(waiters.drain(..waiters.len().min(BATCH_KEYS)).collect())
    }

    async fn send_batch(&self, place: usize, mut batch: Vec<Waiter>) -> Option<()> {
        let peer = self.peer(place);
        if !peer.is_up() {
            return None;
        }
        let request = request::get_all(&self.name, batch.iter().map(|(key, _)| key)).ok()?;
        let mut entries = peer.read(request).await.ok()?;
        entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        batch.sort_by(|a, b| a.0.cmp(&b.0));

        let mut entries = entries.into_iter().peekable();
        let mut waiters = batch.into_iter().peekable();
        while let Some((key, sender)) = waiters.next() {
            while entries.next_if(|entry| entry.0 < key).is_some() {}
            let mut versions = entries.next_if(|entry| entry.0 == key).unwrap_or_default().1;
            drop_superseded(&mut versions);
            // A caller that has left needs no answer.
            while let Some((_, twin)) = waiters.next_if(|waiter| waiter.0 == key) {
                let _ = twin.send(versions.clone());
            }
            let _ = sender.send(versions);
        }
        Some(())
    }
}

/// Lets the tasks that are ready run first.
async fn yield_now() {
    let mut yielded = false;
    poll_fn(|context| {
        if std::mem::replace(&mut yielded, true) {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}
