//! Requests as frames, each typed by the reply that it expects.

use std::marker::PhantomData;

use bytes::{Bytes, BytesMut};
use prost::Message;
use tokio_util::codec::Encoder;

use crate::frame::FrameCodec;
use crate::pb::{self, kind};
use crate::{Cause, Error, VectorClock, Versioned};

/// Resolving compares every pair of siblings, so a reply may not hold any number of them.
const MAX_SIBLINGS: usize = 5000;

/// A whole frame, encoded once for all replicas.
pub struct Request<R> {
    frame: Bytes,
    reply: PhantomData<fn() -> R>,
}

impl<R> Clone for Request<R> {
    fn clone(&self) -> Self {
        Self { frame: self.frame.clone(), reply: PhantomData }
    }
}

impl<R> Request<R> {
    fn new(store: &Bytes, kind: i32, body: impl FnOnce(&mut pb::Request)) -> Result<Self, Error> {
        let route_type = Some(pb::route_type::NORMAL);
        let mut request =
            pb::Request { kind, store: store.clone(), route_type, ..Default::default() };
        body(&mut request);
        let mut frame = BytesMut::new();
        FrameCodec
            .encode(&request, &mut frame)
            .map_err(|_| Error::TooLarge(request.encoded_len()))?;
        Ok(Self { frame: frame.freeze(), reply: PhantomData })
    }

    pub fn frame(&self) -> &[u8] {
        &self.frame
    }
}

pub trait Reply: Sized + Send + 'static {
    fn decode(frame: Bytes) -> Result<Self, Cause>;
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

pub fn get<I: Item>(store: &Bytes, key: &Bytes) -> Result<Request<Vec<I>>, Error> {
    Request::new(store, I::KIND, |request| {
        request.get = Some(pb::GetRequest { key: Some(key.clone()) });
    })
}

pub fn metadata(key: &'static str) -> Result<Request<Vec<Versioned>>, Cause> {
    get(&Bytes::from_static(b"metadata"), &key.into()).map_err(Cause::protocol)
}

pub fn get_all(store: &Bytes, keys: Vec<Bytes>) -> Result<Request<Entries>, Error> {
    Request::new(store, kind::GET_ALL, |request| request.get_all = Some(pb::GetAllRequest { keys }))
}

pub fn put(store: &Bytes, key: &Bytes, versioned: &Versioned) -> Result<Request<Stored>, Error> {
    versioned.clock.check()?;
    Request::new(store, kind::PUT, |request| {
        request.put = Some(pb::PutRequest { key: key.clone(), versioned: versioned.into() });
    })
}

pub fn delete(store: &Bytes, key: &Bytes, clock: &VectorClock) -> Result<Request<Removed>, Error> {
    clock.check()?;
    Request::new(store, kind::DELETE, |request| {
        request.delete = Some(pb::DeleteRequest { key: key.clone(), version: clock.into() });
    })
}

impl Reply for Vec<Versioned> {
    fn decode(frame: Bytes) -> Result<Self, Cause> {
        let reply = pb::GetResponse::decode(frame).map_err(Cause::protocol)?;
        refusal(reply.error)?;
        siblings(reply.versioned)
    }
}

impl Reply for Vec<VectorClock> {
    fn decode(frame: Bytes) -> Result<Self, Cause> {
        let reply = pb::GetVersionResponse::decode(frame).map_err(Cause::protocol)?;
        refusal(reply.error)?;
        siblings(reply.versions)
    }
}

impl Reply for Entries {
    fn decode(frame: Bytes) -> Result<Self, Cause> {
        let reply = pb::GetAllResponse::decode(frame).map_err(Cause::protocol)?;
        refusal(reply.error)?;
        reply.values.into_iter().map(|entry| Ok((entry.key, siblings(entry.versions)?))).collect()
    }
}

impl Reply for Stored {
    fn decode(frame: Bytes) -> Result<Self, Cause> {
        // Only the empty frame acknowledges; protobuf would also let unknown fields pass.
        if frame.is_empty() {
            return Ok(Self);
        }
        refusal(pb::PutResponse::decode(frame).map_err(Cause::protocol)?.error)?;
        Err(Cause::protocol("it is neither an acknowledgement nor an error"))
    }
}

impl Reply for Removed {
    fn decode(frame: Bytes) -> Result<Self, Cause> {
        let reply = pb::DeleteResponse::decode(frame).map_err(Cause::protocol)?;
        refusal(reply.error)?;
        Ok(Self(reply.success))
    }
}

fn refusal(error: Option<pb::Error>) -> Result<(), Cause> {
    error.map_or(Ok(()), |error| Err(Cause::server(error.code, &error.message)))
}

fn siblings<M, V: TryFrom<M, Error: std::fmt::Display>>(messages: Vec<M>) -> Result<Vec<V>, Cause> {
    if messages.len() > MAX_SIBLINGS {
        return Err(Cause::protocol(format_args!("a key has over {MAX_SIBLINGS} siblings")));
    }
    messages.into_iter().map(|message| V::try_from(message).map_err(Cause::protocol)).collect()
}
