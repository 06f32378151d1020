//! A page: each node's state with a version of its own.

use bytes::Bytes;
use passive_program::{Stored, Value};

use super::Shape;
use crate::records::{Record, Version};

pub fn encode_page<'a>(shape: Shape, entry: impl Fn(usize) -> (Version, Stored<'a>)) -> Bytes {
    shape.encode(true, (0..shape.count).map(entry)).into()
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
