//! Runs with injected faults, against arithmetic done by hand.

use serde_json::{Value, json};

use crate::{Lab, assert_has, assert_near, files};

const FAULT: &str = "at 150s corrupt 5%";

/// A strike that hit `nodes` of a stable system.
fn strike(fault: &str, nodes: u32, seconds: impl Into<Option<f64>>) -> Value {
    json!({
        "fault": fault, "strike": 1, "kind": "corrupt", "struck_s": 150.0, "ended_s": 150.0,
        "recovery_s": seconds.into(), "stable_before": true, "struck_again": false,
        "nodes_hit": nodes, "moves": 3 * nodes, "nodes_moved": 2 * nodes, "spread_hops": 2,
    })
}

/// A run whose last change came at 200 s.
fn add(lab: &Lab, mode: &str, seed: u64, first_convergence: f64, strikes: &[Value]) -> String {
    let mut faults: Vec<_> = strikes.iter().map(|it| it["fault"].as_str().unwrap()).collect();
    faults.dedup();
    let folder = format!("{mode} {seed} {}", faults.join(" "));
    let fields =
        json!({"faults": faults, "first_convergence_s": first_convergence, "recoveries": strikes});
    lab.add(&folder, mode, seed, 200.0, fields);
    folder
}

#[test]
fn waiting_for_a_fault_is_never_shown_as_convergence() {
    let lab = Lab::new();
    add(&lab, "seq", 1, 100.0, &[strike(FAULT, 6, 50.0)]);
    add(&lab, "eve-as", 1, 20.0, &[strike(FAULT, 6, 5.0)]);
    let older = json!([{"fault": FAULT, "ended_s": 150.0, "recovery_s": 25.0}]);
    lab.add("older", "eve-s", 1, 175.0, json!({"faults": [FAULT], "recoveries": older}));
    let late = json!({"faults": [FAULT], "verdict": "timeout", "elapsed_s": 140.0});
    lab.add("late", "fast", 1, 0.0, late);
    lab.report();

    assert_eq!(lab.column("times.csv", "Mean (s)"), ["100", "", "20", ""]);
    let benefits = ["EVE-S vs. SEQ,no pair", "EVE-AS vs. SEQ,×5.00\n", "Fast vs. SEQ,no pair"];
    assert_has(&lab.file("benefit.csv"), &benefits);
    assert_has(&lab.file("recovery-benefit.md"), &["| ×10.0 |", "| 50.0%¶ |", "¶ Some result"]);
    assert_has(&lab.file("counts.md"), &["counts include the recoveries and the waits"]);
    assert_has(&lab.printed(), &["first convergence (s)", "Recovery from `at 150s", "×10.0"]);
}

#[test]
fn recoveries_are_paired_by_seed_and_strike_and_a_seed_is_one_sample() {
    let lab = Lab::new();
    let times = [
        ("seq", 1, [Some(2.0), Some(6.0)]),
        ("seq", 2, [Some(8.0), Some(24.0)]),
        ("seq", 3, [Some(8.0), Some(48.0)]),
        ("eve-as", 1, [Some(1.0), Some(3.0)]),
        ("eve-as", 2, [Some(2.0), Some(6.0)]),
        ("eve-as", 3, [Some(1.0), None]),
    ];
    for (mode, seed, times) in times {
        add(&lab, mode, seed, 1.0, &times.map(|time| strike(FAULT, 6, time)));
    }
    lab.report();

    // The seeds' means are 4, 16 and 28, whose standard deviation is 12.
    let seq = &lab.rows("recovery.csv")[0];
    assert_near(&seq["Mean (s)"], 16.0);
    let factor = (4.302_653 * 12.0 / 3f64.sqrt() / 16.0).exp();
    assert_near(&seq["95% from (s)"], 16.0 / factor);
    assert_near(&seq["95% to (s)"], 16.0 * factor);
    assert_eq!([&seq["Min (s)"], &seq["Max (s)"]], ["2", "48"]);
    assert_has(&lab.printed(), &["2.00 to 48.0"]);
    assert_has(&lab.file("recovery.md"), &[r"| EVE-AS | 5 of 6 | 2.33\* |"]);
    // The ratios are 2, 4 and 8, since the strike that took 48 s has no partner.
    let benefit = &lab.rows("recovery-benefit.csv")[0];
    assert_near(&benefit["Mean"], 4.0);
    assert_near(&benefit["Max"], 8.0);
    assert_eq!([&benefit["Fault"], &benefit["Caveats"]], [FAULT, "partial"]);
    assert_eq!(lab.column("strikes.csv", "recovery_s")[..3], ["2.0", "6.0", "8.0"]);
    assert_eq!(lab.column("runs.csv", "recovery_s")[..3], ["4.0", "16.0", "28.0"]);
}

