//! What can go wrong, and what a caller may conclude from it.

use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use crate::env::Address;
use crate::frame::{FrameError, MAX_FRAME};
use crate::{ClockError, ErrorCode, MetadataError, SerializerError};

/// Why a call failed.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting is malformed or does not fit the cluster.
    #[error("{0}")]
    Config(String),
    /// No bootstrap address gave the cluster's metadata.
    #[error("cannot bootstrap: {}", join(.failures.iter().map(|(at, why)| format!("{at}: {why}")), "; "))]
    #[non_exhaustive]
    Bootstrap {
        /// Each address and its reason.
        failures: Vec<(Address, Cause)>,
    },
    /// The cluster has no such store.
    #[error("the cluster has no store {name:?}; it has {}", list_or_none(.known))]
    #[non_exhaustive]
    UnknownStore {
        /// The name asked for.
        name: String,
        /// The stores there are.
        known: Vec<String>,
    },
    /// The store's definition cannot be used.
    #[error("the store's definition in stores.xml cannot be used: {0}")]
    Metadata(#[from] MetadataError),
    /// The clock would damage the key. Nothing was sent.
    #[error(transparent)]
    Clock(#[from] ClockError),
    /// A key or value does not fit the store's serializer, or this client lacks that serializer.
    #[error(transparent)]
    Serializer(#[from] SerializerError),
    /// The request is more than a server reads. Nothing was sent.
    #[error("a request of {0} bytes is over the server's limit of {MAX_FRAME}")]
    TooLarge(usize),
    /// A replica already holds this version or a later one.
    #[error("obsolete version: node {node} holds this version of the key or a later one")]
    #[non_exhaustive]
    Obsolete {
        /// The replica that refused.
        node: u16,
        /// Whether another replica may have taken the write.
        may_have_landed: bool,
    },
    /// Too few replicas answered.
    #[error(transparent)]
    Quorum(Box<MissedQuorum>),
    /// The store of this name takes no writes. Nothing was sent.
    #[error("store {0:?} is read-only")]
    ReadOnly(String),
    /// An update met this many versions and has no resolver to merge them. Nothing was written.
    #[error("the key has {0} concurrent versions; merge them with a resolver, or put a new value")]
    Siblings(usize),
    /// The node with this id is taking keys over, which would undo a delete. Nothing was deleted.
    #[error("node {0} is rebalancing, which would undo the delete; try again when that has ended")]
    Rebalancing(u16),
}

impl Error {
    /// Whether a write lost to a version that somebody else wrote. Read again, then write.
    pub fn is_obsolete(&self) -> bool {
        matches!(self, Self::Obsolete { .. })
    }

    /// Whether some replica may hold the failed write. If not, it certainly changed nothing.
    pub fn may_have_landed(&self) -> bool {
        match self {
            Self::Obsolete { may_have_landed, .. } => *may_have_landed,
            Self::Quorum(missed) => missed.may_have_landed,
            _ => false,
        }
    }

    /// Whether the same call may succeed later, as after an outage or a timeout.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Bootstrap { failures } => failures.iter().any(|(_, cause)| cause.is_transient()),
            Self::Rebalancing(_) => true,
            _ => self.failures().iter().any(|failure| failure.cause.is_transient()),
        }
    }

    /// Adds what an earlier attempt at the same write may have done.
    pub(crate) fn or_landed(mut self, landed: bool) -> Self {
        match &mut self {
            Self::Obsolete { may_have_landed, .. } => *may_have_landed |= landed,
            Self::Quorum(missed) => missed.may_have_landed |= landed,
            _ => {}
        }
        self
    }

    /// Names the call that the caller made, in place of the request that failed within it.
    pub(crate) fn during(mut self, operation: &'static str) -> Self {
        if let Self::Quorum(missed) = &mut self {
            missed.operation = operation;
        }
        self
    }

    /// The nodes that made the call miss its quorum.
    pub fn failures(&self) -> &[NodeFailure] {
        match self {
            Self::Quorum(missed) => &missed.failures,
            _ => &[],
        }
    }
}

/// A call that too few replicas answered.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub struct MissedQuorum {
    /// The request, such as `get` or `put`.
    pub operation: &'static str,
    /// How many replicas had to answer.
    pub needed: usize,
    /// How many did. For a write that was never sent, how many were up.
    pub got: usize,
    /// How many zones had to answer and how many did, if that fell short.
    pub zones: Option<(usize, usize)>,
    /// The replicas that failed.
    pub failures: Vec<NodeFailure>,
    /// Whether some replica may hold the write.
    pub may_have_landed: bool,
}

