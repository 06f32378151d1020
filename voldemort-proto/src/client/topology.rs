//! One reading of the metadata.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, join_all};

use super::context::Context;
use super::peer::Peer;
use crate::{Cluster, Stores};

#[derive(Debug)]
pub struct Topology {
    pub cluster: Arc<Cluster>,
    pub stores: Arc<Stores>,
    /// In the order of the cluster's nodes.
    pub peers: Vec<Arc<Peer>>,
    pub replaced: AtomicBool,
}

impl Topology {
    /// Keeps the connections of each `known` node that has not moved.
    pub fn new(
        context: &Arc<Context>,
        cluster: Cluster,
        stores: Stores,
        known: &[Arc<Peer>],
    ) -> Arc<Self> {
        let peers = cluster.nodes().iter().map(|node| {
            let new = Peer::new(Arc::clone(context), node);
            let same = |old: &&Arc<Peer>| {
                (old.id, old.zone, &old.advertised) == (new.id, new.zone, &new.advertised)
            };
            known.iter().find(same).cloned().unwrap_or_else(|| Arc::new(new))
        });
        Arc::new(Self {
            peers: peers.collect(),
            cluster: Arc::new(cluster),
            stores: Arc::new(stores),
            replaced: AtomicBool::new(false),
        })
    }

    pub fn warm(&self, connections: usize) -> BoxFuture<'_, ()> {
        join_all(self.peers.iter().map(|peer| peer.pool.warm(connections))).map(drop).boxed()
    }
}
