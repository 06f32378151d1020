//! One node, apart from its ports.

use std::fmt;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::{Mutex, MutexGuard};

use super::fault::Hook;
use super::state::{Answer, Reply, State, UNCHECKED, refusal};
use super::{Call, Fault, Hangup, Operation, StartError};
use crate::env::Env;
use crate::native::Request;
use crate::{Cluster, Node, ServerState, Stores, Versioned};

/// One node's settings and data. Clones share them, and they outlive any [`Server`](super::Server), so a node
/// that is served again has its data unless it was [cleared](Self::clear).
#[derive(Clone)]
pub struct StandInNode(Arc<Shared>);

struct Shared {
    node: Node,
    state: Mutex<State>,
    hook: Mutex<Option<Hook>>,
}

impl StandInNode {
    /// Node `id` of `cluster`, with empty stores. Every kind of persistence is kept in memory.
    pub fn new(cluster: &Cluster, id: u16, stores: &Stores) -> Result<Self, StartError> {
        let node = cluster.node(id).ok_or(StartError::UnknownNode(id))?.clone();
        let state = Mutex::new(State::new(id, Arc::new(cluster.clone()), stores));
        Ok(Self(Arc::new(Shared { node, state, hook: Mutex::new(None) })))
    }

    /// The node's id and addresses.
    pub fn advertised(&self) -> &Node {
        &self.0.node
    }

    /// Has `hook` decide what happens to each data request from now on. It replaces any earlier
    /// hook, and must not call this method itself.
    pub fn set_faults(&self, hook: impl FnMut(&Call) -> Fault + Send + 'static) {
        *self.0.hook.lock() = Some(Box::new(hook));
    }

    /// The keys that the node holds in `store`, sorted; none if there is no such store.
    pub fn keys(&self, store: &str) -> Vec<Bytes> {
        let mut state = self.state();
        let records = state.store(store).map(|store| store.table.sorted()).unwrap_or_default();
        records.iter().map(|record| Bytes::copy_from_slice(record.key())).collect()
    }

    /// The node's versions of `key`, in order of arrival.
    pub fn get(&self, store: &str, key: impl AsRef<[u8]>) -> Vec<Versioned> {
        self.state().store(store).map(|store| store.table.get(key.as_ref())).unwrap_or_default()
    }

    /// Plants a version on this node alone, whoever owns the key. Returns false if the version is
    /// obsolete or there is no such store.
    pub fn put(&self, store: &str, key: impl AsRef<[u8]>, version: &Versioned) -> bool {
        let version = Versioned { value: &version.value[..], clock: version.clock.clone() };
        self.state().store(store).is_ok_and(|store| store.table.put(key.as_ref(), &version))
    }

    /// Sets what the node gives as its `server.state`. It serves every request as before.
    pub fn set_state(&self, state: ServerState) {
        self.state().server_state = state;
    }

    /// Empties every store, as a restart does to Voldemort's `memory` engine.
    pub fn clear(&self) {
        self.state().clear();
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.0.state.lock()
    }

    /// Has `encode` write the reply to a data request, unless the node stays silent.
    pub(super) async fn answer(
        &self,
        env: &Env,
        request: &Request<'_>,
        encode: impl FnOnce(Reply) -> Result<(), Hangup>,
    ) -> Result<(), Hangup> {
        request.clock().check()?;
        if !(0..=UNCHECKED).contains(&request.route_type()) {
            return Err(Hangup);
        }
        match self.fault_for(request) {
            Fault::Serve => {}
            Fault::Delay(duration) => env.sleep(duration).await,
            Fault::Hold(gate) => Box::pin(gate.opened()).await,
            Fault::Lose => {
                let deleted = request.operation() == Operation::Delete;
                return encode(Ok(Answer { deleted, ..Answer::default() }));
            }
            Fault::Ignore => return Ok(()),
            Fault::Close => return Err(Hangup),
            Fault::ApplyAndClose => {
                drop(self.state().serve(request));
                return Err(Hangup);
            }
            Fault::Error(code) => return encode(Err(refusal(code, "scripted fault".to_owned()))),
        }
        encode(self.state().serve(request))
    }

    fn fault_for(&self, request: &Request) -> Fault {
        self.0.hook.lock().as_mut().map_or(Fault::Serve, |hook| {
            hook(&Call {
                node: self.advertised().id(),
                operation: request.operation(),
                store: str::from_utf8(request.store()).unwrap_or_default(),
                key: request.keys().first().copied().unwrap_or_default(),
                keys: request.keys(),
                value: request.value(),
                clock: request.clock(),
            })
        })
    }
}

impl fmt::Debug for StandInNode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("StandInNode").field(self.advertised().address()).finish()
    }
}
