//! What a client's engine shares with the tasks that report for it.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use bytes::Bytes;
use parking_lot::{Mutex, MutexGuard};
use passive_program::Stored;
use tokio::sync::Notify;
use voldemort_proto::env::Env;

use super::cycles::Cycles;
use super::part::{ChangingGraph, Part};
use super::predicates::TermReporter;
use crate::membership::{Clock, History};
use crate::records::{
    ClientReport, Counters, Journal, Keys, Manifest, Move, Reading, Record, Stays, Version, Writer,
    nanos,
};
use crate::spec::RunSpec;
use crate::store::{ControlStore, Traffic};
use crate::{Dice, NodeId};

/// Without `audit`, a livelock must not fill the store with its journal.
const JOURNALED_MOVES_PER_NODE: u64 = 200;
/// Recoveries are timed by the journal, and each fault brings moves of its own.
const JOURNALED_MOVES_PER_NODE_WITH_FAULTS: u64 = 10_000;
/// Of all clients together, for a program that never falls silent. A full journal ends its run.
const JOURNALED_MOVES_IF_OBSERVED: u64 = 1_000_000;

/// It holds no handle to the store, so an engine can reach that only through the proxy.
pub struct Session {
    pub env: Env,
    pub manifest: Arc<Manifest>,
    pub keys: Keys,
    pub id: u32,
    pub incarnation: u32,
    /// The client's own, in ascending order. They stay the same when the graph changes.
    pub nodes: Vec<NodeId>,
    part: Mutex<Arc<Part>>,
    pub changing_graph: Option<Arc<ChangingGraph>>,
    pub terms: Option<TermReporter>,
    pub writer: Writer,
    /// Woken when the detector should hear from this client before its next heartbeat.
    pub news: Notify,
    measured: Mutex<Measured>,
    /// Held while a node is written, so that a barrier falls between write phases.
    write_phase: tokio::sync::Mutex<()>,
    /// Rises at each barrier. What was read in an earlier epoch must not lead to a write.
    epoch: AtomicU64,
}

pub struct Measured {
    /// Its counters leave out `traffic`.
    pub report: ClientReport,
    /// What the pools of the current connection have counted.
    pub traffic: Traffic,
    pub history: History<{ Counters::COUNT }>,
    cycles: Cycles,
    pub journal: Journal,
    pub clock: Option<Clock>,
    next_sample: Duration,
    moves_before_sweep: u64,
}

/// What a move rested on.
#[derive(Clone, Default)]
pub struct Basis {
    pub old: Bytes,
    pub around: Vec<Bytes>,
    pub reading: Option<Box<Reading>>,
}

impl Basis {
    pub fn of<'a>(own: &Record, around: impl IntoIterator<Item = &'a Record>) -> Self {
        Self::of_states(own.stored(), around.into_iter().map(Record::stored))
    }

    pub fn of_states<'a>(own: Stored<'_>, around: impl Iterator<Item = Stored<'a>>) -> Self {
        let copy = |state: Stored<'_>| Bytes::copy_from_slice(state.unwrap_or_default());
        Self { old: copy(own), around: around.map(copy).collect(), reading: None }
    }
}

impl Session {
    pub fn new(
        control: &ControlStore,
        id: u32,
        incarnation: u32,
        part: Part,
        changing_graph: Option<Arc<ChangingGraph>>,
        mut report: ClientReport,
    ) -> Self {
        let terms = TermReporter::new(control, id, incarnation, &part);
        report.has_terms = terms.is_some();
        let measured = Measured {
            traffic: Traffic::default(),
            history: History::new(report.counters.to_array()),
            cycles: Cycles::new(control.spec().plan().engine),
            journal: Journal::default(),
            clock: None,
            next_sample: Duration::ZERO,
            moves_before_sweep: report.counters.moves,
            report,
        };
        Self {
            env: control.env().clone(),
            manifest: Arc::clone(&control.manifest),
            keys: control.keys.clone(),
            id,
            incarnation,
            nodes: part.share.nodes.clone(),
            part: Mutex::new(Arc::new(part)),
            changing_graph,
            terms,
            writer: Writer::new(incarnation),
            news: Notify::new(),
            measured: Mutex::new(measured),
            write_phase: tokio::sync::Mutex::default(),
            epoch: AtomicU64::new(0),
        }
    }

    pub fn spec(&self) -> &RunSpec {
        &self.manifest.settings
    }

    pub fn part(&self) -> Arc<Part> {
        Arc::clone(&self.part.lock())
    }

    /// Takes on the graph as it is now, and says whether that is another. Only the engine calls
    /// this, when it holds no lock.
    pub fn follow_graph(&self) -> bool {
        let Some(graph) = &self.changing_graph else { return false };
        let topology = graph.at(self.elapsed());
        if topology.changes == self.measured().report.graph_changes {
            return false;
        }
        *self.part.lock() = Arc::new(Part::of(&topology, &self.nodes));
        self.announce(|report| {
            report.graph_changes = topology.changes;
            report.is_quiet = false;
        });
        true
    }

    /// The client's own random stream.
    pub fn dice(&self) -> Dice {
        Dice::new(self.spec().seed, "client", Writer::base(self.incarnation) | u64::from(self.id))
    }

