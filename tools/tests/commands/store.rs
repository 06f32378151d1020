use serde_json::json;
use voldemort_proto::{SerializerDefinition, StoreDefinition, VectorClock, Versioned};

use crate::support::Lab;

fn plant(lab: &Lab, node: u16, key: &[u8], value: &'static [u8], entry: (u16, u64)) {
    let clock = VectorClock::from_entries([entry]).unwrap().with_timestamp(entry.0.into());
    assert!(lab.standin.node(node).put("test", key, &Versioned::new(value, clock)));
}

#[test]
fn an_add_that_missed_a_node_is_finished_later() {
    let mut lab = Lab::start();
    lab.stop(1);
    let added = lab.vlab("store add photos --writes 3 --json").exits(1).says("node 1 (admin port");
    assert_eq!(added.column("result"), ["added", "failed", "added"]);
    lab.restart(1);
    let listed = lab.vlab("store list --json").exits(0).says("\"photos\" is missing on node 1");
    assert_eq!(listed.column("nodes")[0], json!([0, 2]));

    lab.vlab("store add photos --writes 3").exits(2).says("--if-missing");
    lab.vlab("store add photos --if-missing").exits(2).says("other settings");
    let finished = lab.vlab("store add photos --writes 3 --if-missing").exits(0);
    assert_eq!(finished.out, "node 0: exists\nnode 1: added\nnode 2: exists\n");
    lab.vlab("store add photos --if-missing").exits(0).says("left as it is");
}

#[test]
fn a_bad_store_reaches_no_node() {
    let lab = Lab::start();
    lab.vlab("store add photos --replicas 4").exits(2).says("3 nodes");
    lab.vlab("store add photos --writes 4").exits(2).says("required-writes");
    lab.vlab("store add stores.xml").exits(2).says("uses that name");
    lab.vlab("store add photos --node 7").exits(2).says("no node 7");
    assert_eq!(lab.vlab("store list --json").column("name"), ["test", "vlab"]);
}

#[test]
fn a_store_can_come_from_a_file() {
    let lab = Lab::start();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, StoreDefinition::new("photos", 1).to_xml()).unwrap();
    let add =
        |words| lab.vlab(&format!("store add {words} --definition {}", file.path().display()));
    add("films").exits(2).says("defines \"photos\"");
    add("photos --replicas 2").exits(2).says("cannot be used with");
    add("photos").exits(0);
    assert_eq!(lab.vlab("store list --json").column("replicas"), [1, 3, 3]);
}

#[test]
fn data_is_destroyed_only_when_confirmed_and_every_node_answers() {
    let mut lab = Lab::start();
    plant(&lab, 0, b"key", b"value", (0, 1));
    lab.stop(2);
    for verb in ["truncate", "delete"] {
        lab.vlab(&format!("store {verb} test --yes")).exits(1).says("Nothing was changed");
        lab.vlab(&format!("store {verb} test --node 0")).exits(2).says("--yes");
        let system = lab.vlab(&format!("store {verb} metadata --yes --node 0"));
        system.exits(2).says("the stores are: test, vlab");
    }
    assert_eq!(lab.standin.node(0).keys("test"), ["key"]);

    lab.restart(2);
    assert_eq!(
        lab.vlab("store truncate test -y --json").exits(0).column("result"),
        ["truncated"; 3]
    );
    assert!(lab.standin.node(0).keys("test").is_empty());
    lab.vlab("store delete test --yes --node 1").exits(0);
    let deleted = lab.vlab("store delete test --yes --json").exits(0);
    assert_eq!(deleted.column("result"), ["deleted", "absent", "deleted"]);
    assert_eq!(lab.vlab("store list --json").column("name"), ["vlab"]);
}

#[test]
fn a_dump_merges_the_replicas() {
    let mut lab = Lab::start();
    plant(&lab, 0, b"a", b"old", (0, 1));
    plant(&lab, 1, b"a", b"\"new\"\n", (0, 2));
    plant(&lab, 2, b"a", b"\xff", (1, 1));
    plant(&lab, 2, b"\xfe", b"", (0, 1));
    let expected = [
        json!({"key": "a", "versions": [
            {"value_hex": "ff", "clock": [[1, 1]], "timestamp": 1},
            {"value": "\"new\"\n", "clock": [[0, 2]], "timestamp": 0},
        ], "begin": {"format": 2, "keys": {"serializer": "string"}, "values": {"serializer": "string"}}}),
        json!({"key_hex": "fe", "versions": [{"value": "", "clock": [[0, 1]], "timestamp": 0}],
            "unconfirmed": true, "end": true}),
    ];
    assert_eq!(lab.vlab("store dump test").exits(0).json(), expected);
    assert_eq!(lab.vlab("store dump test --hex").column("key_hex"), ["61", "fe"]);

    lab.stop(2);
    assert_eq!(lab.vlab("store dump test").exits(1).says("node 2").out, "");
    let one_copy = lab.vlab("store dump test --node 0").exits(0).says("may hold writes");
    assert_eq!(one_copy.json()[0]["versions"][0]["value"], "old");
}

#[test]
fn a_dump_decodes_what_it_can() {
    let lab = Lab::start();
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut store = StoreDefinition::new("test", 3);
    store.key_serializer = SerializerDefinition::new("java-serialization");
    store.value_serializer = SerializerDefinition::new("json");
    store.value_serializer.schemas.push((Some(0), r#"["int16"]"#.to_owned()));
    std::fs::write(&file, store.to_xml()).unwrap();
    lab.vlab("store delete test --yes").exits(0);
    lab.vlab(&format!("store add test --definition {}", file.path().display())).exits(0);
    plant(&lab, 0, b"a", &[0, 0, 2, 0, 7, 0, 8], (0, 1));
    let line = &lab.vlab("store dump test").exits(0).says("needs a Java class").json()[0];
    assert_eq!((&line["key_hex"], &line["versions"][0]["value"]), (&json!("61"), &json!([7, 8])));
}

#[test]
fn a_node_address_moves_the_admin_port_too() {
    let lab = Lab::start();
    // The admin port is taken to be next to the data port, and a data port refuses ad1.
    let data = &lab.standin.bootstrap()[0];
    let moved = lab.vlab(&format!("store list --node-addr 1=localhost:{}", data.port() - 1));
    let advertised = lab.standin.cluster().nodes()[1].admin_address();
    let named =
        format!("node 1 (admin port localhost:{}, advertised as {advertised})", data.port());
    moved.exits(1).says(&named);
}
