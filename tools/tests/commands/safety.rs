//! What `vlab kv` and `vlab store` must never do to somebody's data or nodes.

use serde_json::json;
use voldemort_proto::standin::{Fault, Operation};
use voldemort_proto::{ErrorCode, RoutingStrategy, SerializerDefinition};

use crate::scratch_store::{ScratchStore, on_both_backends, version};

on_both_backends! {
    a_deleted_value_never_replaces_a_later_one,
    a_delete_that_misses_a_replica_says_that_the_key_can_return,
    different_values_under_one_clock_are_reported,
    an_error_names_the_advertised_address_too,
    a_setting_that_would_stop_a_node_reaches_none,
    hint_settings_that_java_clients_refuse_reach_no_node,
    a_typo_in_a_definition_is_refused,
    the_file_that_made_a_store_matches_it,
    a_dump_of_an_all_routing_store_asks_every_node,
    a_put_that_the_master_refuses_for_quota_goes_nowhere,
    a_reply_may_be_longer_than_a_request,
    a_read_only_store_is_read_and_never_written,
    bytes_after_a_json_value_are_passed_over,
}

fn a_deleted_value_never_replaces_a_later_one(store: &ScratchStore) {
    store.add(|_| ());
    store.vlab("kv put k first").exits(0);
    store.vlab("kv put k deleted").exits(0);
    let last = &store.replicas("k")[2..];
    store.without(last, "kv delete k --quorum 2,2").exits(0);
    store.without(last, "kv put k new").exits(0);

    let read = store.vlab("kv get k --quorum 3,1").exits(0);
    assert_eq!(store.values("k"), ["new", "new", "deleted"]);
    assert_eq!(read.says("written later").out, "new\n");
    assert_eq!(store.vlab("kv get k --quorum 3,1 --siblings").out, "new\ndeleted\n");
    assert_eq!(store.vlab("kv get-all k --quorum 3,1").says("written later").out, "k\tnew\n");
    assert_eq!(store.vlab("kv replicas k --json").exits(1).column("state"), ["conflict"; 3]);
    assert_eq!(store.values("k"), ["new", "new", "deleted"]);

    store.vlab("kv put k settled --quorum 3,3").exits(0);
    assert_eq!(store.values("k"), ["settled"; 3]);
}

fn a_delete_that_misses_a_replica_says_that_the_key_can_return(store: &ScratchStore) {
    store.add(|_| ());
    store.vlab("kv put k old").exits(0);
    let deleted = store.without(&store.replicas("k")[2..], "kv delete k --quorum 2,2 --json");
    let deleted = deleted.exits(0).says("can return").says("delete it again");
    assert_eq!(deleted.column("missed"), [json!(store.replicas("k")[2..])]);
    let states = store.vlab("kv replicas k --json").says("delete it again").column("state");
    assert_eq!(states, ["absent", "absent", "unconfirmed"]);
    assert_eq!(store.vlab("kv delete k").exits(0).err, "");
    assert_eq!(store.values("k"), [""; 3]);
}

fn different_values_under_one_clock_are_reported(store: &ScratchStore) {
    store.add(|_| ());
    store.plant("k", &[0], &version("one", 0, 1, 10));
    store.plant("k", &[1], &version("other", 0, 1, 20));
    let read = store.vlab("kv get k --quorum 3,1 --siblings --json").says("share one clock");
    assert_eq!(read.column("value"), ["other", "one"]);
    assert_eq!(read.column("conflict"), [true; 2]);
    let states = store.vlab("kv replicas k --json").exits(1).column("state");
    assert_eq!(states, ["diverged", "diverged", "absent"]);
    assert_eq!(store.values("k"), ["one", "other", ""]);
}

fn an_error_names_the_advertised_address_too(store: &ScratchStore) {
    store.add(|_| ());
    let node = store.replicas("k")[0];
    let advertised = format!("advertised as {}", store.client.address_of(node).unwrap());
    store.without(&[node], "kv get k --quorum 3,3").exits(1).says(&advertised);
    assert!(store.without(&[node], "kv replicas k").exits(1).out.contains(&advertised));
}

fn xml_with(store: &ScratchStore, elements: &str) -> String {
    store.definition.to_xml().replace("</store>", &format!("{elements}</store>"))
}

#[track_caller]
fn assert_refused(store: &ScratchStore, xml: &str, reason: &str) {
    store.add_xml(xml, "").exits(2).says(reason);
    assert!(!store.vlab("store list").exits(0).out.contains(&store.name));
}

fn a_setting_that_would_stop_a_node_reaches_none(store: &ScratchStore) {
    for (setting, value) in [
        ("retention-scan-throttle-rate", "-1"),
        ("retention-frequency", "0"),
        ("memory-footprint", "much"),
        ("hinted-handoff-strategy", "anyone"),
    ] {
        let elements = format!("<retention-days>1</retention-days><{setting}>{value}</{setting}>");
        assert_refused(store, &xml_with(store, &elements), setting);
    }
}

