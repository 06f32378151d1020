//! How a connection can go wrong.

use super::limits::{FORMAT, MAX_OPEN_ATTEMPTS};

/// Why a frame cannot be accepted.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum BadFrame {
    #[error("a frame of {length} bytes exceeds the limit of {limit}")]
    TooLong { length: usize, limit: usize },
    #[error("a frame ends inside a field")]
    Short,
    #[error("a frame has {0} bytes after its last field")]
    Trailing(usize),
    #[error("the connection closed inside a frame")]
    Cut,
    #[error("unknown frame kind {0}")]
    Kind(u8),
    #[error("a frame has an invalid {0}")]
    Invalid(&'static str),
    #[error("the peer speaks format {0}, not {FORMAT}")]
    Format(u16),
    #[error("a connection must start with a greeting, and have only one")]
    Greeting,
    #[error("side {side} is out of range: an edge has {sides} sides")]
    Side { side: u8, sides: u8 },
    #[error("more than {MAX_OPEN_ATTEMPTS} attempts are open")]
    TooManyOpen,
}

/// Why a connection ended.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Ended {
    #[error("the peer closed the connection")]
    Closed,
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error(transparent)]
    BadFrame(#[from] BadFrame),
    #[error("the peer does not keep up: its queue is full")]
    Overflow,
    #[error("the peer did not answer in time")]
    Silent,
    #[error("a newer connection took over")]
    Replaced,
    #[error("rejected: {0}")]
    Rejected(String),
}
