//! A store of a test's own, on the stand-in or on real Voldemort.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;
use std::time::SystemTime;

use bytes::BufMut;
use tokio::net::TcpSocket;
use tokio::runtime::Runtime;
use tokio::sync::{Mutex, MutexGuard};
use voldemort_proto::env::Env;
use voldemort_proto::{Client, RawStore, StoreDefinition, VectorClock, Versioned, native};

use crate::support::{Lab, Ran, command};

/// The tests share a real cluster, and each changes its list of stores.
static ONE_AT_A_TIME: Mutex<()> = Mutex::const_new(());

pub struct ScratchStore {
    pub name: String,
    /// What [`add`](Self::add) starts from.
    pub definition: StoreDefinition,
    /// `None` on real Voldemort.
    pub lab: Option<Lab>,
    pub client: Client,
    runtime: Runtime,
    url: String,
    _turn: Option<MutexGuard<'static, ()>>,
}

impl ScratchStore {
    pub fn on_standin(lab: Lab) -> Self {
        Self::new(format!("tcp://{}", lab.standin.bootstrap()[0]), Some(lab))
    }

    /// On the cluster that this environment variable names.
    pub fn on_voldemort(variable: &str) -> Self {
        let url = std::env::var(variable);
        Self::new(url.unwrap_or_else(|_| panic!("{variable} must name a cluster")), None)
    }

    fn new(url: String, lab: Option<Lab>) -> Self {
        let turn = lab.is_none().then(|| ONE_AT_A_TIME.blocking_lock());
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let client = runtime.block_on(Client::connect(url.parse().unwrap())).unwrap();
        let name = format!("scratch-{:x}", Env::real().unique());
        let mut definition = StoreDefinition::new(&name, 3).with_quorum(1, 1);
        definition.persistence = "bdb".to_owned();
        Self { name, definition, lab, client, runtime, url, _turn: turn }
    }

    pub fn add(&self, adjust: impl FnOnce(&mut StoreDefinition)) {
        let mut definition = self.definition.clone();
        adjust(&mut definition);
        self.add_xml(&definition.to_xml(), "").exits(0);
    }

    pub fn add_xml(&self, xml: &str, flags: &str) -> Ran {
        let file = file_of(xml);
        self.vlab(&format!("store add STORE --definition {} {flags}", file.path().display()))
    }

    /// `STORE` among the words stands for the store's name.
    pub fn command(&self, words: &str) -> Command {
        let mut command = command(&words.replace("STORE", &self.name));
        command.env("VLAB_BOOTSTRAP", &self.url).env("VLAB_STORE", &self.name);
        command.env("VLAB_TIMEOUT", "30s");
        command
    }

    pub fn vlab(&self, words: &str) -> Ran {
        Ran::of(&mut self.command(words))
    }

    pub fn piping(&self, input: impl AsRef<[u8]>, words: &str) -> Ran {
        Ran::of(self.command(words).stdin(file_of(input).reopen().unwrap()))
    }

    /// Runs a command for which these nodes are down: they are at a port that does not listen.
    pub fn without(&self, nodes: &[u16], words: &str) -> Ran {
        let socket = TcpSocket::new_v4().unwrap();
        socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
        let closed = socket.local_addr().unwrap();
        let mut command = self.command(words);
        Ran::of(command.args(nodes.iter().map(|node| format!("--node-addr={node}={closed}"))))
    }

    /// The nodes of a key, its master first.
    pub fn replicas(&self, key: &str) -> Vec<u16> {
        self.raw().replicas(key.as_bytes()).to_vec()
    }

    /// Gives `version` to the replicas at these places in the key's list.
    pub fn plant(&self, key: &str, places: &[usize], version: &Versioned) {
        let store = self.raw();
        let nodes = store.replicas(key.as_bytes());
        for &place in places {
            let replica = store.replica(nodes[place]);
            self.runtime.block_on(replica.put(key.to_owned(), version.clone())).unwrap();
        }
    }

