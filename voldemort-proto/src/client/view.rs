//! What the handles of a client share, and its view of each store under one reading of the metadata.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use bytes::Bytes;
use parking_lot::Mutex;
use smallvec::SmallVec;
use tokio::sync::{Semaphore, oneshot};

use super::config::unknown_node;
use super::context::Context;
use super::doubts::Doubts;
use super::order::Order;
use super::peer::Peer;
use super::quorum::Need;
use super::topology::Topology;
use super::{Quorum, Route};
use crate::env::{Env, Task};
use crate::{
    Error, Ring, RoutingStrategy, Serializer, SerializerError, StoreDefinition, Versioned,
};

#[derive(Debug)]
pub struct Shared {
    pub context: Arc<Context>,
    pub topology: Mutex<Arc<Topology>>,
    pub views: Mutex<BTreeMap<String, Weak<View>>>,
    /// Holds the number of the last refresh that succeeded.
    pub refreshing: tokio::sync::Mutex<u64>,
    pub connected_at: Duration,
    pub polling: OnceLock<Task<()>>,
    pub order: Arc<Order>,
    pub write_slots: Arc<Semaphore>,
    pub doubts: Doubts,
}

impl Shared {
    pub fn topology(&self) -> Arc<Topology> {
        Arc::clone(&self.topology.lock())
    }

    /// Handles of one store share a view, so that their gets can be coalesced.
    pub fn view(self: &Arc<Self>, name: &str) -> Result<Arc<View>, Error> {
        let mut views = self.views.lock();
        if let Some(view) = views.get(name).and_then(Weak::upgrade).filter(|view| view.is_current())
        {
            return Ok(view);
        }
        let view = Arc::new(View::new(Arc::clone(self), self.topology(), name)?);
        views.insert(name.to_owned(), Arc::downgrade(&view));
        Ok(view)
    }
}

/// What a handle overrides.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub route: Route,
    pub quorum: Option<Quorum>,
    /// See [`RawStore::plain`](super::RawStore::plain).
    pub plain: bool,
    pub coalesce: bool,
    /// See [`RawStore::with_partial_deletes`](super::RawStore::with_partial_deletes).
    pub partial_deletes: bool,
    /// Talk to this node alone.
    pub only: Option<u16>,
}

/// Places in [`Topology::peers`].
pub type Places = SmallVec<[usize; 4]>;

#[derive(Debug)]
pub struct Serializers {
    pub keys: Serializer,
    pub values: Serializer,
}

/// A get that waits to be coalesced: its key, and where its answer goes.
pub type Waiter = (Bytes, oneshot::Sender<Vec<Versioned>>);

#[derive(Debug)]
pub struct View {
    pub shared: Arc<Shared>,
    pub topology: Arc<Topology>,
    pub name: Bytes,
    pub definition: StoreDefinition,
    pub ring: Ring,
    pub is_read_only: bool,
    /// Made when a typed store first needs them.
    pub serializers: OnceLock<Result<Arc<Serializers>, SerializerError>>,
    /// Gets waiting to be coalesced, for each node. `None` while no task is sending batches.
    pub queues: Vec<Mutex<Option<Vec<Waiter>>>>,
    /// Zones from the client's own to the farthest. Empty where they play no part.
    nearness: Vec<u16>,
}

impl View {
    pub fn new(shared: Arc<Shared>, topology: Arc<Topology>, name: &str) -> Result<Self, Error> {
        let stores = &topology.stores;
        let Some(definition) = stores.get(name).cloned() else {
            return Err(match stores.unreadable().iter().find(|(broken, _)| broken == name) {
                Some((_, error)) => error.clone().into(),
                None => Error::UnknownStore {
                    name: name.to_owned(),
                    known: stores.iter().map(|store| store.name.clone()).collect(),
                },
            });
        };
        let mut nearness = Vec::new();
        if let (Some(own), RoutingStrategy::Zone) =
            (shared.context.config.zone_in(&topology.cluster), definition.strategy)
        {
            let zone = topology.cluster.zones().iter().find(|zone| zone.id() == own);
            nearness.push(own);
            nearness.extend(zone.into_iter().flat_map(|zone| zone.proximity()));
        }
        let target = definition.view_of().and_then(|target| stores.get(target));
        Ok(Self {
            is_read_only: target.unwrap_or(&definition).is_read_only(),
            serializers: OnceLock::new(),
            name: Bytes::copy_from_slice(name.as_bytes()),
            ring: Ring::new(Arc::clone(&topology.cluster), &definition),
            queues: topology.peers.iter().map(|_| Mutex::default()).collect(),
            shared,
            topology,
            definition,
            nearness,
        })
    }

