//! What earlier releases stored must open whole. Add a folder for each new format; change none.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use voldemort_proto::{VectorClock, Versioned};

use crate::support::{Desk, Lab};

fn stored(format: &str, name: &str) -> String {
    let tests = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/commands");
    fs::read_to_string(tests.join(format).join(name)).unwrap()
}

/// Later releases may add fields, at any depth.
fn assert_covers(now: &Value, then: &Value) {
    match then {
        Value::Object(fields) => {
            fields.iter().for_each(|(name, then)| assert_covers(&now[name], then))
        }
        Value::Array(items) => {
            (0..).zip(items).for_each(|(at, then)| assert_covers(&now[at], then))
        }
        _ => assert_eq!(now, then),
    }
}

#[test]
fn a_format_1_run_is_collected_and_cleaned() {
    collect_and_clean("format-1");
}

#[test]
fn a_format_2_run_is_collected_and_cleaned() {
    collect_and_clean("format-2");
}

#[test]
fn a_format_3_run_is_collected_and_cleaned() {
    collect_and_clean("format-3");
}

/// The run's id is the name of its folder.
fn collect_and_clean(format: &str) {
    let lab = Lab::start();
    let desk = Desk::new();
    for line in stored(format, "records.jsonl").lines() {
        let record: Value = serde_json::from_str(line).unwrap();
        let bytes = |field: &Value| hex::decode(field.as_str().unwrap()).unwrap();
        for version in record["versions"].as_array().unwrap() {
            let entries: Vec<(u16, u64)> =
                serde_json::from_value(version["clock"].clone()).unwrap();
            let version = Versioned::new(
                bytes(&version["value_hex"]),
                VectorClock::from_entries(entries).unwrap(),
            );
            for node in lab.standin.nodes() {
                assert!(node.put("vlab", bytes(&record["key_hex"]), &version));
            }
        }
    }
    desk.run(lab.command(&format!("collect --run {format} --out out"))).exits(0);
    let mut then: Value = serde_json::from_str(&stored(format, "result.json")).unwrap();
    for field in ["vlab_version", "vlab_commit", "identity"] {
        then.as_object_mut().unwrap().remove(field);
    }
    assert_covers(&desk.result("out"), &then);
    for name in ["answer.csv", "curves.csv"] {
        assert_eq!(desk.read(&format!("out/{name}")), stored(format, name));
    }
    lab.vlab(&format!("clean --run {format}")).exits(0);
    assert!(lab.standin.nodes().iter().all(|node| node.keys("vlab").is_empty()));
}

#[test]
fn a_format_1_folder_is_reported() {
    let desk = Desk::new();
    for name in ["result.json", "answer.csv", "curves.csv"] {
        fs::write(desk.0.path().join(name), stored("format-1", name)).unwrap();
    }
    let ran = desk.run(crate::support::command("report .")).exits(0);
    assert!(ran.out.contains("rollback-strict"), "{}", ran.out);
}

/// A copy of the simulated runs that the release at this commit made, and their names.
fn desk_with_release(commit: &str) -> (Desk, Vec<String>) {
    let desk = Desk::new();
    let folder = format!("{}/tests/commands/release-{commit}", env!("CARGO_MANIFEST_DIR"));
    let mut copy = Command::new("cp");
    copy.args(["-R", &folder, "study"]);
    desk.run(copy).exits(0);
    let names = desk.list("study");
    (desk, names)
}

#[test]
fn the_results_of_each_release_are_repeated_with_the_settings_that_they_had() {
    for (commit, count) in [("b629992", 3), ("1727372", 11)] {
        let (desk, names) = desk_with_release(commit);
        assert_eq!(names.len(), count);
        for name in names {
            let ran = desk.vlab(&format!("rerun study/{name} --json --out again/{name}"));
            assert_eq!(ran.column("differences"), [json!([])], "{commit} {name}: {}", ran.err);
            ran.exits(0);
        }
        // The new results carry those settings on.
        desk.vlab("rerun again").exits(0);
    }
}

#[test]
fn the_results_of_an_earlier_release_are_reported_whole() {
    let (desk, names) = desk_with_release("1727372");
    let ran = desk.vlab("report study --out report").exits(0);
    assert!(!ran.err.contains("left out"), "{}", ran.err);
    let table = desk.read("report/runs.csv");
    let rows = csv::Reader::from_reader(table.as_bytes()).into_deserialize();
    let rows: Vec<HashMap<String, String>> = rows.map(Result::unwrap).collect();
    for name in names {
        let row = rows.iter().find(|row| row["folder"].ends_with(&format!("/{name}"))).unwrap();
        for (field, then) in desk.result(&format!("study/{name}")).as_object().unwrap() {
            if let Some(then) = then.as_f64() {
                assert_eq!(row[field].parse(), Ok(then), "{field} of {name}");
            }
        }
    }
    assert_eq!(desk.read("report/strikes.csv").lines().count(), 1 + 6);
    assert!(desk.vlab("trace study/script --node Lyon").exits(0).out.contains("Metz"));
}
