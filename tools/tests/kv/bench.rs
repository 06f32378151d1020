use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use voldemort_proto::ErrorCode;
use voldemort_proto::standin::{Fault, Operation};

use crate::Nodes;

fn small<'a>(more: &[&'a str]) -> Vec<&'a str> {
    let words = "bench --callers 3 --keys 50 --window 20ms --warmup 1ms --peer-warmup 1ms";
    words.split(' ').chain(more.iter().copied()).collect()
}

pub fn is_empty(nodes: &Nodes) -> bool {
    nodes.standin.nodes().iter().all(|node| node.keys("vlab").is_empty())
}

#[test]
fn gives_medians_as_ratios_to_a_peer_and_removes_its_keys() {
    let nodes = Nodes::new();
    let peer = r#"echo ready; n=0; while read -r op ms; do n=$((n + 1))
        echo "{\"ops\":$((n * n * VLAB_BENCH_CALLERS)),\"seconds\":1,\"cpu_seconds\":1,\"p50_us\":$ms,\"p99_us\":9}"; done"#;
    let lines = nodes.json(&small(&["--op", "get", "--rounds", "3", "--peer", peer]));
    assert_eq!(
        lines.iter().map(|line| &line["contender"]).collect::<Vec<_>>(),
        ["client", "coalesced", "bare", "peer"]
    );
    // The peer's windows are its second to fourth: 12, 27 and 48 operations.
    assert_eq!(
        (&lines[3]["median"]["rate"], &lines[3]["median"]["p50_us"]),
        (&27.0.into(), &20.0.into())
    );
    let rate = lines[0]["median"]["rate"].as_f64().unwrap();
    assert_eq!(lines[0]["ratio_to_peer"]["rate"], rate / 27.0);
    assert!(lines[0]["overall"]["p999_us"].is_number() && lines[3]["overall"]["max_us"].is_null());
    assert!(is_empty(&nodes));
}

#[test]
fn every_counted_put_reached_the_nodes() {
    for more in [["--contenders", "client"], ["--contenders", "bare"], ["--route", "fanout"]] {
        let nodes = Nodes::new();
        let puts = Arc::new(AtomicU64::new(0));
        let seen = Arc::clone(&puts);
        nodes.standin.set_faults(move |call| {
            seen.fetch_add((call.operation == Operation::Put).into(), Relaxed);
            Fault::Serve
        });
        let lines = nodes.json(&small(&[&["--op", "put", "--rounds", "1"], &more[..]].concat()));
        let counted: u64 =
            lines.iter().map(|line| line["windows"][0]["ops"].as_u64().unwrap()).sum();
        assert!(counted > 0 && puts.load(Relaxed) >= counted + 3 * 3 * 50 && is_empty(&nodes));
    }
}

#[test]
fn gives_no_figures_when_something_fails() {
    let nodes = Nodes::new();
    nodes.fails(&small(&["--peer", "exit 3"]), 1, &["peer ended early"]);
    nodes.fails(&small(&["--peer", "echo ready; echo '{}'; cat"]), 1, &["missing field"]);
    let closed =
        r#"echo ready; echo '{"ops":1,"seconds":1,"cpu_seconds":1,"p50_us":1,"p99_us":1}'; cat"#;
    nodes.fails(&small(&["--rate", "100", "--peer", closed]), 1, &["latencies_us"]);
    nodes.fails(&small(&["--reads", "95"]), 2, &["percent sign"]);
    nodes.fails(&small(&["--skew", "uniform", "--contenders", "bare"]), 2, &["no versions"]);
    assert!(is_empty(&nodes));
    nodes.standin.set_faults(|call| if call.store == "vlab" { Fault::Lose } else { Fault::Serve });
    nodes.fails(&small(&[]), 1, &["wrong value"]);
}

#[test]
fn an_interruption_removes_the_keys() {
    let nodes = Nodes::new();
    let mut command = nodes.command(&small(&["--rounds", "1000000"]));
    let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
    let mut progress = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(progress.any(|line| line.unwrap().starts_with("round 1")));
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert!(is_empty(&nodes));
}

