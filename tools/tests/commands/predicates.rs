//! Watching a user's conjunction over the nodes' states.

use serde_json::Value;

use crate::support::{ALL_MODES, Desk, Ran, command};

/// Colours two joined nodes, which have a client each and both start at colour 0.
fn watch(flags: &str, predicate: &str, faults: &[&str]) -> Ran {
    let desk = Desk::new();
    desk.write("pair.txt", "Lyon Dijon\n");
    let mut run = command(&format!(
        "run --sim --json --graph pair.txt --pick coin --rtt 20ms --monitor-rtt 100ms {flags}"
    ));
    run.args(["--predicate", predicate]).args(faults.iter().flat_map(|fault| ["--fault", fault]));
    desk.run(run)
}

fn violations(result: &Value) -> &[Value] {
    result["watched_predicates"][0]["violations"].as_array().unwrap()
}

#[test]
fn every_mode_reports_a_violation_one_round_trip_to_the_monitor_after_it_began() {
    for result in watch(&format!("--mode {ALL_MODES}"), "Lyon=0 and Dijon=0", &[]).exits(0).json() {
        let first = &violations(&result)[0];
        assert_eq!(first["from_s"], 0.0, "{result}");
        assert!(first["until_s"].as_f64() <= result["convergence_s"].as_f64(), "{result}");
        let late = first["latency_s"].as_f64().unwrap() - 0.1;
        assert!((0.0..=result["start_skew_s"].as_f64().unwrap()).contains(&late), "{result}");
    }
}

#[test]
fn watching_changes_no_move_of_the_run() {
    // Where servers queue, the monitor's signs of life hold up a request now and then.
    let flags = "--graph regular:30 --clients 3 --mode seq,rollback --rtt 2ms/20ms --server-threads unlimited";
    let counts = |flags: &str| Desk::new().simulate(flags, &[]).exits(0).column("at_convergence");
    assert_eq!(counts(&format!("{flags} --predicate 0=0")), counts(flags));
}

#[test]
fn a_term_that_never_held_is_named() {
    let result = watch("--mode seq", "Lyon=0 and Dijon=7", &[]).exits(0).json().remove(0);
    assert_eq!(result["violations"], 0);
    assert_eq!(result["watched_predicates"][0]["terms_never_held"][0], "Dijon=7");
}

#[test]
fn a_violation_that_a_fault_causes_is_seen_and_ends() {
    let strikes = ["at converged corrupt node Lyon 3 times"];
    let flags = "--mode seq --program matching";
    let result = watch(flags, "Lyon!=Dijon", &strikes).exits(0).json().remove(0);
    let first_strike = result["recoveries"][0]["struck_s"].as_f64();
    let is_later = |found: &&Value| found["from_s"].as_f64() >= first_strike;
    let later: Vec<_> = violations(&result).iter().filter(is_later).collect();
    assert!(!later.is_empty(), "{result}");
    let is_seen_and_over = |it: &&Value| it["latency_s"].is_number() && it["until_s"].is_number();
    assert!(later.iter().all(is_seen_and_over), "{result}");
}

#[test]
fn a_predicate_that_cannot_be_meant_is_refused() {
    watch("", "Lyon=0 and Paris=0", &[]).exits(2).says("\"Paris\" is not a node");
    watch("", "Lyon=0 or Dijon=0", &[]).exits(2).says("join such terms with `and`");
    watch("", "Lyon=red", &[]).exits(2).says("no state has the answer \"red\"");
}