#[test]
fn a_comparison_names_the_side_that_was_not_yet_stable() {
    let lab = Lab::new();
    let mut early = strike(FAULT, 6, 40.0);
    early["stable_before"] = json!(false);
    add(&lab, "seq", 1, 190.0, &[early]);
    add(&lab, "eve-as", 1, 19.0, &[strike(FAULT, 6, 4.0)]);
    lab.report();
    assert_eq!(lab.column("recovery-benefit.csv", "Not yet stable"), ["SEQ"]);
    assert_has(&lab.file("recovery.md"), &["| 40.0§ |", "| 4.00 |", "§ A fault struck"]);
    assert_has(&lab.file("benefit.csv"), &["SEQ,190§\n", "EVE-AS,19.0\n", "×10.0§"]);
    assert_has(&lab.file("index.html"), &["In 1 run a fault struck"]);
    assert_has(&lab.printed(), &["40.0§", "§ A fault struck"]);
}

#[test]
fn recovery_and_spread_are_drawn_against_the_size_of_the_fault() {
    let sizes =
        [("at 150s corrupt 50%", 60), ("at 160s corrupt 1%", 1), ("at 170s corrupt 10%", 12)];
    let strikes = sizes.map(|(fault, nodes)| strike(fault, nodes, f64::from(nodes) / 2.0));
    let in_one_run = Lab::new();
    add(&in_one_run, "seq", 1, 9.0, &strikes);
    let in_three_runs = Lab::new();
    for strike in strikes {
        add(&in_three_runs, "seq", 1, 9.0, &[strike]);
    }
    for lab in [in_one_run, in_three_runs] {
        assert_eq!(files(&lab.report())[1], "recovery-by-fault-size.svg");
        assert_has(&lab.file("recovery-by-fault-size.tex"), &["(1,0.5)\n(12,6)\n(60,30)\n"]);
        assert_has(
            &lab.file("moves-to-recover-by-fault-size.tex"),
            &["(1,3)\n(12,36)\n(60,180)\n"],
        );
        assert_has(&lab.file("spread-hops-by-fault-size.tex"), &["(1,2)\n(12,2)\n(60,2)\n"]);
        assert_eq!(lab.column("damage.csv", "Nodes moved"), ["120", "2", "24"]);
    }
}

#[test]
fn a_fault_is_marked_on_the_curves_where_it_struck() {
    let lab = Lab::new();
    let folder = add(&lab, "seq", 1, 9.0, &[strike(FAULT, 6, 50.0)]);
    let curve = "curve,time_s,value\nenabled_nodes,0,5\nenabled_nodes,200,0\n";
    lab.write(&format!("runs/{folder}/curves.csv"), curve);
    lab.report();
    assert_has(
        &lab.file("enabled-nodes-over-time.tex"),
        &["-stealth] ([yshift=-0pt]axis cs:150,5)", "Arrows mark"],
    );
    assert_eq!(lab.file("enabled-nodes-over-time.svg").matches(r#"class="event""#).count(), 1);
}

#[test]
fn steady_faults_give_the_share_of_time_for_which_the_answer_was_right() {
    let lab = Lab::new();
    for (seed, share) in [(1, 0.8), (2, 0.9), (3, 1.0)] {
        let steady = json!([{"fault": "every 5s corrupt 1% for 10m", "from_s": 20.0,
            "until_s": 620.0, "strikes": 120, "right_share": share, "stable_share": 0.5}]);
        lab.add(&seed.to_string(), "seq", seed, 630.0, json!({"steady_faults": steady}));
    }
    lab.report();
    assert_has(&lab.file("steady-faults.md"), &["| 90.0 (36.3 to 99.3) | 50.0 |"]);
    assert_eq!(lab.column("times.csv", "Mean (s)"), [""]);

    // A later report without such faults leaves no table of them behind.
    (1..=3).for_each(|seed| lab.add(&seed.to_string(), "seq", seed, 1.0, json!({})));
    lab.report();
    assert!(!lab.path("runs/report/steady-faults.csv").exists());
}
