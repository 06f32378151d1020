//! The figures in the tables, against arithmetic done by hand.

use serde_json::json;

use crate::{Lab, assert_has, assert_near};

#[test]
fn the_papers_times_give_the_papers_benefits() {
    let lab = Lab::new();
    let planar = json!({"program": "planar-coloring", "graph": "planar:11033"});
    let social = json!({"graph": "social:50000"});
    let times = [
        ("rollback", 3860.0, 32165.0),
        ("eve-as", 754.0, 1885.0),
        ("eve-s", 2658.0, 18229.0),
        ("seq", 3887.0, 27995.0),
    ];
    for (mode, on_planar, on_social) in times {
        lab.add(&format!("z/{mode}"), mode, 1, on_planar, planar.clone());
        lab.add(&format!("a/{mode}"), mode, 1, on_social, social.clone());
    }
    lab.report();
    let expected = "\
,Problem,planar-coloring,coloring
,Input graph,planar:11033,social:50000
Convergence time (s),SEQ,3887,27995
Convergence time (s),EVE-S,2658,18229
Convergence time (s),EVE-AS,754,1885
Convergence time (s),Rollback,3860,32165
Benefit,EVE-S vs. SEQ,31.6%,34.9%
Benefit,EVE-AS vs. EVE-S,×3.53,×9.67
Benefit,EVE-AS vs. SEQ,×5.16,×14.9
Benefit,Rollback vs. SEQ,0.7%,-14.9%
,Simulated,true,true
,Warned,false,false
,Caveats,few_seeds,few_seeds
";
    assert_eq!(lab.file("benefit.csv"), expected);
    assert_has(&lab.file("benefit.tex"), &[r"EVE-AS vs. SEQ & $\times$5.16 & $\times$14.9 \\"]);
    assert_has(&lab.file("benefit.md"), &["| EVE-S vs. SEQ | 31.6% | 34.9% |", "single runs"]);
    assert_has(
        &lab.file("index.html"),
        &["Rollback vs. SEQ: time saved -14.9% to 0.7% over 2 cases"],
    );
}

#[test]
fn timeouts_and_wrong_answers_are_shown_and_never_averaged() {
    let lab = Lab::new();
    for (seed, seconds) in [(1, 9.0), (2, 10.0), (3, 11.0)] {
        lab.add(&format!("seq{seed}"), "seq", seed, seconds, json!({}));
    }
    lab.add("good", "eve-as", 1, 3.0, json!({"stale_writes": 4}));
    lab.add("late", "eve-as", 2, 500.0, json!({"verdict": "timeout", "stale_writes": 900}));
    lab.add("wrong", "eve-as", 3, 0.1, json!({"verdict": "wrong", "reason": "a clash"}));
    lab.add("never", "fast", 1, 7.0, json!({"verdict": "timeout", "warnings": ["a livelock"]}));
    lab.report();

    let times = lab.rows("times.csv");
    let means: Vec<_> = times.iter().map(|row| &row["Mean (s)"]).collect();
    assert_eq!(means, ["10", "3", ""]);
    assert!(times[0]["95% from (s)"].starts_with("7.800"));
    assert_eq!(lab.rows("counts.csv")[1]["Stale writes"], "4");
    assert_eq!(lab.rows("comparisons.csv")[0]["Paired seeds"], "1 of 3");
    let cells = ["3.00* (1 converged, 1 timeout, 1 wrong)", "Fast,1 timeout", "×3.00*", "no pair"];
    assert_has(&lab.file("benefit.csv"), &cells);
    assert_has(&lab.file("warnings.csv"), &["./wrong,wrong,a clash", "./never,warning,a livelock"]);
    assert_has(&lab.file("index.html"), &["3 runs did not converge", "* Leaves out"]);
}

#[test]
fn a_fault_that_nobody_counted_is_not_zero() {
    let lab = Lab::new();
    lab.add("a", "eve-s", 1, 1.0, json!({}));
    lab.add("b", "rollback", 1, 1.0, json!({"at_convergence": {"overlaps": 0, "aborts": 2}}));
    lab.add("c", "rollback", 2, 1.0, json!({"overlaps": 7, "at_convergence": {"aborts": 5}}));
    lab.report();
    assert_eq!(lab.column("counts.csv", "Overlaps"), ["", "0"]);
    assert_has(
        &lab.file("counts.md"),
        &["| Overlaps | Aborts |\n", "| - | - |\n", "| 0\\* | 3.50 |\n"],
    );
}

