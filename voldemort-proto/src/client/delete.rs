//! Deletes that stay.
//!
//! Voldemort keeps no trace of a delete, so any copy that outlives one can bring the key back.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::{BoxFuture, join_all};

use super::quorum::Tally;
use super::view::{Options, View};
use super::write::{Intent, Written};
use super::{Quorum, request};
use crate::{Error, ServerState, VectorClock};

impl Options {
    pub fn deletes_everywhere(self) -> bool {
        !self.partial_deletes && !self.plain && self.only.is_none()
    }
}

impl View {
    /// `options`, with every replica of `key` required.
    pub fn on_every_replica(&self, key: &[u8], options: Options) -> Options {
        let replicas = self.ring.placement(key).nodes.len();
        Options { quorum: Some(Quorum::new(replicas, replicas)), ..options }
    }

    pub fn delete_everywhere<'a>(
        self: &'a Arc<Self>,
        key: &'a Bytes,
        clock: &'a VectorClock,
        options: Options,
    ) -> BoxFuture<'a, Result<Written, Error>> {
        let options = self.on_every_replica(key, options);
        Box::pin(async move {
            self.require_settled_replicas(key, options).await?;
            // Hints go first, so that one delivered meanwhile is deleted with the rest.
            if self.leaves_hints(options) {
                self.withdraw_hints(key, clock).await;
            }
            self.write(key, &Intent::Delete(clock.clone()), options).await
        })
    }

    /// Fails if a replica is down, or is taking keys over from a node that would keep its copy.
    async fn require_settled_replicas(&self, key: &Bytes, options: Options) -> Result<(), Error> {
        let asked = self.replicas(key, options)?.into_iter().map(|place| async move {
            let peer = self.peer(place);
            (peer, async { peer.read(request::metadata(ServerState::KEY)?).await }.await)
        });
        let mut tally = Tally::new(self.write_need(options));
        for (peer, answer) in join_all(asked).await {
            match answer.map(|versions| ServerState::read(&versions.first()?.value)) {
                Ok(Some(ServerState::Rebalancing)) => return Err(Error::Rebalancing(peer.id)),
                Ok(_) => tally.answered(peer.id, peer.zone),
                Err(cause) => tally.failed(peer.failure(cause)),
            }
        }
        if tally.is_met() { Ok(()) } else { Err(tally.missed("delete", false)) }
    }
}
