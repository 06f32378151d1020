//! Replies in the native protocols, which are the same from vp0 to vp3.

use bytes::{BufMut, BytesMut};

use super::state::Reply;
use crate::Versioned;
use crate::native::Operation;
use crate::native::wire::{put_blob, put_version};

/// Keeps an error's text, which may quote a store name, within its 16-bit length.
const MAX_MESSAGE_CHARS: usize = 1000;

pub fn encode(operation: Operation, reply: Reply, out: &mut BytesMut) {
    let answer = match reply {
        Ok(answer) => answer,
        Err(error) => {
            // Java's UTF-8 differs from the standard one outside this range.
            let portable = |c| if ('\u{1}'..='\u{ffff}').contains(&c) { c } else { '?' };
            let text: String =
                error.message.chars().take(MAX_MESSAGE_CHARS).map(portable).collect();
            out.put_i16(error.code as i16);
            out.put_u16(text.len() as u16);
            return out.put_slice(text.as_bytes());
        }
    };
    out.put_i16(0);
    match operation {
        Operation::Get => put_versions(&answer.versions, out),
        Operation::GetVersion => {
            out.put_u32(answer.versions.len() as u32);
            answer.versions.iter().for_each(|version| put_version(&version.clock, &[], out));
        }
        Operation::GetAll => {
            out.put_u32(answer.by_key.len() as u32);
            for (key, versions) in &answer.by_key {
                put_blob(key, out);
                put_versions(versions, out);
            }
        }
        Operation::Put => {}
        Operation::Delete => out.put_u8(answer.deleted.into()),
    }
}

fn put_versions(versions: &[Versioned], out: &mut BytesMut) {
    out.put_u32(versions.len() as u32);
    versions.iter().for_each(|version| put_version(&version.clock, &version.value, out));
}
