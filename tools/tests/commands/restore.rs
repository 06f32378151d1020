//! `vlab store restore` and `vlab store check`.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use serde_json::{Value, json};
use voldemort_proto::standin::{Fault, Operation};
use voldemort_proto::{ErrorCode, SerializerDefinition};

use crate::scratch_store::{ScratchStore, file_of, on_both_backends, version};
use crate::support::Lab;

on_both_backends! {
    a_restore_brings_back_every_version_as_it_was,
    a_restore_destroys_nothing_written_since,
    data_in_an_older_schema_keeps_its_bytes,
    a_check_lists_what_differs_and_repairs_all_but_conflicts,
    a_dump_of_format_1_restores_whole,
    a_dump_that_failed_or_was_cut_is_refused,
    a_dump_of_some_nodes_must_reach_every_key,
    stored_bytes_go_only_where_they_can_be_read,
    a_restore_slows_down_under_a_quota,
}

fn line(key: &str, value: &str) -> String {
    json!({"key": key, "versions": [{"value": value, "clock": [[0, 1]], "timestamp": 10}]})
        .to_string()
}

fn totals(restored: u64, present: u64, superseded: u64, conflicts: u64) -> [Value; 1] {
    let keys = restored + present + superseded + conflicts;
    [json!({
        "keys": keys, "restored": restored, "present": present, "superseded": superseded,
        "conflicts": conflicts,
    })]
}

fn a_restore_brings_back_every_version_as_it_was(store: &ScratchStore) {
    store.add(|store| store.replication_factor = 2);
    store.plant("siblings", &[0], &version("one", 0, 3, 10));
    store.plant("siblings", &[1], &version("other", 7, 1, 20));
    store.plant("undated", &[0, 1], &version("", 1, 1, 0));
    store.plant("\"é\"\n", &[0, 1], &version("two\r\nlines", 1, 1, -5));
    store.vlab("kv put ff00 fe --hex").exits(0);
    store.vlab("store check STORE --repair --revive").exits(0);
    let dump = store.vlab("store dump STORE").exits(0).out;
    for saved in [dump.clone(), store.vlab("store dump STORE --hex").out] {
        store.vlab("store truncate STORE --yes").exits(0);
        let restored = store.piping(&saved, "store restore STORE --json").exits(0);
        assert_eq!(restored.json(), totals(4, 0, 0, 0));
        assert_eq!(store.vlab("store dump STORE").out, dump);
    }
    assert_eq!(store.values("siblings"), ["other+one"; 2]);
    let file = file_of(&dump);
    let again = store.vlab(&format!("store restore STORE {} --json", file.path().display()));
    assert_eq!(again.exits(0).json(), totals(0, 4, 0, 0));
    store.vlab("store check STORE").exits(0).says("keys: 4, differing: 0");
}

fn a_restore_destroys_nothing_written_since(store: &ScratchStore) {
    store.add(|_| ());
    for key in ["changed", "renewed"] {
        store.plant(key, &[0, 1, 2], &version("dumped", 0, 2, 10));
    }
    let dump = store.vlab("store dump STORE").exits(0).out;
    store.plant("changed", &[0, 1, 2], &version("new", 0, 3, 20));
    store.vlab("kv delete renewed").exits(0);
    store.plant("renewed", &[0, 1], &version("new", 0, 1, 20));
    let restored = store.piping(dump, "store restore STORE --json").exits(1).says("\"renewed\"");
    assert_eq!(restored.json(), totals(0, 0, 1, 1));
    assert_eq!(store.values("changed"), ["new"; 3]);
    assert_eq!(store.values("renewed"), ["new", "new", ""]);
}