    pub fn measured(&self) -> MutexGuard<'_, Measured> {
        self.measured.lock()
    }

    pub fn now(&self) -> Duration {
        self.env.now()
    }

    /// The run's time; zero before the start.
    pub fn elapsed(&self) -> Duration {
        self.measured().elapsed(self.now())
    }

    /// Changes the report and has it sent soon.
    pub fn announce(&self, change: impl FnOnce(&mut ClientReport)) {
        change(&mut self.measured().report);
        self.news.notify_one();
    }

    pub fn count(&self, change: impl FnOnce(&mut Counters)) {
        self.measured().count(self.now(), change);
    }

    /// Counts completed gets or puts. The throughput curve is sampled here, at ever longer
    /// intervals, so that it needs no timer.
    pub fn count_operations(&self, change: impl FnOnce(&mut Counters)) {
        let mut measured = self.measured();
        let now = self.now();
        if now >= measured.next_sample {
            measured.next_sample =
                now + (measured.elapsed(now) / 100).max(Duration::from_millis(1));
            measured.sample(now);
        }
        measured.count(now, change);
    }

    /// Adds the time until the guard is dropped to one of the counters.
    pub fn timing(&self, counter: fn(&mut Counters) -> &mut u64) -> Timing<'_> {
        Timing { session: self, counter, began: self.now() }
    }

    /// Leaves the servers to the clients that still have work, for `at_least` so long.
    pub async fn rest(&self, at_least: Duration) {
        let _idle = self.timing(|counters| &mut counters.backoff_ns);
        let pause =
            (self.elapsed() / 20).clamp(Duration::from_millis(1), self.spec().heartbeat / 2);
        self.env.sleep(pause.max(at_least)).await;
    }

    /// By reading its own node a client finds out what a fault has written there.
    pub fn note_read(&self, node: NodeId, record: &Record) {
        if let Some(terms) = &self.terms {
            terms.observe(node, record.version, record.stored(), self.elapsed());
        }
    }

    /// Moves the notices for the predicates into the journal.
    pub fn note_alarms(&self) {
        let Measured { journal, clock, .. } = &mut *self.measured();
        if let (Some(terms), Some(clock)) = (&self.terms, *clock) {
            terms.take_alarms(clock).into_iter().for_each(|alarm| journal.add_alarm(alarm));
        }
    }

    /// The `index`-th own node has changed. `read` is asked for the neighbours' versions only under `audit` or `trace`.
    pub fn note_move(
        &self,
        index: usize,
        version: Version,
        state: &[u8],
        read: impl FnOnce() -> Vec<u64>,
        basis: Option<Basis>,
    ) {
        let node = self.nodes[index];
        let mut measured = self.measured();
        let now = self.now();
        let at = measured.elapsed(now);
        measured.count(now, |counters| counters.moves += 1);
        if let Some(terms) = &self.terms {
            terms.observe(node, version, Some(state), at);
        }
        let audit = self.spec().logs_reads();
        let Measured { report, journal, cycles, .. } = &mut *measured;
        cycles.note_move(node, state, at, report);
        report.last_change = Some(at);
        report.is_quiet = false;
        if !self.manifest.journals_moves() {
            return;
        }
        if report.journaled_moves < self.most_journaled_moves() {
            let Basis { old, around, reading } = basis.unwrap_or_default();
            journal.add_move(Move {
                nanos: nanos(at),
                node,
                value: Bytes::copy_from_slice(state),
                version: version.counter,
                read: if audit { read() } else { Vec::new() },
                old,
                read_states: around,
                reading,
            });
            report.journaled_moves += 1;
        } else {
            report.journal_end.get_or_insert(at);
        }
    }

    fn most_journaled_moves(&self) -> u64 {
        let spec = self.spec();
        if spec.observe.is_some() {
            JOURNALED_MOVES_IF_OBSERVED / u64::from(spec.clients)
        } else if spec.logs_reads() {
            u64::MAX
        } else if spec.times_recovery {
            JOURNALED_MOVES_PER_NODE_WITH_FAULTS * self.nodes.len() as u64
        } else {
            JOURNALED_MOVES_PER_NODE * self.nodes.len() as u64
        }
    }

    pub fn end_sweep(&self, is_quiet: bool, stays: Stays) {
        self.count(|counters| counters.sweeps += 1);
        let Measured { report, moves_before_sweep, .. } = &mut *self.measured();
        report.last_sweep_moves = report.counters.moves - *moves_before_sweep;
        report.last_sweep_stays = stays;
        *moves_before_sweep = report.counters.moves;
        if is_quiet && !report.is_quiet {
            self.news.notify_one();
        }
        report.is_quiet = is_quiet;
    }

    pub fn epoch(&self) -> u64 {
        self.epoch.load(SeqCst)
    }

    /// Opens a write phase that rests on reads begun in `epoch`; `None` after a barrier.
    pub async fn begin_writing(&self, epoch: u64) -> Option<tokio::sync::MutexGuard<'_, ()>> {
        let guard = self.write_phase.lock().await;
        (self.epoch() == epoch).then_some(guard)
    }

    /// Waits for the write phase to end, and voids the reads under way.
    pub async fn begin_epoch(&self) {
        let _between_writes = self.write_phase.lock().await;
        self.epoch.fetch_add(1, SeqCst);
    }
}

impl Measured {
    pub fn elapsed(&self, now: Duration) -> Duration {
        self.clock.map_or(Duration::ZERO, |clock| clock.elapsed(now))
    }

    fn count(&mut self, now: Duration, change: impl FnOnce(&mut Counters)) {
        change(&mut self.report.counters);
        let mut all = self.report.counters;
        self.traffic.add_to(&mut all);
        self.history.record(self.elapsed(now), all.to_array());
    }

    pub fn sample(&mut self, now: Duration) {
        let Counters { gets, puts, .. } = self.report.counters;
        self.journal.add_sample(self.elapsed(now), gets + puts);
    }
}

pub struct Timing<'a> {
    session: &'a Session,
    counter: fn(&mut Counters) -> &mut u64,
    began: Duration,
}

impl Drop for Timing<'_> {
    fn drop(&mut self) {
        let spent = nanos(self.session.now() - self.began);
        self.session.count(|counters| *(self.counter)(counters) += spent);
    }
}
