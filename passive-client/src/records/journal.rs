//! A client's log of its moves, kept in the store in numbered chunks.
//!
//! The curves, the cvfs and the audit are worked out from it afterwards, so nothing reads the graph for
//! their sake while the run is timed.

use std::sync::LazyLock;
use std::time::Duration;

use bytes::Bytes;
use prost::Message;
use voldemort_proto::env::Env;

use crate::NodeId;

const CHUNK_BYTES: usize = 256 * 1024;
/// What the moves read comes on top of that, up to this size. It thus adds no request to a run.
const MOST_CHUNK_BYTES: usize = 32 * CHUNK_BYTES;

#[derive(Clone, PartialEq, Message)]
pub struct Chunk {
    #[prost(message, repeated, tag = "1")]
    pub moves: Vec<Move>,
    #[prost(message, repeated, tag = "2")]
    pub samples: Vec<Sample>,
    /// This and the next are in the journal of faults only.
    #[prost(message, repeated, tag = "3")]
    pub strikes: Vec<StrikeEntry>,
    /// Each node's first state, if the run was given those.
    #[prost(bytes = "bytes", repeated, tag = "4")]
    pub first_states: Vec<Bytes>,
    #[prost(message, repeated, tag = "5")]
    pub alarms: Vec<Alarm>,
    #[prost(message, optional, tag = "6")]
    pub clock: Option<ClockStart>,
    /// This and the next are kept under `trace` only.
    #[prost(message, repeated, tag = "7")]
    pub sections: Vec<SectionEntry>,
    #[prost(message, repeated, tag = "8")]
    pub notices: Vec<NoticeEntry>,
}

/// When the client's clock read zero, on the monotonic clock of its process.
#[derive(Clone, Copy, PartialEq, Message)]
pub struct ClockStart {
    /// Equal for the clients that share that clock, as all do in virtual time.
    #[prost(fixed64, tag = "1")]
    pub process: u64,
    #[prost(uint64, tag = "2")]
    pub nanos: u64,
}

/// A visit that took locks.
#[derive(Clone, Copy, PartialEq, Message)]
pub struct SectionEntry {
    #[prost(uint32, tag = "1")]
    pub node: NodeId,
    /// The monitors know it by the numbers from this one to just before the next.
    #[prost(uint64, tag = "2")]
    pub first_attempt: u64,
    #[prost(uint64, tag = "3")]
    pub next_attempt: u64,
    #[prost(uint64, tag = "4")]
    pub entered_nanos: u64,
    #[prost(uint64, tag = "5")]
    pub left_nanos: u64,
    #[prost(bool, tag = "6")]
    pub is_aborted: bool,
}

/// A monitor's notice of a conflict between two sections.
#[derive(Clone, Copy, PartialEq, Message)]
pub struct NoticeEntry {
    #[prost(uint64, tag = "1")]
    pub attempt: u64,
    #[prost(uint64, tag = "2")]
    pub nanos: u64,
}

/// A monitor's notice for an interval in which one term of a predicate held.
#[derive(Clone, Copy, PartialEq, Message)]
pub struct Alarm {
    #[prost(uint32, tag = "1")]
    pub predicate: u32,
    #[prost(uint32, tag = "2")]
    pub term: u32,
    /// The version of the node with which the interval began.
    #[prost(uint64, tag = "3")]
    pub version: u64,
    #[prost(uint64, tag = "4")]
    pub reported_nanos: u64,
    #[prost(uint64, tag = "5")]
    pub noticed_nanos: u64,
    /// Whether this interval was the last of its conjunction to reach the monitor.
    #[prost(bool, tag = "6")]
    pub is_detection: bool,
}

