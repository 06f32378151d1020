//! The steps of a run. Its roles meet in the store, under the keys `vlab/<run id>/`.
//!
//! One process calls [`Lab::create`] and [`Run::load`]. Others find the run with [`Lab::open`] and
//! take a role: [`Run::serve_clients`], [`Run::serve_proxy`], [`Run::serve_monitor`] or
//! [`Run::detect`]. Afterwards come [`Run::collect`] and [`Lab::clean`].

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{BoxFuture, LocalBoxFuture};
use passive_program::{Graph, Registry};
pub use passive_program::{Pick, UnknownName};
use tokio_util::sync::CancellationToken;
use voldemort_proto::env::{Address, Listener, Task};

pub use crate::error::RunError;
use crate::membership;
pub use crate::membership::{Liveness, RunStatus, Stage};
pub use crate::records::{Counters, Ending, Manifest, Progress};
pub use crate::roles::client::SectionObserver;
pub use crate::roles::detector::Hold;
pub use crate::roles::proxy::Relay;
use crate::roles::{client, detector, monitor, owner, proxy};
pub use crate::spec::{
    BadPredicate, Engine, InvalidSetting, Layout, Mode, MonitorView, Monitoring, Plan, Predicate,
    Role, Route, RunSpec, Skip, Start,
};
pub use crate::steps::collect::{
    Cause, Collected, Counts, Figures, FirstState, NameOf, PredicateReport, ReadState, Recovery,
    Relapse, RelapseCause, Sight, SteadyFault, Strike, TimeShare, Timeline, Trace, TraceLine,
    TracedSection, Verdict, Violation,
};
pub use crate::steps::strike::{FaultAction, FaultTurn};
pub use crate::steps::watch::Mended;
use crate::steps::{clean, collect, load, strike, watch};
use crate::store::ControlStore;
pub use crate::store::Lab;

/// A step under way.
///
/// An `async fn` is compiled in each crate that polls it, and so is one that takes a closure by
/// its type. The boxes here keep the whole engine in this crate, where it is compiled once.
pub type Step<'a, T = ()> = BoxFuture<'a, Result<T, RunError>>;

/// Tells the run's time.
pub type Elapsed<'a> = &'a (dyn Fn() -> Duration + Sync);

/// Is told, once a proxy has taken its role, where clients dial each node.
pub type OnLinks<'a> = Box<dyn FnOnce(&[(u16, Address)]) + Send + 'a>;

/// One run in a store.
#[derive(Clone, Debug)]
pub struct Run {
    control: ControlStore,
    detector: detector::Handle,
    strikes: strike::Handle,
}

impl RunSpec {
    /// The graph after `strike`, if it changes it. It fails if the strike cannot be made on
    /// `graph`, or if the program refuses the new graph.
    pub fn rehearse(
        &self,
        registry: &Registry,
        graph: &Graph,
        strike: &FaultTurn,
    ) -> Result<Option<Graph>, RunError> {
        strike::rehearse(registry, self, graph, strike)
    }
}

impl Lab {
    /// Lists the run `id` and writes its manifest. [`Run::load`] must follow, with the same graph,
    /// owners and labels.
    ///
    /// `owners` has each node's client. `labels` are kept as they are, for [`Run::labels`]. If
    /// the error is bad input, nothing was written.
    pub fn create<'a>(
        &'a self,
        registry: &'a Registry,
        id: &'a str,
        spec: RunSpec,
        graph: &'a Graph,
        owners: &'a [u32],
        labels: &'a [u8],
    ) -> Step<'a, Run> {
        Box::pin(async move {
            load::create(self, registry, id, spec, graph, owners, labels).await.map(Run::new)
        })
    }

    /// Finds the run `id`.
    pub fn open<'a>(&'a self, id: &'a str) -> Step<'a, Run> {
        Box::pin(async move { ControlStore::open(self, id).await.map(Run::new) })
    }

    /// Stops the run `id`, waits for its roles to leave, and deletes its keys from every replica.
    pub fn clean<'a>(&'a self, id: &'a str) -> Step<'a> {
        Box::pin(clean::clean(self, id))
    }
}

impl Run {
    fn new(control: ControlStore) -> Self {
        Self { control, detector: detector::Handle::default(), strikes: strike::Handle::default() }
    }

    /// The run's id.
    pub fn id(&self) -> &str {
        &self.control.id
    }

    /// The run's manifest.
    pub fn manifest(&self) -> &Manifest {
        &self.control.manifest
    }

    /// What the run is asked to do.
    pub fn settings(&self) -> &RunSpec {
        self.control.spec()
    }

    /// The connection through which the run was found.
    pub fn lab(&self) -> &Lab {
        &self.control.lab
    }

