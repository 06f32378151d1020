//! Follows a Voldemort connection, to give the proxy's addresses to clients and never to servers.
//!
//! The `cluster.xml` that a client bootstraps from is rewritten, because of the request that it
//! answers and never because of how it looks. The one that an admin tool reads over ad1 is not:
//! that one gets saved and written back, perhaps around the proxy.

mod directory;
mod framing;
mod protobuf;
mod protocol;
mod replies;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::mem;
use std::sync::Arc;

pub(crate) use directory::Directory;
use framing::{Framer, LENGTH_BYTES, Lost};
use protocol::{CLUSTER_KEY, Protocol, contains};
use replies::{Expected, Replies};
use voldemort_proto::frame::MAX_FRAME;
use voldemort_proto::native::{Operation, Version};

#[allow(clippy::large_enum_variant, reason = "nearly every connection is talking")]
enum Stage {
    /// With its bytes so far.
    Handshake(Vec<u8>),
    /// With the framer of the current request.
    Talking(Protocol, Framer),
    /// Not a protocol that we know, nor one that a server takes; everything passes.
    Opaque,
}

/// What comes of bytes from a client.
#[derive(Default)]
pub(crate) struct Sorted {
    pub to_server: Vec<u8>,
    /// The proxy's own answers to the requests that it refused.
    pub to_client: Vec<u8>,
}

pub(crate) struct Conversation {
    directory: Arc<Directory>,
    stage: Stage,
    /// The current request, held back for as long as it may be one that writes metadata.
    held: Vec<u8>,
    /// Whether the current request has been let go, so that the rest of it passes as it comes.
    is_passing: bool,
    replies: Replies,
}

impl Conversation {
    pub fn new(directory: Arc<Directory>) -> Self {
        let stage = Stage::Handshake(Vec::new());
        Self { directory, stage, held: Vec::new(), is_passing: false, replies: Replies::default() }
    }

    pub fn client_sent(&mut self, mut bytes: &[u8]) -> Sorted {
        let mut sorted = Sorted { to_server: Vec::with_capacity(bytes.len()), ..Sorted::default() };
        while !bytes.is_empty() {
            match self.follow(bytes, &mut sorted) {
                Ok(used) => bytes = &bytes[used..],
                Err(Lost) => {
                    tracing::debug!("a connection speaks no known protocol; it passes unchanged");
                    sorted.to_server.append(&mut self.held);
                    self.stage = Stage::Opaque;
                }
            }
        }
        sorted
    }

    /// Takes bytes from the server, and returns those to send on.
    pub fn server_sent<'a>(&mut self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        self.replies.pass(bytes, &self.directory)
    }

    /// The start of a request that the client never finished, if it is harmless.
    pub fn client_closed(&mut self) -> Vec<u8> {
        let held = mem::take(&mut self.held);
        if self.directory.is_named_in(&held) { Vec::new() } else { held }
    }

    /// The start of a reply that the server never finished.
    pub fn server_closed(&mut self) -> Vec<u8> {
        self.replies.unfinished()
    }

    /// Takes bytes up to the end of the current request, and says how many.
    fn follow(&mut self, bytes: &[u8], sorted: &mut Sorted) -> Result<usize, Lost> {
        match &mut self.stage {
            Stage::Talking(protocol, framer) => {
                let protocol = *protocol;
                let Some(end) = framer.feed(bytes)? else {
                    self.take_part(protocol, bytes, sorted);
                    return Ok(bytes.len());
                };
                let reply_framer = framer.of_reply()?;
                self.take_part(protocol, &bytes[..end], sorted);
                self.end_request(protocol, reply_framer, sorted);
                return Ok(end);
            }
            // vp0 may skip the handshake.
            Stage::Handshake(code)
                if code.is_empty() && Operation::from_opcode(bytes[0]).is_some() =>
            {
                self.await_request(Protocol::Native(Version::Vp0));
                return Ok(0);
            }
            // What comes in one write with the handshake is ignored, since the server throws it away.
            Stage::Handshake(code) => {
                code.extend(bytes.iter().take(3));
                if let Some(code) = code.first_chunk() {
                    let protocol = Protocol::of_handshake(code).ok_or(Lost)?;
                    let framer = Framer::Remaining(b"ok".len());
                    self.replies.expect(Expected { framer, request: None });
                    self.await_request(protocol);
                }
            }
            Stage::Opaque => {}
        }
        sorted.to_server.extend_from_slice(bytes);
        Ok(bytes.len())
    }

    fn take_part(&mut self, protocol: Protocol, part: &[u8], sorted: &mut Sorted) {
        // Nearly every request shows its store in its first part.
        if self.is_passing || self.held.is_empty() && protocol.is_for_data(part) {
            self.is_passing = true;
            return sorted.to_server.extend_from_slice(part);
        }
        self.held.extend_from_slice(part);
        // A server refuses a longer frame, and no cluster.xml is that long.
        if protocol.is_for_data(&self.held) || self.held.len() > LENGTH_BYTES + MAX_FRAME {
            self.is_passing = true;
            sorted.to_server.extend(mem::take(&mut self.held));
        }
    }

    fn end_request(&mut self, protocol: Protocol, framer: Framer, sorted: &mut Sorted) {
        let held = mem::take(&mut self.held);
        self.await_request(protocol);
        if !held.is_empty()
            && let Some(refusal) = protocol.refusal(&held, &self.directory)
        {
            return sorted.to_client.extend(refusal);
        }
        sorted.to_server.extend_from_slice(&held);
        // No admin reply is edited, and those of a stream could not be paired with requests.
        if protocol != Protocol::Admin {
            let request = contains(&held, CLUSTER_KEY).then_some((protocol, held));
            self.replies.expect(Expected { framer, request });
        } else if contains(&held, CLUSTER_KEY) {
            self.directory.explain_admin_view();
        }
    }

    fn await_request(&mut self, protocol: Protocol) {
        self.is_passing = false;
        self.stage = Stage::Talking(protocol, protocol.request_framer());
    }
}