#[test]
fn clean_finds_the_keys_of_a_killed_benchmark_and_spares_a_live_one() {
    let nodes = Nodes::new();
    let [mut killed, mut live] = [(); 2].map(|()| {
        let mut command =
            nodes.command(&words("bench --callers 2 --keys 5 --rate 10 --for 1h --warmup 0s"));
        let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
        let mut progress = BufReader::new(child.stderr.as_mut().unwrap()).lines();
        assert!(progress.any(|line| line.unwrap().starts_with("round 1")));
        child
    });
    killed.kill().unwrap();
    killed.wait().unwrap();
    assert_eq!(nodes.json(&["clean", "--yes"]).len(), 1);
    // The live one's keys, and the list.
    assert_eq!(nodes.standin.node(0).keys("vlab").len(), 11);
    kill_process(Pid::from_child(&live), Signal::TERM).unwrap();
    live.wait().unwrap();
    assert!(is_empty(&nodes));
}

fn words(line: &str) -> Vec<&str> {
    line.split(' ').collect()
}

/// The `overall` of one caller's gets, of which the tenth meets `fault`.
fn through(fault: Fault, flags: &str) -> serde_json::Value {
    let nodes = Nodes::new();
    let mut gets = 0;
    nodes.standin.set_faults(move |call| {
        gets += u32::from(call.operation == Operation::Get && call.store == "vlab");
        if call.operation == Operation::Get && gets == 10 { fault.clone() } else { Fault::Serve }
    });
    let line = format!("bench --op get --callers 1 --keys 1 --warmup 0s {flags}");
    let overall = nodes.json(&words(&line))[0]["overall"].take();
    assert!(is_empty(&nodes));
    overall
}

#[test]
fn an_open_loop_charges_a_stall_to_every_request_that_fell_due() {
    let overall = through(Fault::Delay(Duration::from_millis(600)), "--rate 200 --for 300ms");
    // Only one request was held, but the 50 behind it were all due 300 ms before it ended.
    assert!(overall["p50_us"].as_f64().unwrap() > 300e3, "{overall}");
    assert!(overall["max_us"].as_f64().unwrap() >= 600e3 && overall["errors"] == 0, "{overall}");
}

#[test]
fn an_open_loop_counts_errors_and_goes_on() {
    let overall =
        through(Fault::Error(ErrorCode::QUOTA_EXCEEDED), "--rate 200 --for 100ms --quorum 3,3");
    assert_eq!(overall["errors"], 1);
}

#[test]
fn a_mix_has_its_share_of_gets_and_its_skew() {
    let nodes = Nodes::new();
    let counts: Arc<[AtomicU64; 3]> = Arc::default();
    let seen = Arc::clone(&counts);
    nodes.standin.set_faults(move |call| {
        let is_get = call.operation == Operation::Get && call.store == "vlab";
        seen[0].fetch_add(is_get.into(), Relaxed);
        seen[1].fetch_add((is_get && call.keys[0].ends_with(b"/0/0/0")).into(), Relaxed);
        seen[2].fetch_add((call.operation == Operation::GetVersion).into(), Relaxed);
        Fault::Serve
    });
    let flags = "--rate 2000 --for 500ms --reads 80% --skew zipf:1 --quorum 1,1";
    let lines = nodes.json(&words(&format!("bench --callers 2 --keys 5 --warmup 0s {flags}")));
    assert_eq!((&lines[0]["op"], &lines[0]["windows"][0]["ops"]), (&"mix".into(), &1000.into()));
    let [gets, of_hottest, version_reads] = [0, 1, 2].map(|at| counts[at].load(Relaxed) as f64);
    assert!((gets - 800.0).abs() < 60.0 && version_reads >= 1000.0 - gets, "{gets}");
    // The first of ten keys gets 1 / (1 + 1/2 + ... + 1/10) of the requests.
    assert!((of_hottest / gets - 0.341).abs() < 0.07, "{of_hottest} of {gets}");
}
