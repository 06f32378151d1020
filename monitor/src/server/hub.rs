//! A monitor's state, and what each frame does to it. No I/O.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::grants::Grants;
use super::{Settings, Stats};
use crate::detect::{HandOvers, Owner, Property, Verdict};
use crate::wire::{BadFrame, Ended, Hello, MAX_OPEN_ATTEMPTS, Outbox, Reply, Request};
use crate::{Intent, Refusal, Section};

/// Names one connection of one client. A later connection compares higher.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Caller {
    client: u32,
    incarnation: u32,
    dial: u64,
}

impl Caller {
    fn owner(self, attempt: u64) -> Owner {
        Owner { client: self.client, incarnation: self.incarnation, attempt }
    }
}

struct Client {
    /// The newest connection, kept after it ends so that older ones stay out.
    caller: Caller,
    outbox: Option<Outbox>,
}

struct OpenAttempt {
    sections: Vec<Section>,
    noticed: bool,
}

pub(super) struct Hub {
    settings: Settings,
    property: Box<dyn Property>,
    pub hand_overs: Option<HandOvers>,
    grants: Grants,
    clients: BTreeMap<u32, Client>,
    /// By client. A lost connection ends no attempt: the client may be alive and still inside.
    open: BTreeMap<u32, BTreeMap<Owner, OpenAttempt>>,
    others: Vec<Owner>,
    stats: Stats,
    pub on_conflict: Box<dyn FnMut(&Stats) + Send>,
}

impl Hub {
    pub fn new(settings: Settings, property: Box<dyn Property>) -> Self {
        Self {
            settings,
            property,
            hand_overs: None,
            grants: Grants::default(),
            clients: BTreeMap::new(),
            open: BTreeMap::new(),
            others: Vec::new(),
            stats: Stats::default(),
            on_conflict: Box::new(|_| ()),
        }
    }

    pub fn stats(&self) -> Stats {
        let connected = self.clients.values().filter(|client| client.outbox.is_some());
        let open = self.open.values().flatten().map(|(_, open)| open.sections.len() as u64);
        Stats {
            clients: connected.count() as u64,
            open_sections: open.sum(),
            retained: self.property.retained() as u64,
            ..self.stats.clone()
        }
    }

    pub fn serves(&self, run: &str) -> bool {
        self.settings.run == run
    }

    /// Makes this connection its client's only one.
    pub fn admit(&mut self, hello: Hello, outbox: &Outbox) -> Result<Caller, Ended> {
        let Hello { client, incarnation, dial, shard, shards, run } = hello;
        let ours = &self.settings;
        let caller = Caller { client, incarnation, dial };
        if !self.serves(&run) {
            return Err(Ended::Rejected("this monitor serves another run".into()));
        }
        if (shard, shards) != (ours.shard, ours.shards) {
            return Err(Ended::Rejected(format!(
                "this is monitor {} of {}, not {shard} of {shards}",
                ours.shard, ours.shards
            )));
        }
        if self.clients.get(&client).is_some_and(|known| known.caller >= caller) {
            return Err(Ended::Rejected(format!(
                "client {client} has a later connection; a restart must raise its incarnation"
            )));
        }
        outbox.push(&Reply::Welcome { generation: ours.generation });
        let before = self.clients.insert(client, Client { caller, outbox: Some(outbox.clone()) });
        if let Some(outbox) = before.and_then(|client| client.outbox) {
            outbox.end(Ended::Replaced);
        }
        Ok(caller)
    }

    pub fn hang_up(&mut self, caller: Option<Caller>, why: &Ended) {
        match why {
            Ended::BadFrame(_) => self.stats.bad_frames += 1,
            Ended::Rejected(_) => self.stats.rejected += 1,
            Ended::Overflow => self.stats.slow_clients += 1,
            Ended::Closed | Ended::Io(_) | Ended::Silent | Ended::Replaced => {}
        }
        if let Some(caller) = caller
            && let Some(client) = self.clients.get_mut(&caller.client)
            && client.caller == caller
        {
            client.outbox = None;
        }
    }

    pub fn hang_up_all(&mut self) {
        self.clients.values_mut().for_each(|client| client.outbox = None);
    }

