//! What can go wrong with an admin request.

use std::io;
use std::time::Duration;

use super::MAX_NAME;
use crate::env::Address;
use crate::{ErrorCode, MetadataError};

/// A request that was sent to no node.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum InvalidRequest {
    /// A server could not use this name as the name of a file.
    #[error(
        "{0:?} cannot name a store: use 1 to {MAX_NAME} ASCII letters, digits, '_', '-' and '.', \
         and start with neither of the last two"
    )]
    Name(String),
    /// A server uses this name itself.
    #[error("{0:?} cannot name a store: Voldemort uses that name itself")]
    ReservedName(String),
    /// N is above the node count.
    #[error("{replicas} replicas do not fit on {nodes} nodes")]
    TooManyReplicas {
        /// N.
        replicas: usize,
        /// The node count.
        nodes: usize,
    },
    /// The definition contradicts itself.
    #[error(transparent)]
    Definition(#[from] MetadataError),
    /// The cluster has no node with this id.
    #[error("the cluster has no node {0}")]
    UnknownNode(u16),
}

/// A request that failed on one node.
#[derive(Debug, thiserror::Error)]
#[error("node {node} (admin port {address}): {cause}")]
#[non_exhaustive]
pub struct AdminError {
    /// The node's id.
    pub node: u16,
    /// The address that was dialled.
    pub address: Address,
    /// What happened.
    pub cause: Cause,
}

/// Why a request failed on a node.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Cause {
    /// No connection was made, or the port does not speak ad1. The request was not sent.
    #[error("cannot connect: {0}")]
    Unreachable(io::Error),
    /// The node answered with an error.
    #[error("{code}: {message}")]
    Refused {
        /// The error's number.
        code: ErrorCode,
        /// The node's own words.
        message: String,
    },
    /// The node stayed silent for this long.
    #[error("no answer within {0:?}")]
    TimedOut(Duration),
    /// The connection ended before the whole answer had come.
    #[error("the connection closed without a full answer; the node's log may say why")]
    Closed,
    /// The answer made no sense.
    #[error("bad reply: {0}")]
    BadReply(String),
}

impl AdminError {
    /// Whether the node may have made the change all the same.
    pub fn may_have_applied(&self) -> bool {
        match self.cause {
            Cause::Unreachable(_) | Cause::Refused { .. } => false,
            Cause::TimedOut(_) | Cause::Closed | Cause::BadReply(_) => true,
        }
    }
}
