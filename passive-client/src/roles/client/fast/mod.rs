//! The fast engine: rounds of batched reads, local moves and parallel writes.

mod local;

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::try_join;
use futures_util::stream::{self, StreamExt, TryStreamExt};
use local::Local;
use voldemort_proto::VectorClock;

use super::counting::CountingStore;
use super::rounds::IDLE_ROUNDS;
use super::session::{Basis, Session};
use crate::error::RunError;
use crate::records::{Record, Slot, Version};
use crate::store::{Access, BATCH_KEYS, Copies};
use crate::{Dice, NodeId};

/// One round in this many reads the own nodes from every replica. That mends the copy, the dirty
/// set and the replicas, which keeps the engine self-stabilizing.
const FULL_READ_EVERY: u64 = 16;
/// Batched reads that a client has under way at once.
const BATCHES_IN_FLIGHT: usize = 4;
/// Each quiet turn over a large boundary lengthens that pause by two rounds, this often at most.
const LONGEST_REST: u64 = 3;

struct Engine<'a> {
    store: &'a CountingStore,
    session: &'a Session,
    local: Local<'a>,
    /// The clocks of the own nodes that somebody else has written; a put must cover them.
    outside_clocks: BTreeMap<usize, VectorClock>,
    /// Own nodes whose latest write the store has lost.
    lost: Vec<usize>,
    /// The epoch in which the own nodes were last read.
    read_epoch: u64,
    dice: Dice,
}

/// A change of the graph takes a new copy of the boundary, and so a new engine.
pub async fn run(store: &CountingStore) -> Result<Infallible, RunError> {
    let session = &*store.session;
    let mut dice = session.dice();
    let mut own = Vec::new();
    loop {
        let part = session.part();
        let mut engine = Engine {
            store,
            session,
            local: Local::new(&part.share, &*part.rules, part.max_degree),
            outside_clocks: BTreeMap::new(),
            lost: Vec::new(),
            read_epoch: 0,
            dice,
        };
        engine.local.records.splice(..own.len(), own);
        engine.run_until_graph_changes().await?;
        dice = engine.dice;
        own = engine.local.records;
        own.truncate(session.nodes.len());
    }
}