    /// Applies a frame whole, or not at all.
    pub fn handle(&mut self, from: Caller, outbox: &Outbox, frame: Request) -> Result<(), Ended> {
        if self.clients.get(&from.client).is_none_or(|client| client.caller != from) {
            return Err(Ended::Replaced);
        }
        let conflicts =
            |stats: &Stats| [stats.overlaps, stats.false_alarms, stats.notices, stats.refusals];
        let before = conflicts(&self.stats);
        match frame {
            Request::Hello { .. } => return Err(BadFrame::Greeting.into()),
            Request::Resume { time, open } => {
                let still_open: BTreeSet<_> = open.iter().map(|&it| from.owner(it)).collect();
                let known = self.open.get(&from.client).into_iter().flat_map(BTreeMap::keys);
                let ended: Vec<_> = known.filter(|it| !still_open.contains(it)).copied().collect();
                ended.into_iter().for_each(|owner| self.close(owner, time));
            }
            Request::Announce { versions } => {
                check_sides(versions.iter().map(|version| version.side), 2)?;
                versions.iter().for_each(|&version| self.grants.announce(version));
            }
            Request::Enter { attempt, time, stamp, sections } => {
                check_sides(sections.iter().map(|section| section.side), self.property.sides())?;
                let reply = self.enter(from.owner(attempt), time, stamp, sections.into_owned())?;
                self.stats.notices += u64::from(reply.is_some_and(|reply| outbox.push(&reply)));
            }
            Request::Exit { attempt, time } => self.close(from.owner(attempt), time),
            Request::Ask { request, intents } => {
                check_sides(intents.iter().map(|intent| intent.side), 2)?;
                outbox.push(&self.decide(request, &intents));
            }
            Request::Measured { nanos } => self.stats.detection.record(Duration::from_nanos(nanos)),
            Request::Ping { mark } => {
                outbox.push(&Reply::Pong { mark });
            }
        }
        self.notify_others();
        if conflicts(&self.stats) != before {
            (self.on_conflict)(&self.stats);
        }
        Ok(())
    }

    /// Returns the notice for `owner`, if any, and leaves the other parties in `self.others`.
    fn enter(
        &mut self,
        owner: Owner,
        time: u64,
        stamp: u64,
        sections: Vec<Section>,
    ) -> Result<Option<Reply>, BadFrame> {
        let attempt = owner.attempt;
        let open = self.open.entry(owner.client).or_default();
        if let Some(known) = open.get(&owner) {
            // Sent again after a reconnection, which may have swallowed the notice.
            return Ok(known.noticed.then_some(Reply::Notice { attempt }));
        }
        if open.len() >= MAX_OPEN_ATTEMPTS {
            return Err(BadFrame::TooManyOpen);
        }
        let mut noticed = false;
        let before = self.stats.overlaps;
        for section in &sections {
            let verdict = self.property.enter(section, owner, time, &mut self.others);
            noticed |= verdict != Verdict::Clear;
            match verdict {
                Verdict::Clear => {}
                Verdict::Conflicts(n) => {
                    self.stats.overlaps = self.stats.overlaps.saturating_add(n)
                }
                Verdict::Uncertain => self.stats.uncertain += 1,
            }
            if let Some(pair) =
                self.hand_overs.as_mut().and_then(|it| it.enter(section, owner, time))
            {
                self.stats.false_alarms += 1;
                self.others.extend(pair);
            }
        }
        self.stats.events += sections.len() as u64;
        open.insert(owner, OpenAttempt { sections, noticed });
        // A notice sent only to be safe is no detection, and must not be timed as one.
        Ok(match (noticed, self.stats.overlaps > before) {
            (true, true) => Some(Reply::Detected { attempt, stamp }),
            (true, false) => Some(Reply::Notice { attempt }),
            (false, _) => None,
        })
    }

    fn notify_others(&mut self) {
        self.others.sort_unstable();
        self.others.dedup();
        for other in self.others.drain(..) {
            if let Some(open) = self.open.get_mut(&other.client).and_then(|it| it.get_mut(&other)) {
                open.noticed = true;
            }
            // A restarted client counts its attempts afresh, so its predecessor's are not for it.
            if let Some(Client { caller, outbox: Some(outbox) }) = self.clients.get(&other.client)
                && caller.incarnation == other.incarnation
                && outbox.push(&Reply::Notice { attempt: other.attempt })
            {
                self.stats.notices += 1;
            }
        }
    }

    fn close(&mut self, owner: Owner, time: u64) {
        let attempt = self.open.get_mut(&owner.client).and_then(|open| open.remove(&owner));
        for section in attempt.iter().flat_map(|attempt| &attempt.sections) {
            self.property.exit(section, time);
            self.stats.events += 1;
            if let Some(pair) =
                self.hand_overs.as_mut().and_then(|it| it.exit(section, owner, time))
            {
                self.stats.false_alarms += 1;
                self.others.extend(pair);
            }
        }
    }

    fn decide(&mut self, request: u64, intents: &[Intent]) -> Reply {
        let Err(refusal) = self.grants.decide(intents) else {
            self.stats.grants += 1;
            return Reply::Granted { request };
        };
        self.stats.refusals += 1;
        match refusal {
            Refusal::Stale { edge, announced } => Reply::Stale { request, edge, announced },
            Refusal::Unannounced { edge } => {
                self.stats.refusals_unannounced += 1;
                Reply::Unannounced { request, edge }
            }
        }
    }
}

fn check_sides(mut given: impl Iterator<Item = u8>, sides: u8) -> Result<(), BadFrame> {
    given.find(|&side| side >= sides).map_or(Ok(()), |side| Err(BadFrame::Side { side, sides }))
}
