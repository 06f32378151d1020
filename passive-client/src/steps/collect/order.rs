//! A run's writes in the order in which they took effect, and the write that each read saw.
//!
//! A write takes effect when it lands on its first replica. No client sees that moment, so it is
//! taken to be halfway through the put, and never later than a read that saw the write.

use std::collections::HashMap;
use std::time::Duration;

use passive_program::{Stored, Value};

use crate::records::{Chunk, Move, Reading, Version, nanos};
use crate::{Graph, NodeId};

/// Nanoseconds on the run's clock, with the clocks of one process brought into line.
pub type Moment = i64;

pub fn since_start(moment: Moment) -> Duration {
    Duration::from_nanos(moment.try_into().unwrap_or(0))
}

/// How one writer's clock stands to the others.
#[derive(Clone, Copy, Default)]
pub struct Alignment {
    /// Writers in one process have no skew between them. `None` for the faults.
    process: Option<u64>,
    shift: i64,
}

pub struct Write<'a> {
    pub entry: &'a Move,
    /// `None` for an injected fault.
    pub client: Option<u32>,
    pub clock: Alignment,
    pub landed: Moment,
}

/// One read on which a move rested.
pub struct Read<'a> {
    pub node: NodeId,
    pub version: u64,
    pub began: Moment,
    pub ended: Moment,
    /// The write that it saw; `None` for the first state or a missing record.
    pub seen: Option<usize>,
    pub state: Stored<'a>,
}

/// What the order is worked out from.
#[derive(Clone, Copy)]
pub struct Sources<'a> {
    pub clients: &'a [(u32, Chunk)],
    pub faults: &'a Chunk,
    pub first_states: &'a [Value],
    /// Joins each node to those that it reads at the start.
    pub reach: &'a Graph,
    pub changes_graph: bool,
    /// Whether a put waits for more than one replica.
    pub waits_for_replicas: bool,
    /// The most by which the clocks of two processes differ.
    pub skew: Duration,
}

pub struct Order<'a> {
    pub sources: Sources<'a>,
    /// By node, and for each node by version.
    pub writes: Vec<Write<'a>>,
    /// Places in `writes`, in the order of their effect.
    pub in_effect: Vec<usize>,
    /// Where each node's writes begin.
    starts: Vec<usize>,
}

impl Alignment {
    /// One for each of `clients`. A client's clock starts when it hears of the start, so within
    /// a process they all follow the one that heard last.
    pub fn of_all(clients: &[(u32, Chunk)]) -> Vec<Self> {
        let mut last_start = HashMap::<u64, u64>::new();
        for start in clients.iter().filter_map(|(_, journal)| journal.clock) {
            let last = last_start.entry(start.process).or_default();
            *last = start.nanos.max(*last);
        }
        let alignments = clients.iter().map(|(_, journal)| match journal.clock {
            Some(start) => Self {
                process: Some(start.process),
                shift: -((last_start[&start.process] - start.nanos) as i64),
            },
            None => Self::default(),
        });
        alignments.collect()
    }

    pub fn moment(self, nanos: u64) -> Moment {
        self.shift.saturating_add_unsigned(nanos)
    }
}

impl Write<'_> {
    pub fn acknowledged(&self) -> Moment {
        self.clock.moment(self.entry.nanos)
    }

    fn before_acknowledged(&self, nanos: u64) -> Moment {
        self.acknowledged().saturating_sub_unsigned(nanos)
    }
}

impl<'a> Order<'a> {
    pub fn of(sources: Sources<'a>) -> Self {
        let mut writes = Vec::new();
        let clocks = Alignment::of_all(sources.clients);
        for ((client, journal), clock) in sources.clients.iter().zip(clocks) {
            for entry in &journal.moves {
                let lead = entry.reading.as_ref().map_or(0, |it| sources.lead_of_landing(it));
                let landed = clock.moment(entry.nanos).saturating_sub_unsigned(lead);
                writes.push(Write { entry, client: Some(*client), clock, landed });
            }
        }
        for entry in &sources.faults.moves {
            let clock = Alignment::default();
            writes.push(Write { entry, client: None, clock, landed: clock.moment(entry.nanos) });
        }
        // A fault leaves the owner's counter as it was, and beats the write that had it.
        writes.sort_by_key(|it| (it.entry.node, it.entry.version, it.client.is_none()));
        let nodes = 0..=sources.first_states.len() as NodeId;
        let starts = nodes.map(|node| writes.partition_point(|it| it.entry.node < node)).collect();
        let mut order = Self { sources, writes, in_effect: Vec::new(), starts };
        order.sort();
        order
    }