impl Engine<'_> {
    async fn run_until_graph_changes(&mut self) -> Result<(), RunError> {
        let session = self.session;
        let heartbeat = self.session.spec().heartbeat;
        let mut rounds_to_full_read = 0;
        let mut full_read_due = Duration::ZERO;
        let mut idle_rounds = 0;
        // The added delay is known. Without one, the quickest read stands for the round trip.
        let far_rtt = session.spec().far_rtt;
        let mut round_trip = if far_rtt.is_zero() { Duration::MAX } else { far_rtt };
        while !session.follow_graph() {
            let epoch = session.epoch();
            let began = session.now();
            let is_full = rounds_to_full_read == 0 || began >= full_read_due;
            self.read(is_full).await?;
            let read_time = session.now() - began;
            round_trip = round_trip.min(read_time).max(far_rtt);
            self.local.adapt(read_time > 2 * round_trip);
            if is_full {
                // An idle client's rounds are far apart, yet it should notice corruption soon.
                full_read_due = session.now() + heartbeat.max(20 * read_time);
                rounds_to_full_read = FULL_READ_EVERY;
                self.read_epoch = epoch;
            }
            rounds_to_full_read -= 1;

            let has_work = self.local.any_enabled()? || !self.lost.is_empty();
            if has_work {
                match session.begin_writing(self.read_epoch).await {
                    Some(_no_barrier) => self.move_and_write().await?,
                    None => rounds_to_full_read = 0,
                }
            }
            idle_rounds = if has_work { 0 } else { idle_rounds + 1 };
            session
                .end_sweep(idle_rounds >= self.local.rotation().max(1) && !self.local.has_dirty());
            self.rest(idle_rounds, session.now() - began).await;
        }
        Ok(())
    }

    /// Leaves the servers to the clients that still have work.
    async fn rest(&self, idle_rounds: u64, last_round: Duration) {
        let is_isolated = self.local.rotation() == 0;
        if idle_rounds >= IDLE_ROUNDS || (idle_rounds > 0 && is_isolated) || last_round.is_zero() {
            // With a boundary too large for one round, idle reads alone can saturate the servers.
            let rotations = idle_rounds / self.local.rotation().max(1);
            let spared =
                if self.local.has_large_boundary() { rotations.min(LONGEST_REST) } else { 0 };
            self.session.rest(last_round * 2 * spared as u32).await;
        }
    }

    async fn read(&mut self, is_full: bool) -> Result<(), RunError> {
        let store = self.store;
        let session = self.session;
        let _reading = session.timing(|counters| &mut counters.read_ns);
        let own: &[NodeId] = if is_full { &session.nodes } else { &[] };
        let plan = self.local.plan_reads();

        let local = &mut self.local;
        let foreign = async {
            let reads: Vec<_> =
                plan.chunks(BATCH_KEYS).map(|batch| store.get_nodes(batch)).collect();
            let mut answers = stream::iter(reads).buffered(BATCHES_IN_FLIGHT);
            let mut nodes = plan.iter();
            while let Some(batch) = answers.try_next().await? {
                batch
                    .into_iter()
                    .zip(&mut nodes)
                    .for_each(|(record, &node)| local.learn_foreign(node, record));
            }
            Ok(())
        };
        let read_own = async |batch| {
            let copies = store.get_and_repair(&session.keys.nodes(batch)).await?;
            Ok::<_, RunError>(copies.iter().map(summary).collect::<Vec<_>>())
        };
        let own_reads: Vec<_> = own.chunks(BATCH_KEYS).map(read_own).collect();
        let own = stream::iter(own_reads).buffered(BATCHES_IN_FLIGHT).try_concat();
        let ((), own) = try_join(foreign, own).await?;
        if is_full {
            self.learn_own(own);
        }
        Ok(())
    }

    fn learn_own(&mut self, stored: Vec<(Record, Option<Box<VectorClock>>)>) {
        self.lost.clear();
        for (index, (record, outside_clock)) in stored.into_iter().enumerate() {
            self.session.note_read(self.session.nodes[index], &record);
            if record.version < self.local.records[index].version {
                self.lost.push(index);
            } else {
                self.local.records[index] = record;
            }
            if let Some(clock) = outside_clock {
                self.outside_clocks.insert(index, *clock);
            }
        }
        self.local.mark_all_dirty();
    }

    async fn move_and_write(&mut self) -> Result<(), RunError> {
        let session = self.session;
        self.local.bases = session.spec().trace.then(BTreeMap::new);
        let (moved, visits) = self.local.run_rules(&mut self.dice)?;
        session.count(|counters| counters.visits += visits);
        let lost = std::mem::take(&mut self.lost)
            .into_iter()
            .filter(|index| moved.binary_search(index).is_err());
        let mut writes: Vec<_> = lost.map(|index| (index, false)).collect();
        writes.extend(moved.into_iter().map(|index| (index, true)));
        // Numbered first, so that the audit sees the moves of one round rest on one another.
        for &(index, _) in &writes {
            let version = &mut self.local.records[index].version;
            version.counter = session.writer.next_counter().max(version.counter + 1);
        }

        let _writing = session.timing(|counters| &mut counters.write_ns);
        let in_flight = session.spec().in_flight * self.store.replica_count();
        let this = &*self;
        let puts = stream::iter(writes).map(|(index, is_move)| this.write(index, is_move));
        let written: Vec<_> = puts.buffer_unordered(in_flight).try_collect().await?;
        for (index, version) in written {
            self.local.records[index].version = version;
        }
        Ok(())
    }

    async fn write(&self, index: usize, is_move: bool) -> Result<(usize, Version), RunError> {
        let node = self.session.nodes[index];
        let record = &self.local.records[index];
        let value = Bytes::copy_from_slice(record.stored().unwrap_or_default());
        let seen = self.outside_clocks.get(&index).cloned().unwrap_or_default();
        let put = self.store.put_over(
            Slot::Node(node),
            value,
            seen,
            record.version.counter,
            Access::Quorum,
        );
        let written = put.await?;
        let version = Version::of(&written.clock);
        if is_move {
            let read = || self.local.around(index).map(|record| record.version.counter).collect();
            let basis = self.local.bases.as_ref().and_then(|bases| bases.get(&index)).cloned();
            self.session.note_move(index, version, &written.value, read, basis);
        }
        Ok((index, version))
    }
}

/// An own node's record, and its clock if an outsider has written it.
fn summary(copies: &Copies) -> (Record, Option<Box<VectorClock>>) {
    let clock = copies.clock();
    (copies.record(), (Version::of(&clock).outside > 0).then(|| Box::new(clock)))
}
