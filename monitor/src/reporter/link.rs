//! What a reporter knows of its connection to one monitor.

use voldemort_proto::env::Address;

use super::LinkStats;
use crate::wire::{Outbox, Request};

#[derive(Debug, Default)]
pub(super) struct Link {
    /// The number of the latest try to connect. Whatever belongs to an earlier one is ignored.
    pub dial: u64,
    /// Present from the monitor's welcome until the connection ends.
    pub outbox: Option<Outbox>,
    /// The highest generation that has welcomed us.
    pub generation: u64,
    /// Frames queued so far, over all connections.
    pub queued: u64,
    /// How many of `queued` the monitor has confirmed, or an ended connection has written off.
    pub settled: u64,
    pub address: Option<Address>,
    pub stats: LinkStats,
}

impl Link {
    /// Says whether the frame was queued.
    pub fn send(&mut self, frame: &Request) -> bool {
        let sent = self.outbox.as_ref().is_some_and(|outbox| outbox.push(frame));
        self.queued += u64::from(sent);
        self.stats.dropped += u64::from(!sent);
        sent
    }

    /// Sends state that the next connection would send anyway, so it is never counted as dropped.
    pub fn send_state(&mut self, frame: &Request) {
        if let Some(outbox) = &self.outbox {
            outbox.push_bulk(frame);
            self.queued += 1;
        }
    }

    /// Asks the monitor to confirm all frames queued so far.
    pub fn ping(&self) {
        if let Some(outbox) = &self.outbox {
            outbox.push(&Request::Ping { mark: self.queued });
        }
    }
}
