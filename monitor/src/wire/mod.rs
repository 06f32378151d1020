//! The wire format, and the loop that moves frames over a connection.

mod field;
mod frame;
mod pump;
#[cfg(test)]
mod tests;

pub(crate) use frame::{Frame, Hello, Reply, Request, split_frame};
pub(crate) use pump::{Outbox, pump};

/// The longest frame, without its length prefix.
pub(crate) const MAX_FRAME: usize = 4 << 20;
/// The longest hello or reply. It keeps a stranger from being buffered.
pub(crate) const MAX_SHORT_FRAME: usize = 4 << 10;
/// The most sections, intents or announcements that a reporter puts into one frame.
pub(crate) const MAX_ITEMS: usize = 150_000;
/// The most attempts that one client may have open.
pub(crate) const MAX_OPEN_ATTEMPTS: usize = 1024;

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
    #[error("the peer speaks format {0}, not {FORMAT}", FORMAT = frame::FORMAT)]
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
