//! Reading a whole request.

use smallvec::SmallVec;

use super::wire::{Reader, decode_clock};
use super::{Malformed, Operation, Version};
use crate::{VectorClock, Versioned};

/// A data request, borrowed from its bytes. Transforms are skipped.
#[derive(Clone, Debug)]
pub struct Request<'a> {
    pub(crate) operation: Operation,
    pub(crate) store: &'a [u8],
    pub(crate) route_type: i32,
    pub(crate) keys: SmallVec<[&'a [u8]; 1]>,
    pub(crate) version: Versioned<&'a [u8]>,
}

impl<'a> Request<'a> {
    /// A request with no keys yet.
    fn new(operation: Operation, store: &'a [u8], route_type: i32) -> Self {
        let version = Versioned { value: &[][..], clock: VectorClock::new() };
        Self { operation, store, route_type, keys: SmallVec::new(), version }
    }

    /// Reads `bytes`, which must be exactly one request.
    pub fn decode(version: Version, bytes: &'a [u8]) -> Result<Self, Malformed> {
        let mut reader = Reader(bytes);
        let opcode = reader.byte()?;
        let operation = Operation::from_opcode(opcode).ok_or(Malformed::Opcode(opcode))?;
        let mut request = Self::new(operation, reader.short_blob()?, 0);
        if version >= Version::Vp1 {
            request.route_type = (reader.byte()? != 0).into();
        }
        if version >= Version::Vp2 {
            request.route_type = reader.byte()?.into();
        }
        let keys = if operation == Operation::GetAll { reader.count()? } else { 1 };
        for _ in 0..keys {
            request.keys.push(reader.blob()?);
        }
        match operation {
            Operation::Put => request.version = reader.version()?,
            Operation::Delete => request.version.clock = decode_clock(reader.short_blob()?)?.0,
            Operation::Get | Operation::GetAll | Operation::GetVersion => {}
        }
        if takes_transforms(version, operation) && reader.byte()? != 0 {
            let blobs = if operation == Operation::GetAll { 2 * reader.count()? } else { 1 };
            for _ in 0..blobs {
                reader.blob()?;
            }
        }
        reader.finish()?;
        Ok(request)
    }

    /// What it asks for.
    pub fn operation(&self) -> Operation {
        self.operation
    }

    /// The store's name, as sent.
    pub fn store(&self) -> &'a [u8] {
        self.store
    }

    /// 0 for this node's copy, 1 to have the server route, 2 to skip the ownership check.
    pub fn route_type(&self) -> i32 {
        self.route_type
    }

    /// The keys of a getAll, or the one key of any other request.
    pub fn keys(&self) -> &[&'a [u8]] {
        &self.keys
    }

    /// The value of a put, and otherwise empty.
    pub fn value(&self) -> &'a [u8] {
        self.version.value
    }

    /// The clock of a put or a delete, and otherwise empty.
    pub fn clock(&self) -> &VectorClock {
        &self.version.clock
    }
}

pub fn takes_transforms(version: Version, operation: Operation) -> bool {
    version == Version::Vp3 && !matches!(operation, Operation::Delete | Operation::GetVersion)
}

/// The store that a request names, once `start` is long enough to hold the name.
pub fn store_of(start: &[u8]) -> Option<&[u8]> {
    Reader(start.get(1..)?).short_blob().ok()
}
