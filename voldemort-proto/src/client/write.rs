//! Quorum writes: the master step, and the broadcast that follows or replaces it.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use bytes::Bytes;
use futures_util::future::{BoxFuture, join_all};
use smallvec::SmallVec;
use tokio::sync::OwnedSemaphorePermit;

use super::delivery::{Ack, Broadcast, Change, Delivery};
use super::detached::{Detached, Legs};
use super::order::{KeyId, Turn};
use super::quorum::Tally;
use super::view::{Options, Places, View};
use super::{Route, request};
use crate::{Cause, Error, ErrorCode, VectorClock, Versioned};

/// What the caller asked for.
#[derive(Clone)]
pub enum Intent {
    /// Put under this clock with the master's counter raised.
    Increment(Versioned),
    /// Put under exactly this clock.
    Exact(Versioned),
    Delete(VectorClock),
}

pub struct Written {
    pub clock: VectorClock,
    /// Whether a replica that was waited for changed.
    pub applied: bool,
}

/// One write call in progress.
struct Writing {
    view: Arc<View>,
    key: Bytes,
    id: KeyId,
    options: Options,
    /// The replicas that have yet to acknowledge.
    targets: SmallVec<[(usize, Turn); 3]>,
    tally: Tally,
    may_have_landed: bool,
}

impl View {
    /// Once the write has begun, it runs to its end even if this future is dropped.
    pub async fn write(
        self: &Arc<Self>,
        key: &Bytes,
        intent: &Intent,
        options: Options,
    ) -> Result<Written, Error> {
        let slot = match Arc::clone(&self.shared.write_slots).try_acquire_owned() {
            Ok(slot) => slot,
            Err(_) => {
                self.shared.context.counters.write_waits.raise();
                let slot = Arc::clone(&self.shared.write_slots).acquire_owned().await;
                slot.map_err(|closed| Error::Config(closed.to_string()))?
            }
        };
        let writing = self.begin_write(key, intent.clone(), options, slot)?;
        Detached::new(self.env(), writing).await
    }

    fn begin_write(
        self: &Arc<Self>,
        key: &Bytes,
        intent: Intent,
        options: Options,
        slot: OwnedSemaphorePermit,
    ) -> Result<BoxFuture<'static, Result<Written, Error>>, Error> {
        let places: Places = self.replicas(key, options)?;
        let id = KeyId::new(&self.name, key);
        let turns =
            self.shared.order.reserve(id, !matches!(intent, Intent::Delete(_)), self.ids(&places));
        let mut writing = Writing {
            view: Arc::clone(self),
            key: key.clone(),
            id,
            options,
            targets: places.into_iter().zip(turns).collect(),
            tally: Tally::new(self.write_need(options)),
            may_have_landed: false,
        };
        Ok(Box::pin(async move { writing.run(&intent, slot).await }))
    }
}

impl Writing {
    async fn run(&mut self, intent: &Intent, slot: OwnedSemaphorePermit) -> Result<Written, Error> {
        let mut change = self.change_for(intent)?;
        if self.targets.iter().filter(|(place, _)| self.view.peer(*place).is_up()).count()
            < self.tally.need.required
        {
            Box::pin(self.muster(change.operation())).await?;
        }
        let at_master = match (intent, self.options.route) {
            (Intent::Delete(_), _) | (Intent::Exact(_), Route::Fanout) => Ok(()),
            _ => self.master_step(intent, &mut change).await,
        };
        let written = match at_master {
            Ok(()) => self.broadcast(change, slot).await,
            Err(error) => Err(error),
        };
        if let (Err(error), Intent::Exact(put)) = (&written, intent)
            && error.may_have_landed()
            && !error.is_obsolete()
        {
            self.view.shared.doubts.add(self.id, put);
        }
        written
    }

    /// The change, with the first target as its master.
    fn change_for(&self, intent: &Intent) -> Result<Change, Error> {
        let view = &self.view;
        let key = &self.key;
        match (intent, self.targets.first()) {
            (Intent::Increment(put), Some(&(master, _))) => {
                let clock = put.clock.incremented(view.peer(master).id)?;
                let clock = clock.dated(view.timestamp());
                Change::put(view, key, Versioned::new(put.value.clone(), clock))
            }
            (Intent::Increment(put) | Intent::Exact(put), _) => Change::put(view, key, put.clone()),
            (Intent::Delete(clock), _) => Change::delete(view, key, clock.clone()),
        }
    }

    /// Too few replicas are up: probes the others, and fails before writing if they stay down.
    async fn muster(&self, operation: &'static str) -> Result<(), Error> {
        let peers = self.targets.iter().map(|(place, _)| self.view.peer(*place));
        let probes = peers.map(|peer| async move { (peer, peer.health().admit(true).await) });
        let mut tally = Tally::new(self.tally.need);
        for (peer, probed) in join_all(probes).await {
            match probed {
                Ok(()) => tally.answered(peer.id, peer.zone),
                Err(cause) => tally.failed(peer.failure(cause)),
            }
        }
        if tally.is_met() { Ok(()) } else { Err(tally.missed(operation, false)) }
    }