    pub fn is_current(&self) -> bool {
        !self.topology.replaced.load(Relaxed)
    }

    pub fn env(&self) -> &Env {
        &self.shared.context.config.env
    }

    pub fn peer(&self, place: usize) -> &Arc<Peer> {
        &self.topology.peers[place]
    }

    pub fn ids<'a>(&'a self, places: &'a [usize]) -> impl Iterator<Item = u16> + 'a {
        places.iter().map(|&place| self.peer(place).id)
    }

    pub fn replication_factor(&self) -> usize {
        match self.definition.strategy {
            RoutingStrategy::Consistent | RoutingStrategy::Zone => {
                self.definition.replication_factor
            }
            RoutingStrategy::All | RoutingStrategy::LocalPreferredAll => {
                self.topology.peers.len().max(self.definition.replication_factor)
            }
        }
    }

    pub fn in_ring_order(&self, key: &[u8]) -> impl Iterator<Item = usize> + use<'_> {
        self.ring.placement(key).nodes.iter().filter_map(|&id| self.topology.cluster.place_of(id))
    }

    /// The one replica that a read asks in the usual case, which needs no plan: R=1 on the master
    /// route, without zones, while all replicas are up.
    pub fn sole_replica(&self, key: &[u8], options: Options) -> Option<usize> {
        let is_usual = options.route == Route::Master
            && options.only.is_none()
            && self.nearness.is_empty()
            && self.read_need(options).preferred == 1;
        if !is_usual {
            return None;
        }
        let mut places = self.in_ring_order(key);
        let master = places.next().filter(|&place| self.peer(place).is_up())?;
        places.all(|place| self.peer(place).is_up()).then_some(master)
    }

    /// The replicas of `key` in the order to try them: nearest first, and those that are down last.
    pub fn replicas(&self, key: &[u8], options: Options) -> Result<Places, Error> {
        let cluster = &self.topology.cluster;
        if let Some(id) = options.only {
            let place = cluster.place_of(id).ok_or_else(|| unknown_node(cluster, id))?;
            return Ok(Places::from_slice(&[place]));
        }
        let mut places = Places::new();
        let mut all_are_up = true;
        for place in self.in_ring_order(key) {
            all_are_up &= self.peer(place).is_up();
            places.push(place);
        }
        if !self.nearness.is_empty() || !all_are_up {
            // Cached, since another thread may mark a node down in the middle of the sort.
            places.sort_by_cached_key(|&place| {
                let peer = self.peer(place);
                let distance = self.nearness.iter().position(|&zone| zone == peer.zone);
                (!peer.is_up(), distance.unwrap_or(usize::MAX))
            });
        }
        Ok(places)
    }

    pub fn quorum(&self, options: Options) -> Quorum {
        let quorum = options.quorum.unwrap_or_else(|| Quorum::of(&self.definition));
        if options.plain { Quorum::new(quorum.reads(), quorum.writes()) } else { quorum }
    }

    pub fn read_need(&self, options: Options) -> Need {
        self.quorum(options).for_reads(self.zones(self.definition.zone_count_reads, options))
    }

    pub fn write_need(&self, options: Options) -> Need {
        self.quorum(options).for_writes(self.zones(self.definition.zone_count_writes, options))
    }

    fn zones(&self, zone_count: Option<usize>, options: Options) -> usize {
        let applies = self.definition.strategy == RoutingStrategy::Zone && options.only.is_none();
        if applies { zone_count.unwrap_or(0).saturating_add(1) } else { 1 }
    }

    /// The wall clock, as versions carry it.
    pub fn timestamp(&self) -> i64 {
        i64::try_from(self.env().unix_time().as_millis()).unwrap_or(i64::MAX)
    }
}
