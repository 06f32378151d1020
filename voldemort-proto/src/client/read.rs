//! Quorum reads of one key and of many, with read repair.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;

use super::detached::Legs;
use super::order::KeyId;
use super::plan::Plan;
use super::refresh::Unlisted;
use super::request::{self, Item, Reply};
use super::view::{Options, View};
use crate::copies::reconcile;
use crate::frame::MAX_FRAME;
use crate::versioned::drop_superseded;
use crate::{Cause, Conflict, Error, VectorClock, Versioned};

/// The most keys in one getAll request.
pub const BATCH_KEYS: usize = 1000;
/// The most bytes of keys in one, which leaves room for the rest of the request.
const BATCH_BYTES: usize = MAX_FRAME - (1 << 20);

/// One key's read in progress.
struct Reading<I> {
    plan: Plan,
    found: Vec<I>,
    plain: bool,
    /// What each replica holds, if the read repairs.
    held: Option<Vec<(usize, Vec<VectorClock>)>>,
}

impl<I: Item> Reading<I> {
    #[inline]
    fn new(view: &View, key: &[u8], options: Options, plan: Plan) -> Self {
        let repairs = !options.plain && plan.tally.need.preferred > 1 && !view.is_writing(key);
        Self { plan, found: Vec::new(), plain: options.plain, held: repairs.then(Vec::new) }
    }

    #[inline]
    fn record(&mut self, view: &View, place: usize, answer: Result<Vec<I>, Cause>) {
        let mut versions = match answer {
            Ok(versions) => versions,
            Err(cause) => return self.plan.failed(view, place, cause),
        };
        self.plan.answered(view, place);
        if let Some(held) = &mut self.held {
            held.push((place, versions.iter().map(|version| version.clock().clone()).collect()));
        }
        if self.found.is_empty() {
            self.found = versions;
        } else {
            self.found.append(&mut versions);
        }
    }

    #[inline]
    fn finish(
        mut self,
        view: &Arc<View>,
        key: &Bytes,
        name: &'static str,
    ) -> Result<Vec<I>, Error> {
        if !self.plan.tally.is_met() {
            return Err(self.plan.tally.missed(name, false));
        }
        if self.plain {
            drop_superseded(&mut self.found);
        } else {
            reconcile(&mut self.found);
        }
        let Some(held) = self.held else { return Ok(self.found) };
        // In a conflict, a repair could destroy the value that counts.
        if view.is_writing(key) || Conflict::among_any(&self.found).is_some() {
            return Ok(self.found);
        }
        for (place, clocks) in held {
            let versions = self.found.iter().filter_map(I::as_versioned);
            for missing in versions.filter(|version| !clocks.contains(&version.clock)) {
                view.repair(place, key, missing);
            }
        }
        Ok(self.found)
    }
}

/// A replica's place, and its answer to a read.
pub type Answer<I> = (usize, Result<Vec<I>, Cause>);

/// What a read of one key gives: versions, or only their clocks.
pub trait Readable: Item + Send + 'static {
    /// [`View::get`], boxed.
    fn read_by_plan<'a>(
        view: &'a Arc<View>,
        key: &'a Bytes,
        options: Options,
        first: Option<Answer<Self>>,
    ) -> BoxFuture<'a, Result<Vec<Self>, Error>>;
}

macro_rules! readable {
    ($item:ty) => {
        impl Readable for $item {
            fn read_by_plan<'a>(
                view: &'a Arc<View>,
                key: &'a Bytes,
                options: Options,
                first: Option<Answer<Self>>,
            ) -> BoxFuture<'a, Result<Vec<Self>, Error>> {
                Box::pin(view.get(key, options, first))
            }
        }
    };
}

readable!(Versioned);
readable!(VectorClock);

impl View {
    /// `first` is the answer of the [sole replica](Self::sole_replica), if that has been asked.
    async fn get<I: Item>(
        self: &Arc<Self>,
        key: &Bytes,
        options: Options,
        mut first: Option<Answer<I>>,
    ) -> Result<Vec<I>, Error>
    where
        Vec<I>: Reply,
    {
        let request = || request::get::<I>(&self.name, key);
        let plan = match first {
            Some(_) => Plan::begun(self, key, options),
            None => Plan::new(self, key, options)?,
        };
        let mut reading = Reading::new(self, key, options, plan);
        let mut legs = Legs::new();
        while !reading.plan.tally.is_complete() {
            let (place, answer) = if let Some(first) = first.take() {
                first
            } else if reading.plan.is_serial() {
                let Some(place) = reading.plan.next(self) else { break };
                (place, self.peer(place).read(request()?).await)
            } else {
                while let Some(place) = reading.plan.next(self) {
                    legs.push(place, Box::pin(self.peer(place).read(request()?)));
                }
                let Some(finished) = legs.next().await else { break };
                finished
            };
            let moved = self.refresh_if_misrouted(place, &answer, options).await;
            reading.record(self, place, answer);
            if moved {
                break;
            }
        }
        reading.finish(self, key, I::OPERATION)
    }