    /// Puts to one replica after another until one takes or forbids it. `change` becomes what
    /// was taken.
    async fn master_step(&mut self, intent: &Intent, change: &mut Change) -> Result<(), Error> {
        for attempt in 0..self.targets.len() {
            if attempt > 0 {
                self.targets.rotate_left(1);
                *change = self.change_for(intent)?;
            }
            let (place, turn) = &self.targets[0];
            let place = *place;
            let peer = self.view.peer(place);
            turn.wait(None).await;
            // With a live replica still to try, one that went down meanwhile is not waited for.
            let mut later = self.targets[1..self.targets.len() - attempt].iter();
            let needed = !peer.is_up() && !later.any(|(place, _)| self.view.peer(*place).is_up());
            let mut delivery = change.send(peer, needed, None).await;
            if matches!(delivery.outcome, Ok(Ack::Obsolete)) {
                delivery = Box::pin(self.judge_refusal(intent, change, place, delivery)).await;
            }
            self.may_have_landed |= delivery.in_doubt;
            match delivery.outcome {
                Ok(Ack::Obsolete) => return Err(self.obsolete(place)),
                Ok(_) => {
                    self.tally.answered(peer.id, peer.zone);
                    self.may_have_landed = true;
                    self.targets.remove(0);
                    return Ok(());
                }
                Err(ref cause) => self.tally.failed(peer.failure(cause.clone())),
            }
            self.view.refresh_if_misrouted(place, &delivery.outcome, self.options).await;
            // Reads start at the master, so they would miss a put that went on without it.
            if delivery.outcome.is_err_and(|cause| cause.code().is_some_and(ErrorCode::is_final)) {
                break;
            }
        }
        self.view.shared.context.counters.failed_writes.raise();
        Err(self.tally.missed("put", self.may_have_landed))
    }

    /// The master answered error 4. Decides whether it only met an earlier copy of this same put.
    async fn judge_refusal(
        &self,
        intent: &Intent,
        change: &Change,
        place: usize,
        refusal: Delivery,
    ) -> Delivery {
        let applied = Delivery { outcome: Ok(Ack::Applied), in_doubt: false };
        let Some(put) = change.versioned() else { return refusal };
        if matches!(intent, Intent::Exact(_)) {
            return if self.is_resend(put, &refusal) { applied } else { refusal };
        }
        if !refusal.in_doubt {
            return refusal;
        }
        // Other writers raise the same counter, so only the stored version can tell.
        let Ok(request) = request::get::<Versioned>(&self.view.name, &self.key) else {
            return refusal;
        };
        let held = self.view.peer(place).read(request).await.unwrap_or_default();
        match held.iter().find(|held| held.clock == put.clock) {
            Some(held) if held == put && held.clock.timestamp() == put.clock.timestamp() => applied,
            Some(_) => Delivery { in_doubt: false, ..refusal },
            None => refusal,
        }
    }

    fn is_resend(&self, put: &Versioned, delivery: &Delivery) -> bool {
        delivery.in_doubt || self.view.shared.doubts.contains(self.id, put)
    }

    /// Sends to all remaining replicas at once and waits for the quorum. The other answers trail.
    async fn broadcast(
        &mut self,
        change: Change,
        slot: OwnedSemaphorePermit,
    ) -> Result<Written, Error> {
        let had_master = self.tally.answers > 0;
        let mut written = Written { clock: change.clock().clone(), applied: had_master };
        let broadcast = Arc::new(Broadcast {
            view: Arc::clone(&self.view),
            key: self.key.clone(),
            change,
            options: self.options,
            awaited: AtomicBool::new(true),
            had_master,
            sent: self.targets.iter().map(|_| AtomicBool::new(false)).collect(),
            _slot: slot,
        });
        let mut legs = Legs::new();
        for (leg, (place, turn)) in self.targets.drain(..).enumerate() {
            let delivery = Arc::clone(&broadcast).deliver(leg, place, turn);
            legs.push((leg, place), Detached::new(broadcast.view.env(), Box::pin(delivery)));
        }
        let mut refused_by = None;
        while !self.tally.is_complete() && refused_by.is_none() {
            // A preferred count is no reason to wait for a node that is down.
            if self.tally.is_met() && legs.tags().all(|&(_, place)| !self.view.peer(place).is_up())
            {
                break;
            }
            let Some(((_, place), delivery)) = legs.next().await else { break };
            let is_conflict = |put| !had_master && !self.is_resend(put, &delivery);
            if matches!(delivery.outcome, Ok(Ack::Obsolete))
                && !self.tally.is_met()
                && broadcast.change.versioned().is_some_and(is_conflict)
            {
                refused_by = Some(place);
                self.may_have_landed |= legs.tags().next().is_some();
            } else {
                written.applied |= matches!(delivery.outcome, Ok(Ack::Applied));
                self.may_have_landed |= delivery.in_doubt || delivery.outcome.is_ok();
                self.count(place, delivery.outcome);
            }
        }
        broadcast.awaited.store(false, Relaxed);
        // The program may end as soon as the call returns.
        if !self.options.plain && refused_by.is_none() && self.tally.is_met() {
            legs.run_until(|&(leg, place)| broadcast.can_leave(leg, place)).await;
        }
        match refused_by {
            Some(place) => Err(self.obsolete(place)),
            None if self.tally.is_met() => Ok(written),
            None => Err(self.tally.missed(broadcast.change.operation(), self.may_have_landed)),
        }
    }

    fn count(&mut self, place: usize, outcome: Result<Ack, Cause>) {
        let peer = self.view.peer(place);
        match outcome {
            Ok(_) => self.tally.answered(peer.id, peer.zone),
            Err(cause) => self.tally.failed(peer.failure(cause)),
        }
    }

    fn obsolete(&self, place: usize) -> Error {
        Error::Obsolete { node: self.view.peer(place).id, may_have_landed: self.may_have_landed }
    }
}
