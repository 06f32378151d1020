//! The layout with one key for each node.

mod boundary;

use std::collections::BTreeMap;
use std::time::Duration;

use boundary::Boundary;
use bytes::Bytes;
use futures_util::future::try_join;
use futures_util::stream::{self, StreamExt, TryStreamExt};
use voldemort_proto::VectorClock;

use super::layout::{IDLE_ROUNDS, Layout, Mending};
use super::local::{Local, Round, Sight};
use crate::NodeId;
use crate::error::RunError;
use crate::records::{Record, Slot, Version};
use crate::roles::client::counting::CountingStore;
use crate::roles::client::part::Part;
use crate::store::{Access, BATCH_KEYS, Copies};

/// One round in this many mends the own nodes, even if no heartbeat has passed.
const MENDING_EVERY: u64 = 16;
/// Batched reads that a client has under way at once.
const BATCHES_IN_FLIGHT: usize = 4;
/// Each quiet turn over a large boundary lengthens the rest by two rounds, this often at most.
const LONGEST_REST: u64 = 3;

/// An own node's record, and its clock if an outsider has written it.
type Summary = (Record, Option<Box<VectorClock>>);

pub struct NodeKeys<'a> {
    store: &'a CountingStore,
    boundary: Boundary,
    /// The clocks of the own nodes that somebody else has written; a put must cover them.
    outside_clocks: BTreeMap<usize, VectorClock>,
    /// Own nodes whose latest write the store has lost.
    lost: Vec<usize>,
    rounds_to_mending: u64,
    /// The added delay. Without one, the quickest read so far stands for it.
    round_trip: Duration,
}

impl<'a> NodeKeys<'a> {
    pub fn lay_out(store: &'a CountingStore, part: &'a Part) -> (Self, Local<'a>) {
        let (boundary, local) = Boundary::lay_out(part);
        let far_rtt = store.session.spec().far_rtt;
        let layout = Self {
            store,
            boundary,
            outside_clocks: BTreeMap::new(),
            lost: Vec::new(),
            rounds_to_mending: 0,
            round_trip: if far_rtt.is_zero() { Duration::MAX } else { far_rtt },
        };
        (layout, local)
    }

    async fn read_foreign(&self, local: &mut Local<'_>, nodes: &[NodeId]) -> Result<(), RunError> {
        let reads: Vec<_> =
            nodes.chunks(BATCH_KEYS).map(|batch| self.store.get_nodes(batch)).collect();
        let mut answers = stream::iter(reads).buffered(BATCHES_IN_FLIGHT);
        let mut nodes = nodes.iter();
        while let Some(batch) = answers.try_next().await? {
            for (record, &node) in batch.iter().zip(&mut nodes) {
                self.boundary.learn(local, node, record);
            }
        }
        Ok(())
    }

    async fn read_own(&self, nodes: &[NodeId]) -> Result<Vec<Summary>, RunError> {
        let read = async |batch| {
            let copies = self.store.get_and_repair(&self.store.session.keys.nodes(batch)).await?;
            Ok::<_, RunError>(copies.iter().map(summary).collect::<Vec<_>>())
        };
        let reads: Vec<_> = nodes.chunks(BATCH_KEYS).map(read).collect();
        stream::iter(reads).buffered(BATCHES_IN_FLIGHT).try_concat().await
    }

    fn learn_own(&mut self, local: &mut Local<'_>, stored: Vec<Summary>) {
        let session = &self.store.session;
        self.lost.clear();
        for (index, (record, outside_clock)) in stored.into_iter().enumerate() {
            session.note_read(session.nodes[index], &record);
            if record.version < local.versions[index] {
                self.lost.push(index);
            } else {
                local.set(index, record.entry());
            }
            if let Some(clock) = outside_clock {
                self.outside_clocks.insert(index, *clock);
            }
        }
        local.mark_all_dirty();
    }

