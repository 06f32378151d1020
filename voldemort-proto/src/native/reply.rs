//! Changing the values in a reply.

use bytes::BufMut;

use super::wire::{Reader, put_blob, put_version};
use super::{Malformed, Operation, Request};

/// The whole `reply` to `request`, with each value replaced by what `replace(key, value)` gives.
///
/// `None` keeps a value. Errors, and replies that hold no values, come back unchanged.
pub fn replace_values(
    request: &Request,
    reply: &[u8],
    mut replace: impl FnMut(&[u8], &[u8]) -> Option<Vec<u8>>,
) -> Result<Vec<u8>, Malformed> {
    let mut reader = Reader(reply);
    let status: [u8; 2] = reader.array()?;
    let mut out = status.to_vec();
    let mut copy_versions = |key: &[u8], reader: &mut Reader, out: &mut Vec<u8>| {
        for _ in 0..copy_count(reader, out)? {
            let version = reader.version()?;
            let replaced = replace(key, version.value);
            put_version(&version.clock, replaced.as_deref().unwrap_or(version.value), out);
        }
        Ok(())
    };
    match (status, request.operation, request.keys()) {
        ([0, 0], Operation::Get, [key]) => copy_versions(key, &mut reader, &mut out)?,
        ([0, 0], Operation::GetAll, _) => {
            for _ in 0..copy_count(&mut reader, &mut out)? {
                let key = reader.blob()?;
                put_blob(key, &mut out);
                copy_versions(key, &mut reader, &mut out)?;
            }
        }
        _ => return Ok(reply.to_vec()),
    }
    reader.finish()?;
    Ok(out)
}

fn copy_count(reader: &mut Reader, out: &mut Vec<u8>) -> Result<usize, Malformed> {
    reader.count().inspect(|&count| out.put_u32(count as u32))
}