fn hint_settings_that_java_clients_refuse_reach_no_node(store: &ScratchStore) {
    let with_size = |size| {
        let strategy = "<hinted-handoff-strategy>consistent-handoff</hinted-handoff-strategy>";
        xml_with(store, &format!("{strategy}<hint-preflist-size>{size}</hint-preflist-size>"))
    };
    let nodes = store.client.cluster().nodes().len();
    assert_refused(store, &with_size(nodes), "hint-preflist-size");
    store.add_xml(&with_size(nodes - 1), "").exits(0);
}

fn a_typo_in_a_definition_is_refused(store: &ScratchStore) {
    assert_refused(store, &xml_with(store, "<retention-day>1</retention-day>"), "<retention-day>");
    assert_refused(store, &xml_with(store, "<required-reads>2</required-reads>"), "twice");
    let xml = store.definition.to_xml();
    assert_refused(store, &xml.replace(">client<", ">sever<"), "\"sever\"");
    assert_refused(store, &xml.replace(">bdb<", ">bbd<"), "\"bbd\"");
    assert_refused(store, &xml.replace(">string<", ">strng<"), "\"strng\"");
}

fn the_file_that_made_a_store_matches_it(store: &ScratchStore) {
    let xml = xml_with(
        store,
        "<owners>ops,lab</owners><retention-days>7</retention-days>\
         <retention-frequency>2</retention-frequency>",
    );
    store.add_xml(&xml, "--node 0").exits(0);
    let other = xml.replace(">7<", ">8<");
    store.add_xml(&other, "--if-missing").exits(2).says("other settings");
    let finished = store.add_xml(&xml, "--if-missing --json").exits(0);
    assert_eq!(finished.column("result")[..3], ["exists", "added", "added"]);
}

fn a_dump_of_an_all_routing_store_asks_every_node(store: &ScratchStore) {
    store.add(|store| store.strategy = RoutingStrategy::All);
    for (place, key) in ["a", "b", "c"].into_iter().enumerate() {
        store.plant(key, &[place], &version("v", 0, 1, 10));
    }
    assert_eq!(store.vlab("store dump STORE").exits(0).column("key"), ["a", "b", "c"]);
}

fn a_put_that_the_master_refuses_for_quota_goes_nowhere(store: &ScratchStore) {
    store.add(|_| ());
    let master = store.replicas("k")[0];
    match &store.lab {
        Some(lab) => lab.standin.node(master).set_faults(|call| match call.operation {
            Operation::Put => Fault::Error(ErrorCode::QUOTA_EXCEEDED),
            _ => Fault::Serve,
        }),
        None => store.set_put_quota(master, -1),
    }
    store.vlab("kv put k v").exits(1).says("quota");
    assert_eq!(store.values("k"), [""; 3]);
}

fn a_reply_may_be_longer_than_a_request(store: &ScratchStore) {
    store.add(|store| store.replication_factor = 1);
    let value = "v".repeat(1 << 20);
    let keys = (0..).map(|number| format!("k{number}"));
    let keys: Vec<_> = keys.filter(|key| store.replicas(key) == [0]).take(66).collect();
    for key in &keys {
        store.plant(key, &[0], &version(&value, 0, 1, 10));
    }
    let read = store.vlab(&format!("kv get-all {}", keys.join(" "))).exits(0);
    assert_eq!(read.out.lines().filter(|line| line.ends_with(&value)).count(), 66);
}

fn a_read_only_store_is_read_and_never_written(store: &ScratchStore) {
    store.add(|store| store.persistence = "read-only".to_owned());
    for words in ["kv delete k", "kv put k v", "store truncate STORE --yes"] {
        let refused = store.vlab(words).exits(2).says("is read-only");
        assert!(!refused.err.contains("may have landed"));
    }
    store.vlab("kv get k").exits(1).says("absent");
    assert_eq!(store.vlab("store dump STORE").exits(0).out, "");
}

fn bytes_after_a_json_value_are_passed_over(store: &ScratchStore) {
    store.add(|store| {
        store.value_serializer = SerializerDefinition::new("json");
        store.value_serializer.schemas.push((Some(0), r#""int8""#.to_owned()));
    });
    store.vlab("kv put 6b 0007ff --hex").exits(0);
    assert_eq!(store.vlab("kv get k").exits(0).out, "7\n");
    let dumped = &store.vlab("store dump STORE").json()[0]["versions"][0];
    assert_eq!([&dumped["value"], &dumped["value_hex"]], [&json!(7), &json!("0007ff")]);
}
