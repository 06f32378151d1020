//! What can go wrong with an admin request.

use std::io;
use std::time::Duration;

use crate::env::Address;
use crate::error::in_place_of;
use crate::{ErrorCode, MetadataError, SerializerError};

/// A server makes a file of this name for each store.
pub const MAX_NAME: usize = 200;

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
    /// The definition is that of a view.
    #[error("{0:?} is a view, and a server takes views only from its stores.xml")]
    View(String),
    /// No client could use the key serializer.
    #[error("key-serializer: {0}")]
    KeySerializer(SerializerError),
    /// No client could use the value serializer.
    #[error("value-serializer: {0}")]
    ValueSerializer(SerializerError),
}

/// Why a request that a server would take is not sent.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Hazard {
    /// A view depends on the store.
    #[error(
        "the view {view:?} depends on store {store:?}, and a node cannot start with the one and \
         not the other; delete the view first"
    )]
    Viewed {
        /// The store's name.
        store: String,
        /// The view's name.
        view: String,
    },
    /// A view has no data of its own.
    #[error("{view:?} is a view and has no data of its own; the data is in store {target:?}")]
    View {
        /// The view's name.
        view: String,
        /// The store behind it.
        target: String,
    },
    /// Truncating a read-only store closes it until the node restarts.
    #[error("store {0:?} is read-only")]
    ReadOnly(String),
    /// The server keeps its own data under this name.
    #[error("{0:?} is Voldemort's own")]
    System(String),
}

/// A request that failed on one node.
#[derive(Debug, thiserror::Error)]
#[error("node {node} (admin port {address}{}): {cause}", in_place_of(.address, .advertised))]
#[non_exhaustive]
pub struct AdminError {
    /// The node's id.
    pub node: u16,
    /// The address that was dialled.
    pub address: Address,
    /// The admin address that the cluster gives for the node.
    pub advertised: Address,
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
    /// The request was not sent, since it would do harm.
    #[error("not sent: {0}")]
    Unsafe(Hazard),
    /// The request was not sent, since it failed on the node that was tried first.
    #[error("not sent, since it failed on node {after}")]
    Spared {
        /// That node's id.
        after: u16,
    },
    /// The node is taking partitions over, or the ring has changed since it was read.
    #[error(
        "the cluster is being rebalanced, and keys that are on the move would be missed; try again \
         when that has ended"
    )]
    Rebalancing,
    /// An earlier delete ended half way.
    #[error(
        "the node lists the store but has closed it, as after a delete that was cut short; restart \
         the node, and then delete the store"
    )]
    HalfDeleted,
    /// What the node sent could not be kept on this machine's disk.
    #[error("cannot sort its data in the folder for temporary files: {0}")]
    TemporaryFile(io::Error),
}

impl AdminError {
    /// Whether the node may have made the change all the same.
    pub fn may_have_applied(&self) -> bool {
        match self.cause {
            Cause::Unreachable(_)
            | Cause::Refused { .. }
            | Cause::Unsafe(_)
            | Cause::Spared { .. }
            | Cause::Rebalancing
            | Cause::HalfDeleted
            | Cause::TemporaryFile(_) => false,
            Cause::TimedOut(_) | Cause::Closed | Cause::BadReply(_) => true,
        }
    }
}
