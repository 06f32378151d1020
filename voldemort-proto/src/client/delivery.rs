//! One write on its way to one replica.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use bytes::Bytes;
use smallvec::SmallVec;
use tokio::sync::OwnedSemaphorePermit;

use super::Route;
use super::exchange::Progress;
use super::order::{KeyId, Turn};
use super::peer::Peer;
use super::request::{self, Removed, Request, Stored};
use super::view::{Options, View};
use crate::{Cause, Error, ErrorCode, VectorClock, Versioned};

/// Errors that a server can raise after it has applied a write.
const UNCLEAR: [ErrorCode; 5] = [
    ErrorCode::TOO_FEW_NODES,
    ErrorCode::UNKNOWN_FAILURE,
    ErrorCode::STORE_UNREACHABLE,
    ErrorCode::PERSISTENCE_FAILURE,
    ErrorCode::PROXY_UNREACHABLE,
];

/// What a write does to a key, with the request that says so.
pub enum Change {
    Put(Versioned, Request<Stored>),
    Delete(VectorClock, Request<Removed>),
}

/// A replica's answer to a write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ack {
    Applied,
    /// A delete found nothing to remove.
    Unchanged,
    /// Error 4.
    Obsolete,
}

/// How a write to one replica ended.
pub struct Delivery {
    pub outcome: Result<Ack, Cause>,
    /// Whether a copy got no clear answer, so that it may have been applied.
    pub in_doubt: bool,
}

impl Change {
    pub fn put(view: &View, key: &Bytes, versioned: Versioned) -> Result<Self, Error> {
        let request = request::put(&view.name, key, &versioned)?;
        Ok(Self::Put(versioned, request))
    }

    pub fn delete(view: &View, key: &Bytes, clock: VectorClock) -> Result<Self, Error> {
        let request = request::delete(&view.name, key, &clock)?;
        Ok(Self::Delete(clock, request))
    }

    pub fn operation(&self) -> &'static str {
        match self {
            Self::Put(..) => "put",
            Self::Delete(..) => "delete",
        }
    }

    pub fn versioned(&self) -> Option<&Versioned> {
        match self {
            Self::Put(versioned, _) => Some(versioned),
            Self::Delete(..) => None,
        }
    }

    pub fn clock(&self) -> &VectorClock {
        match self {
            Self::Put(Versioned { clock, .. }, _) | Self::Delete(clock, _) => clock,
        }
    }

    /// `needed` says that the call cannot do without this replica, even if it is marked down.
    /// `sent` is set once the request is on its socket.
    pub async fn send(&self, peer: &Peer, needed: bool, sent: Option<&AtomicBool>) -> Delivery {
        let mut progress = Progress { unanswered: 0, sent };
        let outcome = match (peer.health().admit(needed).await, self) {
            (Err(cause), _) => Err(cause),
            (Ok(()), Self::Put(_, request)) => match peer.write(request, &mut progress).await {
                Err(cause) if cause.code() == Some(ErrorCode::OBSOLETE_VERSION) => {
                    Ok(Ack::Obsolete)
                }
                outcome => outcome.map(|Stored| Ack::Applied),
            },
            (Ok(()), Self::Delete(_, request)) => {
                let outcome = Box::pin(peer.write(request, &mut progress)).await;
                outcome.map(|Removed(any)| if any { Ack::Applied } else { Ack::Unchanged })
            }
        };
        let unclear = outcome
            .as_ref()
            .is_err_and(|cause| cause.code().is_some_and(|code| UNCLEAR.contains(&code)));
        Delivery { outcome, in_doubt: progress.unanswered > 0 || unclear }
    }
}

/// A write that is going to several replicas at once, and outlives the call that made it.
pub struct Broadcast {
    pub view: Arc<View>,
    pub key: Bytes,
    pub change: Change,
    pub options: Options,
    /// Whether the call still waits for acknowledgements.
    pub awaited: AtomicBool,
    /// Whether a master has taken the put, and so has settled its order among other puts.
    pub had_master: bool,
    /// For each leg, whether its request is on its socket.
    pub sent: SmallVec<[AtomicBool; 3]>,
    /// Its share of the bound on running writes.
    pub _slot: OwnedSemaphorePermit,
}

