//! The lock of a cut edge: a bakery for two, in which each side writes only its own key.
//!
//! It excludes as long as a put that has returned stands on every replica that a get may ask.

use std::time::Duration;

use bytes::Bytes;
use voldemort_proto::Versioned;

use super::counting::CountingStore;
use crate::NodeId;
use crate::error::RunError;
use crate::records::{Slot, winner};
use crate::store::Access;

/// After this many far round trips, and a second, a waiter suspects a lost release.
const SUSPECT_ROUND_TRIPS: u32 = 20;
/// How often that time doubles while the wait goes on.
const DOUBLINGS: u32 = 4;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Wish {
    #[default]
    Idle,
    Choosing,
    Ticket(u64),
}

/// One side's record. An absent one is idle.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Side {
    wish: Wish,
    /// Counts this side's finished sections.
    done: u64,
}

impl Side {
    fn encode(self) -> Bytes {
        let mut digits = itoa::Buffer::new();
        let wish = match self.wish {
            Wish::Idle => "idle",
            Wish::Choosing => "choosing",
            Wish::Ticket(ticket) => digits.format(ticket),
        };
        [wish, " ", itoa::Buffer::new().format(self.done)].concat().into()
    }

    fn decode(bytes: &[u8]) -> Option<Self> {
        let (wish, done) = str::from_utf8(bytes).ok()?.split_once(' ')?;
        let wish = match wish {
            "idle" => Wish::Idle,
            "choosing" => Wish::Choosing,
            ticket => Wish::Ticket(ticket.parse().ok()?),
        };
        Some(Self { wish, done: done.parse().ok()? })
    }

    fn of(newest: Option<&Versioned>) -> Self {
        newest.and_then(|version| Self::decode(&version.value)).unwrap_or_default()
    }
}

/// The record of a side that has finished `done` sections and wants nothing.
pub fn idle(done: u64) -> Bytes {
    Side { wish: Wish::Idle, done }.encode()
}

/// This client's side of one lock.
#[derive(Clone, Copy, Debug)]
pub struct EdgeLock {
    pub own: NodeId,
    pub other: NodeId,
    pub done: u64,
    /// The other side's `done`, as read when the lock was last won.
    pub seen: u64,
}

impl EdgeLock {
    /// False if it `gives_up` while it waits. It has then withdrawn, and counts no section.
    pub async fn acquire(
        &mut self,
        store: &CountingStore,
        access: Access,
        gives_up: impl Fn() -> bool,
    ) -> Result<bool, RunError> {
        self.declare(store, Wish::Choosing, access).await?;
        let ticket = match self.look(store, access).await?.wish {
            Wish::Ticket(theirs) => theirs.saturating_add(1),
            Wish::Idle | Wish::Choosing => 1,
        };
        self.declare(store, Wish::Ticket(ticket), access).await?;

        let session = &store.session;
        let first_suspicion = Duration::from_secs(1) + SUSPECT_ROUND_TRIPS * session.spec().far_rtt;
        let mut suspect_at = session.now() + first_suspicion;
        let mut suspicions = 0;
        loop {
            let mut theirs = self.look(store, access).await?;
            if !self.may_pass(ticket, theirs) && session.now() >= suspect_at {
                suspicions += 1;
                theirs = Box::pin(self.mend(store, suspicions > DOUBLINGS)).await?;
                suspect_at = session.now() + first_suspicion * (1 << suspicions.min(DOUBLINGS));
            }
            if self.may_pass(ticket, theirs) {
                self.seen = theirs.done;
                return Ok(true);
            }
            if gives_up() {
                Box::pin(self.declare(store, Wish::Idle, access)).await?;
                return Ok(false);
            }
        }
    }

    pub async fn release(&mut self, store: &CountingStore, access: Access) -> Result<(), RunError> {
        self.done += 1;
        self.declare(store, Wish::Idle, access).await
    }

    fn may_pass(&self, ticket: u64, theirs: Side) -> bool {
        match theirs.wish {
            Wish::Idle => true,
            Wish::Choosing => false,
            Wish::Ticket(other) => (ticket, self.own) < (other, self.other),
        }
    }

    async fn declare(
        &self,
        store: &CountingStore,
        wish: Wish,
        access: Access,
    ) -> Result<(), RunError> {
        let side = Side { wish, done: self.done };
        store.put(Slot::Lock(self.own, self.other), side.encode(), access).await.map(drop)
    }

    async fn look(&self, store: &CountingStore, access: Access) -> Result<Side, RunError> {
        Ok(Side::of(winner(&store.get(Slot::Lock(self.other, self.own), access).await?)))
    }

    /// Looks for a write of the other side that some replica has missed.
    async fn mend(&self, store: &CountingStore, resend_own: bool) -> Result<Side, RunError> {
        if resend_own {
            store.resend_lost_writes().await?;
        }
        let theirs = store.session.keys.slot(Slot::Lock(self.other, self.own));
        let copies = store.get_and_repair(&[theirs]).await?;
        Ok(Side::of(copies.first().and_then(|copies| copies.newest())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn a_side_survives_its_encoding(ticket: u64, done: u64) {
            for wish in [Wish::Idle, Wish::Choosing, Wish::Ticket(ticket)] {
                let side = Side { wish, done };
                proptest::prop_assert_eq!(Side::decode(&side.encode()), Some(side));
            }
        }
    }
}
