use serde_json::json;

use crate::support::{Desk, Lab, command};

const SMALL: &str = "--graph regular:40 --clients 4 --machines 2 --program matching --rtt 10ms";

#[test]
fn each_fault_gets_its_own_time_to_recover() {
    let faults = ["at 60s corrupt 50%", "at 30s corrupt 50%", "at 90s cut for 1s"];
    let result = Desk::new().simulate(SMALL, &faults).exits(0).json().remove(0);
    assert_eq!(result["faults"], json!(faults));
    let seconds = |fault: usize, field| result["recoveries"][fault][field].as_f64().unwrap();
    for (fault, at) in [(0, 30.0), (1, 60.0)] {
        assert!((at..at + 0.1).contains(&seconds(fault, "ended_s")), "{result}");
        assert!((0.5..20.0).contains(&seconds(fault, "recovery_s")), "{result}");
    }
    let last_change = result["convergence_s"].as_f64().unwrap();
    assert!((seconds(1, "ended_s") + seconds(1, "recovery_s") - last_change).abs() < 1e-6);
    assert_eq!((seconds(2, "ended_s"), seconds(2, "recovery_s")), (91.0, 0.0));
}

#[test]
fn without_one_node_seq_waits_and_the_other_modes_carry_on() {
    for fault in
        ["at 1s crash node 1 for 3m", "at 1s cut node 1 for 3m", "at 1s freeze node 1 for 3m"]
    {
        let flags = format!("{SMALL} --mode seq,eve-s,eve-as,rollback --time-limit 2m");
        let ran = Desk::new().simulate(&flags, &[fault]).exits(3);
        let has_swept = |sweeps: &serde_json::Value| sweeps.as_u64().unwrap() > 20;
        let carried_on: Vec<_> = ran.column("sweeps").iter().map(has_swept).collect();
        assert_eq!(carried_on, [false, true, true, true], "{fault}");
    }
}

#[test]
fn a_run_outlives_every_node_coming_back_empty_in_turn() {
    let faults =
        [0, 1, 2].map(|node| format!("at {}s crash node {node} empty for 5s", 1 + 30 * node));
    Desk::new().simulate(SMALL, &faults.each_ref().map(String::as_str)).exits(0);
}

#[test]
fn a_role_that_restarts_while_every_node_is_down_waits_for_them() {
    let outage = [0, 1, 2].map(|node| format!("at 1s crash node {node} for 20s"));
    for role in ["client 0", "machine 1", "proxy 0", "monitor 0", "detector"] {
        let crash = format!("at 2s crash {role} for 1s");
        let faults: Vec<_> = outage.iter().chain([&crash]).map(String::as_str).collect();
        let flags = format!("{SMALL} --mode rollback");
        Desk::new().simulate(&flags, &faults).exits(0);
        let impatient = format!("{flags} --give-up-after 10s");
        let reason = Desk::new().simulate(&impatient, &faults).exits(1).column("reason").remove(0);
        assert!(reason.to_string().contains("gave up after waiting 10s"), "{role}: {reason}");
    }
}

#[test]
fn an_outage_beyond_the_runs_patience_fails_it_and_keeps_the_counters() {
    let flags = format!("{SMALL} --mode seq --give-up-after 30s");
    for (fault, whom) in
        [("at 2s crash client 3 for 1h", "client 3"), ("at 2s crash node 2 for 1h", "node 2")]
    {
        let result = Desk::new().simulate(&flags, &[fault]).exits(1).json().remove(0);
        assert!(result["reason"].as_str().unwrap().contains(whom), "{result}");
        assert!(
            result["gets"].as_u64().unwrap() > 0 && result["elapsed_s"].as_f64().unwrap() < 60.0
        );
        let recovery = &result["recoveries"][0];
        assert_eq!(
            json!([recovery["fault"], recovery["ended_s"], recovery["recovery_s"]]),
            json!([fault, null, null])
        );
    }
}

#[test]
fn a_monitor_is_crashed_only_in_the_runs_that_have_it() {
    let desk = Desk::new();
    let recoveries = |modes: &str, fault: &str| -> Vec<usize> {
        let flags = format!("{SMALL} --mode {modes} --predicate 0=0");
        let lists = desk.simulate(&flags, &[fault]).exits(0).column("recoveries");
        lists.iter().map(|list| list.as_array().unwrap().len()).collect()
    };
    assert_eq!(recoveries("eve-as", "at 1s crash monitor 0 for 1s"), [1]);
    assert_eq!(recoveries("eve-as,rollback", "at 1s crash monitor 2 for 1s"), [0, 1]);
    desk.simulate(&format!("{SMALL} --predicate 0=0"), &["at 1s crash monitor 2 for 1s"])
        .exits(2)
        .says("monitors are 0 to 0");
}

#[test]
fn a_dead_monitor_is_reported_and_its_count_withheld() {
    let flags = format!("{SMALL} --mode rollback");
    let ran = Desk::new().simulate(&flags, &["at 1s crash monitor 2 for 9s"]).exits(0);
    assert!(!ran.err.contains("lost monitor"), "{}", ran.err);
    let about_it: Vec<_> = ran.err.lines().filter(|line| line.contains("monitor 2 was")).collect();
    assert!(matches!(about_it[..], [one] if one.contains("was lost between")), "{}", ran.err);
    assert_eq!(
        (ran.column("lost_monitors"), ran.column("overlaps")),
        (vec![json!([2])], vec![json!(null)])
    );
}

#[test]
fn faults_work_in_real_time_too() {
    let mut run = command(&format!("run --json {SMALL} --mode fast --heartbeat 50ms"));
    let faults = [
        "20ms crash proxy 1 for 50ms",
        "30ms crash node 2 empty for 50ms",
        "10ms stall for 50ms",
        "0s skew machine 0 by 1h for 1s",
        "100ms corrupt 20%",
    ];
    run.args(faults.iter().flat_map(|fault| ["--fault", fault]));
    assert_eq!(Desk::new().run(run).exits(0).column("restarted"), [json!(["proxy 1"])]);
}

#[test]
fn a_fault_that_cannot_happen_is_refused() {
    let desk = Desk::new();
    desk.simulate(SMALL, &["at 1s crash client 4 for 1s"]).exits(2).says("clients are 0 to 3");
    desk.simulate(SMALL, &["at 1s cut node 7 for 1s"]).exits(2).says("nodes are [0, 1, 2]");
    desk.simulate(SMALL, &["at 1s crash monitor 0 for 1s"]).exits(2).says("rollback modes");
    let lab = Lab::start();
    let mut on_cluster = lab.command(&format!("run {SMALL}"));
    on_cluster.args(["--fault", "at 1s lose 5% for 1s"]);
    desk.run(on_cluster).exits(2).says("inside a server");
    assert_eq!(std::fs::read_dir(&desk.0).unwrap().count(), 0);
}
