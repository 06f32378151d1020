//! A reporter's state, and what each call and each reply does to it. No I/O.

use std::collections::BTreeMap;
use std::time::Duration;

use smallvec::SmallVec;
use voldemort_proto::env::Env;

use super::ReporterStats;
use super::link::Link;
use crate::report::Announcement;
use crate::wire::{BadFrame, Ended, MAX_ITEMS, MAX_OPEN_ATTEMPTS, Outbox, Reply, Request};
use crate::{Answer, Edge, Intent, Notice, OwnNode, Refusal, Section, nanos, shard_of};

type Shards = SmallVec<[usize; 4]>;

#[derive(Debug)]
struct OpenAttempt {
    attempt: u64,
    time: u64,
    stamp: u64,
    /// Sorted by shard.
    sections: SmallVec<[Section; 4]>,
    /// The shards that have not been sent this attempt yet.
    unsent: Shards,
}

impl OpenAttempt {
    fn frame<'a>(&self, sections: &'a [Section]) -> Request<'a> {
        let Self { attempt, time, stamp, .. } = *self;
        Request::Enter { attempt, time, stamp, sections: sections.into() }
    }
}

#[derive(Debug)]
struct Pending {
    /// The shards that have yet to grant.
    waiting: Shards,
    answer: Option<Answer>,
}

#[derive(Debug, Default)]
pub(super) struct State {
    pub links: Vec<Link>,
    pub stats: ReporterStats,
    pub kept_notices: Option<Vec<Notice>>,
    pub highest_noticed: Option<u64>,
    open: BTreeMap<u64, OpenAttempt>,
    /// Each own node's highest announced or written version.
    versions: BTreeMap<u32, u64>,
    /// Each own node's neighbours in other clients.
    neighbours: BTreeMap<u32, Vec<u32>>,
    pending: BTreeMap<u64, Pending>,
    requests: u64,
}

/// Splits `items`, which are sorted by shard, into each shard's share.
fn by_shard<T>(
    items: &[T],
    shards: usize,
    edge: fn(&T) -> Edge,
) -> impl Iterator<Item = (usize, &[T])> {
    let shard = move |item: &T| shard_of(edge(item), shards as u32) as usize;
    items.chunk_by(move |a, b| shard(a) == shard(b)).map(move |share| (shard(&share[0]), share))
}

impl State {
    pub fn new(shards: u32, keeps_notices: bool) -> Self {
        Self {
            links: (0..shards).map(|_| Link::default()).collect(),
            kept_notices: keeps_notices.then(Vec::new),
            ..Self::default()
        }
    }

    fn shard(&self, edge: Edge) -> usize {
        shard_of(edge, self.links.len() as u32) as usize
    }

    pub fn enter(&mut self, env: &Env, attempt: u64, sections: &[Section]) {
        self.exit(env, attempt);
        let mut open = OpenAttempt {
            attempt,
            time: nanos(env.unix_time()),
            stamp: nanos(env.now()),
            sections: sections.into(),
            unsent: Shards::new(),
        };
        open.sections.sort_by_key(|section| self.shard(section.edge));
        let allowed = self.open.len() < MAX_OPEN_ATTEMPTS && sections.len() <= MAX_ITEMS;
        for (shard, share) in by_shard(&open.sections, self.links.len(), |section| section.edge) {
            let link = &mut self.links[shard];
            if !allowed {
                link.stats.dropped += 1;
            } else if link.outbox.is_some() {
                link.send(&open.frame(share));
            } else {
                open.unsent.push(shard);
            }
        }
        if allowed {
            self.open.insert(attempt, open);
        }
    }

    pub fn exit(&mut self, env: &Env, attempt: u64) {
        let Some(open) = self.open.remove(&attempt) else { return };
        let frame = Request::Exit { attempt, time: nanos(env.unix_time()) };
        for (shard, _) in by_shard(&open.sections, self.links.len(), |section| section.edge) {
            self.links[shard].send(&frame);
        }
        open.unsent.iter().for_each(|&shard| self.links[shard].stats.dropped += 1);
    }

    pub fn raise(&mut self, node: u32, version: u64) {
        let highest = self.versions.entry(node).or_default();
        *highest = version.max(*highest);
    }

    pub fn own(&mut self, nodes: Vec<OwnNode>) {
        let ids: Vec<u32> = nodes.iter().map(|node| node.id).collect();
        for node in nodes {
            self.raise(node.id, node.version);
            self.neighbours.insert(node.id, node.foreign_neighbours);
        }
        (0..self.links.len()).for_each(|shard| self.announce(shard, &ids));
    }

    fn announce(&mut self, shard: usize, nodes: &[u32]) {
        let mut versions = Vec::new();
        for &node in nodes {
            let version = self.versions[&node];
            for &other in &self.neighbours[&node] {
                let edge = (node.min(other), node.max(other));
                let side = u8::from(node > other);
                if self.shard(edge) == shard {
                    versions.push(Announcement { edge, side, version });
                }
            }
        }
        for part in versions.chunks(MAX_ITEMS) {
            self.links[shard].send_state(&Request::Announce { versions: part.into() });
        }
    }

