//! `cluster.xml`: nodes, zones, and who owns which partition.

use super::xml::{self, Element, Writer};
use super::{MetadataError, invalid};
use crate::VectorClock;
use crate::env::Address;

/// One server, as the cluster advertises it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Node {
    id: u16,
    address: Address,
    admin_address: Address,
    http_port: i32,
    rest_port: Option<i32>,
    zone: u16,
    partitions: Vec<u16>,
}

impl Node {
    /// A node in zone 0. Its HTTP port, which the file must name, is 8081.
    pub fn new(id: u16, address: Address, admin_port: u16, partitions: Vec<u16>) -> Self {
        let admin_address = Address::new(address.host(), admin_port);
        Self { id, address, admin_address, http_port: 8081, rest_port: None, zone: 0, partitions }
    }

    /// This node at another place.
    #[must_use]
    fn with_address(self, address: Address, admin_port: u16) -> Self {
        Self { admin_address: Address::new(address.host(), admin_port), address, ..self }
    }

    /// This node with another HTTP port.
    #[must_use]
    pub fn with_http_port(self, port: u16) -> Self {
        Self { http_port: port.into(), ..self }
    }

    /// This node in another zone.
    #[must_use]
    pub fn with_zone(self, zone: u16) -> Self {
        Self { zone, ..self }
    }

    /// The node's id. Ids need not be contiguous.
    pub fn id(&self) -> u16 {
        self.id
    }

    /// Where it serves data requests.
    pub fn address(&self) -> &Address {
        &self.address
    }

    /// Where it serves admin requests.
    pub fn admin_address(&self) -> &Address {
        &self.admin_address
    }

    /// The id of its zone.
    pub fn zone(&self) -> u16 {
        self.zone
    }

    /// The partitions it is the master of.
    pub fn partitions(&self) -> &[u16] {
        &self.partitions
    }

    fn read(server: Element) -> Result<Self, MetadataError> {
        let host: String = server.required("host")?;
        let port: u16 = server.required("socket-port")?;
        // Java writes -1 for a port that was never set.
        let admin_port = match server.optional::<i32>("admin-port")? {
            None | Some(-1) => port.saturating_add(1),
            Some(_) => server.required("admin-port")?,
        };
        let address = Address::new(host.as_str(), port);
        let node =
            Self::new(server.required("id")?, address, admin_port, server.list("partitions")?);
        Ok(Self {
            http_port: server.optional("http-port")?.unwrap_or(node.http_port),
            rest_port: server.optional("rest-port")?,
            zone: server.optional("zone-id")?.unwrap_or(0),
            ..node
        })
    }

    fn write(&self, out: &mut Writer, zoned: bool) {
        out.leaf("id", self.id);
        out.leaf("host", self.address.host());
        out.leaf("http-port", self.http_port);
        out.leaf("socket-port", self.address.port());
        out.leaf("admin-port", self.admin_address.port());
        out.optional("rest-port", self.rest_port);
        out.list("partitions", &self.partitions);
        out.optional("zone-id", (zoned || self.zone != 0).then_some(self.zone));
    }
}

/// A group of nodes, such as a data centre.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Zone {
    id: u16,
    proximity: Vec<u16>,
}

impl Zone {
    /// A zone, with the other zones from nearest to farthest.
    pub fn new(id: u16, proximity: Vec<u16>) -> Self {
        Self { id, proximity }
    }

    /// The zone's id.
    pub fn id(&self) -> u16 {
        self.id
    }

    /// The other zones, nearest first.
    pub fn proximity(&self) -> &[u16] {
        &self.proximity
    }
}

/// The nodes of a cluster and its ring of partitions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cluster {
    name: String,
    nodes: Vec<Node>,
    zones: Vec<Zone>,
    /// For each partition, its owner's place in `nodes`.
    owners: Vec<u16>,
}

