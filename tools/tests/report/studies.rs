//! Studies in which several settings vary.

use serde_json::json;

use crate::{Lab, assert_has, assert_near, files};

/// `seq` takes 480 s over the clients, and `eve-as` a quarter of that. Seeds add 0, 1 and 2%.
fn against_clients() -> Lab {
    let lab = Lab::new();
    for clients in [12, 24, 48, 6] {
        for (mode, work) in [("seq", 480.0), ("eve-as", 120.0)] {
            for seed in 1..=3 {
                let seconds = work / f64::from(clients) * (0.99 + 0.01 * seed as f64);
                let settings = json!({"clients": clients, "nodes": 100, "pick": "coin"});
                lab.add(&format!("{clients}-{mode}-{seed}"), mode, seed, seconds, settings);
            }
        }
    }
    lab
}

#[test]
fn cases_are_named_by_what_varies_in_numeric_order_and_the_page_opens_with_their_benefit() {
    let lab = against_clients();
    lab.report_with("--y convergence,benefit");
    let mut cases = lab.column("times.csv", "Case");
    cases.dedup();
    assert_eq!(cases, ["clients 6", "clients 12", "clients 24", "clients 48"]);

    let page = lab.file("index.html");
    assert_eq!(page.find("<svg"), page.find(&lab.file("convergence-by-clients.svg")));
    assert_has(&page, &["clients: 6, 12, 24, 48"]);
    assert!(page.find("<svg") > page.find("<table"));
    // The mean of 80, 80.8 and 81.6, over or times e to the power of 4.3027 × 0.8 / √3 / 80.8.
    let plot = lab.file("convergence-by-clients.tex");
    assert_has(&plot, &["(6,80.8)\n(12,40.4)\n", "cs:6,78.8369) -- ", "cs:6,82.812);"]);
    assert_has(&lab.file("benefit-by-clients.tex"), &["(6,4)\n(12,4)\n(24,4)\n(48,4)\n"]);
    assert!(!plot.contains("title"));
}

#[test]
fn an_axis_goes_by_its_flag_or_by_its_field() {
    let lab = Lab::new();
    for limit in [10, 20] {
        lab.add(
            &limit.to_string(),
            "seq",
            1,
            1.0,
            json!({"time_limit_s": limit, "cut_edges": limit}),
        );
    }
    for flags in ["--x time-limit --y cut-edges", "--x time_limit_s --y cut_edges"] {
        lab.report_with(flags);
        assert_has(&lab.file("cut-edges-by-time-limit.tex"), &["(10,10)\n(20,20)\n"]);
    }
    lab.report_with("--x cut-edges --y gets");
    assert_has(&lab.file("gets-by-cut-edges.tex"), &["(10,2)\n", "(20,2)\n"]);

    let unmeasured = lab.vlab("report runs --x rtt --y overlaps");
    assert!(unmeasured.status.success());
    assert_has(&String::from_utf8_lossy(&unmeasured.stderr), &["no figure of overlaps"]);
}

#[test]
fn a_setting_that_one_mode_ignores_leaves_it_the_baseline_of_each_value() {
    let lab = Lab::new();
    lab.add("seq", "seq", 1, 10.0, json!({}));
    for monitors in [1, 3] {
        let seconds = 4.0 + f64::from(monitors);
        lab.add(&monitors.to_string(), "rollback", 1, seconds, json!({"monitors": monitors}));
    }
    lab.report();
    assert_has(
        &lab.file("benefit.md"),
        &["Rollback vs. SEQ | 30.0%", "monitors 1 vs. SEQ | 50.0%"],
    );
    assert_has(&lab.file("convergence-by-monitors.tex"), &["(1,10)\n(3,10)\n", "(1,5)\n(3,7)\n"]);
}

