//! Under default flags, nothing on somebody's cluster is lost and nothing deleted returns.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Stdio;

use serde_json::json;
use voldemort_proto::{SerializerDefinition, ServerState};

use crate::scratch_store::{ScratchStore, on_both_backends, version};
use crate::support::{Desk, Lab, Ran, Serving};

on_both_backends! {
    a_read_of_a_new_store_sees_the_put_that_its_master_missed,
    a_delete_changes_nothing_while_a_replica_is_down,
    a_key_that_may_have_been_deleted_is_marked_and_never_spread,
    no_hint_outlives_the_data_that_it_would_bring_back,
    nothing_is_dumped_or_deleted_during_a_rebalance,
    a_store_is_deleted_whole_during_a_scan,
    a_put_if_absent_replaces_nothing,
    a_store_that_does_not_fit_is_refused_before_any_write,
}

fn a_read_of_a_new_store_sees_the_put_that_its_master_missed(store: &ScratchStore) {
    store.vlab("store add STORE").exits(0);
    store.vlab("kv put k old").exits(0);
    store.without(&store.replicas("k")[..1], "kv put k old,B").exits(0);
    assert_eq!(store.vlab("kv get k").exits(0).out, "old,B\n");
}

fn a_delete_changes_nothing_while_a_replica_is_down(store: &ScratchStore) {
    store.add(|_| ());
    store.vlab("kv put k v").exits(0);
    let refused = store.without(&store.replicas("k")[2..], "kv delete k --json").exits(1);
    assert_eq!(refused.says("delete needed 3 replicas").says("Nothing was deleted").out, "");
    assert_eq!(store.values("k"), ["v"; 3]);
}

fn a_key_that_may_have_been_deleted_is_marked_and_never_spread(store: &ScratchStore) {
    store.add(|_| ());
    store.plant("deleted", &[2], &version("v", 0, 1, 10));
    store.plant("kept", &[0, 1, 2], &version("v", 0, 1, 10));
    let dump = store.vlab("store dump STORE").exits(0).says("unconfirmed");
    assert_eq!(dump.column("unconfirmed"), [json!(true), json!(null)]);
    store.vlab("store check STORE --repair").exits(1).says("unconfirmed: 1, repaired: 0");
    let restored = store.piping(&dump.out, "store restore STORE --json").exits(0);
    assert_eq!(restored.column("unconfirmed"), [1]);
    assert_eq!(store.values("deleted"), ["", "", "v"]);

    // It may also be the only copy of a put, which a backup must not lose.
    store.vlab("store truncate STORE --yes").exits(0);
    store.piping(&dump.out, "store restore STORE").exits(0);
    assert_eq!(store.values("deleted"), ["v"; 3]);
}

fn no_hint_outlives_the_data_that_it_would_bring_back(store: &ScratchStore) {
    store.add(|store| store.hinted_handoff = Some("any-handoff".to_owned()));
    let missed = store.replicas("k")[2];
    for words in ["kv delete k", "store truncate STORE --yes", "store delete STORE --yes"] {
        store.without(&[missed], "kv put k v").exits(0);
        assert!(store.has_hint(missed, "k"));
        store.vlab(words).exits(0);
        assert!(!store.has_hint(missed, "k"), "{words}");
    }
}

fn nothing_is_dumped_or_deleted_during_a_rebalance(store: &ScratchStore) {
    store.add(|_| ());
    store.vlab("kv put k v").exits(0);
    let dump = store.vlab("store dump STORE").exits(0).out;
    let set_state = |state, name| match &store.lab {
        Some(lab) => lab.standin.node(1).set_state(state),
        None => store.set_on_node(1, "metadata", "server.state", name),
    };
    set_state(ServerState::Rebalancing, "REBALANCING_MASTER_SERVER");
    let verbs =
        ["dump STORE", "check STORE", "restore STORE", "truncate STORE -y", "delete STORE -y"];
    let refused = verbs.map(|verb| store.piping(&dump, &format!("store {verb}")));
    let deleted = store.vlab("kv delete k");
    set_state(ServerState::Normal, "NORMAL_SERVER");

    for ran in refused.into_iter().chain([deleted]) {
        assert_eq!(ran.exits(1).says("node 1").says("rebalanc").out, "");
    }
    assert_eq!(store.values("k"), ["v"; 3]);
}

fn a_store_is_deleted_whole_during_a_scan(store: &ScratchStore) {
    store.add(|_| ());
    // More than a node's buffer, so that it stops in the middle of a scan that nobody reads.
    let value = version(&"v".repeat(100_000), 0, 1, 10);
    for key in (0..200).map(|number| number.to_string()) {
        let place = store.replicas(&key).iter().position(|&node| node == 0);
        store.plant(&key, place.as_slice(), &value);
    }
    let _scan = start_scan(store);
    let deleted = store.vlab("store delete STORE --yes --json").exits(0);
    assert!(deleted.column("result").iter().all(|result| result == "deleted"));
    assert!(!store.vlab("store list").exits(0).out.contains(&store.name));
}

