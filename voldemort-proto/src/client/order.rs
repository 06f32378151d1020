//! Keeps the writes of one key in order at each replica.
//!
//! A write takes its place in the lane of every replica at once, and is sent to a replica when
//! the writes ahead of it there have ended. Otherwise a late put could undo a delete.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::future::poll_fn;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hasher};
use std::sync::Arc;
use std::task::{Poll, Waker};

use parking_lot::Mutex;
use smallvec::SmallVec;
use tokio::sync::oneshot;

use crate::VectorClock;

#[derive(Debug, Default)]
pub struct Order(Mutex<Lanes>);

#[derive(Debug, Default)]
struct Lanes {
    lanes: HashMap<u64, SmallVec<[Place; 1]>, BuildHasherDefault<Prehashed>>,
    last_ticket: u64,
    open_turns: usize,
    flushes: Vec<Flush>,
}

#[derive(Debug)]
struct Place {
    ticket: u64,
    is_put: bool,
    waiting: Option<Box<Waiting>>,
}

#[derive(Debug)]
struct Waiting {
    waker: Waker,
    /// The clock of a put that will be sent when its turn comes.
    put: Option<VectorClock>,
}

#[derive(Debug)]
struct Flush {
    last_ticket: u64,
    open_turns: usize,
    _done: oneshot::Sender<()>,
}

/// A key of a store, as a 64-bit hash.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KeyId(u64);

impl KeyId {
    pub fn new(store: &[u8], key: &[u8]) -> Self {
        Self(BuildHasherDefault::<DefaultHasher>::new().hash_one((store, key)))
    }

    /// This key together with a value.
    pub fn with(self, value: &[u8]) -> Self {
        Self::new(&self.0.to_be_bytes(), value)
    }

    fn lane(self, node: u16) -> u64 {
        self.0 ^ u64::from(node).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    }
}

#[derive(Default)]
struct Prehashed(u64);

impl Hasher for Prehashed {
    fn write(&mut self, bytes: &[u8]) {
        self.0 = bytes.iter().fold(self.0, |hash, &byte| hash.rotate_left(8) ^ u64::from(byte));
    }

    fn write_u64(&mut self, hash: u64) {
        self.0 = hash;
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

/// One write's place in one lane. Dropping it lets the next write go.
#[derive(Debug)]
pub struct Turn {
    order: Arc<Order>,
    lane: u64,
    ticket: u64,
    /// Whether the lane was empty.
    first: bool,
    /// Whether this and all that were ahead of it are puts.
    pub among_puts: bool,
}

impl Order {
    pub fn reserve(
        self: &Arc<Self>,
        key: KeyId,
        is_put: bool,
        nodes: impl Iterator<Item = u16>,
    ) -> SmallVec<[Turn; 3]> {
        let state = &mut *self.0.lock();
        state.last_ticket += 1;
        let ticket = state.last_ticket;
        let turns = nodes.map(|node| {
            let places = state.lanes.entry(key.lane(node)).or_default();
            places.push(Place { ticket, is_put, waiting: None });
            state.open_turns += 1;
            Turn {
                order: Arc::clone(self),
                lane: key.lane(node),
                ticket,
                first: places.len() == 1,
                among_puts: places.iter().all(|place| place.is_put),
            }
        });
        turns.collect()
    }

    pub fn is_writing(&self, key: KeyId, mut nodes: impl Iterator<Item = u16>) -> bool {
        let state = self.0.lock();
        nodes.any(|node| state.lanes.contains_key(&key.lane(node)))
    }

    /// Waits for the writes that have begun so far, without holding up later ones.
    pub async fn flush(&self) {
        let (_done, finished) = oneshot::channel();
        match &mut *self.0.lock() {
            Lanes { open_turns: 0, .. } => return,
            Lanes { last_ticket, open_turns, flushes, .. } => {
                flushes.push(Flush { last_ticket: *last_ticket, open_turns: *open_turns, _done });
            }
        }
        // Dropping the sender is the signal.
        let _ = finished.await;
    }
}

impl Turn {
    /// Waits for the writes ahead. Giving `put` promises that a put with that clock will follow.
    pub async fn wait(&self, put: Option<&VectorClock>) {
        if self.first {
            return;
        }
        poll_fn(|context| {
            let mut state = self.order.0.lock();
            let behind =
                state.lanes.get_mut(&self.lane).into_iter().flat_map(|lane| &mut lane[1..]);
            let Some(place) = { behind }.find(|place| place.ticket == self.ticket) else {
                return Poll::Ready(());
            };
            let waker = context.waker().clone();
            place.waiting = Some(Box::new(Waiting { waker, put: put.cloned() }));
            Poll::Pending
        })
        .await;
    }

    /// Whether a put that has been promised behind this one would replace it at once.
    pub fn is_superseded(&self, clock: &VectorClock) -> bool {
        !self.first && {
            let state = self.order.0.lock();
            let behind = state.lanes.get(&self.lane).into_iter().flat_map(|lane| &lane[1..]);
            let mut puts = behind.filter_map(|place| place.waiting.as_ref()?.put.as_ref());
            puts.any(|later| later != clock && later.covers(clock))
        }
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let state = &mut *self.order.0.lock();
        if let Entry::Occupied(mut lane) = state.lanes.entry(self.lane) {
            lane.get_mut().retain(|place| place.ticket != self.ticket);
            match lane.get_mut().first_mut() {
                Some(next) => next.waiting.take().into_iter().for_each(|next| next.waker.wake()),
                None => drop(lane.remove()),
            }
        }
        state.open_turns -= 1;
        state.flushes.retain_mut(|flush| {
            flush.open_turns -= usize::from(self.ticket <= flush.last_ticket);
            flush.open_turns > 0
        });
    }
}
