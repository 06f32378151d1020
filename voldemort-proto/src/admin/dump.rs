//! Reading a whole store.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::try_join_all;

use super::connection::{Connection, bad_reply};
use super::messages::FetchRequest;
use super::sorter::{Sorted, Sorter};
use super::{Admin, AdminError, Cause, Hazard};
use crate::{Cluster, Copies, Node, Ring, RoutingStrategy, StoreDefinition, Versioned};

/// How much of what the nodes send is kept in memory, for all of them together.
const MEMORY: usize = 24 << 20;

/// The keys of a store, each once, in the order of their bytes.
///
/// The first call has each node scan the store once. What does not fit in a fixed amount of memory
/// is sorted in temporary files, with blocking I/O. It is not a snapshot, and it fails during a
/// rebalance, when a node lists keys that it does not hold yet.
#[derive(Debug)]
pub struct Dump {
    admin: Admin,
    store: StoreDefinition,
    ring: Ring,
    /// For each of the admin's nodes.
    fetched: Option<Vec<Sorted>>,
}

impl Admin {
    /// Reads every key of a store, merged over the nodes. Each of them must answer.
    pub fn dump(&self, store: &StoreDefinition) -> Dump {
        let ring = Ring::new(Arc::clone(&self.advertised), store);
        Dump { admin: self.clone(), store: store.clone(), ring, fetched: None }
    }
}

impl Dump {
    /// For each partition of the store, how many of its replicas are read. The keys of one with
    /// none are missing from the dump.
    pub fn replicas_read(&self) -> Vec<usize> {
        let count = |replicas: &[u16]| {
            self.admin.nodes.iter().filter(|node| replicas.contains(&node.id())).count()
        };
        self.ring.placements().map(|placement| count(&placement.nodes)).collect()
    }

    /// The next key and its [versions](Copies::versions). If the scan fails, calling it again
    /// retries.
    pub async fn next(&mut self) -> Result<Option<(Bytes, Vec<Versioned>)>, AdminError> {
        Ok(self.next_copies().await?.map(|(key, copies)| (key, copies.versions())))
    }

    /// The next key, and what each of its replicas holds.
    pub async fn next_copies(&mut self) -> Result<Option<(Bytes, Copies)>, AdminError> {
        let fetched = match &mut self.fetched {
            Some(fetched) => fetched,
            None => {
                let fetched = try_join_all(self.admin.nodes.iter().map(|node| self.fetch(node)));
                self.fetched.insert(fetched.await?)
            }
        };
        let Some(key) = fetched.iter().filter_map(Sorted::next_key).min().cloned() else {
            return Ok(None);
        };
        let mut copies = Vec::new();
        for (node, entries) in self.admin.nodes.iter().zip(fetched) {
            let held = take(entries, &key).map_err(|cause| self.admin.blame(node, cause))?;
            if !held.is_empty() || self.ring.placement(&key).nodes.contains(&node.id()) {
                copies.push((node.id(), held));
            }
        }
        Ok(Some((key, copies.into_iter().collect())))
    }

    async fn fetch(&self, node: &Node) -> Result<Sorted, AdminError> {
        // A server's scan of a view fails when it reaches the end.
        if let Some(target) = self.store.view_of() {
            let hazard = Hazard::View { view: self.store.name.clone(), target: target.to_owned() };
            return Err(self.admin.blame(node, Cause::Unsafe(hazard)));
        }
        let request = self.request(node);
        let fetch = async |mut connection: Connection| {
            connection.require_settled(&self.admin.advertised).await?;
            let mut sorter = Sorter::new(MEMORY / self.admin.nodes.len());
            connection
                .fetch(request, |entry| sorter.push(entry).map_err(Cause::TemporaryFile))
                .await?;
            // A rebalance may have begun meanwhile.
            connection.require_settled(&self.admin.advertised).await?;
            sorter.finish().map_err(Cause::TemporaryFile)
        };
        self.admin.ask(node, fetch).await.outcome
    }

    /// A server scans only the partitions that it believes it replicates, and on a cluster with
    /// zones it fails to work those out for a store without. Such a scan comes with its own ring.
    fn request(&self, node: &Node) -> FetchRequest {
        let cluster = &self.admin.advertised;
        let all = 0..cluster.partition_count() as i32;
        let (partitions, ring) = match self.store.strategy {
            // Every key is in partition 0, which only its owner would send.
            RoutingStrategy::All | RoutingStrategy::LocalPreferredAll => (
                vec![0],
                without_zones(cluster, |it| Vec::from_iter((it.id() == node.id()).then_some(0))),
            ),
            RoutingStrategy::Consistent if !cluster.zones().is_empty() => {
                (all.collect(), without_zones(cluster, |it| it.partitions().to_vec()))
            }
            RoutingStrategy::Consistent | RoutingStrategy::Zone => (all.collect(), None),
        };
        FetchRequest {
            partitions,
            store: self.store.name.clone(),
            fetch_values: Some(true),
            initial_cluster: ring.as_ref().map(Cluster::to_xml),
        }
    }
}

fn without_zones(cluster: &Cluster, partitions: impl Fn(&Node) -> Vec<u16>) -> Option<Cluster> {
    let nodes = cluster.nodes().iter().map(|node| {
        Node::new(node.id(), node.address().clone(), node.admin_address().port(), partitions(node))
    });
    Cluster::new(cluster.name(), nodes.collect(), Vec::new()).ok()
}

/// The `memory` engine sends each sibling several times.
fn take(entries: &mut Sorted, key: &Bytes) -> Result<Vec<Versioned>, Cause> {
    let mut held = Vec::new();
    while let Some(entry) = entries.next_if(key).map_err(Cause::TemporaryFile)? {
        let version = entry.versioned.try_into().map_err(bad_reply)?;
        if !held.contains(&version) {
            held.push(version);
        }
    }
    Ok(held)
}
