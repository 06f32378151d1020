//! Scripted faults.

use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::Operation;
use crate::{ErrorCode, VectorClock};

pub type Hook = Box<dyn FnMut(&Call) -> Fault + Send>;

/// A data request as it arrives at a node, in any protocol.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Call<'a> {
    /// The id of the node.
    pub node: u16,
    /// What is asked.
    pub operation: Operation,
    /// The store; `metadata` for a bootstrap or a probe.
    pub store: &'a str,
    /// The key, or the first key of a getAll.
    pub key: &'a [u8],
    /// All the keys.
    pub keys: &'a [&'a [u8]],
    /// The value of a put, and otherwise empty.
    pub value: &'a [u8],
    /// The clock of a put or a delete, and otherwise empty.
    pub clock: &'a VectorClock,
}

/// What a node does with a request.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum Fault {
    /// Serve it at once.
    #[default]
    Serve,
    /// Serve it after this long, even if its sender has gone.
    Delay(Duration),
    /// Serve it once the gate opens, even if its sender has gone.
    Hold(Gate),
    /// Answer as if it had worked, without looking at the store: a write is lost, and a read finds
    /// nothing.
    Lose,
    /// Neither apply nor answer it. The connection stays open.
    Ignore,
    /// Close the connection without applying it.
    Close,
    /// Apply it, then close the connection in place of the reply.
    ApplyAndClose,
    /// Answer with this error, without applying it.
    Error(ErrorCode),
}

/// Holds requests until it is opened, and then stays open. Clones are the same gate.
#[derive(Clone, Debug, Default)]
pub struct Gate(CancellationToken);

impl Gate {
    /// A closed gate.
    pub fn new() -> Self {
        Self::default()
    }

    /// Lets every request through, those held and those to come.
    pub fn open(&self) {
        self.0.cancel();
    }

    /// Waits until the gate is open. A test can open a gate in its hook and wait for that here.
    pub async fn opened(&self) {
        self.0.cancelled().await;
    }
}
