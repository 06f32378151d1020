use serde_json::json;
use voldemort_proto::standin::Options;
use voldemort_proto::{SerializerDefinition, StoreDefinition, VectorClock, Versioned};

use crate::{Nodes, json_lines};

fn with_values(kind: &str, schema: Option<&str>) -> Nodes {
    let mut store = StoreDefinition::new("vlab", 3).with_quorum(1, 1);
    store.value_serializer = SerializerDefinition::new(kind);
    store.value_serializer.schemas.extend(schema.map(|schema| (Some(0), schema.to_owned())));
    Nodes::with(Options::new(3).with_store(store))
}

fn by_writer(value: &'static str, writer: u16) -> Versioned {
    Versioned::new(
        value,
        VectorClock::new().incremented(writer).unwrap().with_timestamp(writer.into()),
    )
}

#[test]
fn puts_gets_and_deletes() {
    let nodes = Nodes::new();
    assert_eq!(nodes.text(&["kv", "put", "é key", "two\nlines"]), "");
    assert!(nodes.standin.nodes().iter().all(|node| node.get("vlab", "é key").len() == 1));
    assert_eq!(nodes.text(&["kv", "get", "é key"]), "two\nlines\n");
    let put = nodes.json(&["kv", "put", "-1", "-2.5"]).remove(0);
    let got = nodes.json(&["kv", "get", "-1", "--route", "fanout", "--quorum", "2,2"]).remove(0);
    assert_eq!((&got["value"], &got["clock"]), (&json!("-2.5"), &put["clock"]));
    nodes.text(&["kv", "put", "empty", ""]);
    assert_eq!(nodes.text(&["kv", "get-all", "empty", "absent", "-1"]), "empty\t\n-1\t-2.5\n");
    assert_eq!(nodes.json(&["kv", "delete", "-1"])[0]["deleted"], true);
    assert_eq!(nodes.json(&["kv", "delete", "-1"])[0]["deleted"], false);
    nodes.fails(&["kv", "get", "-1"], 1, &["absent"]);
}

#[test]
fn a_line_of_output_is_one_key() {
    let nodes = Nodes::new();
    nodes.text(&["kv", "put", "a\tb", "1\nadmin\tC:\\new\r"]);
    let line = concat!(r"a\tb", "\t", r"1\nadmin\tC:\\new\r", "\n");
    assert_eq!(nodes.text(&["kv", "get-all", "a\tb"]), line);
    assert_eq!(nodes.text(&["kv", "get", "a\tb", "--siblings"]).lines().count(), 1);

    let absent = [json!({"key": "k", "value": null, "siblings": 0, "absent": true})];
    assert_eq!(nodes.json(&["kv", "get-all", "k"]), absent);
    let output = nodes.piping(b"", &["kv", "get", "k", "--json"]);
    assert_eq!((output.status.code(), json_lines(&output.stdout)), (Some(1), absent.to_vec()));
}

#[test]
fn bytes_pass_unchanged() {
    let nodes = with_values("identity", None);
    assert!(nodes.piping(b"\xff\0\n", &["kv", "put", "k"]).status.success());
    assert_eq!(nodes.piping(b"", &["kv", "get", "k"]).stdout, b"\xff\0\n");
    assert_eq!(nodes.text(&["kv", "get", "6b", "--hex"]), "ff000a\n");
    nodes.fails(&["kv", "put", "k"], 2, &["no VALUE"]);
    nodes.fails(&["kv", "put", "6b", "xyz", "--hex"], 2, &["the value: not hex"]);
}

