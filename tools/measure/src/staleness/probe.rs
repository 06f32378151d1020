//! The trials: a write on one machine, and reads of it on another. They run in real or virtual time.

use std::cell::{Cell, RefCell};
use std::pin::pin;
use std::time::Duration;

use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::future::try_join_all;
use futures_util::stream::FuturesUnordered;
use vlab_console::connect::explain;
use vlab_console::exit::{Failure, Outcome};
use voldemort_proto::env::Env;
use voldemort_proto::{Client, Error, Quorum, RawStore, Route, VectorClock, Versioned};

use super::curve::Curve;
use crate::load::Latencies;

/// The id under which the writers number their versions.
const WRITER: u16 = VectorClock::MAX_ID;
const VALUE: Bytes = Bytes::from_static(&[b'v'; 100]);
/// A trial of the second pass makes several reads, so fewer begin each second.
const SECOND_PASS_SLOWDOWN: u32 = 2;

pub struct Probe {
    pub env: Env,
    pub store: String,
    pub reader: Client,
    /// Each makes one trial at a time, so that its `flush` tells when that write is everywhere.
    pub writers: Vec<Client>,
    /// Each writer takes a share of them.
    pub keys: Vec<Bytes>,
    /// The time from the start of one trial to that of the next.
    pub spacing: Duration,
    /// The shortest wait that the clock can keep.
    pub resolution: Duration,
    /// The number of the latest write.
    pub writes: Cell<u64>,
}

/// What one route and quorum gave.
pub struct Row {
    pub route: Route,
    pub quorum: Quorum,
    pub curve: Curve,
    pub reads: Latencies,
    pub writes: Latencies,
}

/// One write that has returned.
struct Trial<'a> {
    number: u64,
    writer: &'a Client,
    key: &'a Bytes,
    version: u64,
    began: Duration,
    committed: Duration,
}

impl Probe {
    pub async fn measure(&self, route: Route, quorum: Quorum, trials: u64) -> Outcome<Row> {
        let (curve, reads, writes) = Default::default();
        let row = RefCell::new(Row { route, quorum, curve, reads, writes });
        let reader = self.open(&self.reader, &row.borrow())?;
        // The latencies come from a first pass, which has no more reads than writes.
        let at_commit = async |trial: &Trial| self.read_at_commit(&reader, trial, &row).await;
        self.pass(&row, trials, self.spacing, at_commit).await?;
        if row.borrow().curve.needs_later_points() {
            row.borrow_mut().curve.plan_later_points(self.resolution);
            let later = async |trial: &Trial| self.read_later(&reader, trial, &row).await;
            self.pass(&row, trials, SECOND_PASS_SLOWDOWN * self.spacing, later).await?;
        }
        Ok(row.into_inner())
    }

    /// Read repair is off, or each read would hasten the write for the next.
    fn open(&self, client: &Client, row: &Row) -> Outcome<RawStore> {
        let store = client.raw_store(&self.store).map_err(explain)?;
        store.plain().with_route(row.route).with_quorum(row.quorum).map_err(explain)
    }

    async fn pass(
        &self,
        row: &RefCell<Row>,
        trials: u64,
        spacing: Duration,
        read: impl AsyncFn(&Trial) -> Result<(), Error>,
    ) -> Outcome<()> {
        let start = self.env.now();
        let shares = self.keys.chunks_exact(self.keys.len() / self.writers.len());
        let lanes = (0..).zip(&self.writers).zip(shares).map(async |((first, writer), keys)| {
            let store = self.open(writer, &row.borrow())?;
            let numbers = (first..trials).step_by(self.writers.len());
            for (number, key) in numbers.zip(keys.iter().cycle()) {
                self.env.sleep_until(start + spacing.mul_f64(number as f64)).await;
                let began = self.env.now();
                let version = self.write(&store, key).await.map_err(explain)?;
                let committed = self.env.now();
                let trial = Trial { number, writer, key, version, began, committed };
                read(&trial).await.map_err(explain)?;
                writer.flush().await;
                if writer.stats().failed_writes > 0 {
                    return Err(Failure::failed(
                        "a replica missed a write, and so stays stale for good; measure again once \
                         every node is up",
                    ));
                }
            }
            Ok(())
        });
        try_join_all(lanes).await.map(drop)
    }

    async fn write(&self, store: &RawStore, key: &Bytes) -> Result<u64, Error> {
        self.writes.update(|writes| writes + 1);
        let version = self.writes.get();
        let now = self.env.unix_time().as_millis() as i64;
        let clock = VectorClock::from_entries([(WRITER, version)])?.with_timestamp(now);
        store.put_exact(key.clone(), Versioned::new(VALUE, clock)).await?;
        Ok(version)
    }

    async fn read_at_commit(
        &self,
        reader: &RawStore,
        trial: &Trial<'_>,
        row: &RefCell<Row>,
    ) -> Result<(), Error> {
        let is_stale = trial.is_stale(reader).await?;
        let row = &mut *row.borrow_mut();
        row.reads.record(self.env.now() - trial.committed);
        row.writes.record(trial.committed - trial.began);
        row.curve.at_commit.record_read(Duration::ZERO, is_stale);
        Ok(())
    }

    /// Begins a read at each wanted time, until every replica has acknowledged the write. From then
    /// on no read can be stale, so none is needed.
    async fn read_later(
        &self,
        reader: &RawStore,
        trial: &Trial<'_>,
        row: &RefCell<Row>,
    ) -> Result<(), Error> {
        let read = async |place: usize| {
            let began = self.env.now() - trial.committed;
            let is_stale = trial.is_stale(reader).await?;
            row.borrow_mut().curve.later[place].record_read(began, is_stale);
            Ok::<_, Error>(())
        };
        let mut wanted = row.borrow().curve.wanted_in(trial.number).into_iter().peekable();
        let mut is_everywhere = pin!(trial.writer.flush());
        let mut reads = FuturesUnordered::new();
        while let Some(&place) = wanted.peek() {
            let due = trial.committed + row.borrow().curve.later[place].planned;
            tokio::select! {
                biased;
                Some(outcome) = reads.next() => outcome?,
                () = self.env.sleep_until(due) => reads.extend(wanted.next().map(&read)),
                () = &mut is_everywhere => break,
            }
        }
        wanted.for_each(|place| row.borrow_mut().curve.later[place].trials += 1);
        while reads.next().await.transpose()?.is_some() {}
        Ok(())
    }
}

impl Trial<'_> {
    async fn is_stale(&self, reader: &RawStore) -> Result<bool, Error> {
        let versions = reader.get(self.key.clone()).await?;
        Ok(!versions.iter().any(|seen| seen.clock.counter(WRITER) == Some(self.version)))
    }
}
