//! The few fields of pb0 and ad1 that concern metadata. All others stay as bytes, so that they are
//! written back exactly.

use voldemort_proto::frame::wire::{self, Fields};
use voldemort_proto::frame::{kind, request_tag};

use super::framing::LENGTH_BYTES;

/// The fields of a request.
const KIND: u64 = 1;
const STORE: u64 = 3;

/// The kind of request, in pb0 or ad1. It is `None` for an item of an admin stream.
pub(super) fn kind_of(frame: &[u8]) -> Option<i32> {
    let mut fields = Fields::of(frame.get(LENGTH_BYTES..)?);
    while fields.next_tag().ok()?? != KIND {
        fields.skip().ok()?;
    }
    fields.number().ok().map(|kind| kind as i32)
}

/// The store that a pb0 request names, once `start` is long enough to hold the name.
pub(super) fn store_of(start: &[u8]) -> Option<&[u8]> {
    contents(start.get(LENGTH_BYTES..)?, STORE).next()
}

/// What each field with this tag holds, as far as `message` can be read.
fn contents(message: &[u8], wanted: u64) -> impl Iterator<Item = &[u8]> {
    let mut fields = Fields::of(message);
    std::iter::from_fn(move || {
        while fields.next_tag().ok()?? != wanted {
            fields.skip().ok()?;
        }
        fields.bytes().ok()
    })
}

/// A reply that holds nothing but an error, in the field `tag`.
pub(super) fn error_reply(tag: u8, code: i16, message: &str) -> Vec<u8> {
    let mut error = Vec::new();
    wire::put_number(1, code as u64, &mut error);
    wire::put_bytes(2, message.as_bytes(), &mut error);
    let mut reply = Vec::new();
    wire::put_bytes(tag, &error, &mut reply);
    framed(&reply)
}

fn framed(message: &[u8]) -> Vec<u8> {
    [&(message.len() as u32).to_be_bytes(), message].concat()
}

/// The reply to a get or a getAll, with the values of `key` replaced. `None`, from `replace` or
/// from this function, says that nothing changes.
pub(super) fn replace_values(
    request: &[u8],
    reply: &[u8],
    key: &[u8],
    replace: impl Fn(&[u8]) -> Option<Vec<u8>>,
) -> Option<Vec<u8>> {
    let kind = kind_of(request)?;
    let reply = reply.get(LENGTH_BYTES..)?;
    // The key is the first field of a get, and of an entry in a getAll's reply.
    let has_key = |message: &[u8]| contents(message, 1).next() == Some(key);
    let in_version = |version: &[u8]| edit(version, 1, &replace);
    let in_entry = |entry: &[u8]| if has_key(entry) { edit(entry, 2, in_version) } else { None };
    let body = contents(&request[LENGTH_BYTES..], request_tag(kind).into()).next()?;
    let edited = match kind {
        kind::GET if has_key(body) => edit(reply, 1, in_version),
        kind::GET_ALL => edit(reply, 1, in_entry),
        _ => None,
    };
    Some(framed(&edited?))
}

/// Passes each field with the tag `wanted` through `change`. These messages hold no numbers.
fn edit(message: &[u8], wanted: u8, change: impl Fn(&[u8]) -> Option<Vec<u8>>) -> Option<Vec<u8>> {
    let mut edited = Vec::new();
    let mut has_changed = false;
    let mut fields = Fields::of(message);
    while let Some(tag) = fields.next_tag().ok()? {
        let tag @ 1..=2 = tag else { return None };
        let old = fields.bytes().ok()?;
        let new = if tag == u64::from(wanted) { change(old) } else { None };
        has_changed |= new.is_some();
        wire::put_bytes(tag as u8, new.as_deref().unwrap_or(old), &mut edited);
    }
    has_changed.then_some(edited)
}