#[test]
fn a_json_store_takes_and_prints_json() {
    let nodes = with_values("json", Some("{'n':'int8', 'tags':['string']}"));
    nodes.text(&["kv", "put", "k", r#"{"tags": ["a"], "n": 5}"#]);
    assert_eq!(nodes.text(&["kv", "get", "k"]), "{\"n\":5,\"tags\":[\"a\"]}\n");
    assert_eq!(nodes.text(&["kv", "get", "6b", "--hex"]), "0001050001000161\n");
    nodes.fails(&["kv", "put", "k", r#"{"tags": [], "n": 500}"#], 2, &["field \"n\""]);
    nodes.text(&["kv", "put", "6b", "00", "--hex"]);
    nodes.fails(&["kv", "get", "k"], 1, &["--hex"]);
}

#[test]
fn a_serializer_that_needs_a_java_class_passes_bytes_through() {
    let nodes = with_values("protobuf", Some("java=Cart"));
    nodes.fails(&["kv", "put", "k", "v"], 2, &["\"protobuf\", which needs a Java class", "--hex"]);
    assert!(nodes.piping(b"\x08\xff", &["kv", "put", "k"]).status.success());
    assert_eq!(nodes.piping(b"", &["kv", "get", "k"]).stdout, b"\x08\xff");
    assert_eq!(nodes.text(&["kv", "get", "6b", "--hex"]), "08ff\n");
    assert_eq!(nodes.json(&["kv", "delete", "k"])[0]["deleted"], true);
    nodes.text(&["kv", "put", "k", "v", "--store", "test"]);
}

#[test]
fn shows_siblings_and_what_each_replica_holds() {
    let mut nodes = Nodes::new();
    nodes.standin.node(0).put("vlab", "k", &by_writer("late", 11));
    for node in [0, 1] {
        nodes.standin.node(node).put("vlab", "k", &by_writer("early", 10));
    }
    nodes.stop(2);
    let output = nodes.piping(b"", &["kv", "replicas", "k", "--json"]);
    let mut lines = json_lines(&output.stdout);
    lines.sort_by_key(|line| line["node"].as_u64());
    assert_eq!(
        lines.iter().map(|line| &line["state"]).collect::<Vec<_>>(),
        ["current", "behind", "failed"]
    );
    assert_eq!(
        (output.status.code(), &lines[1]["versions"][0]["value"]),
        (Some(1), &json!("early"))
    );
    assert_eq!(nodes.text(&["kv", "get", "k", "--quorum", "2,1"]), "late\n");
    assert_eq!(nodes.text(&["kv", "get", "k", "--siblings"]), "late\nearly\n");
}

#[test]
fn route_needs_only_the_bootstrap_node() {
    let mut nodes = Nodes::new();
    nodes.stop(1);
    nodes.stop(2);
    // The Java client sent this key to node 2 of the same ring.
    let route = nodes.json(&["kv", "route", "alpha"]).remove(0);
    assert_eq!(route["nodes"], json!([2, 0, 1]));
    assert_eq!(route["partitions"][0].as_u64().unwrap() % 3, 2);
}

#[test]
fn errors_say_what_to_do() {
    let mut nodes = Nodes::new();
    nodes.fails(
        &["kv", "get", "k", "--store", "it's"],
        2,
        &["test, vlab", r#"vlab store add "it's" --replicas N"#],
    );
    nodes.fails(&["kv", "get", "k", "--quorum", "4,1"], 2, &["N=3"]);
    nodes.fails(&["kv", "get", "k", "--node-addr", "7=127.0.0.1"], 2, &["no node 7"]);
    nodes.fails(&["kv", "get", "k", "--bootstrap", "http://127.0.0.1"], 2, &["tcp://HOST:PORT"]);
    nodes.fails(&["kv", "get", "k", "--timeout", "5"], 2, &["--timeout"]);
    nodes.stop(1);
    let node = format!("node 1 at {}: cannot connect", nodes.standin.bootstrap()[1]);
    nodes.fails(&["kv", "put", "k", "v", "--quorum", "1,3"], 1, &["needed 3", &node]);
    let output = nodes.piping(b"", &["kv", "put", "k", "v"]);
    assert!(
        output.status.success()
            && String::from_utf8_lossy(&output.stderr).contains("not every replica")
    );
}

/// Only Linux answers on all of 127.0.0.0/8.
#[cfg(target_os = "linux")]
#[test]
fn a_remote_cluster_that_advertises_loopback_needs_node_addr() {
    let mut options = Options::new(3);
    options.host = "127.0.0.2".to_owned();
    options.advertise = Some("127.0.0.3".to_owned());
    let nodes = Nodes::with(options);
    // The resolver takes this short form for 127.0.0.2, but it does not read as loopback.
    let url = format!("tcp://127.2:{}", nodes.standin.bootstrap()[0].port());
    nodes.fails(&["kv", "put", "k", "v", "--bootstrap", &url], 1, &["loopback", "--node-addr"]);
    nodes.text(&["kv", "route", "k", "--bootstrap", &url]);
    nodes.text(&[
        "kv",
        "put",
        "k",
        "v",
        "--bootstrap",
        &url,
        "--node-addr",
        "0=127.2,1=127.2,2=127.2",
    ]);
}