    /// Each replica's values, with `+` between siblings.
    pub fn values(&self, key: &str) -> Vec<String> {
        let store = self.raw();
        let held = store.replicas(key.as_bytes()).into_iter().map(|node| {
            let versions = self.runtime.block_on(store.replica(node).get(key.to_owned())).unwrap();
            let values = versions.iter().map(|version| String::from_utf8_lossy(&version.value));
            values.collect::<Vec<_>>().join("+")
        });
        held.collect()
    }

    /// Sets one of a real node's own keys. No client lists their stores, so this is a put in bare vp0.
    pub fn set_on_node(&self, node: u16, store: &str, key: &str, value: &str) {
        // Such a store has one clock, in which servers set every counter to the time.
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis() as u64;
        let cluster = self.client.cluster();
        let clock = VectorClock::from_entries(cluster.nodes().iter().map(|node| (node.id(), now)));
        let mut versioned = Vec::new();
        native::encode_clock(&clock.unwrap(), &mut versioned);
        versioned.extend(value.as_bytes());

        let mut request = vec![2];
        request.put_u16(store.len() as u16);
        request.extend(store.as_bytes());
        for blob in [key.as_bytes(), &versioned] {
            request.put_u32(blob.len() as u32);
            request.extend(blob);
        }
        let address = self.client.address_of(node).unwrap();
        let mut stream = TcpStream::connect(address.to_string()).unwrap();
        stream.write_all(&request).unwrap();
        let mut status = [0; 2];
        stream.read_exact(&mut status).unwrap();
        assert_eq!(status, [0, 0]);
    }

    pub fn set_put_quota(&self, node: u16, per_second: i32) {
        let key = format!("{}.PUT_THROUGHPUT", self.name);
        self.set_on_node(node, "voldsys$_store_quotas", &key, &per_second.to_string());
    }

    /// Whether any node keeps a hint that `key` was put while the node `missed` was down.
    pub fn has_hint(&self, missed: u16, key: &str) -> bool {
        let hint = format!("\0\0{}\0\0\0\0{}\0{key}", self.name, char::from(missed as u8));
        self.client.cluster().nodes().iter().any(|node| {
            // A get in bare vp0, whose reply is a status and a count of versions.
            let mut request = b"\x01\0\x04slop".to_vec();
            request.put_u32(hint.len() as u32);
            request.extend(hint.as_bytes());
            let mut stream = TcpStream::connect(node.address().to_string()).unwrap();
            stream.write_all(&request).unwrap();
            let mut reply = [0; 6];
            stream.read_exact(&mut reply).unwrap();
            assert_eq!(reply[..2], [0, 0]);
            reply != [0; 6]
        })
    }

    fn raw(&self) -> RawStore {
        if self.client.raw_store(&self.name).is_err() {
            self.runtime.block_on(self.client.refresh()).unwrap();
        }
        self.client.raw_store(&self.name).unwrap().plain()
    }
}

impl Drop for ScratchStore {
    fn drop(&mut self) {
        if self.lab.is_none() {
            self.vlab("store delete STORE --yes");
        }
    }
}

pub fn file_of(contents: impl AsRef<[u8]>) -> tempfile::NamedTempFile {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(contents.as_ref()).unwrap();
    file
}

/// `value` under the clock `{writer:counter}`, written at `time`.
pub fn version(value: &str, writer: u16, counter: u64, time: i64) -> Versioned {
    let clock = VectorClock::from_entries([(writer, counter)]).unwrap();
    Versioned::new(value.to_owned(), clock.with_timestamp(time))
}

/// Makes each function a test on the stand-in, and an ignored one on real Voldemort.
macro_rules! on_both_backends {
    ($($test:ident,)*) => {$(
        mod $test {
            use crate::scratch_store::ScratchStore;

            #[test]
            fn standin() {
                super::$test(&ScratchStore::on_standin(crate::support::Lab::start()));
            }

            #[test]
            #[ignore = "needs VOLDEMORT_URL"]
            fn voldemort() {
                super::$test(&ScratchStore::on_voldemort("VOLDEMORT_URL"));
            }
        }
    )*};
}

pub(crate) use on_both_backends;
