//! Which runs may share a mean.

use std::fs::File;
use std::time::SystemTime;

use serde_json::json;

use crate::{Lab, assert_has};

const REASON: &str = "the proxies added 2.2 ms where 0.5 ms was asked for";

#[test]
fn a_distorted_run_is_shown_with_its_reason_and_averaged_only_on_request() {
    let lab = Lab::new();
    let distorted = json!({"distorted": true, "distortion": REASON});
    lab.add("a", "seq", 1, 4.0, json!({}));
    lab.add("b", "seq", 2, 16.0, distorted);
    lab.add("c", "eve-as", 1, 1.0, json!({}));
    lab.add("d", "eve-as", 2, 1.0, json!({}));
    assert_has(&lab.printed(), &["1 converged, 1 distorted", "×4.00*", REASON]);
    assert_eq!(lab.column("times.csv", "Mean (s)"), ["4", "1"]);
    assert_eq!(lab.column("runs.csv", "averaged"), ["true", "false", "true", "true"]);
    assert_has(&lab.file("warnings.csv"), &[&format!("./b,distorted,{REASON}")]);

    lab.report_with("--with-distorted");
    assert_has(&lab.file("benefit.md"), &["| 10.0! |", "| ×8.00! |", "! Includes a distorted run"]);
}

#[test]
fn a_distorted_timeout_gives_no_bound() {
    let lab = Lab::new();
    lab.add(
        "a",
        "seq",
        1,
        0.0,
        json!({"distorted": true, "verdict": "timeout", "last_change_s": 80}),
    );
    lab.add("b", "eve-as", 1, 1.0, json!({}));
    lab.report();
    assert_has(&lab.file("benefit.csv"), &["EVE-AS vs. SEQ,no pair"]);
}

#[test]
fn two_commits_are_two_cases_unless_they_are_mixed_on_request() {
    let lab = Lab::new();
    for (seed, commit, seconds) in [(1, "aaaa", 1.0), (2, "bbbb", 3.0)] {
        lab.add(
            commit,
            "seq",
            seed,
            seconds,
            json!({"vlab_version": "0.2.0", "vlab_commit": commit}),
        );
    }
    assert_has(&lab.printed(), &["vlab version 0.2.0 (aaaa)", "vlab version 0.2.0 (bbbb)"]);
    assert_eq!(lab.column("times.csv", "Mean (s)"), ["1", "3"]);

    lab.report_with("--mix-commits");
    assert_eq!(lab.column("times.csv", "Mean (s)"), ["2"]);
    assert_has(&lab.file("index.html"), &["commit aaaa", "commit bbbb"]);
}

#[test]
fn files_of_one_shape_whose_nodes_have_other_names_are_two_cases() {
    let lab = Lab::new();
    lab.write("end.csv", "hub,a\na,b\n");
    lab.write("mid.csv", "a,hub\nhub,b\n");
    let command = "run --sim --program bfs --root hub --vary graph end.csv mid.csv --out runs";
    assert!(lab.vlab(command).status.success());
    lab.report();
    assert_eq!(lab.column("times.csv", "Case"), ["end.csv", "mid.csv"]);
    assert_eq!(lab.file("index.html").matches(command).count(), 1);
}

#[test]
fn the_newer_file_is_version_2_whatever_its_size_seed_folder_and_date() {
    let lab = Lab::new();
    for (edges, flags) in [("a b\nb c\n", "--seed 2 --out runs/z"), ("a b\n", "--out runs/a")] {
        lab.write("g.txt", edges);
        assert!(lab.vlab(&format!("run --sim --graph g.txt {flags}")).status.success());
    }
    let copied = File::options().write(true).open(lab.path("runs/a/result.json")).unwrap();
    copied.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    lab.report();
    let newer = lab.rows("runs.csv").into_iter().find(|row| row["folder"] == "./a").unwrap();
    assert_has(&newer["case"], &["g.txt (version 2)"]);
}

#[test]
fn a_setting_with_one_value_wherever_it_applies_is_named_once_and_in_no_row() {
    let lab = Lab::new();
    lab.add("a", "seq", 1, 2.0, json!({}));
    lab.add("b", "rollback", 1, 1.0, json!({"monitors": 1}));
    assert_has(&lab.printed(), &["rollback vs. seq", "Wherever it applies: monitors 1."]);
    assert_has(&lab.file("benefit.md"), &["| Rollback vs. SEQ |", "it applies: monitors 1."]);
}