/// One time that a fault struck.
#[derive(Clone, PartialEq, Message)]
pub struct StrikeEntry {
    #[prost(uint32, tag = "1")]
    pub fault: u32,
    #[prost(uint32, tag = "2")]
    pub strike: u32,
    #[prost(uint64, tag = "3")]
    pub began_nanos: u64,
    #[prost(uint64, tag = "4")]
    pub ended_nanos: u64,
    #[prost(uint32, repeated, tag = "5")]
    pub nodes_hit: Vec<NodeId>,
    /// For the first strike of a steady fault, how long that lasts.
    #[prost(uint64, optional, tag = "6")]
    pub steady_nanos: Option<u64>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Move {
    /// The run's time when the write was acknowledged.
    #[prost(uint64, tag = "1")]
    pub nanos: u64,
    #[prost(uint32, tag = "2")]
    pub node: NodeId,
    #[prost(bytes = "bytes", tag = "3")]
    pub value: Bytes,
    #[prost(uint64, tag = "4")]
    pub version: u64,
    /// Under `audit`, the version read of each neighbour, in ascending order.
    #[prost(uint64, repeated, tag = "5")]
    pub read: Vec<u64>,
    /// In the paper's engine.
    #[prost(message, optional, boxed, tag = "6")]
    pub reading: Option<Box<Reading>>,
    /// Under `trace` and in a run with faults, the node's own state as read.
    #[prost(bytes = "bytes", tag = "14")]
    pub old: Bytes,
    /// Likewise, the state read of each neighbour.
    #[prost(bytes = "bytes", repeated, tag = "15")]
    pub read_states: Vec<Bytes>,
}

impl Move {
    /// A read of this version, or of a later one, saw the move.
    pub fn first_version(&self) -> u64 {
        self.reading.as_ref().and_then(|reading| reading.first_try).unwrap_or(self.version)
    }
}

/// What a move read and when, from which its place among the writes follows.
#[derive(Clone, PartialEq, Message)]
pub struct Reading {
    /// Of the node itself, and then of each neighbour.
    #[prost(uint64, repeated, tag = "1")]
    pub versions: Vec<u64>,
    /// How long before the acknowledgement each read began, the last ended, and the put was sent.
    #[prost(uint64, repeated, tag = "2")]
    pub marks: Vec<u64>,
    /// How many changes of the graph the client had followed.
    #[prost(uint32, tag = "3")]
    pub graph_changes: u32,
    /// Only if the graph can change.
    #[prost(uint32, repeated, tag = "4")]
    pub neighbours: Vec<NodeId>,
    /// If the put had to be repeated under a higher version, the version that it had at first.
    #[prost(uint64, optional, tag = "5")]
    pub first_try: Option<u64>,
}

/// How many gets and puts the client had completed by some time.
#[derive(Clone, Copy, PartialEq, Message)]
pub struct Sample {
    #[prost(uint64, tag = "1")]
    pub nanos: u64,
    #[prost(uint64, tag = "2")]
    pub operations: u64,
}

/// The entries that are not in the store yet. Protobuf messages join by concatenation.
#[derive(Debug, Default)]
pub struct Journal {
    full: Vec<Bytes>,
    open: Vec<u8>,
    /// The bytes of `open` that count towards [`CHUNK_BYTES`].
    counted: usize,
}

pub fn nanos(time: Duration) -> u64 {
    time.as_nanos().try_into().unwrap_or(u64::MAX)
}

impl Journal {
    pub fn add_move(&mut self, write: Move) {
        let mut entries = Chunk { moves: vec![write], ..Chunk::default() };
        let reading = entries.moves[0].reading.take();
        let counted = entries.encoded_len();
        entries.moves[0].reading = reading;
        self.add_counting(&entries, counted);
    }

    /// `nanos` is when the run's clock read zero, on this process's monotonic clock.
    pub fn add_clock_start(&mut self, nanos: u64) {
        static PROCESS: LazyLock<u64> = LazyLock::new(|| Env::real().unique());
        let clock = Some(ClockStart { process: *PROCESS, nanos });
        self.add_counting(&Chunk { clock, ..Chunk::default() }, 0);
    }

    pub fn add_section(&mut self, section: SectionEntry, notices: Vec<NoticeEntry>) {
        self.add_counting(&Chunk { sections: vec![section], notices, ..Chunk::default() }, 0);
    }

    pub fn add_sample(&mut self, at: Duration, operations: u64) {
        self.add(Chunk {
            samples: vec![Sample { nanos: nanos(at), operations }],
            ..Chunk::default()
        });
    }

    pub fn add_alarm(&mut self, alarm: Alarm) {
        self.add(Chunk { alarms: vec![alarm], ..Chunk::default() });
    }

    pub fn add_strike(&mut self, strike: StrikeEntry) {
        self.add(Chunk { strikes: vec![strike], ..Chunk::default() });
    }

    pub fn add_first_state(&mut self, state: Bytes) {
        self.add(Chunk { first_states: vec![state], ..Chunk::default() });
    }

    fn add(&mut self, entries: Chunk) {
        self.add_counting(&entries, entries.encoded_len());
    }

    fn add_counting(&mut self, entries: &Chunk, counted: usize) {
        self.open.extend(entries.encode_to_vec());
        self.counted += counted;
        if self.counted >= CHUNK_BYTES || self.open.len() >= MOST_CHUNK_BYTES {
            self.close_chunk();
        }
    }

    /// Makes the entries so far available to [`oldest_chunk`](Self::oldest_chunk).
    pub fn close_chunk(&mut self) {
        self.counted = 0;
        if !self.open.is_empty() {
            self.full.push(std::mem::take(&mut self.open).into());
        }
    }

    pub fn oldest_chunk(&self) -> Option<Bytes> {
        self.full.first().cloned()
    }

    pub fn drop_oldest_chunk(&mut self) {
        self.full.remove(0);
    }
}