    /// Sends the intents, and returns the number under which the answer will be filed.
    pub fn ask(&mut self, intents: &[Intent]) -> u64 {
        // Recorded before anything is sent: a monitor that restarts after granting this request
        // must learn of it from our next announcement.
        for &Intent { edge, side, write, .. } in intents {
            self.raise(if side == 0 { edge.0 } else { edge.1 }, write);
        }
        let mut intents = SmallVec::<[Intent; 8]>::from(intents);
        intents.sort_by_key(|intent| self.shard(intent.edge));
        let shards = self.links.len();
        let shares = || by_shard(&intents, shards, |intent| intent.edge);
        self.requests += 1;
        let request = self.requests;

        // Asking only some monitors would hold up neighbours for a write that cannot happen.
        let sent = intents.len() <= MAX_ITEMS
            && shares().all(|(shard, _)| self.links[shard].outbox.is_some())
            && shares().all(|(shard, share)| {
                self.links[shard].send(&Request::Ask { request, intents: share.into() })
            });
        let waiting: Shards = shares().map(|(shard, _)| shard).collect();
        let answer = if sent {
            waiting.is_empty().then_some(Answer::Granted)
        } else {
            Some(Answer::NoAnswer)
        };
        self.pending.insert(request, Pending { waiting, answer });
        request
    }

    pub fn answer(&self, request: u64) -> Option<Answer> {
        self.pending.get(&request)?.answer
    }

    pub fn retire(&mut self, request: u64, answer: Answer) {
        self.pending.remove(&request);
        *match answer {
            Answer::Granted => &mut self.stats.granted,
            Answer::Refused(Refusal::Stale { .. }) => &mut self.stats.refused_stale,
            Answer::Refused(Refusal::Unannounced { .. }) => &mut self.stats.refused_unannounced,
            Answer::NoAnswer => &mut self.stats.unanswered,
        } += 1;
    }

    /// Ends the shard's connection or try, and returns the number of the next.
    pub fn disconnect(&mut self, shard: usize) -> u64 {
        for pending in self.pending.values_mut().filter(|pending| pending.waiting.contains(&shard))
        {
            pending.answer.get_or_insert(Answer::NoAnswer);
        }
        let link = &mut self.links[shard];
        if link.outbox.take().is_some() {
            link.stats.losses += 1;
            link.stats.unconfirmed += link.queued - link.settled;
            link.settled = link.queued;
        }
        link.dial += 1;
        link.dial
    }

    pub fn handle(
        &mut self,
        env: &Env,
        shard: usize,
        outbox: &Outbox,
        reply: Reply,
    ) -> Result<(), Ended> {
        let link = &mut self.links[shard];
        match (link.outbox.is_some(), reply) {
            (_, Reply::Rejected { reason }) => return Err(Ended::Rejected(reason)),
            (false, Reply::Welcome { generation }) if generation < link.generation => {
                return Err(Ended::Rejected(format!(
                    "the monitor is of generation {generation}, and {} has replaced it",
                    link.generation
                )));
            }
            (false, Reply::Welcome { generation }) => {
                link.generation = generation;
                link.outbox = Some(outbox.clone());
                link.stats.connections += 1;
                self.resume(env, shard);
            }
            (false, _) | (true, Reply::Welcome { .. }) => return Err(BadFrame::Greeting.into()),
            (true, Reply::Notice { attempt }) => self.notice(env, attempt, false),
            (true, Reply::Detected { attempt, stamp }) => {
                let nanos = nanos(env.now()).saturating_sub(stamp);
                link.send(&Request::Measured { nanos });
                self.stats.detection.record(Duration::from_nanos(nanos));
                self.notice(env, attempt, true);
            }
            (true, Reply::Granted { request }) => self.settle(request, shard, None),
            (true, Reply::Stale { request, edge, announced }) => {
                self.settle(request, shard, Some(Refusal::Stale { edge, announced }));
            }
            (true, Reply::Unannounced { request, edge }) => {
                self.settle(request, shard, Some(Refusal::Unannounced { edge }));
            }
            (true, Reply::Pong { mark }) => link.settled = mark.clamp(link.settled, link.queued),
        }
        Ok(())
    }

    /// Tells a monitor all that it may have missed or forgotten, ahead of any other frame.
    fn resume(&mut self, env: &Env, shard: usize) {
        let open = self.open.keys().copied().collect();
        self.links[shard].send_state(&Request::Resume { time: nanos(env.unix_time()), open });
        self.announce(shard, &self.neighbours.keys().copied().collect::<Vec<_>>());
        for open in self.open.values_mut() {
            open.unsent.retain(|unsent| *unsent != shard);
            let mut shares = by_shard(&open.sections, self.links.len(), |section| section.edge);
            if let Some((_, share)) = shares.find(|share| share.0 == shard) {
                self.links[shard].send_state(&open.frame(share));
            }
        }
    }

    fn notice(&mut self, env: &Env, attempt: u64, is_detection: bool) {
        if let Some(kept) = &mut self.kept_notices {
            kept.push(Notice { attempt, at: env.now(), is_detection });
        }
        self.stats.notices += 1;
        self.stats.late_notices += u64::from(!self.open.contains_key(&attempt));
        self.highest_noticed = self.highest_noticed.max(Some(attempt));
    }

    /// Files one monitor's reply. Numbers are never reused, so that of an abandoned request
    /// matches nothing.
    fn settle(&mut self, request: u64, shard: usize, refusal: Option<Refusal>) {
        let Some(pending) = self.pending.get_mut(&request) else { return };
        pending.waiting.retain(|waiting| *waiting != shard);
        let granted = pending.waiting.is_empty().then_some(Answer::Granted);
        pending.answer = pending.answer.or(refusal.map(Answer::Refused)).or(granted);
    }
}
