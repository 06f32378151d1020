//! What can keep a stand-in from starting.

use std::io;

use crate::MetadataError;
use crate::env::Address;

/// Why a stand-in did not start.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StartError {
    /// A port could not be bound.
    #[error("cannot listen on {address}: {source}")]
    Listen {
        /// The address that was asked for.
        address: Address,
        /// The system's reason.
        source: io::Error,
    },
    /// The nodes' ports would run past 65535.
    #[error("{nodes} nodes need two ports each, which do not fit between {port} and 65535")]
    Ports {
        /// The first port.
        port: u16,
        /// How many nodes were asked for.
        nodes: usize,
    },
    /// The cluster has no node with this id.
    #[error("the cluster has no node {0}")]
    UnknownNode(u16),
    /// The nodes make no valid cluster.
    #[error(transparent)]
    Cluster(#[from] MetadataError),
}
