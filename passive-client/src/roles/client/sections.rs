//! The critical section of a visit: its locks, their markers, and what the monitors hear of them.

use std::collections::BTreeMap;
use std::time::Duration;

use monitor::Reporter;

use super::counting::CountingStore;
use super::lock::EdgeLock;
use super::machine::SectionObserver;
use super::part::Part;
use super::rollback;
use crate::NodeId;
use crate::error::RunError;
use crate::records::{NoticeEntry, SectionEntry, Share, Slot, Writer, nanos};
use crate::spec::MonitorView;
use crate::store::Access;

/// The monitors know a stay in a critical section by the number of an *attempt*. In the clients'
/// view, one attempt covers all the locks of a visit. In the replicas' view, each lock has its own.
pub struct Sections<'a> {
    store: &'a CountingStore,
    reporter: Option<&'a Reporter>,
    observer: Option<&'a dyn SectionObserver>,
    /// For each own node.
    locks: Vec<Vec<EdgeLock>>,
    /// The locks of edges that are gone. Their counts must go on if they come back.
    retired: BTreeMap<(NodeId, NodeId), EdgeLock>,
    /// The first attempt of the current visit, and of the next.
    first_attempt: u64,
    next_attempt: u64,
    /// How many of its locks the current visit holds.
    held: usize,
    heeds_notices: bool,
}

impl<'a> Sections<'a> {
    pub fn new(
        store: &'a CountingStore,
        reporter: Option<&'a Reporter>,
        observer: Option<&'a dyn SectionObserver>,
    ) -> Self {
        let first_attempt = Writer::base(store.session.incarnation) + 1;
        Self {
            store,
            reporter,
            observer,
            locks: Vec::new(),
            retired: BTreeMap::new(),
            first_attempt,
            next_attempt: first_attempt,
            held: 0,
            heeds_notices: true,
        }
    }

    /// Ascending neighbours give ascending (smaller, larger) pairs: the order that rules out deadlock.
    pub fn lay_out(&mut self, share: &Share) {
        let session = &self.store.session;
        let earlier = self.locks.drain(..).flatten();
        self.retired.extend(earlier.map(|lock| ((lock.own, lock.other), lock)));
        let takes_locks = session.spec().plan().locks;
        let done = Writer::base(session.incarnation);
        for (index, &own) in share.nodes.iter().enumerate() {
            let mut locks = Vec::new();
            for &other in share.neighbours_of(index) {
                if takes_locks && share.index_of(other).is_none() {
                    let unused = EdgeLock { own, other, done, seen: 0 };
                    locks.push(self.retired.remove(&(own, other)).unwrap_or(unused));
                }
            }
            self.locks.push(locks);
        }
    }

    /// A neighbour that has left its start state never moves again, and so needs no lock.
    pub async fn retire_locks_of_colored(
        &mut self,
        part: &Part,
        index: usize,
        access: Access,
    ) -> Result<(), RunError> {
        let _locking = self.store.session.timing(|counters| &mut counters.lock_ns);
        for lock in std::mem::take(&mut self.locks[index]) {
            let uncolored = part.rules.start(lock.other)?;
            match self.store.get_node(lock.other, access).await?.value {
                Some(state) if state != uncolored => {
                    self.retired.insert((lock.own, lock.other), lock);
                }
                _ => self.locks[index].push(lock),
            }
        }
        Ok(())
    }

    /// Whether a notice has come that aborts the current visit.
    pub fn is_noticed(&self) -> bool {
        self.heeds_notices && self.reporter.is_some_and(|it| it.noticed_since(self.first_attempt))
    }

