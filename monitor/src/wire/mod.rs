//! The wire format, and the loop that moves frames over a connection.
//!
//! A frame is a `u32` length, then that many bytes: a `u8` kind and the fields. Numbers are
//! big-endian, and `u64` unless marked. An edge is two `u32`, and a side is a `u8`. A list or a UTF-8
//! text fills the rest of its frame. `time` is the client's wall clock in nanoseconds.
//!
//! | Kind | To the monitor | Fields |
//! |---|---|---|
//! | 1 | Hello | `VLMN`, format `u16` = 1, client `u32`, incarnation `u32`, dial, shard `u32`, shards `u32`, run token |
//! | 2 | Resume | time, list of the attempts still open |
//! | 3 | Announce | list of (edge, side, version) |
//! | 4 | Enter | attempt, time, stamp, list of (edge, side, n, seen) |
//! | 5 | Exit | attempt, time |
//! | 6 | Ask | request, list of (edge, side, version to write, version read) |
//! | 7 | Measured | a detection latency in nanoseconds |
//! | 8 | Ping | mark |
//!
//! | Kind | To the reporter | Fields |
//! |---|---|---|
//! | 129 | Welcome | generation |
//! | 130 | Rejected | reason |
//! | 131 | Notice | attempt |
//! | 132 | Detected | attempt, stamp |
//! | 133 | Granted | request |
//! | 134 | Stale | request, edge, announced version |
//! | 135 | Unannounced | request, edge |
//! | 136 | Pong | mark |
//!
//! A reporter sends Hello and waits for Welcome. Resume, Announce and the open attempts' Enter frames
//! follow. `dial` rises with each connection that an incarnation tries. A Pong confirms all frames
//! before its Ping.
//!
//! The monitor of an edge `(a, b)` among `M` is found as follows, with wrapping 64-bit arithmetic and
//! `K = 0x9e3779b97f4a7c15`:
//!
//! ```text
//! x = (a << 32 | b) * K
//! x = (x ^ x >> 32) * K
//! monitor = ((x >> 32) * M) >> 32
//! ```

mod error;
mod field;
mod frame;
mod limits;
mod pump;
#[cfg(test)]
mod tests;

pub(crate) use error::{BadFrame, Ended};
pub(crate) use field::Hello;
pub(crate) use frame::{Frame, Reply, Request, split_frame};
pub(crate) use limits::{MAX_FRAME, MAX_ITEMS, MAX_OPEN_ATTEMPTS, MAX_SHORT_FRAME};
pub(crate) use pump::{Outbox, pump};