impl fmt::Display for MissedQuorum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { operation, needed, got, .. } = self;
        let replicas = if *needed == 1 { "replica" } else { "replicas" };
        write!(f, "{operation} needed {needed} {replicas} and got {got}")?;
        if let Some((needed, got)) = self.zones {
            write!(f, ", needed {needed} zones and got {got}")?;
        }
        if self.may_have_landed {
            f.write_str(" (it may have landed)")?;
        }
        if self.failures.is_empty() {
            return f.write_str(": the key has no more replicas");
        }
        write!(f, ": {}", join(&self.failures, "; "))
    }
}

/// One node's part in a failure.
#[derive(Clone, Debug, thiserror::Error)]
#[error("node {id} at {address}{}: {cause}", in_place_of(.address, .advertised))]
#[non_exhaustive]
pub struct NodeFailure {
    /// The node's id.
    pub id: u16,
    /// The address that was dialled.
    pub address: Address,
    /// The address that the cluster gives for the node.
    pub advertised: Address,
    /// What happened.
    pub cause: Cause,
}

/// Why one request to one node failed.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Cause {
    /// No connection could be made.
    #[error("cannot connect: {0}")]
    Connect(Arc<io::Error>),
    /// The node stayed silent.
    #[error("timed out: no answer within {0:?}")]
    Timeout(Duration),
    /// The connection ended before the reply did.
    #[error("connection lost: {0}")]
    Lost(Arc<io::Error>),
    /// The reply is not what Voldemort sends.
    #[error("bad reply: {0}")]
    Protocol(String),
    /// The node answered with an error.
    #[error("{code}: {message}")]
    Server {
        /// The error's code.
        code: ErrorCode,
        /// The start of the server's text, without control characters.
        message: String,
    },
}

impl Cause {
    /// Whether the same request may succeed later.
    pub fn is_transient(&self) -> bool {
        const PASSING: [ErrorCode; 4] = [
            ErrorCode::TOO_FEW_NODES,
            ErrorCode::STORE_UNREACHABLE,
            ErrorCode::PROXY_UNREACHABLE,
            ErrorCode::QUOTA_EXCEEDED,
        ];
        match self {
            Self::Connect(_) | Self::Timeout(_) | Self::Lost(_) => true,
            Self::Protocol(_) => false,
            Self::Server { code, .. } => PASSING.contains(code),
        }
    }

    /// The code, if the node answered with an error.
    pub fn code(&self) -> Option<ErrorCode> {
        match self {
            Self::Server { code, .. } => Some(*code),
            _ => None,
        }
    }

    pub(crate) fn server(code: i32, text: &str) -> Self {
        let printable = |c: char| if c.is_control() { ' ' } else { c };
        Self::Server {
            code: ErrorCode(code),
            message: text.chars().take(300).map(printable).collect(),
        }
    }

    pub(crate) fn closed(when: &'static str) -> Self {
        io::Error::new(io::ErrorKind::UnexpectedEof, when).into()
    }

    pub(crate) fn protocol(problem: impl fmt::Display) -> Self {
        Self::Protocol(problem.to_string())
    }

    pub(crate) fn is_misrouted(&self) -> bool {
        self.code() == Some(ErrorCode::INVALID_METADATA)
    }
}

impl From<io::Error> for Cause {
    fn from(error: io::Error) -> Self {
        Self::Lost(Arc::new(error))
    }
}

impl From<FrameError> for Cause {
    fn from(error: FrameError) -> Self {
        match error {
            FrameError::Io(error) => error.into(),
            FrameError::Truncated => Self::closed("closed in the middle of the reply"),
            FrameError::Length(_) => Self::protocol(error),
        }
    }
}

/// Names the advertised address if another one was dialled.
pub(crate) fn in_place_of(dialled: &Address, advertised: &Address) -> String {
    if dialled == advertised { String::new() } else { format!(", advertised as {advertised}") }
}

fn join(items: impl IntoIterator<Item: ToString>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

fn list_or_none(names: &[String]) -> String {
    let names = names.iter().map(|name| name.escape_debug());
    if names.len() == 0 { "none".to_owned() } else { join(names, ", ") }
}
