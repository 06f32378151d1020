use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use rustix::process::{Pid, Signal, kill_process};
use voldemort_proto::standin::{Fault, Operation};

use crate::Nodes;

fn small<'a>(more: &[&'a str]) -> Vec<&'a str> {
    let words = "bench --callers 3 --keys 50 --window 20ms --warmup 1ms --peer-warmup 1ms";
    words.split(' ').chain(more.iter().copied()).collect()
}

fn is_empty(nodes: &Nodes) -> bool {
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