    /// The reporter, if the monitors take this view.
    fn reporter_for(&self, view: MonitorView) -> Option<&'a Reporter> {
        if self.store.session.spec().monitor_view == view { self.reporter } else { None }
    }

    /// Takes the locks of the `index`-th own node. `None` if a notice came before it had them all.
    /// [`release`](Self::release) must follow either way.
    pub async fn enter(
        &mut self,
        index: usize,
        access: Access,
    ) -> Result<Option<Inside<'a>>, RunError> {
        let session = &*self.store.session;
        self.first_attempt = self.next_attempt;
        self.next_attempt += self.locks[index].len() as u64;
        // Stronger reads and writes do not stop false alarms, which could starve a hub.
        self.heeds_notices =
            access != Access::Strong || self.reporter_for(MonitorView::Replicas).is_none();
        self.acquire(index, access).await?;
        let locks = &self.locks[index];
        if self.held < locks.len() {
            return Ok(None);
        }

        let attempt = self.first_attempt;
        let reporter =
            if locks.is_empty() { None } else { self.reporter_for(MonitorView::Clients) };
        if let Some(reporter) = reporter {
            reporter.enter(attempt, &rollback::sections(locks));
        }
        let (client, node) = (session.id, session.nodes[index]);
        if let Some(observer) = self.observer {
            observer.entered(client, node);
        }
        Ok(Some(Inside { reporter, attempt, observer: self.observer, client, node }))
    }

    async fn acquire(&mut self, index: usize, access: Access) -> Result<(), RunError> {
        let store = self.store;
        let _locking = store.session.timing(|counters| &mut counters.lock_ns);
        while let Some(mut lock) = self.locks[index].get(self.held).copied() {
            if self.is_noticed() || !lock.acquire(store, access, || self.is_noticed()).await? {
                break;
            }
            self.locks[index][self.held] = lock;
            if store.session.spec().markers {
                Box::pin(self.mark_in(lock, self.first_attempt + self.held as u64, access)).await?;
            }
            self.held += 1;
        }
        Ok(())
    }

    /// Under `trace`, journals the current visit, which ends now, and the notices since the last.
    pub fn note(&self, index: usize, entered: Duration, is_aborted: bool) {
        let session = &self.store.session;
        if !session.spec().trace || self.locks[index].is_empty() {
            return;
        }
        let notices = self.reporter.map(Reporter::take_notices).unwrap_or_default();
        let mut measured = session.measured();
        let notices = notices.iter().map(|notice| NoticeEntry {
            attempt: notice.attempt,
            nanos: nanos(measured.elapsed(notice.at)),
        });
        let notices = notices.collect();
        let section = SectionEntry {
            node: session.nodes[index],
            first_attempt: self.first_attempt,
            next_attempt: self.next_attempt,
            entered_nanos: nanos(measured.elapsed(entered)),
            left_nanos: nanos(measured.elapsed(session.now())),
            is_aborted,
        };
        measured.journal.add_section(section, notices);
    }

    pub async fn release(&mut self, index: usize, access: Access) -> Result<(), RunError> {
        let store = self.store;
        let _unlocking = store.session.timing(|counters| &mut counters.lock_ns);
        for at in 0..std::mem::take(&mut self.held) {
            if store.session.spec().markers {
                let attempt = self.first_attempt + at as u64;
                Box::pin(self.mark_out(self.locks[index][at], attempt, access)).await?;
            }
            self.locks[index][at].release(store, access).await?;
        }
        Ok(())
    }

    /// The authors' modified servers read the markers. On ours nobody does, so the client reports
    /// the first moment at which a replica may hold "in".
    async fn mark_in(&self, lock: EdgeLock, attempt: u64, access: Access) -> Result<(), RunError> {
        let slot = Slot::Marker(lock.own, lock.other);
        let seen = self.store.read_version(slot, access).await?;
        if let Some(reporter) = self.reporter_for(MonitorView::Replicas) {
            reporter.enter(attempt, &rollback::sections(&[lock]));
        }
        let counter = self.store.session.writer.next_counter();
        self.store.put_over(slot, "in".into(), seen, counter, access).await.map(drop)
    }

    /// It reports when every replica has answered "out" and the writes before it. At W=1 that is
    /// after the client has gone on.
    async fn mark_out(&self, lock: EdgeLock, attempt: u64, access: Access) -> Result<(), RunError> {
        self.store.put(Slot::Marker(lock.own, lock.other), "out".into(), access).await?;
        if let Some(reporter) = self.reporter_for(MonitorView::Replicas).cloned() {
            let program = self.store.program();
            self.store.session.env.spawn(async move {
                program.flush().await;
                reporter.exit(attempt);
            });
        }
        Ok(())
    }
}

/// Reports the end of a critical section, however it ends.
pub struct Inside<'a> {
    reporter: Option<&'a Reporter>,
    attempt: u64,
    observer: Option<&'a dyn SectionObserver>,
    client: u32,
    node: NodeId,
}

impl Drop for Inside<'_> {
    fn drop(&mut self) {
        if let Some(reporter) = self.reporter {
            reporter.exit(self.attempt);
        }
        if let Some(observer) = self.observer {
            observer.left(self.client, self.node);
        }
    }
}
