use bytes::Bytes;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::serializers::nullable;
use super::{recorded, unhex};
use crate::{Serializer, SerializerDefinition};

fn definition(schema: &Value) -> SerializerDefinition {
    let mut definition = SerializerDefinition::new("avro-generic");
    definition.schemas.push((Some(0), schema.to_string()));
    definition
}

fn avro(schema: &Value) -> Serializer {
    Serializer::new(&definition(schema)).unwrap()
}

fn record(fields: &[(&str, Value)]) -> Value {
    let fields = fields.iter().map(|(name, kind)| json!({"name": name, "type": kind}));
    json!({"type": "record", "name": "r", "fields": fields.collect::<Value>()})
}

#[test]
fn data_that_does_not_fit_is_refused_with_its_place() {
    let list = record(&[("a", json!({"type": "array", "items": "int"}))]);
    for (schema, value, reason) in [
        (json!("int"), json!(1u64 << 31), "expected int, found 2147483648"),
        (json!("long"), json!(1.5), "expected long"),
        (json!("float"), json!(1e300), "expected float"),
        (json!({"type": "enum", "name": "e", "symbols": ["A"]}), json!("a"), "not one of A"),
        (json!({"type": "fixed", "name": "f", "size": 2}), json!([1]), "expected 2 bytes"),
        (json!(["null", "int"]), json!("7"), "expected int"),
        (list.clone(), json!({"a": [1, "2"]}), "field \"a\": item 1"),
        (list.clone(), json!({}), "field \"a\" is missing"),
        (list, json!({"a": [], "b": 1}), "no field \"b\""),
    ] {
        let error = avro(&schema).encode(&value).unwrap_err();
        assert!(error.to_string().contains(reason), "{error}");
    }
}

#[test]
fn a_union_takes_the_branch_that_fits_or_the_one_named() {
    let union = avro(&json!(["float", "int", "long", "double"]));
    let branch = |value: Value| union.encode(&value).unwrap()[0] / 2;
    let values = [json!(7), json!(1u64 << 40), json!(0.1), json!({"long": 7}), json!({"float": 7})];
    assert_eq!(values.map(branch), [1, 2, 3, 2, 0]);
}

fn versioned(schemas: &[&str]) -> Result<Serializer, crate::SerializerError> {
    let mut definition = SerializerDefinition::new("avro-generic-versioned");
    definition.schemas = (0..).map(Some).zip(schemas.iter().map(ToString::to_string)).collect();
    Serializer::new(&definition)
}

/// The bytes that come of putting back what a get printed.
fn get_then_put(serializer: &Serializer, stored: Vec<u8>) -> Result<Bytes, crate::SerializerError> {
    let printed = serializer.show(&serializer.decode(&stored.into())?);
    serializer.encode(&serializer.parse(&printed)?)
}

#[test]
fn old_data_is_read_as_java_reads_it_and_a_put_keeps_it() {
    for line in recorded("avro", "") {
        let schemas = ["older", "newer"].map(|key| line[key].as_str().unwrap());
        let serializer = versioned(&schemas).unwrap();
        for sample in line["samples"].as_array().unwrap() {
            let upgraded = unhex(&sample["upgraded"]);
            for stored in [unhex(&sample["stored"]), upgraded.clone()] {
                let put = get_then_put(&serializer, stored).map(hex::encode);
                assert_eq!(put, Ok(hex::encode(&upgraded)), "{sample} in {schemas:#?}");
            }
        }
    }
}

#[test]
fn an_upgrade_goes_by_names_and_aliases() {
    let id = json!({"name": "id", "type": "int"});
    let pet = |name, fields| json!({"type": "record", "name": name, "fields": fields});
    let lives = json!({"name": "lives", "type": "int", "default": 9});
    let breed = json!({"name": "breed", "type": "string", "default": "none"});
    let pets = [
        json!([pet("Cat", json!([id])), pet("Dog", json!([id]))]),
        json!([pet("Cat", json!([id, lives])), pet("Dog", json!([id, breed]))]),
    ];
    let email = json!([{"name": "email", "type": "string", "aliases": ["mail"], "default": ""}]);
    let renamed = [record(&[("mail", json!("string"))]), pet("r", email)];
    for (schemas, stored, expected) in [
        (pets, &b"\x00\x02\x08"[..], json!({"id": 4, "breed": "none"})),
        (renamed, b"\x00\x04hi", json!({"email": "hi"})),
    ] {
        let serializer = versioned(&[&schemas[0].to_string(), &schemas[1].to_string()]).unwrap();
        assert_eq!(serializer.decode(&Bytes::from_static(stored)), Ok(expected));
    }
}

