//! The server's side of ad1.

use std::collections::BTreeSet;

use bytes::{BufMut, Bytes};
use prost::Message;

use super::Hangup;
use super::state::State;
use super::table::{Table, owned};
use crate::admin::messages::{
    ChangeResponse, END_OF_STREAM, FetchItem, FetchRequest, FetchedEntry, JobsResponse,
    MetadataResponse, Request, Text, kind,
};
use crate::frame::ReplyCodec;
use crate::{StoreDefinition, pb};

pub fn serve(state: &mut State, frame: &[u8], out: &mut Vec<u8>) -> Result<(), Hangup> {
    let request = Request::decode(frame)?;
    let text = |body: Option<Text>| body.unwrap_or_default().text;
    let changed = match request.kind {
        kind::GET_METADATA => {
            let found = state.metadata(&text(request.get_metadata));
            let version = found.as_ref().ok().map(Into::into);
            return Ok(ReplyCodec.encode(&MetadataResponse { version, error: found.err() }, out)?);
        }
        kind::FETCH => return fetch(state, &request.fetch.unwrap_or_default(), out),
        kind::TRUNCATE => {
            state.store(&text(request.truncate)).map(|store| store.table = Table::default())
        }
        kind::ADD_STORE => {
            state.add_store(StoreDefinition::from_xml_leniently(&text(request.add_store))?)
        }
        kind::DELETE_STORE => state.delete_store(&text(request.delete_store)),
        kind::PURGE_HINTS => purge_hints(state, &request.purge_hints.unwrap_or_default().stores),
        // Nothing runs in the background here.
        kind::LIST_JOBS => return Ok(ReplyCodec.encode(&JobsResponse::default(), out)?),
        // Where an error goes depends on the kind, and a misplaced one could read as success.
        _ => return Err(Hangup),
    };
    Ok(ReplyCodec.encode(&ChangeResponse { error: changed.err() }, out)?)
}

fn purge_hints(state: &mut State, stores: &[String]) -> Result<(), pb::Error> {
    let hints = &mut state.store("slop")?.table;
    let keys: Vec<_> = hints.sorted().iter().map(|record| record.key().to_vec()).collect();
    for key in keys {
        // A hint's key is its operation, a zero, its store and another zero.
        let store = key.get(2..).and_then(|rest| rest.split(|&byte| byte == 0).next());
        if stores.iter().any(|name| Some(name.as_bytes()) == store) {
            for hint in hints.get(&key) {
                hints.delete(&key, &hint.clock);
            }
        }
    }
    Ok(())
}

fn fetch(state: &mut State, request: &FetchRequest, out: &mut Vec<u8>) -> Result<(), Hangup> {
    let store = state.store(&request.store).map_err(|_| Hangup)?;
    let partitions = BTreeSet::from_iter(&request.partitions);
    for record in store.table.sorted() {
        if !partitions.contains(&i32::from(store.master_partition(record.key()))) {
            continue;
        }
        let key = Bytes::copy_from_slice(record.key());
        if request.fetch_values != Some(true) {
            ReplyCodec.encode(&FetchItem { key: Some(key), ..FetchItem::default() }, out)?;
            continue;
        }
        for version in record.versions() {
            let entry = FetchedEntry { key: key.clone(), versioned: (&owned(version)).into() };
            ReplyCodec.encode(&FetchItem { entry: Some(entry), ..FetchItem::default() }, out)?;
        }
    }
    out.put_i32(END_OF_STREAM);
    Ok(())
}
