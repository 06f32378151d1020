//! Requests are written, and replies read, as prost does it.

use proptest::prelude::*;

use super::*;
use crate::pb::schema::{self, any_bytes, any_version};

/// Field 15, which no message has, as a 32-bit number.
const UNKNOWN_FIELD: [u8; 5] = [15 << 3 | 5, 1, 2, 3, 4];

fn framed(request: schema::Request) -> Vec<u8> {
    let route_type = Some(pb::route_type::NORMAL);
    let message = schema::Request { store: "test".into(), route_type, ..request }.encode_to_vec();
    [&(message.len() as u32).to_be_bytes()[..], &message].concat()
}

/// Versions as messages, whose equality counts the timestamp too.
fn messages(versions: &[Versioned]) -> Vec<pb::Versioned> {
    versions.iter().map(Into::into).collect()
}

proptest! {
    #[test]
    fn requests_are_prosts_byte_for_byte(
        keys in prop::collection::vec(any_bytes(), 1..4),
        version in any_version(),
    ) {
        let key = &keys[0];
        let of = |kind| schema::Request { kind, ..Default::default() };
        let read = Some(schema::GetRequest { key: Some(key.clone()) });
        let expected = schema::Request { get: read.clone(), ..of(kind::GET) };
        prop_assert_eq!(get::<Versioned>(b"test", key).unwrap().frame, framed(expected));

        let expected = schema::Request { get: read, ..of(kind::GET_VERSION) };
        prop_assert_eq!(get::<VectorClock>(b"test", key).unwrap().frame, framed(expected));

        let body = schema::GetAllRequest { keys: keys.clone() };
        let expected = schema::Request { get_all: Some(body), ..of(kind::GET_ALL) };
        prop_assert_eq!(get_all(b"test", keys.iter()).unwrap().frame, framed(expected));

        let body = schema::PutRequest { key: key.clone(), versioned: (&version).into() };
        let expected = schema::Request { put: Some(body), ..of(kind::PUT) };
        prop_assert_eq!(put(b"test", key, &version).unwrap().frame, framed(expected));

        let body = schema::DeleteRequest { key: key.clone(), version: (&version.clock).into() };
        let expected = schema::Request { delete: Some(body), ..of(kind::DELETE) };
        prop_assert_eq!(delete(b"test", key, &version.clock).unwrap().frame, framed(expected));
    }

    #[test]
    fn prosts_replies_are_read_past_unknown_fields(
        key in any_bytes(),
        versions in prop::collection::vec(any_version(), 0..4),
    ) {
        let entry = schema::KeyedVersions { key: key.clone(), versions: messages(&versions) };
        let reply = schema::GetAllResponse { values: vec![entry], error: None };
        let reply = Bytes::from([&UNKNOWN_FIELD[..], &reply.encode_to_vec()].concat());
        for frame in [Frame::Borrowed(&reply), Frame::Shared(&reply)] {
            let entries = Entries::decode(frame).unwrap();
            let entries: Vec<_> = entries.iter().map(|(key, held)| (key, messages(held))).collect();
            prop_assert_eq!(entries, vec![(&key, messages(&versions))]);
        }
    }

    #[test]
    fn a_damaged_reply_is_read_or_refused_as_by_prost(
        versions in prop::collection::vec(any_version(), 1..3),
        place: prop::sample::Index,
        byte: u8,
    ) {
        let reply = schema::GetResponse { versioned: messages(&versions), error: None };
        let mut reply = reply.encode_to_vec();
        *place.get_mut(&mut reply) = byte;
        let theirs = schema::GetResponse::decode(&reply[..]).ok().filter(|it| it.error.is_none());
        let theirs: Option<Vec<Versioned>> = theirs
            .and_then(|reply| reply.versioned.into_iter().map(|one| one.try_into().ok()).collect());
        let ours = Vec::<Versioned>::decode(Frame::Borrowed(&reply)).ok();
        prop_assert_eq!(ours.as_deref().map(messages), theirs.as_deref().map(messages));
    }
}
