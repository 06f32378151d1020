//! Hostile input, from fuzzing and from probing the parsers' limits.

use voldemort_proto::native::{
    Malformed, Operation, Request, Scanner, Version, decode_clock, replace_values,
};
use voldemort_proto::{Cluster, StoreDefinition, Stores};

/// All three readers refuse `text`, and say this.
#[track_caller]
fn assert_refused(text: &str, reason: &str) {
    let errors = [
        Cluster::from_xml(text).unwrap_err(),
        Stores::from_xml(text).unwrap_err(),
        StoreDefinition::from_xml(text).unwrap_err(),
    ];
    for error in errors {
        assert!(error.to_string().contains(reason), "{error}");
    }
}

#[test]
fn deep_nesting_is_refused_however_it_is_disguised() {
    for tag in ["<a>", "<a b='/>'>", "<a><!-- </a> -->", "<a><![CDATA[</a>]]>", "<a><?p </a>?>"] {
        assert_refused(&tag.repeat(100_000), "nest");
    }
}

#[test]
fn entities_are_never_expanded() {
    let doubling = (1..20).map(|n| format!("<!ENTITY e{n} '&e{0};&e{0};'>", n - 1));
    let doubling = format!("<!ENTITY e0 'x'>{}", doubling.collect::<String>());
    for entities in [&doubling, "<!ENTITY e19 SYSTEM 'other.xml'>", "<!ENTITY e19 '&e19;'>"] {
        assert_refused(&format!("<!DOCTYPE stores [{entities}]><stores>&e19;</stores>"), "DTD");
    }
}

/// The parser compares each attribute of a tag with every other.
#[test]
fn a_tag_with_thousands_of_attributes_is_refused() {
    for prefix in ["", "xmlns:"] {
        let attributes: String = (0..20_000).map(|n| format!(" {prefix}a{n}='{n}'")).collect();
        assert_refused(&format!("<stores{attributes}/>"), "attributes");
    }
}

#[test]
fn a_native_count_is_not_trusted() {
    let request = b"\x04\0\x04test\x7f\xff\xff\xff";
    assert_eq!(Request::decode(Version::Vp0, request).err(), Some(Malformed::Truncated));
    assert_eq!(Scanner::request(Version::Vp0).feed(request), Ok(None));
    let get = Request::decode(Version::Vp0, b"\x01\0\x04test\0\0\0\0").unwrap();
    assert_eq!(
        replace_values(&get, b"\0\0\x7f\xff\xff\xff", |_, _| None),
        Err(Malformed::Truncated)
    );
    let negative = Scanner::reply(Operation::Get).feed(b"\0\0\xff\xff\xff\xff");
    assert_eq!(negative, Err(Malformed::Length(-1)));
}

#[test]
fn a_native_clock_must_be_as_a_server_would_write_it() {
    let no_width = &b"\0\x01\0\0\x07"[..];
    let too_wide = b"\0\x01\x09\0\x07\x01\x01\x01\x01\x01\x01\x01\x01\x01";
    let padded = b"\0\x01\x02\0\x07\0\x01";
    let repeated_id = b"\0\x02\x01\0\x07\x01\0\x07\x02";
    for entries in [no_width, too_wide, padded, repeated_id] {
        assert_eq!(decode_clock(&[entries, &[0; 8]].concat()).err(), Some(Malformed::Clock));
    }
}