/// Asks node 0 for the entries of every partition, in bare ad1, and reads only the first byte.
fn start_scan(store: &ScratchStore) -> TcpStream {
    let cluster = store.client.cluster();
    let mut fetch: Vec<u8> =
        (0..cluster.partition_count().min(48)).flat_map(|id| [8, id as u8]).collect();
    fetch.extend([0x12, store.name.len() as u8]);
    fetch.extend(store.name.bytes().chain([0x20, 1]));
    // The lengths each fit in one byte.
    let length = u8::try_from(fetch.len()).ok().filter(|&length| length < 128).unwrap();
    let request = [&[0, 0, 0, length + 4, 8, 3, 0x2a, length], &fetch[..]].concat();

    let mut stream = TcpStream::connect(cluster.nodes()[0].admin_address().to_string()).unwrap();
    stream.write_all(b"ad1").unwrap();
    stream.read_exact(&mut [0; 2]).unwrap();
    stream.write_all(&request).unwrap();
    stream.read_exact(&mut [0]).unwrap();
    stream
}

fn a_put_if_absent_replaces_nothing(store: &ScratchStore) {
    store.add(|_| ());
    let racers = ["a", "b", "c", "d"].map(|value| {
        let mut put = store.command(&format!("kv put k {value} --if-absent"));
        (value, put.stderr(Stdio::null()).spawn().unwrap())
    });
    let codes = racers.map(|(value, mut racer)| (value, racer.wait().unwrap().code()));
    let winners: Vec<_> = codes.iter().filter(|(_, code)| *code != Some(1)).collect();
    assert!(matches!(winners[..], [(_, Some(0))]), "{codes:?}");
    assert_eq!(store.values("k"), [winners[0].0; 3]);

    store.plant("far", &[2], &version("theirs", 9, 1, 10));
    let present = store.vlab("kv put far ours --if-absent --json").exits(1).says("is present");
    assert_eq!(present.column("written"), [false]);
    let blind = store.without(&store.replicas("far")[2..], "kv put far ours --if-absent");
    blind.exits(1).says("needed 3 replicas");
    assert_eq!(store.values("far"), ["", "", "theirs"]);
}

fn a_store_that_does_not_fit_is_refused_before_any_write(store: &ScratchStore) {
    let desk = Desk::new();
    let plain = store.definition.to_xml();
    let mut json_keys = store.definition.clone();
    json_keys.key_serializer = SerializerDefinition::new("json");
    json_keys.key_serializer.schemas.push((Some(0), r#""int32""#.to_owned()));
    let mut compressed = store.definition.clone();
    compressed.value_serializer.compression = Some("gzip".to_owned());
    for (xml, reason) in [
        (json_keys.to_xml(), "its keys are in the format json"),
        (compressed.to_xml(), "its values are compressed with gzip"),
        (plain.replacen("</type>", "</type><schema-info>UTF-16</schema-info>", 1), "in UTF-16"),
        (plain.replace("</store>", "<retention-days>7</retention-days></store>"), "expired"),
        (plain.replace(">bdb<", ">read-only<"), "read-only"),
    ] {
        store.add_xml(&xml, "").exits(0);
        for words in ["run --graph regular:24", "load --graph regular:24", "bench", "calibrate"] {
            desk.run(store.command(words)).exits(2).says(reason).says(&store.name);
        }
        assert_eq!(store.vlab("store dump STORE").exits(0).out, "");
        store.vlab("store delete STORE --yes").exits(0);
    }
}

#[test]
fn a_run_names_the_cluster_and_the_store_that_variables_chose() {
    let store = ScratchStore::on_standin(Lab::start());
    store.add(|_| ());
    let url = format!("tcp://{}", store.client.config().bootstrap()[0]);
    let using = format!("using store {:?} of cluster \"vlab-standin\" at {url}", store.name);
    Desk::new().run(store.command("run --graph regular:24 --clients 2")).exits(0).says(&using);
}

#[test]
fn a_variable_cannot_lead_a_client_around_the_proxy() {
    let lab = Lab::start();
    let proxy = Serving::start(&mut lab.command("proxy --listen 127.0.0.1:0 --rtt 1ms"));
    let through = format!("kv put k v --bootstrap {}", proxy.ready["bootstrap"].as_str().unwrap());
    let real = format!("0=localhost:{}", lab.standin.bootstrap()[0].port());
    let with_variable =
        |mut command: std::process::Command| Ran::of(command.env("VLAB_NODE_ADDR", &real));
    with_variable(crate::support::command(&through)).exits(2).says("around a proxy");
    assert!(lab.standin.node(0).keys("vlab").is_empty());
    with_variable(lab.command("kv put k v")).exits(0);
    proxy.vlab(&format!("kv get k --node-addr {real}")).exits(0);
}