impl Broadcast {
    pub async fn deliver(self: Arc<Self>, leg: usize, place: usize, turn: Turn) -> Delivery {
        let view = &self.view;
        let change = &self.change;
        let peer = view.peer(place);
        let counters = &view.shared.context.counters;
        let put = change.versioned().map(|versioned| &versioned.clock);
        // The call waits until this is sent, which must not take a far replica's round trip. Puts
        // may pass each other, since a replica keeps the higher clock whichever comes first.
        let overtakes = !self.options.plain && self.had_master && turn.among_puts;
        if !overtakes {
            turn.wait(put).await;
        }
        // Without this, a key written faster than a far replica answers would lag ever further.
        if self.options.plain
            && !self.awaited.load(Relaxed)
            && put.is_some_and(|clock| turn.is_superseded(clock))
        {
            counters.superseded_writes.raise();
            return Delivery { outcome: Ok(Ack::Obsolete), in_doubt: false };
        }
        // The call waits for the hint, so the node is not given its brief chance to answer.
        if self.leaves_hints()
            && let Some(cause) = peer.health().outage()
        {
            peer.health().probe_if_due();
            counters.failed_writes.raise();
            Box::pin(view.hand_off(peer, &self.key, change)).await;
            return Delivery { outcome: Err(cause), in_doubt: false };
        }

        let mut delivery = change.send(peer, false, Some(&self.sent[leg])).await;
        if delivery.outcome.is_err() {
            delivery = Box::pin(self.recover(place, delivery)).await;
        }
        delivery
    }

    /// Whether the program could end now and cost this leg's replica nothing that it could have had.
    pub fn can_leave(&self, leg: usize, place: usize) -> bool {
        self.sent[leg].load(Relaxed) || !(self.view.peer(place).is_up() || self.leaves_hints())
    }

    fn leaves_hints(&self) -> bool {
        self.view.leaves_hints(self.options)
    }

    /// The second round, a new bootstrap or a hint, as the failure calls for.
    async fn recover(&self, place: usize, mut delivery: Delivery) -> Delivery {
        let view = &self.view;
        let peer = self.view.peer(place);
        let may_pass =
            |delivery: &Delivery| delivery.outcome.as_ref().is_err_and(Cause::is_transient);
        let awaited = self.awaited.load(Relaxed);
        if self.options.route == Route::Fanout && may_pass(&delivery) && (awaited || peer.is_up()) {
            let again = self.change.send(peer, awaited, None).await;
            delivery = Delivery {
                outcome: again.outcome.or(delivery.outcome),
                in_doubt: delivery.in_doubt || again.in_doubt,
            };
        }
        if delivery.outcome.is_err() {
            view.shared.context.counters.failed_writes.raise();
        }
        view.refresh_if_misrouted(place, &delivery.outcome, self.options).await;
        if may_pass(&delivery) && self.leaves_hints() {
            view.hand_off(peer, &self.key, &self.change).await;
        }
        delivery
    }
}

impl View {
    /// Sends a replica a version that it lacks, in the background, unless writes are backed up.
    pub fn repair(self: &Arc<Self>, place: usize, key: &Bytes, versioned: &Versioned) {
        let Ok(slot) = Arc::clone(&self.shared.write_slots).try_acquire_owned() else { return };
        let Ok(change) = Change::put(self, key, versioned.clone()) else { return };
        let peer = Arc::clone(self.peer(place));
        let turns =
            self.shared.order.reserve(KeyId::new(&self.name, key), true, [peer.id].into_iter());
        self.shared.context.counters.repairs.raise();
        self.env().spawn(async move {
            turns[0].wait(None).await;
            change.send(&peer, false, None).await;
            drop((turns, slot));
        });
    }
}
