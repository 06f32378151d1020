//! What one node holds, and how it answers a data request in any protocol.

use std::sync::Arc;

use super::table::{Record, Table};
use crate::native::{Operation, Request};
use crate::{
    Cluster, ErrorCode, Ring, RoutingStrategy, ServerState, StoreDefinition, Stores, VectorClock,
    Versioned, pb,
};

const METADATA: &str = "metadata";

/// Stores that every node has and `stores.xml` does not list: the Java client's bookkeeping, and
/// hints, which are kept but never delivered.
const SYSTEM_STORES: [&str; 3] =
    ["slop", "voldsys$_client_registry", "voldsys$_metadata_version_persistence"];

/// The route types beside [`pb::route_type::NORMAL`].
const ROUTED: i32 = 1;
pub const UNCHECKED: i32 = 2;

/// The answer to a data request. The parts that its operation does not use stay empty.
#[derive(Default)]
pub struct Answer<'a> {
    /// What a read of one key found.
    pub record: Option<&'a Record>,
    /// What a getAll found, in order of key.
    pub records: Vec<&'a Record>,
    pub deleted: bool,
}

pub type Reply<'a> = Result<Answer<'a>, pb::Error>;

pub fn refusal(code: ErrorCode, message: String) -> pb::Error {
    pb::Error { code: code.0, message }
}

#[derive(Default)]
pub struct Store {
    name: String,
    /// A system store has neither, and takes any key.
    routing: Option<(StoreDefinition, Ring)>,
    /// Then no key needs to be hashed to see whether it belongs here.
    holds_every_key: bool,
    pub table: Table,
}

pub struct State {
    id: u16,
    pub server_state: ServerState,
    cluster: Arc<Cluster>,
    /// In order of name. There are few, so a scan finds one soonest.
    stores: Vec<Store>,
    /// The metadata that was last asked for.
    metadata_read: Table,
}

impl State {
    pub fn new(id: u16, cluster: Arc<Cluster>, stores: &Stores) -> Self {
        let system = SYSTEM_STORES.map(|name| Store { name: name.to_owned(), ..Store::default() });
        let mut state = Self {
            id,
            server_state: ServerState::Normal,
            cluster,
            stores: system.into(),
            metadata_read: Table::default(),
        };
        stores.iter().for_each(|definition| state.insert(definition.clone()));
        state
    }

    fn insert(&mut self, definition: StoreDefinition) {
        let name = definition.name.clone();
        let ring = Ring::new(self.cluster.clone(), &definition);
        let holds_every_key = definition.strategy == RoutingStrategy::Consistent
            && definition.replication_factor >= self.cluster.nodes().len()
            && self.cluster.node(self.id).is_some_and(|node| !node.partitions().is_empty());
        let routing = Some((definition, ring));
        self.stores.retain(|store| store.name != name);
        self.stores.push(Store { name, routing, holds_every_key, table: Table::default() });
        self.stores.sort_by(|a, b| a.name.cmp(&b.name));
    }

    pub fn store(&mut self, name: &(impl AsRef<[u8]> + ?Sized)) -> Result<&mut Store, pb::Error> {
        let name = name.as_ref();
        let found = self.stores.iter_mut().find(|store| store.name.as_bytes() == name);
        found.ok_or_else(|| unknown_store(&String::from_utf8_lossy(name)))
    }

    pub fn clear(&mut self) {
        self.stores.iter_mut().for_each(|store| store.table = Table::default());
    }

    pub fn add_store(&mut self, definition: StoreDefinition) -> Result<(), pb::Error> {
        let name = &definition.name;
        let replicas = definition.replication_factor;
        let nodes = self.cluster.nodes().len();
        let problem = if name == METADATA || self.store(name).is_ok() {
            format!("there is a store '{name}' already")
        } else if replicas > nodes {
            format!("{replicas} replicas do not fit on {nodes} nodes")
        } else {
            self.insert(definition);
            return Ok(());
        };
        Err(refusal(ErrorCode::OPERATION_FAILED, problem))
    }

    pub fn delete_store(&mut self, name: &str) -> Result<(), pb::Error> {
        if self.definition(name).is_none() {
            return Err(refusal(ErrorCode::OPERATION_FAILED, unknown_store(name).message));
        }
        self.stores.retain(|store| store.name != name);
        Ok(())
    }