#[test]
fn any_setting_is_compared_seed_by_seed() {
    let lab = Lab::new();
    // The seeds differ tenfold, which pairing takes out.
    for (seed, random, metis) in [(1, 2.0, 1.0), (2, 40.0, 10.0), (3, 800.0, 100.0)] {
        lab.add(&format!("r{seed}"), "eve-s", seed, random, json!({"partition": "random"}));
        lab.add(
            &format!("m{seed}"),
            "eve-s",
            seed,
            metis,
            json!({"partition": "metis", "cut_edges": 3}),
        );
    }
    lab.report();
    let [row] = &lab.rows("comparisons.csv")[..] else { panic!("not one comparison") };
    assert_eq!(row["Comparison"], "EVE-S: partition metis vs. random");
    assert_near(&row["Mean"], 4.0);
    assert_near(&row["95% to"], 4.0 * 2f64.powf(4.302_653 / 3f64.sqrt()));
    assert_has(&lab.printed(), &["eve-s: partition metis vs. random", "×4.00"]);
}

#[test]
fn a_timeout_gives_a_bound_and_never_a_mean() {
    let lab = Lab::new();
    let limited = json!({"time_limit_s": 99});
    let late = json!({"time_limit_s": 99, "verdict": "timeout", "convergence_s": null, "last_change_s": 80});
    lab.add("a", "seq", 1, 20.0, limited.clone());
    lab.add("b", "seq", 2, 0.0, late.clone());
    lab.add("c", "eve-as", 1, 10.0, limited.clone());
    lab.add("d", "eve-as", 2, 10.0, limited.clone());
    lab.add("e", "fast", 1, 0.0, late);
    lab.add("f", "fast", 2, 1.0, limited);
    lab.report();
    // The ratios are 2 and more than 8. Those of `fast` are bounded from opposite sides.
    assert_has(&lab.file("benefit.csv"), &["EVE-AS vs. SEQ,> ×4.00\n", "Fast vs. SEQ,no pair"]);
    let row = &lab.rows("comparisons.csv")[0];
    assert_eq!([&row["Mean"], &row["95% to"], &row["At most"]], [""; 3]);
    assert_near(&row["At least"], 4.0);
}

#[test]
fn a_bound_holds_for_a_baseline_that_was_stable_but_not_yet_known_to_be() {
    let lab = Lab::new();
    let run =
        "run --sim --graph regular:12 --clients 3 --pick coin --rtt 2ms/50ms --mode seq,eve-as";
    lab.vlab(&format!("{run} --out runs"));
    lab.report();
    let speedup: f64 = lab.column("comparisons.csv", "Mean")[0].parse().unwrap();
    let [stable, detected] = ["convergence_s", "elapsed_s"]
        .map(|name| lab.column("runs.csv", name)[0].parse::<f64>().unwrap());

    let lab = Lab::new();
    let stopped =
        lab.vlab(&format!("{run} --time-limit {:.3}s --out runs", stable.midpoint(detected)));
    assert_eq!(stopped.status.code(), Some(3), "{stopped:?}");
    lab.report();
    assert_near(&lab.column("comparisons.csv", "At least")[0], speedup);
}

#[test]
fn a_bound_from_a_time_limit_alone_is_marked() {
    let lab = Lab::new();
    lab.add("a", "seq", 1, 0.0, json!({"time_limit_s": 80, "verdict": "timeout"}));
    lab.add("b", "eve-as", 1, 10.0, json!({"time_limit_s": 80}));
    lab.report();
    assert_has(&lab.file("benefit.md"), &["×8.00? |", "? An older result"]);
}

#[test]
fn counts_at_convergence_are_used_and_never_averaged_with_older_ones() {
    let lab = Lab::new();
    let new = json!({"gets": 100, "at_convergence": {"gets": 10}});
    lab.add("a", "seq", 1, 1.0, new.clone());
    lab.add("b", "eve-s", 1, 1.0, new);
    lab.add("c", "eve-s", 2, 1.0, json!({"gets": 300, "at_convergence": null}));
    lab.report();
    assert_eq!(lab.column("counts.csv", "Gets"), ["10", "200"]);
    assert_has(&lab.file("counts.md"), &["| 10 |", "| 200‡ |", "‡ Counted over the whole run"]);
}

