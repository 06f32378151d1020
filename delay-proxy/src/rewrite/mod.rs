//! Follows a Voldemort connection, to point the `cluster.xml` in metadata replies at the proxy.
//!
//! A reply is rewritten because of the request that it answers, never because of how it looks.

mod directory;
mod framing;
mod protobuf;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;

pub(crate) use directory::Directory;
use framing::{Framer, Lost};
use protobuf::Shape;
use voldemort_proto::native::{self, Operation, Version};

const METADATA_STORE: &[u8] = b"metadata";
const CLUSTER_KEY: &[u8] = b"cluster.xml";

/// A longer request is not one for metadata, and is not kept.
const LONGEST_REQUEST: usize = 16 << 10;
/// A longer metadata reply passes unchanged.
const LONGEST_REPLY: usize = 8 << 20;
/// Servers take one request at a time. A client this far ahead of them is no longer followed.
const MOST_UNANSWERED: usize = 1024;

#[derive(Clone, Copy)]
enum Protocol {
    Protobuf,
    Admin,
    Native(Version),
}

#[allow(clippy::large_enum_variant, reason = "nearly every connection is talking")]
enum Stage {
    Handshake,
    /// With the framer of the current request.
    Talking(Protocol, Framer),
    /// Not a protocol that we know; everything passes.
    Opaque,
}

/// A reply to come.
struct Expected {
    framer: Framer,
    edit: Option<Edit>,
}

/// How to find `cluster.xml` in a reply.
enum Edit {
    Protobuf(Shape),
    Native { version: Version, request: Vec<u8> },
}

pub(crate) struct Conversation {
    directory: Arc<Directory>,
    stage: Stage,
    /// The start of the current request.
    request: Vec<u8>,
    expected: VecDeque<Expected>,
    /// The part of a reply that is held back to be edited.
    held: Vec<u8>,
}

impl Conversation {
    pub fn new(directory: Arc<Directory>) -> Self {
        let expected = VecDeque::new();
        Self { directory, stage: Stage::Handshake, request: Vec::new(), expected, held: Vec::new() }
    }

    /// Takes note of bytes from the client, which always pass unchanged.
    pub fn client_sent(&mut self, bytes: &[u8]) {
        if self.follow_requests(bytes).is_err() {
            self.lose_track();
        }
    }