    /// The bytes that were given to [`Lab::create`] as labels.
    pub fn labels(&self) -> Step<'_, Vec<u8>> {
        Box::pin(self.control.read_labels())
    }

    /// Whether `key` is one that this run's clients write for the program: a node, a lock, a
    /// marker or a hint.
    pub fn is_program_key(&self, key: &[u8]) -> bool {
        self.control.keys.is_slot(key)
    }

    /// Writes the clients' shares, the labels and the start state to every replica. A run with
    /// [`Start::File`] takes the text of each node's record as `states`, and no other run does.
    ///
    /// If the program refuses the graph, the run is removed from the store.
    pub fn load<'a>(
        &'a self,
        registry: &'a Registry,
        graph: &'a Graph,
        owners: &'a [u32],
        labels: &'a [u8],
        states: Option<&'a [String]>,
    ) -> Step<'a> {
        Box::pin(load::load(&self.control, registry, graph, owners, labels, states))
    }

    /// Serves as the clients `ids`, which share a machine, until the run ends or until `stop`.
    ///
    /// A client that ran before takes over where its predecessor left off.
    pub fn serve_clients<'a>(
        &'a self,
        ids: &'a [u32],
        registry: &'a Registry,
        observer: Option<Arc<dyn SectionObserver>>,
        stop: &'a CancellationToken,
    ) -> Step<'a> {
        Box::pin(client::serve(&self.control, ids, registry, observer, stop))
    }

    /// Serves as the proxy of `machine` until the run has ended and that machine's clients have
    /// left, or until `stop`.
    pub fn serve_proxy<'a>(
        &'a self,
        machine: u32,
        relay: &'a mut dyn Relay,
        stop: &'a CancellationToken,
        ready: OnLinks<'a>,
    ) -> Step<'a> {
        Box::pin(proxy::serve(&self.control, machine, relay, stop, ready))
    }

    /// Serves as monitor `id` on `listener`, which the clients' machines reach at `advertised`,
    /// until the run has ended and its clients have left, or until `stop`.
    pub fn serve_monitor<'a>(
        &'a self,
        id: u32,
        listener: Listener,
        advertised: &'a Address,
        stop: &'a CancellationToken,
        ready: Box<dyn FnOnce() + Send + 'a>,
    ) -> Step<'a> {
        Box::pin(monitor::serve(&self.control, id, listener, advertised, stop, ready))
    }

    /// Runs `work` while showing signs of life as the run's owner, so that nobody takes the run
    /// for abandoned. `work` must not clean the run.
    pub async fn own<T>(&self, work: impl Future<Output = T>) -> Result<T, RunError> {
        let done = CancellationToken::new();
        let beating = self.begin_owning(done.clone()).await?;
        let output = work.await;
        done.cancel();
        beating.await;
        Ok(output)
    }

    fn begin_owning(&self, done: CancellationToken) -> Step<'_, Task<()>> {
        Box::pin(owner::begin(&self.control, done))
    }

    /// Serves as the detector, and returns how the run ended once the other roles have left.
    ///
    /// Cancelling `stop` ends the run. Under `watch` it returns at termination and leaves the
    /// clients up. A detector that ran before takes over where its predecessor left off.
    pub fn detect<'a>(
        &'a self,
        registry: &'a Registry,
        stop: &'a CancellationToken,
        on_progress: Box<dyn FnMut(&Progress) + Send + 'a>,
    ) -> Step<'a, Ending> {
        Box::pin(detector::detect(&self.control, &self.detector, registry, stop, on_progress))
    }

    /// A detector on this handle, or on a clone of it, reports termination only from readings
    /// that began after the hold was dropped. Take it before the detector starts.
    pub fn hold_termination(&self) -> Hold {
        self.detector.holds.add()
    }

    /// Damages the nodes or the graph. All strikes on a run must go through one handle or its clones.
    ///
    /// Returns the time at which the strike is over. A change of the graph is announced to the
    /// clients first, so its time lies a little ahead.
    pub fn strike<'a>(
        &'a self,
        registry: &'a Registry,
        strike: &'a FaultTurn,
        elapsed: Elapsed<'a>,
    ) -> Step<'a, Duration> {
        Box::pin(strike::strike(&self.control, &self.strikes, registry, strike, elapsed))
    }

    /// The strikes that the run has had so far.
    pub fn strikes(&self) -> Step<'_, Vec<Strike>> {
        Box::pin(collect::strikes(&self.control))
    }

    /// For a run under `watch` that has terminated: tells `on_mended` each time that the clients
    /// have got over an outside write. It returns only if it fails.
    pub fn watch<'a>(
        &'a self,
        registry: &'a Registry,
        elapsed: Elapsed<'a>,
        on_mended: Box<dyn FnMut(Mended) + 'a>,
    ) -> LocalBoxFuture<'a, RunError> {
        Box::pin(async move {
            let Err(error) = watch::watch(&self.control, registry, elapsed, on_mended).await;
            error
        })
    }

    /// Tells `on_start` the run's time once its clock has started, and returns when it has ended.
    /// It takes no role.
    pub fn follow<'a>(&'a self, on_start: Box<dyn FnOnce(Duration) + Send + 'a>) -> Step<'a> {
        Box::pin(membership::follow(&self.control, on_start))
    }

    /// Finds out who is there. Telling a silent role from a live one takes a few heartbeats.
    pub fn status(&self) -> Step<'_, RunStatus> {
        Box::pin(membership::status(&self.control))
    }

    /// Ends the run for `ending`, unless it has ended already. Does not wait for its roles.
    pub fn end(&self, ending: Ending) -> Step<'_> {
        Box::pin(self.control.end(ending))
    }

    /// Ends the run, and waits until its clients, proxies, monitors and detector have left.
    pub fn stop(&self) -> Step<'_> {
        Box::pin(membership::stop(&self.control))
    }

    /// Reads the counters and the final states, and checks the answer. It changes nothing.
    ///
    /// A run whose processes were all killed is collected as far as it got.
    pub fn collect<'a>(&'a self, registry: &'a Registry, name: NameOf<'a>) -> Step<'a, Collected> {
        Box::pin(collect::collect(&self.control, registry, name, self.detector.last_seen()))
    }
}
