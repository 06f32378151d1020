//! A page: each node's state with a version of its own.

use bytes::Bytes;
use passive_program::{Stored, Value};

use super::Shape;
use crate::error::RunError;
use crate::records::{Record, Version};

/// Voldemort takes no request above 64 MiB, and the key and the clock need room too.
const MOST_BYTES: usize = (64 << 20) - 4096;

/// Refuses a page or a block that no server would take.
pub fn fitting(record: Bytes) -> Result<Bytes, RunError> {
    if record.len() <= MOST_BYTES {
        return Ok(record);
    }
    Err(RunError::Settings(format!(
        "the states are too large to pack: one record would have {} MiB, and a server takes 64; \
         use --layout nodes",
        record.len().div_ceil(1 << 20)
    )))
}

pub fn encode_page<'a>(shape: Shape, entry: impl Fn(usize) -> (Version, Stored<'a>)) -> Bytes {
    shape.encode(true, (0..shape.count).map(entry)).into_boxed_slice().into()
}

/// Each node's newest record in any of `siblings`, so that a fault's write to one node survives
/// the owner's write to another. A damaged page adds nothing.
pub fn merge_pages<'a>(shape: Shape, siblings: impl Iterator<Item = &'a Bytes>) -> Vec<Record> {
    let mut records = vec![Record::default(); shape.count];
    let mut merged = Vec::new();
    for page in siblings {
        if merged.contains(&page) {
            continue;
        }
        merged.push(page);
        shape.decode(true, page, |place, version, state| {
            let known = &mut records[place];
            if (version, state) > (known.version, known.stored()) {
                *known = Record { version, value: state.map(Value::from_slice) };
            }
        });
    }
    records
}