    /// Takes bytes from the server, and returns those to send on.
    pub fn server_sent<'a>(&mut self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        let mut out = Vec::new();
        // `bytes[..taken]` has gone to `out` or is held; `bytes[..seen]` has been framed.
        let mut taken = 0;
        let mut seen = 0;
        while seen < bytes.len() {
            let Some(reply) = self.expected.front_mut() else { break };
            let end = reply.framer.feed(&bytes[seen..]);
            let next = end.ok().flatten().map_or(bytes.len(), |length| seen + length);
            if let Some(edit) = &reply.edit {
                out.extend_from_slice(&bytes[taken..seen]);
                self.held.extend_from_slice(&bytes[seen..next]);
                taken = next;
                if let Ok(Some(_)) = end {
                    let whole = mem::take(&mut self.held);
                    out.extend(edit.apply(&whole, &self.directory).unwrap_or(whole));
                }
            }
            seen = next;
            if end.is_err() || self.held.len() > LONGEST_REPLY {
                out.append(&mut self.held);
                self.expected.clear();
                self.lose_track();
            } else if let Ok(Some(_)) = end {
                self.expected.pop_front();
            }
        }
        if taken == 0 {
            return Cow::Borrowed(bytes);
        }
        out.extend_from_slice(&bytes[taken..]);
        Cow::Owned(out)
    }

    /// The start of a reply that the server never finished.
    pub fn server_closed(&mut self) -> Vec<u8> {
        mem::take(&mut self.held)
    }

    fn lose_track(&mut self) {
        tracing::debug!("a connection speaks no known protocol; the rest of it passes unchanged");
        self.stage = Stage::Opaque;
    }

    fn follow_requests(&mut self, mut bytes: &[u8]) -> Result<(), Lost> {
        while let Some(&first) = bytes.first() {
            let (protocol, framer) = match &mut self.stage {
                Stage::Talking(protocol, framer) => (*protocol, framer),
                Stage::Opaque => break,
                Stage::Handshake
                    if self.request.is_empty() && Operation::from_opcode(first).is_some() =>
                {
                    // vp0 may skip the handshake.
                    self.await_request(Protocol::Native(Version::Vp0));
                    continue;
                }
                Stage::Handshake => return self.follow_handshake(bytes),
            };
            let end = framer.feed(bytes)?;
            let (part, rest) = bytes.split_at(end.unwrap_or(bytes.len()));
            let room = LONGEST_REQUEST - self.request.len();
            self.request.extend_from_slice(&part[..part.len().min(room)]);
            if end.is_some() {
                let framer = framer.of_reply()?;
                self.expect_reply(protocol, framer)?;
                self.await_request(protocol);
            }
            bytes = rest;
        }
        Ok(())
    }

    /// What comes in one write with the handshake is ignored, since the server throws it away.
    fn follow_handshake(&mut self, bytes: &[u8]) -> Result<(), Lost> {
        self.request.extend(bytes.iter().take(3));
        let protocol = match self.request.first_chunk() {
            None => return Ok(()),
            Some(b"pb0") => Protocol::Protobuf,
            Some(b"ad1") => Protocol::Admin,
            Some(code) => Protocol::Native(Version::from_handshake(code).ok_or(Lost)?),
        };
        self.expected.push_back(Expected { framer: Framer::Remaining(b"ok".len()), edit: None });
        self.await_request(protocol);
        Ok(())
    }

    fn await_request(&mut self, protocol: Protocol) {
        let framer = match protocol {
            Protocol::Protobuf | Protocol::Admin => Framer::length_prefixed(),
            Protocol::Native(version) => Framer::Native(native::Scanner::request(version)),
        };
        self.request.clear();
        self.stage = Stage::Talking(protocol, framer);
    }

    fn expect_reply(&mut self, protocol: Protocol, framer: Framer) -> Result<(), Lost> {
        if self.expected.len() >= MOST_UNANSWERED {
            return Err(Lost);
        }
        let edit = Edit::for_request(protocol, &self.request);
        // Admin streams make many frames one way for one frame the other, so they cannot be paired
        // off. There, the answer to a metadata request is simply what the server says next.
        if edit.is_some() || !matches!(protocol, Protocol::Admin) {
            self.expected.push_back(Expected { framer, edit });
        }
        Ok(())
    }
}

impl Edit {
    fn for_request(protocol: Protocol, request: &[u8]) -> Option<Self> {
        // This spares nearly every request the decoding.
        let mentions_key =
            || request.windows(CLUSTER_KEY.len()).any(|window| window == CLUSTER_KEY);
        if request.len() == LONGEST_REQUEST || !mentions_key() {
            return None;
        }
        match protocol {
            Protocol::Protobuf => Shape::of_data_request(request).map(Self::Protobuf),
            Protocol::Admin => Shape::of_admin_request(request).map(Self::Protobuf),
            Protocol::Native(version) => {
                let decoded = native::Request::decode(version, request).ok()?;
                let asks =
                    decoded.store() == METADATA_STORE && decoded.keys().contains(&CLUSTER_KEY);
                asks.then(|| Self::Native { version, request: request.to_vec() })
            }
        }
    }

    fn apply(&self, reply: &[u8], directory: &Directory) -> Option<Vec<u8>> {
        let replace =
            |key: &[u8], xml: &[u8]| (key == CLUSTER_KEY).then(|| directory.rewrite(xml))?;
        match self {
            Self::Protobuf(shape) => shape.replace_values(reply, replace),
            Self::Native { version, request } => {
                let request = native::Request::decode(*version, request).ok()?;
                native::replace_values(&request, reply, replace).ok()
            }
        }
    }
}
