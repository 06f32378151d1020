//! A client's log of its moves, kept in the store in numbered chunks.
//!
//! The curves and the audit are worked out from it afterwards, so nothing reads the graph for
//! their sake while the run is timed.

use std::time::Duration;

use bytes::Bytes;
use prost::Message;

use crate::NodeId;
use crate::run::store::{Need, Writer};
use crate::run::{Run, RunError};

const CHUNK_BYTES: usize = 256 * 1024;
const PROBES: u32 = 16;

#[derive(Clone, PartialEq, Message)]
pub struct Chunk {
    #[prost(message, repeated, tag = "1")]
    pub moves: Vec<Move>,
    #[prost(message, repeated, tag = "2")]
    pub samples: Vec<Sample>,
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
}

pub fn nanos(time: Duration) -> u64 {
    time.as_nanos().try_into().unwrap_or(u64::MAX)
}

impl Journal {
    /// The journal that injected corruption goes to.
    pub fn outsider_id(run: &Run) -> u32 {
        run.settings().clients
    }

    pub fn add_move(
        &mut self,
        at: Duration,
        node: NodeId,
        value: &[u8],
        version: u64,
        read: Vec<u64>,
    ) {
        let entry =
            Move { nanos: nanos(at), node, value: Bytes::copy_from_slice(value), version, read };
        self.add(Chunk { moves: vec![entry], samples: Vec::new() });
    }

    pub fn add_sample(&mut self, at: Duration, operations: u64) {
        self.add(Chunk {
            moves: Vec::new(),
            samples: vec![Sample { nanos: nanos(at), operations }],
        });
    }

    fn add(&mut self, entries: Chunk) {
        self.open.extend(entries.encode_to_vec());
        if self.open.len() >= CHUNK_BYTES {
            self.close_chunk();
        }
    }

    /// Makes the entries so far available to [`oldest_chunk`](Self::oldest_chunk).
    pub fn close_chunk(&mut self) {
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

    pub async fn write_chunk(
        run: &Run,
        writer: u32,
        index: u32,
        chunk: Bytes,
    ) -> Result<(), RunError> {
        let key = run.keys.journal(writer, index);
        let version = Writer::new(0).fresh(&key, chunk)?;
        run.replicas().write(&key, &version, Need::Reachable).await.map(drop)
    }

    /// The chunks that `writer` has in the store, up to the first gap.
    pub async fn read_chunks(run: &Run, writer: u32, need: Need) -> Result<Vec<Bytes>, RunError> {
        let mut chunks = Vec::new();
        loop {
            let first = chunks.len() as u32;
            let keys: Vec<_> =
                (first..first + PROBES).map(|n| run.keys.journal(writer, n)).collect();
            let read = || run.replicas().read_many(keys.clone(), need);
            for copies in run.lab.briefly().retry(read).await? {
                match copies.newest() {
                    Some(newest) => chunks.push(newest.value.clone()),
                    None => return Ok(chunks),
                }
            }
        }
    }

    pub async fn count_chunks(run: &Run, writer: u32, need: Need) -> Result<u32, RunError> {
        Ok(Self::read_chunks(run, writer, need).await?.len() as u32)
    }
}
