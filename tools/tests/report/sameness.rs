//! Which runs may share a mean.

use serde_json::json;

use crate::{Lab, assert_has};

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
}

#[test]
fn the_newer_file_is_version_2_whatever_its_size_seed_and_folder() {
    let lab = Lab::new();
    for (edges, flags) in [("a b\nb c\n", "--seed 2 --out runs/z"), ("a b\n", "--out runs/a")] {
        lab.write("g.txt", edges);
        assert!(lab.vlab(&format!("run --sim --graph g.txt {flags}")).status.success());
    }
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
