//! Why the proxy could not do what it was asked.

use std::io;

use voldemort_proto::env::Address;

use crate::model::ParseError;

/// A failure of a [`Proxy`](crate::Proxy). Each message includes its cause.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum Error {
    #[error("cannot listen on {address}: {cause}")]
    Listen { address: Address, cause: io::Error },
    #[error("cannot resolve {address}: {cause}")]
    Resolve { address: Address, cause: io::Error },
    #[error("{0} is one of the proxy's own ports: it would relay to itself")]
    Loop(Address),
    #[error("there is no link `{name}`; the links are {}", known.join(", "))]
    UnknownLink { name: String, known: Vec<String> },
    #[error("there is already a link `{0}`")]
    DuplicateLink(String),
    #[error("the cluster needs {count} ports in a row, which do not fit from {first} on")]
    PortRange { first: u16, count: usize },
    #[error("the control API asks for no password, so it listens only on loopback, not on {0}")]
    ControlNotLoopback(Address),
    #[error(transparent)]
    Invalid(#[from] ParseError),
    #[error("cannot start the relay: {0}")]
    Start(io::Error),
    #[error("the proxy has stopped")]
    Stopped,
}

impl Error {
    /// Whether the request was at fault, rather than the host or the network.
    pub fn is_bad_input(&self) -> bool {
        match self {
            Self::PortRange { .. }
            | Self::ControlNotLoopback(_)
            | Self::Loop(_)
            | Self::UnknownLink { .. }
            | Self::DuplicateLink(_)
            | Self::Invalid(_) => true,
            Self::Listen { .. } | Self::Resolve { .. } | Self::Start(_) | Self::Stopped => false,
        }
    }
}
