//! Voldemort's native protocols, vp0 to vp3, without I/O.
//!
//! The Java client speaks vp1 unless told otherwise. A native message has no outer length, so a
//! server or a proxy finds its end with a [`Scanner`] and then reads it with [`Request::decode`].

mod reply;
mod request;
mod scan;
pub(crate) mod wire;

pub use reply::replace_values;
pub use request::{Request, store_of};
pub use scan::Scanner;
pub use wire::{decode_clock, encode_clock};

/// Which native protocol a connection speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Version {
    /// The first one, also assumed when a connection opens with no handshake.
    Vp0,
    /// Adds a flag that asks the server to route.
    Vp1,
    /// Adds the route type.
    Vp2,
    /// Adds transforms, which only views use.
    Vp3,
}

impl Version {
    /// The version that a connection's first three bytes name.
    pub fn from_handshake(code: &[u8; 3]) -> Option<Self> {
        match code {
            b"vp0" => Some(Self::Vp0),
            b"vp1" => Some(Self::Vp1),
            b"vp2" => Some(Self::Vp2),
            b"vp3" => Some(Self::Vp3),
            _ => None,
        }
    }
}

/// What a data request asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    /// The versions of one key.
    Get,
    /// The versions of several keys.
    GetAll,
    /// Store one version.
    Put,
    /// Remove the versions that a clock covers.
    Delete,
    /// The clocks of one key.
    GetVersion,
}

impl Operation {
    /// The operation that a request's first byte names.
    pub fn from_opcode(opcode: u8) -> Option<Self> {
        match opcode {
            1 => Some(Self::Get),
            2 => Some(Self::Put),
            3 => Some(Self::Delete),
            4 => Some(Self::GetAll),
            10 => Some(Self::GetVersion),
            _ => None,
        }
    }
}

/// Why bytes are not a native message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Malformed {
    /// The first byte names no operation.
    #[error("unknown opcode {0}")]
    Opcode(u8),
    /// A length or a count is below zero.
    #[error("negative length {0}")]
    Length(i32),
    /// The bytes end inside the message.
    #[error("the message is cut short")]
    Truncated,
    /// Bytes are left after the message.
    #[error("bytes follow the end of the message")]
    Trailing,
    /// A clock repeats an id, or its counters are not as narrow as they can be.
    #[error("a clock repeats an id or has the wrong counter width")]
    Clock,
}
