//! A simulated cluster whose links can be slowed and cut, with a log of the requests it gets.

use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use voldemort_proto::env::sim::{Direction, Fate, Link, Network, Sim};
use voldemort_proto::env::{Address, Env};
use voldemort_proto::standin::{Call, Fault, Operation, Server, StandInNode, layout};
use voldemort_proto::{
    Client, ClientConfig, Cluster, Quorum, RawStore, StoreDefinition, Stores, VectorClock,
    Versioned,
};

pub const STORE: &str = "test";
pub const TIMEOUT: Duration = Duration::from_secs(5);

pub fn ms(milliseconds: u64) -> Duration {
    Duration::from_millis(milliseconds)
}

/// `value` under the clock of a writer that numbers its own versions.
pub fn version(value: &str, counter: u64) -> Versioned {
    Versioned::new(value.to_owned(), VectorClock::new().with_counter(100, counter).unwrap())
}

pub fn quorum(store: &RawStore, reads: usize, writes: usize) -> RawStore {
    store.with_quorum(Quorum::new(reads, writes)).unwrap()
}

pub fn address(node: u16) -> Address {
    Address::new(format!("node{node}"), 6666)
}

pub fn cluster(nodes: u16) -> Cluster {
    layout((0..nodes).map(|node| (address(node), 6667))).unwrap()
}

/// Each node's round trip; `None` loses everything.
#[derive(Clone)]
struct Wires(Arc<Mutex<Vec<Option<Duration>>>>);

struct Wire(Wires, usize);

impl Network for Wires {
    fn connect(
        &mut self,
        _: &str,
        to: &Address,
        _: Duration,
    ) -> io::Result<(Address, Box<dyn Link>)> {
        let node = to.host().trim_start_matches("node").parse().unwrap();
        Ok((to.clone(), Box::new(Wire(self.clone(), node))))
    }
}

impl Link for Wire {
    fn carry(&mut self, _: Direction, _: usize, now: Duration) -> Fate {
        self.0.0.lock().unwrap()[self.1].map_or(Fate::Lost, |rtt| Fate::Arrives(now + rtt / 2))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Seen {
    pub node: u16,
    pub operation: Operation,
    pub value: Bytes,
}

pub struct Lab {
    pub env: Env,
    pub nodes: Vec<StandInNode>,
    servers: Vec<Option<Server>>,
    wires: Wires,
    log: Arc<Mutex<Vec<Seen>>>,
}

/// Three nodes, 2 ms away, with one store of N=3, R=1, W=1.
pub fn lab<T>(test: impl AsyncFnOnce(Lab) -> T) -> T {
    lab_with(cluster(3), StoreDefinition::new(STORE, 3).with_quorum(1, 1), test)
}

pub fn lab_with<T>(
    cluster: Cluster,
    store: StoreDefinition,
    test: impl AsyncFnOnce(Lab) -> T,
) -> T {
    let sim = Sim::new(1);
    let wires = Wires(Arc::new(Mutex::new(vec![Some(ms(2)); 16])));
    sim.set_network(wires.clone());
    let mut lab =
        Lab { env: sim.host("lab"), nodes: vec![], servers: vec![], wires, log: Arc::default() };
    sim.block_on(async {
        lab.deploy(&cluster, &Stores::from_iter([store])).await;
        test(lab).await
    })
}

impl Lab {
    /// Replaces all nodes with empty ones.
    pub async fn deploy(&mut self, cluster: &Cluster, stores: &Stores) {
        for server in self.servers.drain(..).flatten() {
            server.stop().await;
        }
        self.nodes.clear();
        for node in cluster.nodes() {
            let node = StandInNode::new(cluster, node.id(), stores).unwrap();
            self.servers.push(Some(node.serve(&self.env).await.unwrap()));
            self.nodes.push(node);
        }
        self.faults(|_| Fault::Serve);
    }

    pub fn config(&self) -> ClientConfig {
        ClientConfig::new((0..self.nodes.len() as u16).map(address).collect()).env(self.env.clone())
    }

    pub async fn open(&self) -> (Client, RawStore) {
        self.open_with(self.config()).await
    }

    pub async fn open_with(&self, config: ClientConfig) -> (Client, RawStore) {
        let client = Client::connect(config).await.unwrap();
        client.warm(4).await;
        let store = client.raw_store(STORE).unwrap();
        (client, store)
    }

    /// `hook` decides on the requests for the test's store.
    pub fn faults(&self, hook: impl FnMut(&Call) -> Fault + Send + 'static) {
        let hook = Arc::new(Mutex::new(hook));
        for node in &self.nodes {
            let hook = Arc::clone(&hook);
            let log = Arc::clone(&self.log);
            node.set_faults(move |call| {
                if call.store != STORE {
                    return Fault::Serve;
                }
                let value = Bytes::copy_from_slice(call.value);
                log.lock().unwrap().push(Seen {
                    node: call.node,
                    operation: call.operation,
                    value,
                });
                hook.lock().unwrap()(call)
            });
        }
    }

    /// Gives `fault` to the next request of this kind at this node, and serves all others.
    pub fn fault_once(&self, node: u16, operation: Operation, fault: Fault) {
        let mut fault = Some(fault);
        self.faults(move |call| {
            fault.take_if(|_| (call.node, call.operation) == (node, operation)).unwrap_or_default()
        });
    }

    /// The requests since the last call, in order of arrival.
    pub fn seen(&self) -> Vec<Seen> {
        std::mem::take(&mut self.log.lock().unwrap())
    }

    pub fn asked(&self) -> Vec<u16> {
        self.seen().iter().map(|seen| seen.node).collect()
    }

    pub fn set_rtt(&self, node: u16, rtt: Duration) {
        self.wires.0.lock().unwrap()[usize::from(node)] = Some(rtt);
    }

    pub fn black_hole(&self, node: u16) {
        self.wires.0.lock().unwrap()[usize::from(node)] = None;
    }

    pub async fn stop(&mut self, node: u16) {
        self.servers[usize::from(node)].take().unwrap().stop().await;
    }

    pub async fn start(&mut self, node: u16) {
        let server = self.nodes[usize::from(node)].serve(&self.env).await.unwrap();
        self.servers[usize::from(node)] = Some(server);
    }

    pub fn plant(&self, node: u16, key: &str, versioned: &Versioned) {
        assert!(self.nodes[usize::from(node)].put(STORE, key, versioned));
    }

    /// Each node's values of `key`, with `+` between siblings.
    pub fn values(&self, key: &str) -> Vec<String> {
        self.nodes.iter().map(|node| text(&node.get(STORE, key))).collect()
    }

    /// The output of `future`, and the whole milliseconds that it took.
    pub async fn timed<T>(&self, future: impl Future<Output = T>) -> (T, u128) {
        let start = self.env.now();
        (future.await, (self.env.now() - start).as_millis())
    }
}

pub fn text(versions: &[Versioned]) -> String {
    let values = versions.iter().map(|version| String::from_utf8_lossy(&version.value));
    values.collect::<Vec<_>>().join("+")
}

/// A key whose preference list starts with these nodes.
pub fn key_on(store: &RawStore, nodes: &[u16]) -> &'static str {
    let mut keys = (0..10_000).map(|number| format!("key{number}"));
    keys.find(|key| store.replicas(key.as_bytes()).starts_with(nodes)).unwrap().leak()
}
