//! The lock of a cut edge: a bakery for two, in which each side writes only its own key.
//!
//! It excludes as long as a put that has returned stands on every replica that a get may ask.

use std::time::Duration;

use bytes::Bytes;
use voldemort_proto::Versioned;

use super::records::{Access, Records};
use crate::NodeId;
use crate::run::RunError;
use crate::run::store::{Slot, winner};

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
        Bytes::from(match self.wish {
            Wish::Idle => format!("idle {}", self.done),
            Wish::Choosing => format!("choosing {}", self.done),
            Wish::Ticket(ticket) => format!("{ticket} {}", self.done),
        })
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
    pub async fn acquire(&mut self, records: &Records, access: Access) -> Result<(), RunError> {
        self.declare(records, Wish::Choosing, access).await?;
        let ticket = match self.look(records, access).await?.wish {
            Wish::Ticket(theirs) => theirs.saturating_add(1),
            Wish::Idle | Wish::Choosing => 1,
        };
        self.declare(records, Wish::Ticket(ticket), access).await?;

        let session = &records.session;
        let patience =
            Duration::from_secs(1) + SUSPECT_ROUND_TRIPS * session.run.settings().far_rtt;
        let (mut suspect_at, mut suspicions) = (session.now() + patience, 0);
        loop {
            let mut theirs = self.look(records, access).await?;
            if !self.may_pass(ticket, theirs) && session.now() >= suspect_at {
                suspicions += 1;
                theirs = Box::pin(self.mend(records, suspicions > DOUBLINGS)).await?;
                suspect_at = session.now() + patience * (1 << suspicions.min(DOUBLINGS));
            }
            if self.may_pass(ticket, theirs) {
                self.seen = theirs.done;
                return Ok(());
            }
        }
    }

    pub async fn release(&mut self, records: &Records, access: Access) -> Result<(), RunError> {
        self.done += 1;
        self.declare(records, Wish::Idle, access).await
    }

    fn may_pass(&self, ticket: u64, theirs: Side) -> bool {
        match theirs.wish {
            Wish::Idle => true,
            Wish::Choosing => false,
            Wish::Ticket(other) => (ticket, self.own) < (other, self.other),
        }
    }

    async fn declare(&self, records: &Records, wish: Wish, access: Access) -> Result<(), RunError> {
        let side = Side { wish, done: self.done };
        records.put(Slot::Lock(self.own, self.other), side.encode(), access).await.map(drop)
    }

    async fn look(&self, records: &Records, access: Access) -> Result<Side, RunError> {
        Ok(Side::of(winner(&records.get(Slot::Lock(self.other, self.own), access).await?)))
    }

    /// Looks for a write of the other side that some replica has missed.
    async fn mend(&self, records: &Records, resend_own: bool) -> Result<Side, RunError> {
        if resend_own {
            records.session.resend_lost_writes().await?;
        }
        let theirs = records.session.run.keys.slot(Slot::Lock(self.other, self.own));
        let copies = records.get_and_repair(&[theirs]).await?;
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
