//! The server's side of pb0.

use prost::Message as _;
use smallvec::SmallVec;

use super::Hangup;
use super::state::{Answer, Reply};
use super::table::Record;
use crate::frame::ReplyCodec;
use crate::native::{Operation, Request};
use crate::pb::wire::{self, Fields, Malformed, VersionParts};
use crate::pb::{kind, request_tag};

/// Missing fields take their defaults, and an unknown type is a get, as on the real server.
pub fn decode(frame: &[u8]) -> Result<Request<'_>, Malformed> {
    let mut request_kind = kind::GET;
    let mut should_route = false;
    let mut route_type = None;
    let mut store = &[][..];
    let mut bodies = SmallVec::<[(u64, &[u8]); 1]>::new();
    let mut fields = Fields::of(frame);
    while let Some(tag) = fields.next_tag()? {
        match tag {
            1 => request_kind = fields.number()? as i32,
            2 => should_route = fields.number()? != 0,
            3 => store = fields.bytes()?,
            4..=7 => bodies.push((tag, fields.bytes()?)),
            8 => route_type = Some(fields.number()? as i32),
            _ => fields.skip()?,
        }
    }
    let operation = match request_kind {
        kind::GET_ALL => Operation::GetAll,
        kind::PUT => Operation::Put,
        kind::DELETE => Operation::Delete,
        kind::GET_VERSION => Operation::GetVersion,
        _ => Operation::Get,
    };
    let mut keys = Vec::new();
    let mut key = &[][..];
    let mut version = VersionParts::default();
    for (_, body) in bodies.iter().filter(|(tag, _)| *tag == u64::from(request_tag(request_kind))) {
        let mut fields = Fields::of(body);
        while let Some(tag) = fields.next_tag()? {
            match (tag, operation) {
                (1, Operation::GetAll) => keys.push(fields.bytes()?),
                (1, _) => key = fields.bytes()?,
                (2, Operation::Put) => version.merge_versioned(fields.bytes()?)?,
                (2, Operation::Delete) => version.merge_clock(fields.bytes()?)?,
                _ => fields.skip()?,
            }
        }
    }
    Ok(Request {
        operation,
        store,
        route_type: route_type.unwrap_or(should_route.into()),
        keys: if operation == Operation::GetAll { keys.into() } else { SmallVec::from_buf([key]) },
        version: version.finish(),
    })
}

pub fn encode(operation: Operation, reply: Reply, out: &mut Vec<u8>) -> Result<(), Hangup> {
    Ok(ReplyCodec.encode_with(out, |out| match reply {
        Ok(answer) => put_answer(operation, &answer, out),
        Err(error) => {
            put_answer(operation, &Answer::default(), out);
            let tag = if operation == Operation::Put { 1 } else { 2 };
            wire::put_bytes(tag, &error.encode_to_vec(), out);
        }
    })?)
}

fn put_answer(operation: Operation, answer: &Answer, out: &mut Vec<u8>) {
    match (operation, answer.record) {
        (Operation::Get, Some(record)) => out.extend_from_slice(record.as_get_response()),
        (Operation::GetVersion, Some(record)) => {
            record.siblings().for_each(|sibling| wire::put_bytes(1, sibling.encoded_clock(), out));
        }
        (Operation::GetAll, _) => answer.records.iter().for_each(|record| put_keyed(record, out)),
        (Operation::Delete, _) => wire::put_number(1, answer.deleted.into(), out),
        (Operation::Get | Operation::GetVersion, None) | (Operation::Put, _) => {}
    }
}

fn put_keyed(record: &Record, out: &mut Vec<u8>) {
    let key = record.key();
    wire::open_field(1, wire::field_size(key.len()) + record.as_get_response().len(), out);
    wire::put_bytes(1, key, out);
    record.siblings().for_each(|sibling| wire::put_bytes(2, sibling.0, out));
}

#[cfg(test)]
mod tests;
