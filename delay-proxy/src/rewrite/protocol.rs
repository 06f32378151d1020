//! What a request means for the metadata, in each of Voldemort's protocols.

use voldemort_proto::frame::kind;
use voldemort_proto::native::{self, Operation, Version};

use super::directory::Directory;
use super::framing::Framer;
use super::protobuf;

pub(super) const METADATA_STORE: &[u8] = b"metadata";
pub(super) const CLUSTER_KEY: &[u8] = b"cluster.xml";

/// Voldemort's general error, which no client takes as a reason to try again.
const REFUSED: i16 = 1;
const REASON: &str = "the delay proxy refuses this request: its cluster.xml holds the proxy's own \
    addresses, at which the servers would then try to listen. Put the servers' addresses back; \
    `meta get cluster.xml` prints them";

/// The admin requests that store a `cluster.xml`, each with the field of its reply's error.
const ADMIN_WRITES: [(i32, u8); 4] = [
    (1, 1),  // UPDATE_METADATA
    (7, 5),  // INITIATE_REBALANCE_NODE
    (24, 1), // REBALANCE_STATE_CHANGE
    (32, 1), // UPDATE_METADATA_PAIR
];
/// The first field of an admin stream's item that goes into the metadata store.
const ITEM_FOR_METADATA: &[u8] = b"\x0a\x08metadata";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Protocol {
    Protobuf,
    Admin,
    Native(Version),
}

impl Protocol {
    pub fn of_handshake(code: &[u8; 3]) -> Option<Self> {
        match code {
            b"pb0" => Some(Self::Protobuf),
            b"ad1" => Some(Self::Admin),
            _ => Version::from_handshake(code).map(Self::Native),
        }
    }

    pub fn request_framer(self) -> Framer {
        match self {
            Self::Protobuf | Self::Admin => Framer::length_prefixed(),
            Self::Native(version) => Framer::Native(native::Scanner::request(version)),
        }
    }

    /// Whether the start of a request already shows that it is for a store of users' data.
    pub fn is_for_data(self, start: &[u8]) -> bool {
        let store = match self {
            Self::Protobuf => protobuf::store_of(start),
            Self::Native(_) => native::store_of(start),
            Self::Admin => None,
        };
        store.is_some_and(|store| store != METADATA_STORE)
    }

    /// The error to answer with, if this request would store the proxy's addresses. It must not be
    /// [for data](Self::is_for_data).
    pub fn refusal(self, request: &[u8], directory: &Directory) -> Option<Vec<u8>> {
        let reply = match self {
            Self::Protobuf if protobuf::kind_of(request) == Some(kind::PUT) => {
                protobuf::error_reply(1, REFUSED, REASON)
            }
            Self::Native(_) if Operation::from_opcode(request[0]) == Some(Operation::Put) => {
                let length = REASON.len() as u16;
                [&REFUSED.to_be_bytes(), &length.to_be_bytes(), REASON.as_bytes()].concat()
            }
            Self::Admin => protobuf::error_reply(admin_error_field(request)?, REFUSED, REASON),
            Self::Protobuf | Self::Native(_) => return None,
        };
        if !directory.is_named_in(request) {
            return None;
        }
        tracing::warn!("{REASON}");
        Some(reply)
    }

    /// The reply to a request for metadata, with the proxy's addresses in its `cluster.xml`.
    pub fn rewrite(self, request: &[u8], reply: &[u8], directory: &Directory) -> Option<Vec<u8>> {
        match self {
            Self::Protobuf => {
                protobuf::replace_values(request, reply, CLUSTER_KEY, |xml| directory.rewrite(xml))
            }
            Self::Native(version) => {
                let request = native::Request::decode(version, request).ok()?;
                let replace = |key: &[u8], xml: &[u8]| {
                    if key == CLUSTER_KEY { directory.rewrite(xml) } else { None }
                };
                native::replace_values(&request, reply, replace).ok()
            }
            Self::Admin => None,
        }
    }
}

/// `None` unless the request can change the metadata.
fn admin_error_field(request: &[u8]) -> Option<u8> {
    let kind = protobuf::kind_of(request);
    match ADMIN_WRITES.iter().find(|&&(write, _)| Some(write) == kind) {
        Some(&(_, field)) => Some(field),
        None => contains(request, ITEM_FOR_METADATA).then_some(1),
    }
}

pub(super) fn contains(bytes: &[u8], part: &[u8]) -> bool {
    bytes.windows(part.len()).any(|window| window == part)
}