#[test]
fn delays_are_round_trips_weighted_by_traffic() {
    let link = |name: &str, chunks: u64, achieved: f64, kept_up: bool| {
        let way = json!({"delay": "25ms", "chunks": chunks, "asked_ms": {"mean": 25.0},
            "achieved_ms": {"mean": achieved}, "late_ms": {"p99": achieved - 24.0}});
        json!({"name": name, "kept_up": kept_up, "up": way, "down": way})
    };
    let links = [link("0", 3, 25.0, true), link("1", 1, 29.0, false), link("2", 0, 0.0, true)];
    let lab = Lab::new();
    lab.add("a", "seq", 1, 1.0, json!({"proxies": [{"links": links}]}));
    lab.report();
    assert_has(&lab.file("delay.csv"), &["servers,25ms,1 of 2 links,50,52,5,"]);
}

#[test]
fn runs_with_other_settings_stay_apart_and_a_wide_table_is_split() {
    let lab = Lab::new();
    for clients in 1..=7 {
        lab.add(
            &clients.to_string(),
            "seq",
            1,
            10.0 + f64::from(clients),
            json!({"clients": clients}),
        );
    }
    lab.report();
    assert_has(&lab.file("benefit.csv"), &[",Clients,1,2,3,4,5,6,7\n"]);
    let panels = [r"SEQ & 11.0 & 12.0 & 13.0 & 14.0 \\", r"SEQ & 15.0 & 16.0 & 17.0 \\", "lrrr@"];
    assert_has(&lab.file("benefit.tex"), &panels);
}

#[test]
fn what_takes_more_than_twice_as_long_is_a_ratio_and_no_percentage() {
    let lab = Lab::new();
    for (mode, seconds) in [("seq", 10.0), ("eve-s", 15.0), ("rollback", 200.0)] {
        lab.add(mode, mode, 1, seconds, json!({}));
    }
    assert_has(&lab.printed(), &["-50.0%", "×0.0500"]);
    assert_has(&lab.file("benefit.csv"), &["EVE-S vs. SEQ,-50.0%", "Rollback vs. SEQ,×0.0500"]);
    // A script finds one unit for a comparison, however it came out.
    let row = &lab.rows("comparisons.csv")[1];
    assert_eq!(row["Unit"], "% saved");
    assert_near(&row["Mean"], -1900.0);
}

#[test]
fn an_unchecked_answer_is_marked_wherever_it_counts() {
    let lab = Lab::new();
    for (mode, seconds) in [("seq", 4.0), ("eve-as", 1.0)] {
        lab.add(mode, mode, 1, seconds, json!({"checked": false}));
    }
    assert_has(&lab.printed(), &["1 converged unchecked", "×4.00°", "° The script has no check"]);
    assert_has(&lab.file("benefit.tex"), &[r"4.00$^\circ$"]);
    assert_eq!(lab.column("times.csv", "Caveats"), ["few_seeds unchecked"; 2]);
    assert_eq!(lab.column("runs.csv", "checked"), ["false"; 2]);
    assert_has(&lab.file("index.html"), &["2 runs ended in an answer that nothing checked"]);
    assert!(lab.texts("convergence-by-mode.svg").contains(&"°".to_owned()));
}

#[test]
fn a_rollback_that_had_nothing_to_roll_back_says_so() {
    let lab = Lab::new();
    let line = "The monitors saw no conflict in rollback, which therefore did what eve-s does. \
                For conflicts, try --as-published or --route fanout.";
    lab.add("a", "seq", 1, 3.0, json!({"overlaps": 0}));
    lab.add("b", "rollback", 1, 2.0, json!({"overlaps": 0}));
    assert!(lab.printed().lines().any(|printed| printed == line));
    assert_has(&lab.file("benefit.md"), &[line]);

    for seen in [json!({"overlaps": 1}), json!({"overlaps": 0, "notices": 1}), json!({})] {
        lab.add("c", "rollback", 2, 2.0, seen);
        assert!(!lab.printed().contains("no conflict"));
    }
}

#[test]
fn cvfs_stand_beside_the_times_as_a_rate_and_unknown_ones_are_not_zero() {
    let lab = Lab::new();
    lab.add("a", "seq", 1, 9.0, json!({"cvfs": 0, "moves": 400}));
    lab.add("b", "eve-as", 1, 3.0, json!({"cvfs": 3, "moves": 400}));
    lab.add("c", "fast", 1, 1.0, json!({"cvfs": null}));
    let printed = lab.printed();
    let rates = printed.lines().skip(2).take(3).filter_map(|line| line.split(' ').next_back());
    assert_eq!(rates.collect::<Vec<_>>(), ["0", "7.50", "-"], "{printed}");
    assert_has(&lab.file("benefit.csv"), &["moves\",SEQ,0\n", "moves\",EVE-AS,7.50\n"]);
    assert_has(&lab.file("cvfs-per-1000-moves-by-mode.tex"), &["(1,7.5)"]);
}