    fn sort(&mut self) {
        let mut landed: Vec<_> = self.writes.iter().map(|write| write.landed).collect();
        for read in self.writes.iter().flat_map(|write| self.reads(write)) {
            if let Some(seen) = read.seen {
                landed[seen] = landed[seen].min(read.ended);
            }
        }
        let mut by_time: Vec<_> = (0..self.writes.len()).collect();
        by_time.sort_by_key(|&at| (landed[at], self.writes[at].client));

        // Where the clocks put a write after one that rests on it, the clocks are wrong.
        let mut is_met = vec![false; self.writes.len()];
        let mut stack: Vec<_> = by_time.into_iter().rev().map(|at| (at, false)).collect();
        let mut in_effect = Vec::with_capacity(self.writes.len());
        while let Some((at, has_its_causes)) = stack.pop() {
            if has_its_causes {
                in_effect.push(at);
            } else if !std::mem::replace(&mut is_met[at], true) {
                let write = &self.writes[at];
                let earlier =
                    at.checked_sub(1).filter(|&it| self.writes[it].entry.node == write.entry.node);
                let causes = self.reads(write).filter_map(|read| read.seen).chain(earlier);
                stack.push((at, true));
                stack.extend(causes.filter(|&cause| !is_met[cause]).map(|cause| (cause, false)));
            }
        }
        let mut next = Moment::MAX;
        for &at in in_effect.iter().rev() {
            next = next.min(landed[at]);
            self.writes[at].landed = next;
        }
        self.in_effect = in_effect;
    }

    /// The writes of `node`, by version.
    pub fn writes_of(&self, node: NodeId) -> &[Write<'a>] {
        &self.writes[self.starts[node as usize]..self.starts[node as usize + 1]]
    }

    /// The other nodes that a move read, in ascending order.
    pub fn neighbours(&self, write: &Write<'a>) -> &'a [NodeId] {
        match &write.entry.reading {
            Some(reading) if self.sources.changes_graph => &reading.neighbours,
            _ => self.sources.reach.neighbours(write.entry.node),
        }
    }

    /// The move's own node first. There are none if the journal does not have them.
    pub fn reads(&self, write: &Write<'a>) -> impl Iterator<Item = Read<'a>> {
        let entry = write.entry;
        let (versions, marks) = match &entry.reading {
            Some(reading) => (&reading.versions[..], &reading.marks[..]),
            None => Default::default(),
        };
        let nodes = [entry.node].into_iter().chain(self.neighbours(write).iter().copied());
        let reads = nodes.zip(versions).zip(marks.windows(2)).enumerate();
        reads.map(move |(place, ((node, &version), marks))| {
            let logged = match place.checked_sub(1) {
                None => (!entry.old.is_empty()).then_some(&entry.old[..]),
                Some(neighbour) => entry.read_states.get(neighbour).map(|state| &state[..]),
            };
            let ended = write.before_acknowledged(marks[1]);
            let seen = self.seen(node, version, logged, ended);
            let written = match seen {
                Some(seen) => &self.writes[seen].entry.value[..],
                None => &self.sources.first_states[node as usize][..],
            };
            let state = (version > 0).then_some(logged.unwrap_or(written));
            Read { node, version, began: write.before_acknowledged(marks[0]), ended, seen, state }
        })
    }

    /// A fault has no version of its own, so only the state that was read can point to it.
    fn seen(&self, node: NodeId, version: u64, state: Stored<'_>, by: Moment) -> Option<usize> {
        let writes = self.writes_of(node);
        let no_newer =
            &writes[..writes.partition_point(|write| write.entry.first_version() <= version)];
        let by = by.saturating_add_unsigned(nanos(self.sources.skew));
        let place = no_newer.iter().rposition(|write| {
            write.client.is_some()
                || (state == Some(&write.entry.value[..]) && write.acknowledged() <= by)
        });
        Some(self.starts[node as usize] + place?)
    }

    /// When a move first read a write that no journal has, because its client never learnt that
    /// it had landed.
    pub fn first_unjournaled_read(&self) -> Option<Moment> {
        let reads = self.writes.iter().flat_map(|write| self.reads(write));
        let is_unjournaled = |read: &Read<'_>| {
            let seen = read.seen.map(|seen| self.writes[seen].entry.version);
            read.version > seen.unwrap_or(Version::LOADED.counter)
        };
        reads.filter(is_unjournaled).map(|read| read.began).min()
    }

    /// The most by which the clocks of two writers differ, if they can differ at all.
    pub fn skew_between(&self, a: &Write<'_>, b: &Write<'_>) -> Option<i64> {
        (a.clock.process != b.clock.process).then(|| nanos(self.sources.skew) as i64)
    }
}

impl Sources<'_> {
    /// How long before its acknowledgement a write landed.
    fn lead_of_landing(&self, reading: &Reading) -> u64 {
        let [.., reads_ended, sent] = reading.marks[..] else { return 0 };
        // Such a put outlasts the first replica's answer. The read of the version before it does not.
        let round_trip =
            if self.waits_for_replicas { sent.min(reads_ended.saturating_sub(sent)) } else { sent };
        sent - round_trip / 2
    }
}