#[test]
fn the_counts_of_a_real_run_do_not_depend_on_the_heartbeat() {
    let lab = Lab::new();
    let run = lab.vlab("run --sim --graph regular:12 --clients 3 --pick coin --rtt 2ms/50ms --mode eve-s --server-threads unlimited --out runs --vary heartbeat 100ms 1s");
    assert!(run.status.success(), "{run:?}");
    lab.report();
    let whole_run = lab.column("runs.csv", "gets");
    assert_ne!(whole_run[0], whole_run[1]);
    let shown = lab.column("counts.csv", "Gets");
    assert_eq!(shown, lab.column("runs.csv", "at_convergence.gets"));
    assert_eq!(shown[0], shown[1]);
}

#[test]
fn files_are_known_by_their_contents() {
    let lab = Lab::new();
    let kinds = [
        ("graph", "graph_checksum", ""),
        ("partition", "partition_checksum", ""),
        ("rtt", "rtt_samples", "file:"),
    ];
    for (setting, checksum, prefix) in kinds {
        let runs = [("a.txt", "5ms", 1.0), ("copy.txt", "5ms", 3.0), ("a.txt", "500ms", 60.0)];
        for (seed, (path, contents, seconds)) in (1..).zip(runs) {
            let file = json!({setting: format!("{prefix}{path}"), checksum: contents});
            lab.add(&seed.to_string(), "seq", seed, seconds, file);
        }
        lab.report();
        assert_eq!(lab.column("times.csv", "Mean (s)"), ["2", "60"], "{setting}");
        assert_has(&lab.column("times.csv", "Case")[1], &["a.txt (version 2)"]);
    }
}

#[test]
fn every_export_says_what_was_simulated_what_warned_and_that_seeds_were_adaptive() {
    let lab = against_clients();
    let odd =
        json!({"clients": 6, "nodes": 100, "pick": "coin", "warnings": ["late"], "until_ci": 0.05});
    lab.add("6-seq-1", "seq", 1, 80.0, odd);
    for name in files(&lab.report()) {
        if name == "runs.csv" {
            assert!(lab.column(name, "simulated").iter().all(|cell| cell == "true"));
            assert_eq!(lab.column(name, "warned").iter().filter(|cell| *cell == "true").count(), 1);
        } else {
            assert_has(&lab.file(name), &["Simulated"]);
        }
    }
    assert_eq!(lab.column("times.csv", "Warned")[..2], ["true", "false"]);
    for name in ["index.html", "benefit.md", "times.tex", "convergence-by-clients.tex"] {
        assert_has(&lab.file(name), &["Some run gave a warning", "count of seeds was adaptive"]);
    }
    assert!(lab.texts("convergence-by-clients.svg").contains(&"†".to_owned()));
}

#[test]
fn the_table_of_runs_has_a_column_for_each_setting_and_counter() {
    let lab = Lab::new();
    lab.add("old", "seq", 1, 1.5, json!({"at_convergence": null}));
    lab.add("new", "eve-as", 7, 0.0, json!({"verdict": "timeout", "convergence_s": null}));
    lab.report();
    let expected = [
        ("mode", ["seq", "eve-as"]),
        ("series", ["seq", "eve-as"]),
        ("seed", ["1", "7"]),
        ("faults", ["none", "none"]),
        ("quorum", ["1,3", "1,1"]),
        ("far_rtt_s", ["0.05", "0.05"]),
        ("convergence_s", ["1.5", ""]),
        ("overlaps", ["", ""]),
        ("at_convergence.gets", ["", "2"]),
    ];
    for (heading, cells) in expected {
        assert_eq!(lab.column("runs.csv", heading), cells);
    }
    assert!(!lab.rows("runs.csv")[0].contains_key("at_convergence"));
}

#[test]
fn two_seeds_give_no_interval() {
    let lab = Lab::new();
    lab.add("a", "seq", 1, 1.0, json!({}));
    lab.add("b", "seq", 2, 2.0, json!({}));
    lab.report();
    assert_has(&lab.file("times.md"), &["| 1.50 | 1.00 | 2.00 |\n", "Fewer than three seeds"]);
}