    fn definition(&self, name: &str) -> Option<&StoreDefinition> {
        self.stores.iter().find(|store| store.name == name)?.definition()
    }

    pub fn metadata(&self, key: &str) -> Result<Versioned, pb::Error> {
        let text = match key {
            "cluster.xml" => self.cluster.to_xml(),
            "stores.xml" => {
                let definitions = self.stores.iter().filter_map(Store::definition);
                Stores::from_iter(definitions.cloned()).to_xml()
            }
            "node.id" => self.id.to_string(),
            ServerState::KEY => self.server_state.on_the_wire().to_owned(),
            // The real server has no such key, which is how a client tells the two apart.
            "vlab.standin" => env!("CARGO_PKG_VERSION").to_owned(),
            "" => return Err(refusal(ErrorCode::GENERAL, "the metadata key is empty".to_owned())),
            name => {
                let missing = || refusal(ErrorCode::NOT_FOUND, unknown_store(name).message);
                Stores::from_iter([self.definition(name).ok_or_else(missing)?.clone()]).to_xml()
            }
        };
        Ok(Versioned::new(text, VectorClock::new()))
    }

    pub fn serve(&mut self, request: &Request) -> Reply<'_> {
        if request.route_type() == ROUTED {
            let store = String::from_utf8_lossy(request.store());
            let message = format!("no routed store '{store}': server-side routing is off");
            return Err(refusal(ErrorCode::GENERAL, message));
        }
        if request.store() == METADATA.as_bytes() {
            return self.serve_metadata(request);
        }
        let id = self.id;
        let store = self.store(request.store())?;
        let checked =
            request.route_type() != UNCHECKED && request.operation() != Operation::GetVersion;
        if checked && !request.keys().iter().all(|key| store.belongs_on(id, key)) {
            let message = format!("node {id} is not a replica of this key");
            return Err(refusal(ErrorCode::INVALID_METADATA, message));
        }
        match (request.operation(), request.keys()) {
            (Operation::Put, [key]) if store.table.put(key, &request.version) => {
                Ok(Answer::default())
            }
            (Operation::Put, _) => {
                let message = format!("a stored version covers {}", request.clock());
                Err(refusal(ErrorCode::OBSOLETE_VERSION, message))
            }
            (Operation::Delete, [key]) => Ok(Answer {
                deleted: store.table.delete(key, request.clock()),
                ..Answer::default()
            }),
            _ => Ok(read(request, &store.table)),
        }
    }

    fn serve_metadata(&mut self, request: &Request) -> Reply<'_> {
        if matches!(request.operation(), Operation::Put | Operation::Delete) {
            let message = "the stand-in's metadata cannot be written".to_owned();
            return Err(refusal(ErrorCode::UNSUPPORTED_OPERATION, message));
        }
        self.metadata_read = Table::default();
        for key in request.keys() {
            let Versioned { value, clock } = self.metadata(&String::from_utf8_lossy(key))?;
            self.metadata_read.put(key, &Versioned { value: &value, clock });
        }
        Ok(read(request, &self.metadata_read))
    }
}

impl Store {
    fn definition(&self) -> Option<&StoreDefinition> {
        self.routing.as_ref().map(|(definition, _)| definition)
    }

    fn belongs_on(&self, node: u16, key: &[u8]) -> bool {
        self.holds_every_key
            || self
                .routing
                .as_ref()
                .is_none_or(|(_, ring)| ring.placement(key).nodes.contains(&node))
    }

    pub fn master_partition(&self, key: &[u8]) -> u16 {
        self.routing.as_ref().map_or(0, |(_, ring)| ring.master_partition(key))
    }
}

fn read<'a>(request: &Request, table: &'a Table) -> Answer<'a> {
    if let (Operation::Get | Operation::GetVersion, [key]) = (request.operation(), request.keys()) {
        return Answer { record: table.record(key), ..Answer::default() };
    }
    let mut keys = request.keys().to_vec();
    keys.sort_unstable();
    keys.dedup();
    Answer {
        records: keys.iter().filter_map(|key| table.record(key)).collect(),
        ..Answer::default()
    }
}

fn unknown_store(name: &str) -> pb::Error {
    refusal(ErrorCode::GENERAL, format!("Unknown store '{name}'."))
}
