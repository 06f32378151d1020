//! Requests as frames, each typed by the reply that it expects.

use std::marker::PhantomData;

use bytes::Bytes;
use prost::Message;

use crate::frame::{self, HEADER, MAX_FRAME};
use crate::pb::wire::{self, Fields, Malformed, VersionParts, field_size, number_size};
use crate::pb::{self, kind};
use crate::{Cause, Error, VectorClock, Versioned};

/// Resolving compares every pair of siblings, so a reply may not hold any number of them.
const MAX_SIBLINGS: usize = 5000;

/// A whole frame. A write is encoded once for all replicas.
pub struct Request<R> {
    frame: Vec<u8>,
    reply: PhantomData<fn() -> R>,
}

impl<R> Request<R> {
    /// `write_body` must append `body_length` bytes.
    fn new(
        store: &[u8],
        kind: i32,
        body_length: usize,
        write_body: impl FnOnce(&mut Vec<u8>),
    ) -> Result<Self, Error> {
        // The kind, whether to route and the route type are all small.
        let length = 3 * number_size(0) + field_size(store.len()) + field_size(body_length);
        let header = frame::header(length, MAX_FRAME).map_err(|_| Error::TooLarge(length))?;
        let mut frame = Vec::with_capacity(HEADER + length);
        frame.extend_from_slice(&header);
        pb::write_request(&mut frame, store, kind, body_length, write_body);
        debug_assert_eq!(frame.len(), HEADER + length);
        Ok(Self { frame, reply: PhantomData })
    }

    pub fn frame(&self) -> &[u8] {
        &self.frame
    }
}

/// The message of a reply.
#[derive(Clone, Copy)]
pub enum Frame<'a> {
    /// A short one is still in its connection's buffer, and values are copied out of it.
    Borrowed(&'a [u8]),
    /// The values of a long one share its memory.
    Shared(&'a Bytes),
}

impl<'a> Frame<'a> {
    fn bytes(self) -> &'a [u8] {
        match self {
            Self::Borrowed(bytes) => bytes,
            Self::Shared(bytes) => bytes,
        }
    }

    fn keep(self, part: &[u8]) -> Bytes {
        match self {
            Self::Borrowed(_) => Bytes::copy_from_slice(part),
            Self::Shared(bytes) => bytes.slice_ref(part),
        }
    }

    fn versioned(self, message: &[u8]) -> Result<Versioned, Malformed> {
        let mut parts = VersionParts::default();
        parts.merge_versioned(message)?;
        let Versioned { value, clock } = parts.finish();
        Ok(Versioned { value: self.keep(value), clock })
    }

    /// Has `read` take each field of the answer, and reports the error in `error_tag`, if any.
    fn read(
        self,
        error_tag: u64,
        mut read: impl FnMut(&mut Fields<'a>) -> Result<(), Malformed>,
    ) -> Result<(), Cause> {
        let mut refusal: Option<pb::Error> = None;
        let mut fields = Fields::of(self.bytes());
        while let Some(tag) = fields.next_tag()? {
            match tag {
                _ if tag == error_tag => {
                    let error = refusal.get_or_insert_default();
                    error.merge(fields.bytes()?).map_err(Cause::protocol)?;
                }
                1 => read(&mut fields)?,
                _ => fields.skip()?,
            }
        }
        refusal.map_or(Ok(()), |error| Err(Cause::server(error.code, &error.message)))
    }
}

impl From<Malformed> for Cause {
    fn from(malformed: Malformed) -> Self {
        Self::protocol(malformed)
    }
}

pub trait Reply: Sized + Send + 'static {
    fn decode(frame: Frame) -> Result<Self, Cause>;
}

/// A read of one key that answers with a list of `Self`.
pub trait Item: crate::versioned::Version + Sized {
    const OPERATION: &str;
    const KIND: i32;

    /// The whole version, if this kind of read returns it.
    fn as_versioned(&self) -> Option<&Versioned>;
}

impl Item for Versioned {
    const OPERATION: &str = "get";
    const KIND: i32 = kind::GET;

    fn as_versioned(&self) -> Option<&Versioned> {
        Some(self)
    }
}

impl Item for VectorClock {
    const OPERATION: &str = "getVersion";
    const KIND: i32 = kind::GET_VERSION;

