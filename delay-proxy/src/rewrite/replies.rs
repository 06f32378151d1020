//! Pairs a server's replies with their requests, and edits those that hold `cluster.xml`.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::mem;

use super::directory::Directory;
use super::framing::Framer;
use super::protocol::Protocol;

/// A longer metadata reply passes unchanged.
pub(super) const LONGEST_REPLY: usize = 8 << 20;
/// Servers take one request at a time. Replies to a client this far ahead are no longer followed.
const MOST_UNANSWERED: usize = 1024;

/// A reply to come.
pub(super) struct Expected {
    pub framer: Framer,
    /// The request, if it asks for `cluster.xml`.
    pub request: Option<(Protocol, Vec<u8>)>,
}

#[derive(Default)]
pub(super) struct Replies {
    expected: VecDeque<Expected>,
    /// The part of a reply that is held back to be edited.
    held: Vec<u8>,
    is_lost: bool,
}

impl Replies {
    pub fn expect(&mut self, reply: Expected) {
        self.is_lost |= self.expected.len() >= MOST_UNANSWERED;
        if !self.is_lost {
            self.expected.push_back(reply);
        }
    }

    /// Takes bytes from the server, and returns those to send on.
    pub fn pass<'a>(&mut self, bytes: &'a [u8], directory: &Directory) -> Cow<'a, [u8]> {
        let mut out = Vec::new();
        // `bytes[..taken]` has gone to `out` or is held; `bytes[..seen]` has been framed.
        let mut taken = 0;
        let mut seen = 0;
        while seen < bytes.len() {
            let Some(reply) = self.expected.front_mut() else { break };
            let end = reply.framer.feed(&bytes[seen..]);
            let next = end.ok().flatten().map_or(bytes.len(), |length| seen + length);
            if let Some((protocol, request)) = &reply.request {
                out.extend_from_slice(&bytes[taken..seen]);
                self.held.extend_from_slice(&bytes[seen..next]);
                taken = next;
                if let Ok(Some(_)) = end {
                    let whole = mem::take(&mut self.held);
                    out.extend(protocol.rewrite(request, &whole, directory).unwrap_or(whole));
                }
            }
            seen = next;
            if end.is_err() || self.held.len() > LONGEST_REPLY {
                out.append(&mut self.held);
                self.expected.clear();
                self.is_lost = true;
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
    pub fn unfinished(&mut self) -> Vec<u8> {
        mem::take(&mut self.held)
    }
}