#[test]
fn a_branch_is_named_only_where_the_value_does_not_tell_it() {
    let suit = json!({"type": "enum", "name": "cards.Suit", "symbols": ["CLUBS"]});
    let union = avro(&json!(["null", "int", "long", "double", "string", suit]));
    for value in [
        json!(null),
        json!({"int": 7}),
        json!({"long": 7}),
        json!(1u64 << 40),
        json!({"double": 7.0}),
        json!(7.5),
        json!("tea"),
        json!({"string": "CLUBS"}),
        json!({"cards.Suit": "CLUBS"}),
    ] {
        assert_eq!(union.decode(&union.encode(&value).unwrap()), Ok(value));
    }
}

#[test]
fn bytes_may_be_spelt_as_avro_spells_them() {
    let serializer = avro(&json!("bytes"));
    assert_eq!(serializer.encode(&json!("\u{0}\u{ff}")).unwrap()[..], [4, 0, 255]);
    assert!(serializer.encode(&json!("€")).unwrap_err().to_string().contains("no byte"));
    assert_eq!(serializer.decode(&serializer.encode("€").unwrap()), Ok("€".to_owned()));
}

#[test]
fn a_schema_may_have_comments_and_its_mistakes_are_named() {
    let schema = r#"/* a "suit" */ {"type": "enum", // of cards
        "doc": "\" /* no comment", "name": "e", "symbols": ["A"]} //"#;
    assert_eq!(versioned(&[schema]).unwrap().encode("A").unwrap()[..], [0, 0]);
    for (schema, reason) in [
        (r#""integer""#, "no type \"integer\""),
        (r#"["int", "int"]"#, "int twice"),
        (r#"[["int"]]"#, "another union"),
        (r#"{"type": "array"}"#, "\"items\" is missing"),
        (r#"{"type": "fixed", "name": "f", "size": -1}"#, "whole number"),
    ] {
        let error = versioned(&[schema]).unwrap_err().to_string();
        assert!(error.contains(reason), "{error}");
    }
}

#[test]
fn a_key_with_a_map_is_not_supported() {
    let error = Serializer::for_keys(&definition(&json!({"type": "map", "values": "int"})));
    assert!(error.unwrap_err().to_string().contains("no set order"));
}

#[test]
fn a_few_bytes_cannot_take_all_memory_or_stack() {
    let nulls = avro(&json!({"type": "array", "items": "null"}));
    nulls.decode::<Value>(&Bytes::from_static(&[0xfe, 0xff, 0xff, 0x7f, 0])).unwrap_err();
    let chain = avro(&record(&[("next", json!(["null", "r"]))]));
    chain.decode::<Value>(&vec![2; 100_000].into()).unwrap_err();
}

fn any_record() -> impl Strategy<Value = Value> {
    let counts = prop::collection::btree_map(".{0,3}", any::<i32>(), 0..3);
    let words = prop::collection::vec(nullable(".{0,5}"), 0..4);
    (any::<i64>(), nullable(prop::num::f64::NORMAL), any::<Vec<u8>>(), counts, words).prop_map(
        |(long, double, bytes, counts, words)| {
            json!({"long": long, "double": double, "bytes": bytes, "counts": counts, "words": words})
        },
    )
}

fn for_records() -> Serializer {
    avro(&record(&[
        ("long", json!("long")),
        ("double", json!(["double", "null"])),
        ("bytes", json!("bytes")),
        ("counts", json!({"type": "map", "values": "int"})),
        ("words", json!({"type": "array", "items": ["null", "string"]})),
    ]))
}

proptest! {
    #[test]
    fn a_record_comes_back_and_a_cut_one_is_an_error(record in any_record(), cut: prop::sample::Index) {
        let serializer = for_records();
        let bytes = serializer.encode(&record).unwrap();
        prop_assert_eq!(serializer.decode::<Value>(&bytes), Ok(record));
        prop_assert!(serializer.decode::<Value>(&bytes.slice(..cut.index(bytes.len()))).is_err());
    }
}