fn data_in_an_older_schema_keeps_its_bytes(store: &ScratchStore) {
    let record = |fields| format!(r#"{{"type": "record", "name": "r", "fields": [{fields}]}}"#);
    let count = r#"{"name": "count", "type": "int"}"#;
    let unit = r#"{"name": "unit", "type": "string", "default": "kg"}"#;
    store.add(|store| {
        store.value_serializer = SerializerDefinition::new("avro-generic-versioned");
        store.value_serializer.schemas =
            vec![(Some(0), record(count.to_owned())), (Some(1), record(format!("{count},{unit}")))];
    });
    store.vlab("kv put 6b 000e --hex").exits(0);
    let dump = store.vlab("store dump STORE").exits(0);
    assert_eq!(dump.json()[0]["versions"][0]["value"], json!({"count": 7, "unit": "kg"}));
    store.vlab("store truncate STORE --yes").exits(0);
    let edited = dump.out.replace("\"kg\"", "\"lb\"");
    store.piping(edited, "store restore STORE").exits(2).says("value and value_hex differ");
    store.piping(dump.out, "store restore STORE").exits(0);
    assert_eq!(store.vlab("kv get 6b --hex").out, "000e\n");
}

fn a_check_lists_what_differs_and_repairs_all_but_conflicts(store: &ScratchStore) {
    store.add(|_| ());
    store.plant("alike", &[0, 1, 2], &version("v", 0, 1, 10));
    store.plant("behind", &[0, 1, 2], &version("old", 0, 1, 10));
    store.plant("behind", &[1], &version("new", 0, 2, 20));
    store.plant("conflict", &[0], &version("new", 0, 1, 20));
    store.plant("conflict", &[1, 2], &version("deleted", 0, 2, 10));
    store.plant("lone", &[2], &version("v", 0, 1, 10));
    let checked = store.vlab("store check STORE --json").exits(1).says("keys: 4, differing: 3");
    assert_eq!(checked.column("key"), ["behind", "conflict", "lone"]);
    let holder = store.replicas("lone")[2];
    let unconfirmed = json!({"node": holder, "state": "unconfirmed"});
    assert!(checked.column("replicas")[2].as_array().unwrap().contains(&unconfirmed));
    assert_eq!(store.values("behind"), ["old", "new", "old"]);

    let repaired = store.vlab("store check STORE --repair --json").exits(1).says("--revive");
    assert_eq!(repaired.column("repaired"), [true, false, false]);
    assert_eq!(store.values("behind"), ["new"; 3]);
    assert_eq!(store.values("lone"), ["", "", "v"]);
    let revived = store.vlab("store check STORE --repair --revive --json").exits(1);
    assert_eq!(revived.column("repaired"), [false, true]);
    assert_eq!(store.values("lone"), ["v"; 3]);
    assert_eq!(store.values("conflict"), ["new", "deleted", "deleted"]);
    store.vlab("kv delete conflict").exits(0);
    assert_eq!(store.vlab("store check STORE").exits(0).out, "");
}

fn a_dump_of_format_1_restores_whole(store: &ScratchStore) {
    const DUMP: &str = include_str!("dumps/format-1.jsonl");
    const IN_HEX: &str = include_str!("dumps/format-1-hex.jsonl");
    store.add(|_| ());
    for saved in [DUMP, IN_HEX] {
        assert_eq!(store.piping(saved, "store restore STORE --json").json(), totals(5, 0, 0, 0));
        let dump = store.vlab("store dump STORE").exits(0).json();
        for (old, new) in DUMP.lines().zip(dump) {
            let old: Value = serde_json::from_str(old).unwrap();
            assert!(["key", "key_hex", "versions"].iter().all(|it| old[it] == new[it]), "{new}");
        }
        store.vlab("store truncate STORE --yes").exits(0);
    }
}

fn a_dump_that_failed_or_was_cut_is_refused(store: &ScratchStore) {
    store.add(|_| ());
    for key in ["a", "b", "c"] {
        store.plant(key, &[0, 1, 2], &version("v", 0, 1, 10));
    }
    let failed = store.without(&[1], "store dump STORE").exits(1).out;
    let dump = store.vlab("store dump STORE").exits(0);
    assert_eq!(dump.column("end"), [json!(null), json!(null), json!(true)]);
    let lines: Vec<_> = dump.out.lines().collect();
    store.vlab("store truncate STORE --yes").exits(0);

    store.piping(failed, "store restore STORE").exits(2).says("it is empty");
    let cut = lines[..2].join("\n");
    store.piping(&cut, "store restore STORE").exits(2).says("stops after 2 keys").says("--force");
    store.piping(dump.out.clone() + &cut, "store restore STORE").exits(2).says("was cut");
    let newer = dump.out.replace("\"format\":2", "\"format\":3");
    store.piping(newer, "store restore STORE").exits(2).says("needs a newer vlab");
    assert_eq!(store.values("a"), [""; 3]);

    assert_eq!(store.piping(cut, "store restore STORE --force --json").json(), totals(2, 0, 0, 0));
    let shuffled = [lines[2], lines[0], lines[1]].join("\n");
    assert_eq!(store.piping(shuffled, "store restore STORE --json").json(), totals(1, 2, 0, 0));
}

fn a_dump_of_some_nodes_must_reach_every_key(store: &ScratchStore) {
    store.add(|store| store.replication_factor = 1);
    let keys: Vec<_> = (10..40).map(|number| number.to_string()).collect();
    let dump: String = keys.iter().map(|key| line(key, "v") + "\n").collect();
    let within = keys.iter().filter(|key| store.replicas(key)[0] < 2).count();
    let restored = store.piping(&dump, "store restore STORE --node 0,1 --json").exits(0).json();
    assert_eq!([&restored[0]["restored"], &restored[0]["elsewhere"]], [within, 30 - within]);
    store.piping(&dump, "store restore STORE").exits(0);

    assert_eq!(store.vlab("store dump STORE --node 0,1").exits(2).says("--partial").out, "");
    assert_eq!(store.vlab("store dump STORE --node 0,1 --partial").exits(0).json().len(), within);
    store.vlab("store check STORE --node 0,1").says("are not checked");
}

fn stored_bytes_go_only_where_they_can_be_read(store: &ScratchStore) {
    let remake = |gzip: bool| {
        store.vlab("store delete STORE --yes");
        store.add(|store| store.value_serializer.compression = gzip.then(|| "gzip".to_owned()));
    };
    for gzip in [true, false] {
        remake(gzip);
        store.vlab("kv put k v").exits(0);
        let [data, bytes] =
            ["", "--hex"].map(|it| store.vlab(&format!("store dump STORE {it}")).out);
        remake(!gzip);
        store
            .piping(bytes, "store restore STORE")
            .exits(2)
            .says("string+gzip")
            .says("without --hex");
        store.piping(data, "store restore STORE").exits(0);
        assert_eq!(store.vlab("kv get k").out, "v\n");
    }
    let old = include_str!("dumps/format-1-hex.jsonl");
    store.piping(old, "store restore STORE").exits(2).says("cannot read as string+gzip");
}

fn a_restore_slows_down_under_a_quota(store: &ScratchStore) {
    store.add(|_| ());
    match &store.lab {
        // One more refusal than any other failure is given.
        Some(lab) => {
            let mut refusals = 0..4;
            lab.standin.node(0).set_faults(move |call| {
                let refuses = call.operation == Operation::Put && call.key == b"0";
                if refuses && refusals.next().is_some() {
                    return Fault::Error(ErrorCode::QUOTA_EXCEEDED);
                }
                Fault::Serve
            });
        }
        // A node averages over a minute, so it takes 600 puts at once and then refuses.
        None => store.set_put_quota(0, 10),
    }
    let dump: String = (0..700).map(|key| line(&key.to_string(), "v") + "\n").collect();
    store.piping(dump, "store restore STORE").exits(0).says("Slowing down");
    store.vlab("store check STORE").exits(0).says("keys: 700, differing: 0");
}

fn on_standin() -> ScratchStore {
    let store = ScratchStore::on_standin(Lab::start());
    store.add(|_| ());
    store
}

#[test]
fn an_interrupted_restore_is_finished_by_repeating_it() {
    let store = on_standin();
    let dump: String = (1000..3500).map(|key| line(&key.to_string(), "v") + "\n").collect();
    let standin = &store.lab.as_ref().unwrap().standin;
    let puts = AtomicUsize::new(0);
    standin.set_faults(move |call| match call.operation {
        Operation::Put if puts.fetch_add(1, Relaxed) > 4000 => Fault::Error(ErrorCode::GENERAL),
        _ => Fault::Serve,
    });
    store.piping(&dump, "store restore STORE").exits(1).says("Repeat the command");
    standin.set_faults(|_| Fault::Serve);
    store.piping(&dump, "store restore STORE").exits(0);
    store.vlab("store check STORE").exits(0).says("keys: 2500, differing: 0");
}

#[test]
fn a_dump_is_read_as_editors_and_shells_save_it() {
    let store = on_standin();
    let text = format!("\u{feff}{}\r\n\r\n{}", line("é", "v"), line("k", "ü"));
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(store.piping(text, "store restore STORE --json").json(), totals(2, 0, 0, 0));
    assert_eq!(store.piping(utf16, "store restore STORE - --json").json(), totals(0, 2, 0, 0));
    assert_eq!(store.vlab("kv get-all é k").out, "é\tv\nk\tü\n");
}

#[test]
fn a_bad_line_is_named_and_nothing_is_restored() {
    let store = on_standin();
    let good = line("k", "v");
    for (bad, reason) in [
        (good[..30].to_owned(), "EOF"),
        (good.replace("timestamp", "time"), "unknown field `time`"),
        (good.replace("[0,1]", "[0,0]"), "counter"),
        (good.replace("[0,1]", "[0,1],[0,2]"), "an id twice"),
        (good.replace("\"v\"", "5"), "expected a string"),
        (good.replace("\"key\"", "\"key_hex\""), "key_hex"),
        (r#"{"key": "k", "versions": []}"#.to_owned(), "no versions"),
    ] {
        let refused = store.piping(format!("{good}\n{bad}\n"), "store restore STORE");
        refused.exits(2).says("line 2").says(reason);
    }
    store.vlab("store restore STORE absent.jsonl").exits(2).says("absent.jsonl");
    assert_eq!(store.values("k"), [""; 3]);
}
