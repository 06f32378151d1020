//! The paper's engine. Its modes differ only in quorums, locks and monitors.
//!
//! It sends one request at a time, in the paper's pattern, so that its tables can be compared:
//! lock the cut edges, read the node and each neighbour, write if a rule holds, unlock.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use monitor::Reporter;
use passive_program::{Action, Value};

use super::counting::CountingStore;
use super::machine::SectionObserver;
use super::part::Part;
use super::rollback::{self, ABORTS_BEFORE_ESCALATION, ABORTS_BEFORE_RESENDING, Abort};
use super::sections::Sections;
use super::session::{Basis, Session};
use super::skip::Hints;
use crate::error::RunError;
use crate::records::{Reading, Record, Slot, Stays, Version, nanos};
use crate::spec::Monitoring;
use crate::store::Access;
use crate::{Dice, NodeId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Visit {
    Quiet,
    /// Enabled, but it did not change.
    Stayed,
    Moved,
    Aborted(Abort),
}

pub struct Engine<'a> {
    store: &'a CountingStore,
    session: &'a Session,
    reporter: Option<&'a Reporter>,
    /// In strict mode, each own node's latest record: no monitor guards the edges among them.
    latest: Option<Vec<Record>>,
    /// What a visit uses unless it escalates.
    access: Access,
    part: Arc<Part>,
    sections: Sections<'a>,
    dice: Dice,
    around: Vec<Record>,
    /// When each read of this visit began, the last ended, and the put was sent.
    marks: Vec<Duration>,
    /// Those of this sweep.
    stays: Stays,
}

impl<'a> Engine<'a> {
    /// `own` has each own node's record, and matters in strict mode only.
    pub fn new(
        store: &'a CountingStore,
        reporter: Option<&'a Reporter>,
        observer: Option<&'a dyn SectionObserver>,
        own: Vec<Record>,
    ) -> Self {
        let session = &*store.session;
        Self {
            store,
            session,
            reporter,
            latest: (session.spec().plan().monitoring == Monitoring::Grants).then_some(own),
            access: Access::Quorum,
            part: session.part(),
            sections: Sections::new(store, reporter, observer),
            dice: session.dice(),
            around: Vec::new(),
            marks: Vec::new(),
            stays: Stays::default(),
        }
    }

    pub async fn run(mut self) -> Result<Infallible, RunError> {
        let session = self.session;
        self.sections.lay_out(&self.part.share);
        let mut hints = Hints::new(self.store);
        let mut hinted_part = session.part();
        let mut sweep = 0;
        loop {
            let mut is_quiet = true;
            for index in 0..session.nodes.len() {
                self.follow_graph();
                if !Arc::ptr_eq(&hinted_part, &self.part) {
                    hinted_part = session.part();
                    hints.iter_mut().for_each(Hints::graph_has_changed);
                    is_quiet = false;
                }
                let visit = match &mut hints {
                    None => self.visit(index).await?,
                    Some(hints) => Box::pin(self.visit_unless_quiet(index, hints, sweep)).await?,
                };
                is_quiet &= visit == Visit::Quiet;
            }
            session.end_sweep(is_quiet, std::mem::take(&mut self.stays));
            sweep += 1;
        }
    }

    fn follow_graph(&mut self) {
        if self.session.follow_graph() {
            self.part = self.session.part();
            self.sections.lay_out(&self.part.share);
            if let (Some(reporter), Some(latest)) = (self.reporter, &self.latest) {
                rollback::announce(reporter, self.session, latest);
            }
        }
    }

    async fn visit_unless_quiet(
        &mut self,
        index: usize,
        hints: &mut Hints,
        sweep: u64,
    ) -> Result<Visit, RunError> {
        if hints.may_skip(self.store, index, sweep).await? {
            self.session.count(|counters| counters.skips += 1);
            return Ok(Visit::Quiet);
        }
        let began = self.session.env.unix_time();
        let visit = self.visit(index).await?;
        match visit {
            Visit::Quiet => hints.found_quiet(self.store, index, began).await?,
            _ => hints.found_enabled(index),
        }
        if visit == Visit::Moved {
            hints.mark_neighbours(self.store, index).await?;
        }
        Ok(visit)
    }