    fn as_versioned(&self) -> Option<&Versioned> {
        None
    }
}

pub type Entries = Vec<(Bytes, Vec<Versioned>)>;

pub struct Stored;

/// Whether a delete removed anything.
pub struct Removed(pub bool);

pub fn get<I: Item>(store: &[u8], key: &[u8]) -> Result<Request<Vec<I>>, Error> {
    Request::new(store, I::KIND, field_size(key.len()), |out| wire::put_bytes(1, key, out))
}

pub fn metadata(key: &'static str) -> Result<Request<Vec<Versioned>>, Cause> {
    get(b"metadata", key.as_bytes()).map_err(Cause::protocol)
}

pub fn get_all<'a>(
    store: &[u8],
    keys: impl Iterator<Item = &'a Bytes> + Clone,
) -> Result<Request<Entries>, Error> {
    let length = keys.clone().map(|key| field_size(key.len())).sum();
    Request::new(store, kind::GET_ALL, length, |out| {
        keys.for_each(|key| wire::put_bytes(1, key, out));
    })
}

pub fn put(store: &[u8], key: &[u8], versioned: &Versioned) -> Result<Request<Stored>, Error> {
    let Versioned { value, clock } = versioned;
    clock.check()?;
    let length = field_size(key.len()) + field_size(wire::versioned_length(value, clock));
    Request::new(store, kind::PUT, length, |out| {
        wire::put_bytes(1, key, out);
        wire::put_versioned(2, value, clock, out);
    })
}

pub fn delete(store: &[u8], key: &[u8], clock: &VectorClock) -> Result<Request<Removed>, Error> {
    clock.check()?;
    let length = field_size(key.len()) + field_size(wire::clock_length(clock));
    Request::new(store, kind::DELETE, length, |out| {
        wire::put_bytes(1, key, out);
        wire::put_clock(2, clock, out);
    })
}

impl Reply for Vec<Versioned> {
    fn decode(frame: Frame) -> Result<Self, Cause> {
        let mut versions = Vec::with_capacity(1);
        frame.read(2, |fields| add_sibling(&mut versions, frame.versioned(fields.bytes()?)?))?;
        Ok(versions)
    }
}

impl Reply for Vec<VectorClock> {
    fn decode(frame: Frame) -> Result<Self, Cause> {
        let mut clocks = Vec::with_capacity(1);
        frame.read(2, |fields| {
            let mut parts = VersionParts::default();
            parts.merge_clock(fields.bytes()?)?;
            add_sibling(&mut clocks, parts.finish().clock)
        })?;
        Ok(clocks)
    }
}

impl Reply for Entries {
    fn decode(frame: Frame) -> Result<Self, Cause> {
        let mut entries = Vec::new();
        frame.read(2, |fields| {
            let mut key = &[][..];
            let mut versions = Vec::with_capacity(1);
            let mut entry = Fields::of(fields.bytes()?);
            while let Some(tag) = entry.next_tag()? {
                match tag {
                    1 => key = entry.bytes()?,
                    2 => add_sibling(&mut versions, frame.versioned(entry.bytes()?)?)?,
                    _ => entry.skip()?,
                }
            }
            entries.push((frame.keep(key), versions));
            Ok(())
        })?;
        Ok(entries)
    }
}

impl Reply for Stored {
    fn decode(frame: Frame) -> Result<Self, Cause> {
        // Only the empty frame acknowledges; protobuf would also let unknown fields pass.
        if frame.bytes().is_empty() {
            return Ok(Self);
        }
        frame.read(1, Fields::skip)?;
        Err(Cause::protocol("it is neither an acknowledgement nor an error"))
    }
}

impl Reply for Removed {
    fn decode(frame: Frame) -> Result<Self, Cause> {
        let mut success = 0;
        frame.read(2, |fields| fields.number().map(|number| success = number))?;
        Ok(Self(success != 0))
    }
}

fn add_sibling<V>(siblings: &mut Vec<V>, sibling: V) -> Result<(), Malformed> {
    if siblings.len() == MAX_SIBLINGS {
        return Err(Malformed::new(format_args!("a key has over {MAX_SIBLINGS} siblings")));
    }
    siblings.push(sibling);
    Ok(())
}

#[cfg(test)]
mod tests;
