//! Which nodes hold a key.

use std::sync::{Arc, OnceLock};

use crate::{Cluster, RoutingStrategy, StoreDefinition};

/// The partitions that hold a key and their owners, in order of preference.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Placement {
    /// Partition ids. All-routing has just partition 0.
    pub partitions: Vec<u16>,
    /// Node ids. Fewer than N if fewer nodes own partitions.
    pub nodes: Vec<u16>,
}

/// One store's placement of keys on a cluster.
#[derive(Debug)]
pub struct Ring {
    cluster: Arc<Cluster>,
    strategy: RoutingStrategy,
    replicas: usize,
    zone_shares: Vec<(u16, usize)>,
    /// By master partition, each worked out when it is first needed.
    placements: Vec<OnceLock<Placement>>,
}

impl Ring {
    /// The ring of `store` on `cluster`.
    pub fn new(cluster: Arc<Cluster>, store: &StoreDefinition) -> Self {
        let masters = match store.strategy {
            RoutingStrategy::Consistent | RoutingStrategy::Zone => cluster.partition_count(),
            RoutingStrategy::All | RoutingStrategy::LocalPreferredAll => 1,
        };
        Self {
            cluster,
            strategy: store.strategy,
            replicas: store.replication_factor,
            zone_shares: store.zone_replication.clone(),
            placements: vec![OnceLock::new(); masters],
        }
    }

    /// Voldemort's hash of a key: 32-bit FNV-1a, read as signed.
    pub fn hash(key: &[u8]) -> i32 {
        let step = |hash: u32, &byte: &u8| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
        key.iter().fold(0x811c_9dc5, step).cast_signed()
    }

    /// The partition where the walk for `key` starts.
    pub fn master_partition(&self, key: &[u8]) -> u16 {
        (Self::hash(key).saturating_abs().cast_unsigned() % self.placements.len() as u32) as u16
    }

    /// Where `key` is kept.
    pub fn placement(&self, key: &[u8]) -> &Placement {
        self.placement_from(self.master_partition(key).into())
    }

    /// Where the keys of each master partition are kept.
    pub fn placements(&self) -> impl Iterator<Item = &Placement> {
        (0..self.placements.len()).map(|master| self.placement_from(master))
    }

    fn placement_from(&self, master: usize) -> &Placement {
        self.placements[master].get_or_init(|| match self.strategy {
            RoutingStrategy::Consistent => self.walk(master, |_| true),
            RoutingStrategy::Zone => {
                let mut shares = self.zone_shares.clone();
                self.walk(master, |zone| {
                    let share = shares.iter_mut().find(|(id, left)| *id == zone && *left > 0);
                    share.map(|(_, left)| *left -= 1).is_some()
                })
            }
            // Java shuffles these; in id order, all our clients agree on the master.
            RoutingStrategy::All | RoutingStrategy::LocalPreferredAll => Placement {
                partitions: vec![0],
                nodes: self.cluster.nodes().iter().map(|node| node.id()).collect(),
            },
        })
    }

    fn walk(&self, master: usize, mut zone_has_room: impl FnMut(u16) -> bool) -> Placement {
        let mut placement = Placement::default();
        for partition in (master..self.cluster.partition_count()).chain(0..master) {
            if placement.nodes.len() == self.replicas {
                break;
            }
            let owner = self.cluster.owner(partition);
            if !placement.nodes.contains(&owner.id()) && zone_has_room(owner.zone()) {
                placement.partitions.push(partition as u16);
                placement.nodes.push(owner.id());
            }
        }
        placement
    }
}
