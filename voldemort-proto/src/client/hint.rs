//! Hinted handoff: a write that missed a replica is left with another node, which delivers it.

use bytes::{BufMut, Bytes, BytesMut};
use futures_util::future::join_all;
use prost::Message;
use tokio_util::codec::Encoder;

use super::delivery::Change;
use super::exchange::Progress;
use super::peer::Peer;
use super::request;
use super::view::{Options, View};
use crate::frame::FrameCodec;
use crate::{ErrorCode, VectorClock, Versioned};

/// The store in which every node keeps hints.
const HINTS: Bytes = Bytes::from_static(b"slop");

#[derive(Clone, PartialEq, Message)]
struct Hint {
    #[prost(string, required, tag = "1")]
    store: String,
    #[prost(string, required, tag = "2")]
    operation: String,
    #[prost(bytes = "bytes", required, tag = "3")]
    key: Bytes,
    #[prost(bytes = "bytes", optional, tag = "4")]
    value: Option<Bytes>,
    #[prost(int32, required, tag = "5")]
    node_id: i32,
    #[prost(int64, required, tag = "6")]
    arrived: i64,
}

impl View {
    pub fn leaves_hints(&self, options: Options) -> bool {
        self.definition.hinted_handoff.is_some() && !options.plain && options.only.is_none()
    }

    /// Removes the hints of puts that `clock` covers, which would bring a deleted key back.
    pub async fn withdraw_hints(&self, key: &Bytes, clock: &VectorClock) {
        let holders = self.topology.peers.iter().filter(|holder| holder.is_up());
        let withdrawals = holders.map(|holder| async move {
            for &node in self.ring.placement(key).nodes.iter().filter(|&&node| node != holder.id) {
                let hint_key = self.hint_key(node, key, false);
                let Ok(request) = request::delete(&HINTS, &hint_key, clock) else { return };
                if let Err(cause) = holder.write(&request, &mut Progress::default()).await {
                    return tracing::debug!("node {} may keep a hint: {cause}", holder.id);
                }
            }
        });
        join_all(withdrawals).await;
    }

    /// Does nothing for a store without a handoff strategy.
    pub async fn hand_off(&self, missed: &Peer, key: &Bytes, change: &Change) {
        let Some(strategy) = &self.definition.hinted_handoff else { return };
        let Some(request) = self.hint(missed.id, key, change) else { return };

        // Round the ring from the key, so that hints spread as keys do.
        let cluster = &self.topology.cluster;
        let master = usize::from(self.ring.master_partition(key));
        let mut holders: Vec<_> =
            self.topology.peers.iter().filter(|peer| peer.id != missed.id).collect();
        let own_zone =
            self.shared.context.config.zone_in(cluster).filter(|_| strategy == "proximity-handoff");
        holders.sort_by_cached_key(|peer| {
            let partitions = cluster.node(peer.id).into_iter().flat_map(|node| node.partitions());
            let steps = partitions.map(|&partition| usize::from(partition).wrapping_sub(master));
            (own_zone.is_some_and(|zone| zone != peer.zone), steps.min().unwrap_or(usize::MAX))
        });
        for holder in holders.into_iter().filter(|peer| peer.is_up()) {
            match holder.write(&request, &mut Progress::default()).await {
                // Error 4: it already holds a later hint for this key and node.
                Err(cause) if cause.code() != Some(ErrorCode::OBSOLETE_VERSION) => {
                    tracing::debug!("node {} did not take a hint: {cause}", holder.id);
                }
                _ => return self.shared.context.counters.hints.raise(),
            }
        }
    }

    fn hint_key(&self, node: u16, key: &Bytes, is_delete: bool) -> Bytes {
        let mut hint_key = BytesMut::new();
        hint_key.put_slice(&[u8::from(is_delete), 0]);
        hint_key.put_slice(&self.name);
        hint_key.put_u8(0);
        hint_key.put_i32(node.into());
        hint_key.put_u8(0);
        hint_key.put_slice(key);
        hint_key.freeze()
    }

    fn hint(
        &self,
        node: u16,
        key: &Bytes,
        change: &Change,
    ) -> Option<request::Request<request::Stored>> {
        let value = change.versioned().map(|versioned| versioned.value.clone());
        let hint_key = self.hint_key(node, key, value.is_none());
        let hint = Hint {
            store: self.definition.name.clone(),
            operation: change.operation().to_ascii_uppercase(),
            key: key.clone(),
            value,
            node_id: node.into(),
            arrived: self.timestamp(),
        };
        let mut framed = BytesMut::new();
        FrameCodec.encode(&hint, &mut framed).ok()?;
        request::put(&HINTS, &hint_key, &Versioned::new(framed, change.clock().clone())).ok()
    }
}
