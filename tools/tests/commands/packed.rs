//! `fast` on packed records, which it has by default.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::Value;

use crate::support::{Desk, Lab, command};

const PACKED: &str = "--mode fast --pick coin";

#[test]
fn every_program_ends_in_a_checked_answer_from_a_random_start() {
    let flags = format!(
        "{PACKED} --graph planar:80 --clients 7 --partition random --start random --rtt 2ms/50ms \
         --vary program coloring planar-coloring matching bfs distance-2-coloring \
         --vary route master fanout"
    );
    assert_eq!(Desk::new().simulate(&flags, &[]).exits(0).column("checked"), [true; 10]);
}

#[test]
fn several_pages_and_several_blocks_to_a_page_hold_one_graph() {
    let flags = format!("{PACKED} --graph regular:132000:3 --clients 2 --rtt 2ms");
    let result = Desk::new().simulate(&flags, &[]).exits(0).json().remove(0);
    assert!(result["puts"].as_u64().unwrap() * 100 < result["moves"].as_u64().unwrap(), "{result}");
}

#[test]
fn a_corrupted_node_and_a_new_edge_are_mended_and_measured() {
    let faults = ["at converged corrupt node 7", "at converged add edge 0 20"];
    let flags = format!("{PACKED} --graph ring:40 --clients 4 --program bfs --rtt 2ms/50ms");
    let result = Desk::new().simulate(&flags, &faults).exits(0).json().remove(0);
    let [corruption, edge] = [0, 1].map(|strike| &result["recoveries"][strike]);
    assert!(corruption["recovery_s"].as_f64().unwrap() > 0.0, "{result}");
    // The new edge brings the nodes 11 to 29 nearer to the root.
    assert_eq!(edge["nodes_moved"], 19, "{result}");
}

#[test]
fn the_audit_and_the_trace_see_each_move() {
    let desk = Desk::new();
    let flags = format!("{PACKED} --graph regular:60 --rtt 20ms --audit --trace --out run");
    let result = desk.simulate(&flags, &[]).exits(0).json().remove(0);
    assert_eq!(result["moves"], desk.read("run/trace.jsonl").lines().count());
    assert!(result["write_conflicts"].as_u64().unwrap() > 0, "{result}");
}

#[test]
fn a_run_has_no_key_for_a_node_and_cleaning_leaves_none_at_all() {
    let lab = Lab::start();
    let keys = || lab.standin.nodes()[0].keys("vlab");
    let run = format!("run {PACKED} --graph regular:2000 --clients 3 --run-id p --keep");
    Desk::new().run(lab.command(&run)).exits(0);
    assert!(keys().len() < 30 && keys().contains(&"vlab/p/page/2".into()), "{:?}", keys());
    lab.vlab("clean --run p").exits(0);
    assert_eq!(keys(), [""; 0]);
}

#[test]
fn a_watched_run_keeps_a_key_for_each_node_for_others_to_damage() {
    let layout = |flags| {
        let mut run = command(&format!("run --json --graph ring:9 --mode fast --out out {flags}"));
        let desk = Desk::new();
        let mut child = run.current_dir(&desk.0).stdout(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        child.kill().unwrap();
        child.wait().unwrap();
        serde_json::from_str::<Value>(&line).unwrap()["layout"].take()
    };
    assert_eq!(
        ["", "--watch", "--watch --layout packed"].map(layout),
        ["packed", "nodes", "packed"]
    );
}

#[test]
fn the_layout_needs_the_mode() {
    Desk::new().simulate("--graph ring:9 --layout packed", &[]).exits(2).says("--mode fast");
}
