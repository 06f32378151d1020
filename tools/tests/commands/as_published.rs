//! The monitors of the paper's authors, which judge the markers as the replicas hold them.

use serde_json::{Value, json};

use crate::support::Desk;

const SMALL: &str = "--graph regular:40 --clients 10 --program matching --heartbeat 1s --server-threads unlimited --server-time 200us";
const UNSWITCHED: &str = "--mode rollback --as-published --switch-after never";

fn runs(flags: &str) -> Vec<Value> {
    Desk::new().simulate(&format!("{SMALL} {flags}"), &[]).exits(0).json()
}

fn count(result: &Value, name: &str) -> u64 {
    result[name].as_u64().unwrap()
}

#[test]
fn on_equal_links_there_is_no_alarm_and_rollback_is_eve_s() {
    let results = runs("--mode eve-s,rollback --as-published --rtt 50ms");
    let [eve_s, rollback] = &results[..] else { panic!("{results:?}") };
    assert_eq!([&rollback["alarms"], &rollback["first_switch_s"]], [&json!(0), &Value::Null]);
    assert_eq!(rollback["convergence_s"], eve_s["convergence_s"]);
}

#[test]
fn on_master_every_alarm_is_false_and_some_abort_a_visit() {
    let result = runs(&format!("{UNSWITCHED} --rtt 2ms/50ms")).remove(0);
    assert_eq!([count(&result, "overlaps"), count(&result, "switches")], [0, 0]);
    assert_eq!(result["alarms"], result["false_alarms"]);
    assert!(count(&result, "aborts") > 0 && count(&result, "alarms") > 0, "{result}");
    assert!(result["time_share"]["aborted"].as_f64().unwrap() > 0.0, "{result}");
}

#[test]
fn on_fanout_true_overlaps_are_told_from_false_alarms() {
    let result = runs(&format!("{UNSWITCHED} --rtt 2ms/50ms --route fanout")).remove(0);
    let [overlaps, false_alarms] = ["overlaps", "false_alarms"].map(|name| count(&result, name));
    assert!(overlaps > 0 && false_alarms > 0, "{result}");
    assert_eq!(count(&result, "alarms"), overlaps + false_alarms);
}

#[test]
fn the_first_alarm_switches_clients_and_the_result_says_when() {
    let result = runs("--mode rollback --as-published --rtt 2ms/50ms").remove(0);
    let times: Vec<f64> = serde_json::from_value(result["switch_times_s"].clone()).unwrap();
    assert!(times.len() >= 2 && times.is_sorted(), "{times:?}");
    assert_eq!(times.len() as u64, count(&result, "switches"));
    assert_eq!(result["first_switch_s"], times[0]);
}

#[test]
fn it_sets_what_each_mode_can_use_and_a_flag_that_is_given_wins() {
    let settings = |flags: &str| -> Vec<Value> {
        let flags = format!("--graph ring:4 --as-published {flags}");
        let results = Desk::new().simulate(&flags, &[]).exits(0).json();
        results
            .iter()
            .map(|it| json!([it["markers"], it["monitor_view"], it["switch_after"]]))
            .collect()
    };
    let expected = [
        json!([true, "clients", null]),
        json!([false, "clients", null]),
        json!([true, "replicas", 1]),
        json!([true, "clients", 3]),
    ];
    assert_eq!(settings("--mode seq,eve-as,rollback,adaptive"), expected);
    let given = settings("--mode rollback --monitor-view clients --switch-after 7");
    assert_eq!(given, [json!([true, "clients", 7])]);
}

#[test]
fn a_flag_that_can_do_nothing_is_refused() {
    for (flags, cause) in [
        ("--as-published", "a mode with locks"),
        ("--mode seq --monitor-view replicas", "a rollback mode"),
        ("--mode rollback --monitor-view replicas --clock-test", "--clock-test"),
        ("--mode rollback --switch-after soon", "never"),
    ] {
        Desk::new().simulate(&format!("--graph ring:4 {flags}"), &[]).exits(2).says(cause);
    }
}