    /// `keys` must be sorted and without repeats.
    pub async fn get_all(
        self: &Arc<Self>,
        keys: &[Bytes],
        options: Options,
    ) -> Result<BTreeMap<Bytes, Vec<Versioned>>, Error> {
        let reading = |key: &Bytes| {
            Plan::new(self, key, options).map(|plan| Reading::new(self, key, options, plan))
        };
        let readings = keys.iter().map(reading);
        let mut readings = readings.collect::<Result<Vec<_>, _>>()?;
        let longest = keys.iter().map(Bytes::len).max().unwrap_or(0);
        let batch_size = (BATCH_BYTES / longest.max(1)).clamp(1, BATCH_KEYS);
        let mut incomplete = keys.len();
        let mut changed: Vec<usize> = (0..keys.len()).collect();
        let mut legs = FuturesUnordered::new();
        while incomplete > 0 {
            for (place, batch) in self.next_batches(&mut readings, &changed, batch_size) {
                let batch_keys = batch.iter().map(|&index| &keys[index]);
                let request = request::get_all(&self.name, batch_keys)?;
                legs.push(async move { (place, batch, self.peer(place).read(request).await) });
            }
            let Some((place, batch, mut answer)) = legs.next().await else { break };
            let moved = self.refresh_if_misrouted(place, &answer, options).await;
            if let Ok(entries) = &mut answer {
                entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
            }
            for &index in &batch {
                let reading = &mut readings[index];
                if !reading.plan.tally.is_complete() {
                    let answer = answer.as_mut().map_err(|cause| cause.clone());
                    reading.record(self, place, answer.map(|entries| take(entries, &keys[index])));
                    incomplete -= usize::from(reading.plan.tally.is_complete());
                }
            }
            changed = batch;
            if moved {
                break;
            }
        }
        let mut found = Vec::with_capacity(keys.len());
        for (key, reading) in keys.iter().zip(readings) {
            found.push((key.clone(), reading.finish(self, key, "getAll")?));
        }
        Ok(found.into_iter().filter(|(_, versions)| !versions.is_empty()).collect())
    }

    /// The requests that the `changed` readings now call for: a node and indexes of keys.
    fn next_batches(
        &self,
        readings: &mut [Reading<Versioned>],
        changed: &[usize],
        batch_size: usize,
    ) -> Vec<(usize, Vec<usize>)> {
        let mut by_node: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for &index in changed {
            while let Some(place) = readings[index].plan.next(self) {
                by_node.entry(place).or_default().push(index);
            }
        }
        let batches = by_node.iter().flat_map(|(&place, indexes)| {
            indexes.chunks(batch_size).map(move |batch| (place, batch.to_vec()))
        });
        batches.collect()
    }

    /// On error 9, reads the metadata again. True if this view is now out of date.
    pub async fn refresh_if_misrouted<T>(
        &self,
        place: usize,
        answer: &Result<T, Cause>,
        options: Options,
    ) -> bool {
        if !answer.as_ref().is_err_and(Cause::is_misrouted) || options.only.is_some() {
            return false;
        }
        // The node that refused is the one sure to know better.
        let address = self.peer(place).address();
        let refresh = self.shared.refresh_from(std::slice::from_ref(address), Unlisted::Forget);
        if let Err(error) = Box::pin(refresh).await {
            tracing::debug!("the metadata is out of date, and {error}");
        }
        !self.is_current()
    }

    /// A replica that our own write has yet to reach needs no repair, which could undo a delete.
    fn is_writing(&self, key: &[u8]) -> bool {
        let nodes = self.ring.placement(key).nodes.iter().copied();
        self.shared.order.is_writing(KeyId::new(&self.name, key), nodes)
    }
}

fn take(sorted: &mut request::Entries, key: &Bytes) -> Vec<Versioned> {
    let index = sorted.binary_search_by(|entry| entry.0.cmp(key));
    index.map(|index| std::mem::take(&mut sorted[index].1)).unwrap_or_default()
}
