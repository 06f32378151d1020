//! Runs of programs that never fall silent.

use serde_json::{Value, json};

use crate::support::{Desk, Lab};

const RING: &str = "--program token-ring --graph ring:6 --rtt 2ms/20ms";

/// Node 0 counts for ever, and the states are legitimate while its count is within bounds.
fn counter(legitimate: &str) -> String {
    format!(
        "def start(node):\n    return 0\n\
         def enabled(node):\n    return node.is_root\n\
         def step(node, dice):\n    return node.state + 1\n\
         def legitimate(nodes):\n    return {legitimate}\n"
    )
}

fn lines(desk: &Desk, path: &str) -> Vec<Value> {
    desk.read(path).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn a_token_ring_stabilizes_and_stays_so_in_every_mode_that_can_tell() {
    let modes = "seq,eve-s,eve-as,rollback,adaptive,rollback-strict";
    let flags = format!("{RING} --start random --observe 8s --mode {modes}");
    let results = Desk::new().simulate(&flags, &[]).exits(0).json();
    assert_eq!(results.len(), 6);
    for result in results {
        assert!(result["convergence_s"].as_f64() > Some(0.0), "{result}");
        assert!(result["moves"].as_u64() > Some(12), "{result}");
        let judged = ["observed_s", "legitimate_share", "relapses"].map(|name| &result[name]);
        assert_eq!(json!(judged), json!([8.0, 1.0, 0]));
    }
}

#[test]
fn modes_that_start_legitimate_are_compared_by_their_relapses_alone() {
    let ran =
        Desk::new().vlab(&format!("run --sim {RING} --observe 1s --mode seq,eve-as")).exits(0);
    assert!(ran.out.contains("not legitimate (%)") && !ran.out.contains("benefit"), "{}", ran.out);
}

#[test]
fn it_runs_on_a_cluster_and_leaves_no_key() {
    let lab = Lab::start();
    let run = "run --program unison --graph path:4 --mode seq --observe 300ms --json --out r";
    let result = Desk::new().run(lab.command(run)).exits(0).json().remove(0);
    assert_eq!((&result["convergence_s"], &result["relapses"]), (&json!(0.0), &json!(0)));
    assert!(lab.standin.nodes().iter().all(|node| node.keys("vlab").is_empty()));
}

/// The test counts the tokens itself, from the trace.
#[test]
fn each_relapse_is_a_second_token_that_a_cvf_made() {
    let desk = Desk::new();
    let flags = "--program token-ring --graph ring:6 --route fanout --rtt uniform:1ms:80ms \
                 --observe 2m --trace --out r";
    let result =
        desk.simulate(flags, &["at 0s hold 30% by 400ms for 2m"]).exits(0).json().remove(0);

    let mut states = vec![json!("0"); 6];
    let mut was_legitimate = true;
    let mut cvfs = 0;
    let mut expected = Vec::new();
    let mut legitimate_s = 0.0;
    let mut since = 0.0;
    for line in lines(&desk, "r/trace.jsonl") {
        let now = line["landed_s"].as_f64().unwrap().min(120.0);
        legitimate_s += if was_legitimate { now - since } else { 0.0 };
        since = now;
        states[line["node"].as_str().unwrap().parse::<usize>().unwrap()] = line["new"].clone();
        cvfs += u64::from(!line["cvf"].is_null());
        let tokens = (0..6).filter(|&at| (states[at] == states[(at + 5) % 6]) == (at == 0)).count();
        if was_legitimate && tokens > 1 && now < 120.0 {
            expected.push(json!([line["landed_s"], line["node"], line["cvf"], cvfs]));
        }
        was_legitimate = tokens == 1;
    }
    legitimate_s += if was_legitimate { 120.0 - since } else { 0.0 };

    let relapses = result["first_relapses"].as_array().unwrap().iter();
    let found = relapses.map(|it| json!([it["from_s"], it["node"], it["cause"], it["cvf"]]));
    assert!(expected.len() >= 3, "{result}");
    assert_eq!(found.collect::<Vec<_>>(), expected);
    assert_eq!(result["relapses_by_cvf"], expected.len());
    assert!((result["legitimate_share"].as_f64().unwrap() - legitimate_s / 120.0).abs() < 1e-9);
    assert!(desk.vlab("report r").exits(0).out.contains("relapses"));
    desk.vlab("rerun r").exits(0);
}

#[test]
fn a_relapse_that_the_rules_allow_is_wrong() {
    let desk = Desk::new();
    desk.write("a.star", &counter("nodes[0].state in [2, 3]"));
    let ran =
        desk.simulate("--program a.star --graph path:2 --mode seq --observe 1s", &[]).exits(4);
    let result = &ran.json()[0];
    assert_eq!(result["first_relapses"][0]["cause"], "program");
    assert!(result["reason"].as_str().unwrap().contains("node 0 left the legitimate states"));
}

#[test]
fn states_that_are_never_legitimate_are_a_timeout() {
    let desk = Desk::new();
    desk.write("a.star", &counter("False"));
    let ran = desk.simulate("--program a.star --graph path:2 --observe 1s", &[]).exits(3);
    assert_eq!(ran.column("legitimate_share"), [Value::Null]);
}

#[test]
fn nothing_is_judged_after_a_client_has_crashed() {
    let flags = format!("{RING} --observe 20s");
    let ran = Desk::new().simulate(&flags, &["at 5s crash client 2 for 1s"]).exits(0);
    let observed = ran.json()[0]["observed_s"].as_f64().unwrap();
    assert!((3.0..=5.0).contains(&observed), "{observed}");
    ran.says("only the time before is judged");
}

/// A client may journal its share of a million moves. The others are stalled only to save time.
#[test]
fn a_full_journal_ends_the_run_and_is_judged_up_to_there() {
    let desk = Desk::new();
    desk.write("a.star", &counter("True"));
    let flags = "--program a.star --graph path:100 --clients 100 --machines 100 --observe 10m";
    let stalls: Vec<_> = (1..100).map(|at| format!("at 0s stall machine {at} for 5m")).collect();
    let stalls: Vec<_> = stalls.iter().map(String::as_str).collect();
    let ran = desk.simulate(flags, &stalls).exits(0).says("so only the time before is judged");
    let result = &ran.json()[0];
    let [observed, elapsed] =
        ["observed_s", "elapsed_s"].map(|name| result[name].as_f64().unwrap());
    assert!(observed <= elapsed && elapsed < 60.0, "{result}");
    assert!(result["moves"].as_u64() >= Some(10_000), "{result}");
    assert_eq!(result["warnings"].to_string().matches("was full").count(), 1, "{result}");
}

#[test]
fn a_corruption_is_a_relapse_with_a_time_to_recover() {
    let flags = format!("{RING} --mode seq --observe 20s");
    let result = Desk::new().simulate(&flags, &["at 5s corrupt 100%"]).exits(0).json().remove(0);
    let last = result["first_relapses"].as_array().unwrap().last().unwrap();
    assert_eq!((&last["cause"], &result["relapses_by_cvf"]), (&json!("fault"), &json!(0)));
    let recovery = &result["recoveries"][0];
    let seconds = |value: &Value| value.as_f64().unwrap();
    let recovered = seconds(&recovery["ended_s"]) + seconds(&recovery["recovery_s"]);
    assert!((recovered - seconds(&last["until_s"])).abs() < 1e-6, "{result}");
    assert_eq!(recovery["stable_before"], true);
    assert_eq!(result["first_convergence_s"], 0.0);
}

#[test]
fn what_cannot_be_observed_is_refused_by_name() {
    let desk = Desk::new();
    desk.simulate(&format!("{RING} --mode seq,fast"), &[]).exits(2).says("--mode fast cannot");
    desk.simulate(&format!("{RING} --time-limit 1m"), &[]).exits(2).says("--observe");
    desk.simulate(RING, &["at converged corrupt 10%"]).exits(2).says("never falls silent");
    desk.simulate(RING, &["at 1h corrupt 10%"]).exits(2).says("--observe would end");
    desk.simulate("--graph ring:6 --observe 1s", &[]).exits(2).says("legitimate(nodes)");
}