    /// Visits a node, again and again while the visit is aborted.
    async fn visit(&mut self, index: usize) -> Result<Visit, RunError> {
        let mut tries = 0;
        let mut conflicts = 0;
        loop {
            self.switch_if_due();
            let access =
                if conflicts < ABORTS_BEFORE_ESCALATION { self.access } else { Access::Strong };
            if self.session.spec().lock_uncolored {
                Box::pin(self.sections.retire_locks_of_colored(&self.part, index, access)).await?;
            }
            let began = self.session.now();
            let inside = self.sections.enter(index, access).await?;
            let entered = self.session.now();
            let visit = match inside {
                Some(_inside) => self.read_and_write(index, access).await?,
                None => Visit::Aborted(Abort::Conflict),
            };
            self.sections.note(index, entered, matches!(visit, Visit::Aborted(_)));
            self.sections.release(index, access).await?;
            let (Visit::Aborted(abort), Some(reporter)) = (visit, self.reporter) else {
                return Ok(visit);
            };

            tries += 1;
            conflicts += u32::from(abort == Abort::Conflict);
            let escalates = abort == Abort::Conflict && conflicts == ABORTS_BEFORE_ESCALATION;
            let wasted = nanos(self.session.now() - began);
            self.session.count(|counters| {
                counters.aborts += 1;
                counters.aborted_ns += wasted;
                counters.escalations += u64::from(escalates);
            });
            if tries % ABORTS_BEFORE_RESENDING == 0 {
                Box::pin(self.store.resend_lost_writes()).await?;
            }
            let needs_monitors = abort == Abort::Unanswered;
            rollback::back_off(reporter, self.session, tries, needs_monitors, &mut self.dice).await;
            // No grant comes for an edge that the other side no longer has.
            self.follow_graph();
        }
    }

    /// A notice that came too late to abort its visit tells of a violation all the same.
    fn switch_if_due(&mut self) {
        if self.access == Access::Quorum
            && let (Some(reporter), Some(notices)) =
                (self.reporter, self.session.spec().notices_to_switch())
            && reporter.notices() >= notices
        {
            self.access = Access::Sequential;
            self.session.count(|counters| counters.switches += 1);
            let now = self.session.elapsed();
            self.session.measured().report.switched_at.get_or_insert(now);
        }
    }

    async fn read_and_write(&mut self, index: usize, access: Access) -> Result<Visit, RunError> {
        let session = self.session;
        let node = session.nodes[index];
        let part = Arc::clone(&self.part);
        let neighbours = part.share.neighbours_of(index);
        loop {
            let epoch = session.epoch();
            let Some(read) = self.read(node, neighbours, access).await? else {
                return Ok(Visit::Aborted(Abort::Conflict));
            };
            session.count(|counters| counters.visits += 1);
            // In strict mode neighbours get no grant until the store has the node's latest version.
            let is_lost =
                self.latest.as_ref().is_some_and(|latest| latest[index].version > read.version);
            let own = self.no_older_than_written(node, read);
            let around =
                &mut self.around.iter().map(Record::stored) as &mut (dyn Iterator<Item = _> + Send);
            let dice_before = self.dice.clone();
            let action = part.rules.act(part.place(index), own.stored(), around, &mut self.dice)?;
            match action {
                Action::Quiet if !is_lost => return Ok(Visit::Quiet),
                Action::SitOut if !is_lost => {
                    self.stays.add(node, self.dice != dice_before);
                    return Ok(Visit::Stayed);
                }
                _ => {}
            }
            if let Some(_no_barrier) = session.begin_writing(epoch).await {
                let _writing = session.timing(|counters| &mut counters.write_ns);
                let next = if let Action::Write(value) = action { Some(value) } else { None };
                return Box::pin(self.write(index, own, next, access)).await;
            }
        }
    }