impl Cluster {
    /// Checks that node ids differ and that each partition from 0 up has exactly one owner.
    pub fn new(
        name: impl Into<String>,
        mut nodes: Vec<Node>,
        zones: Vec<Zone>,
    ) -> Result<Self, MetadataError> {
        nodes.sort_by_key(Node::id);
        if let Some(pair) = nodes.windows(2).find(|pair| pair[0].id == pair[1].id) {
            return invalid(format!("two nodes have the id {}", pair[0].id));
        }
        if let Some(node) = nodes.last().filter(|node| node.id > VectorClock::MAX_ID) {
            return invalid(format!("node id {} is above {}", node.id, VectorClock::MAX_ID));
        }
        let mut ring: Vec<(u16, u16)> = Vec::new();
        for (place, node) in (0..=u16::MAX).zip(&nodes) {
            ring.extend(node.partitions.iter().map(|&partition| (partition, place)));
        }
        ring.sort_unstable();
        if ring.is_empty() {
            return invalid("no node owns a partition");
        }
        for (expected, &(partition, _)) in ring.iter().enumerate() {
            if usize::from(partition) < expected {
                return invalid(format!("partition {partition} is listed twice"));
            } else if usize::from(partition) > expected {
                return invalid(format!("no node owns partition {expected}"));
            }
        }
        let owners = ring.into_iter().map(|(_, owner)| owner).collect();
        Ok(Self { name: name.into(), nodes, zones, owners })
    }

    /// Reads a `cluster.xml`.
    pub fn from_xml(text: &str) -> Result<Self, MetadataError> {
        let document = xml::parse(text, &["cluster"])?;
        let root = Element::root(&document);
        let nodes = root.children("server").map(Node::read).collect::<Result<_, _>>()?;
        let zones = root
            .children("zone")
            .map(|zone| Ok(Zone::new(zone.required("zone-id")?, zone.list("proximity-list")?)));
        Self::new(root.required::<String>("name")?, nodes, zones.collect::<Result<_, _>>()?)
    }

    /// Writes a `cluster.xml`.
    pub fn to_xml(&self) -> String {
        let mut out = Writer::default();
        out.element("cluster", |out| {
            out.leaf("name", &self.name);
            for zone in &self.zones {
                out.element("zone", |out| {
                    out.leaf("zone-id", zone.id);
                    out.list("proximity-list", &zone.proximity);
                });
            }
            for node in &self.nodes {
                out.element("server", |out| node.write(out, !self.zones.is_empty()));
            }
        });
        out.finish()
    }

    /// The same ring with each node moved to the address and admin port that `place` gives it.
    #[must_use]
    pub fn readdressed(&self, mut place: impl FnMut(&Node) -> (Address, u16)) -> Self {
        let moved = |node: &Node| {
            let (address, admin_port) = place(node);
            node.clone().with_address(address, admin_port)
        };
        Self { nodes: self.nodes.iter().map(moved).collect(), ..self.clone() }
    }

    /// The cluster's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The nodes, sorted by id.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// The node with this id.
    pub fn node(&self, id: u16) -> Option<&Node> {
        self.place_of(id).map(|place| &self.nodes[place])
    }

    /// The zones. A cluster with a single zone lists none.
    pub fn zones(&self) -> &[Zone] {
        &self.zones
    }

    /// How many partitions the ring has.
    pub fn partition_count(&self) -> usize {
        self.owners.len()
    }

    /// Where a node stands in [`nodes`](Self::nodes).
    pub(crate) fn place_of(&self, id: u16) -> Option<usize> {
        // Ids nearly always count up from 0.
        if self.nodes.get(usize::from(id)).is_some_and(|node| node.id() == id) {
            return Some(id.into());
        }
        self.nodes.binary_search_by_key(&id, Node::id).ok()
    }

    pub(crate) fn owner(&self, partition: usize) -> &Node {
        &self.nodes[usize::from(self.owners[partition])]
    }
}
