//! Runs on a cluster that holds other people's data.

use std::process::{Child, Stdio};
use std::sync::mpsc;

use rustix::process::{Pid, Signal, kill_process};
use voldemort_proto::standin::{Fault, Operation};

use crate::support::{ALL_MODES, Desk, Lab};

const SMALL: &str =
    "--graph regular:24 --clients 4 --machines 2 --program matching --heartbeat 100ms";

fn keys(lab: &Lab) -> Vec<String> {
    let all = lab.standin.nodes().iter().flat_map(|node| node.keys("vlab"));
    all.map(|key| String::from_utf8_lossy(&key).into_owned()).collect()
}

/// Starts a run that would take minutes, and waits until its clients are at work.
fn start_slow_run(lab: &Lab, desk: &Desk, id: &str) -> Child {
    let (working, is_working) = mpsc::channel();
    let locks = format!("vlab/{id}/lock/");
    lab.standin.set_faults(move |call| {
        if call.operation == Operation::Put && call.key.starts_with(locks.as_bytes()) {
            let _ = working.send(());
        }
        Fault::Serve
    });
    let mut run =
        lab.command(&format!("run {SMALL} --mode seq --rtt 200ms --run-id {id} --out {id}"));
    let child =
        run.current_dir(&desk.0).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    is_working.recv().unwrap();
    child
}

#[test]
fn runs_share_the_store_and_leave_only_what_was_there() {
    let (lab, desk) = (Lab::start(), Desk::new());
    lab.vlab("kv put theirs precious").exits(0);
    let mut other = start_slow_run(&lab, &desk, "other");
    let run =
        format!("run {SMALL} --mode {ALL_MODES} --markers --skip safe --audit --rtt 200us --json");
    assert_eq!(desk.run(lab.command(&run)).exits(0).column("verdict"), ["converged"; 6]);
    assert_eq!(lab.vlab("status --json").exits(0).column("run"), ["other"]);

    kill_process(Pid::from_child(&other), Signal::INT).unwrap();
    assert_eq!(other.wait().unwrap().code(), Some(130));
    let result = desk.result("other");
    assert!(result["verdict"] == "interrupted" && result["convergence_s"].is_null(), "{result}");
    assert_eq!(keys(&lab), ["theirs"; 3]);
    assert_eq!(lab.vlab("kv get theirs").exits(0).out, "precious\n");
}

#[test]
fn a_killed_run_can_be_collected_and_is_the_only_one_cleaned() {
    let (lab, desk) = (Lab::start(), Desk::new());
    desk.run(lab.command(&format!("run {SMALL} --keep --run-id kept"))).exits(0);
    lab.vlab(&format!("load {SMALL} --run-id waiting")).exits(0);
    let before = keys(&lab);
    let mut killed = start_slow_run(&lab, &desk, "killed");
    killed.kill().unwrap();
    killed.wait().unwrap();

    desk.run(lab.command("collect --run killed --out killed")).exits(130);
    assert_eq!(desk.result("killed")["counters_complete"], false);
    assert_eq!(lab.vlab("clean --json --yes").exits(0).column("run"), ["killed"]);
    assert_eq!(keys(&lab), before);
    desk.run(lab.command("collect --run kept")).exits(0);
}

#[test]
fn what_cannot_work_is_refused_before_anything_is_written() {
    let (mut lab, desk) = (Lab::start(), Desk::new());
    let run =
        |lab: &Lab, flags: &str| desk.run(lab.command(&format!("run --graph regular:24 {flags}")));
    run(&lab, "--store absent").says("test, vlab").says("vlab store add");
    run(&lab, "--program planar-coloring").exits(2).says("degeneracy");
    run(&lab, "--quorum 4,1").exits(2).says("--quorum");
    run(&lab, "--program nonsense").exits(2).says("matching");
    lab.stop(2);
    run(&lab, "")
        .exits(1)
        .says("node 2")
        .says(&lab.standin.bootstrap()[2].to_string())
        .says("refused");
    assert_eq!(keys(&lab), [""; 0]);
}

#[test]
fn a_store_with_one_replica_runs_with_a_warning() {
    let lab = Lab::start();
    lab.vlab("store add single --replicas 1").exits(0);
    Desk::new()
        .run(lab.command(&format!("run {SMALL} --store single --mode seq")))
        .exits(0)
        .says("N=1");
}