    async fn put(&self, local: &Local<'_>, index: usize) -> Result<Version, RunError> {
        let slot = Slot::Node(self.store.session.nodes[index]);
        let (version, state) = local.entry(index);
        let value = Bytes::copy_from_slice(state.unwrap_or_default());
        let seen = self.outside_clocks.get(&index).cloned().unwrap_or_default();
        let written = self.store.put_over(slot, value, seen, version.counter, Access::Quorum);
        Ok(Version::of(&written.await?.clock))
    }
}

impl Sight for NodeKeys<'_> {
    // Its shares are too small to keep a process busy for long.
    const BURST: usize = usize::MAX;
    const RETRIES: bool = false;

    fn has_read(&self, position: usize) -> bool {
        self.boundary.has_read(position)
    }

    fn note_enabled(&mut self, around: &[u32]) {
        self.boundary.warm(around);
    }
}

impl Layout for NodeKeys<'_> {
    async fn read(&mut self, local: &mut Local<'_>, mending: &mut Mending) -> Result<(), RunError> {
        let session = &*self.store.session;
        let _reading = session.timing(|counters| &mut counters.read_ns);
        let epoch = session.epoch();
        let began = session.now();
        let mends = self.rounds_to_mending == 0 || mending.is_due(began);
        let own: &[NodeId] = if mends { &session.nodes } else { &[] };
        let foreign = self.boundary.plan_reads();
        let ((), own) = try_join(self.read_foreign(local, &foreign), self.read_own(own)).await?;
        if mends {
            self.learn_own(local, own);
            mending.note_done(session, began, epoch);
            self.rounds_to_mending = MENDING_EVERY;
        }
        self.rounds_to_mending -= 1;

        let took = session.now() - began;
        self.round_trip = self.round_trip.min(took).max(session.spec().far_rtt);
        self.boundary.adapt(took > 2 * self.round_trip);
        Ok(())
    }

    fn has_lost_writes(&self) -> bool {
        !self.lost.is_empty()
    }

    async fn write(
        &mut self,
        local: &mut Local<'_>,
        round: &Round,
        moved: Vec<usize>,
    ) -> Result<(), RunError> {
        let session = &*self.store.session;
        let is_move = |index: usize| moved.binary_search(&index).is_ok();
        let mut writes = std::mem::take(&mut self.lost);
        writes.retain(|&index| !is_move(index));
        writes.extend(&moved);
        // Numbered first, so that the audit sees the moves of one round rest on one another.
        writes.iter().for_each(|&index| local.raise_version(index, &session.writer));

        let _writing = session.timing(|counters| &mut counters.write_ns);
        let in_flight = session.spec().in_flight * self.store.replica_count();
        let (this, numbered) = (&*self, &*local);
        let puts = stream::iter(writes).map(|index| async move {
            let version = this.put(numbered, index).await?;
            if is_move(index) {
                numbered.report_move(session, round, index, version);
            }
            Ok::<_, RunError>((index, version))
        });
        let written: Vec<_> = puts.buffer_unordered(in_flight).try_collect().await?;
        for (index, version) in written {
            local.versions[index] = version;
        }
        Ok(())
    }

    fn rounds_to_read_all(&self) -> u64 {
        self.boundary.rotation().max(1)
    }

    fn rest(&self, idle_rounds: u64, last_round: Duration) -> Option<Duration> {
        // Without a boundary a round may send no request, and virtual time would then stand still.
        let is_isolated = self.boundary.rotation() == 0;
        let rests =
            idle_rounds >= IDLE_ROUNDS || (idle_rounds > 0 && is_isolated) || last_round.is_zero();
        // With a boundary too large for one round, idle reads alone can saturate the servers.
        let quiet_turns = idle_rounds / self.rounds_to_read_all();
        let spared = if self.boundary.is_large() { quiet_turns.min(LONGEST_REST) } else { 0 };
        rests.then(|| last_round * 2 * spared as u32)
    }
}

fn summary(copies: &Copies) -> Summary {
    let clock = copies.clock();
    (copies.record(), (Version::of(&clock).outside > 0).then(|| Box::new(clock)))
}
