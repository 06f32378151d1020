//! One caller of our own contenders: which request it makes next, and how.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::Zipf;
use vlab_console::connect::explain;
use vlab_console::exit::{Failure, Outcome};
use voldemort_proto::{Error, RawStore, Route, VectorClock, Versioned};

use super::bare::Sockets;
use super::workload::{Skew, Workload};
use crate::load;

/// What all callers have in common.
pub struct Target {
    pub store: RawStore,
    pub route: Route,
    pub keys: Vec<Bytes>,
    pub value: Bytes,
}

pub struct Caller {
    target: Arc<Target>,
    /// For the bare contender.
    pub sockets: Option<Sockets>,
    /// The share of requests that are gets.
    pub reads: f64,
    /// The places of its own keys, and the version that it last wrote to each, if that is known.
    own: Range<usize>,
    versions: Vec<Option<VectorClock>>,
    turn: usize,
    /// Set if all keys are shared.
    ranks: Option<Zipf<f64>>,
    reads_version: bool,
    rng: Xoshiro256PlusPlus,
}

impl Caller {
    /// Writes each of its own keys once.
    pub async fn start(target: Arc<Target>, workload: &Workload, number: u32) -> Outcome<Self> {
        let first = number as usize * workload.keys as usize;
        let own = first..first + workload.keys as usize;
        let mut versions = Vec::new();
        for key in &target.keys[own.clone()] {
            let put = target.store.put(key.clone(), target.value.clone());
            versions.push(Some(put.await.map_err(explain)?));
        }
        let ranks = workload.skew.map(|Skew(skew)| Zipf::new(target.keys.len() as f64, skew));
        Ok(Self {
            target,
            sockets: None,
            reads: 1.0,
            own,
            versions,
            turn: 0,
            ranks: ranks.transpose()?,
            reads_version: workload.put_reads_version(),
            rng: Xoshiro256PlusPlus::seed_from_u64(
                workload.seed.rotate_left(32) ^ u64::from(number),
            ),
        })
    }

    async fn get(&mut self, place: usize) -> Outcome<()> {
        let Target { store, keys, value, .. } = &*self.target;
        if let Some(sockets) = &mut self.sockets {
            return Ok(sockets.get(&keys[place], value).await?);
        }
        let versions = store.get(keys[place].clone()).await.map_err(explain)?;
        if versions.is_empty() || versions.iter().any(|version| version.value != value) {
            return Err(Failure::failed("a get returned the wrong value"));
        }
        Ok(())
    }

    async fn put(&mut self, place: usize) -> Outcome<()> {
        let target = &*self.target;
        let key = &target.keys[place];
        if self.reads_version {
            return target.put(key, None).await.map(drop).map_err(explain);
        }
        let version = &mut self.versions[place - self.own.start];
        if let (Some(sockets), Some(clock)) = (&mut self.sockets, &mut *version) {
            return Ok(sockets.put(key, &target.value, clock).await?);
        }
        // A put that fails may have landed, so the next one has to read the version.
        *version = Some(target.put(key, version.take()).await.map_err(explain)?);
        Ok(())
    }
}

impl Target {
    async fn put(&self, key: &Bytes, over: Option<VectorClock>) -> Result<VectorClock, Error> {
        let key = key.clone();
        let value = self.value.clone();
        match (over, self.route) {
            (None, _) => self.store.put(key, value).await,
            // A versioned put always starts at the master; only one that brings its clock fans out.
            (Some(clock), Route::Fanout) => {
                let clock = clock.incremented(VectorClock::MAX_ID)?;
                self.store.put_exact(key, Versioned::new(value, clock.clone())).await?;
                Ok(clock)
            }
            (Some(clock), _) => self.store.put_versioned(key, Versioned::new(value, clock)).await,
        }
    }
}

impl load::Caller for Caller {
    async fn call(&mut self) -> Outcome<()> {
        self.turn = (self.turn + 1) % self.own.len();
        let place = match self.ranks {
            // Ranks count from 1.
            Some(ranks) => (self.rng.sample(ranks) as usize).clamp(1, self.target.keys.len()) - 1,
            None => self.own.start + self.turn,
        };
        if self.rng.random_bool(self.reads) { self.get(place).await } else { self.put(place).await }
    }

    /// Bare sockets are never opened again.
    fn survives_errors(&self) -> bool {
        self.sockets.is_none()
    }
}