    /// Reads the node, and its neighbours into `around`. `None` if a notice came meanwhile.
    async fn read(
        &mut self,
        node: NodeId,
        neighbours: &[NodeId],
        access: Access,
    ) -> Result<Option<Record>, RunError> {
        let _reading = self.session.timing(|counters| &mut counters.read_ns);
        self.marks.clear();
        self.marks.push(self.session.now());
        let own = self.store.get_node(node, access).await?;
        self.marks.push(self.session.now());
        self.session.note_read(node, &own);
        self.around.clear();
        for &neighbour in neighbours {
            if self.sections.is_noticed() {
                return Ok(None);
            }
            let record = self.store.get_node(neighbour, access).await?;
            self.marks.push(self.session.now());
            self.around.push(self.no_older_than_written(neighbour, record));
        }
        Ok((!self.sections.is_noticed()).then_some(own))
    }

    /// In strict mode, the client trusts its own latest write over a stale read of an own node.
    fn no_older_than_written(&self, node: NodeId, read: Record) -> Record {
        if let Some(latest) = &self.latest
            && let Some(index) = self.part.share.index_of(node)
            && latest[index].version > read.version
        {
            return latest[index].clone();
        }
        read
    }

    /// Moves the node to `next`, if the mode lets it.
    async fn write(
        &mut self,
        index: usize,
        own: Record,
        next: Option<Value>,
        access: Access,
    ) -> Result<Visit, RunError> {
        let session = self.session;
        let counter = session.writer.next_counter().max(own.version.counter + 1);
        let Some(next) = next else {
            self.rewrite(index, own, counter, access).await?;
            return Ok(Visit::Stayed);
        };
        if let Some(reporter) = self.granting_reporter()
            && let Err(abort) =
                rollback::request_grant(reporter, session, index, counter, &self.around).await
        {
            // Another monitor may have granted its share, and neighbours then wait for `counter`.
            self.rewrite(index, own, counter, access).await?;
            return Ok(Visit::Aborted(abort));
        }
        let version = self.put_node(index, &next, counter, access).await?;
        let read = || self.around.iter().map(|read| read.version.counter).collect();
        let first_try = (version.counter != counter).then_some(counter);
        let basis = Some(self.basis(index, &own, first_try));
        session.note_move(index, version, &next, read, basis);
        Ok(Visit::Moved)
    }

    /// What the move that has just been acknowledged rested on.
    fn basis(&self, index: usize, own: &Record, first_try: Option<u64>) -> Basis {
        let spec = self.session.spec();
        let now = self.session.now();
        let records = [own].into_iter().chain(&self.around);
        let neighbours =
            if spec.changes_graph { self.part.share.neighbours_of(index) } else { &[] };
        let reading = Reading {
            versions: records.map(|record| record.version.counter).collect(),
            marks: self.marks.iter().map(|&mark| nanos(now - mark)).collect(),
            graph_changes: self.session.measured().report.graph_changes,
            neighbours: neighbours.to_vec(),
            first_try,
        };
        // A version tells the state that was read, unless a fault has written over it.
        let needs_states = spec.trace || spec.times_recovery;
        let states = if needs_states { Basis::of(own, &self.around) } else { Basis::default() };
        Basis { reading: Some(Box::new(reading)), ..states }
    }

    /// The reporter, in strict mode only.
    fn granting_reporter(&self) -> Option<&'a Reporter> {
        if self.latest.is_some() { self.reporter } else { None }
    }

    /// Writes the node's state again under a new version, which is no move.
    async fn rewrite(
        &mut self,
        index: usize,
        own: Record,
        counter: u64,
        access: Access,
    ) -> Result<(), RunError> {
        let state = match own.value {
            Some(state) => state,
            None => self.part.rules.start(self.session.nodes[index])?,
        };
        self.put_node(index, &state, counter, access).await.map(drop)
    }

    async fn put_node(
        &mut self,
        index: usize,
        state: &[u8],
        counter: u64,
        access: Access,
    ) -> Result<Version, RunError> {
        let node = self.session.nodes[index];
        let slot = Slot::Node(node);
        let seen = self.store.read_version(slot, access).await?;
        let value = Bytes::copy_from_slice(state);
        self.marks.push(self.session.now());
        let written = self.store.put_over(slot, value, seen, counter, access).await?;
        let version = Version::of(&written.clock);
        if let (Some(reporter), Some(latest)) = (self.reporter, &mut self.latest) {
            latest[index] = Record::of([&written]);
            reporter.wrote(node, version.counter);
        }
        Ok(version)
    }
}
