//! A departure from the legitimate states.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// One time that a run left the legitimate states.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Relapse {
    /// When the write or the change of the graph took effect.
    pub from_s: f64,
    /// When the states were legitimate again, if that was observed.
    pub until_s: Option<f64>,
    /// The node that was written, as the graph names it.
    pub node: Option<String>,
    /// Why.
    pub cause: RelapseCause,
    /// The number of the cvf, from 1, if one was the cause.
    pub cvf: Option<u64>,
    /// Whether that cvf rests on an order which clock skew could reverse.
    pub close: bool,
}

/// What made a run leave the legitimate states.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RelapseCause {
    /// A cvf on a stale read.
    StaleReplica,
    /// A cvf on a read that was overtaken.
    Overtaken,
    /// An injected fault, or a move whose reads that fault overtook.
    Fault,
    /// A move that the rules allow in the true state, so the program is wrong.
    Program,
    /// The journals cannot tell.
    Unknown,
}

impl Relapse {
    pub(super) fn at(time: Duration, cause: RelapseCause) -> Self {
        let from_s = time.as_secs_f64();
        Self { from_s, until_s: None, node: None, cause, cvf: None, close: false }
    }
}
