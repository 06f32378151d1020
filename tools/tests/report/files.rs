//! What is read, what is refused, and what is replaced.

use std::fs;

use serde_json::json;

use crate::{Lab, assert_has};

fn refusal(lab: &Lab, arguments: &str) -> String {
    let output = lab.vlab(arguments);
    assert_eq!((output.status.code(), output.stdout.len()), (Some(2), 0), "{output:?}");
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn without_a_readable_result_nothing_is_written() {
    let lab = Lab::new();
    assert_has(&refusal(&lab, "report runs"), &["cannot read the folder runs"]);
    lab.write("runs/notes.txt", "");
    assert_has(&refusal(&lab, "report runs"), &["no result.json under runs"]);
    lab.write("runs/a/result.json", r#"{"format": 2}"#);
    assert_has(&refusal(&lab, "report runs"), &["runs/a/result.json", "has format 2", "up to 1"]);
    assert!(!lab.path("runs/report").exists());
}

#[test]
fn unreadable_files_are_named_and_the_rest_is_drawn() {
    let lab = Lab::new();
    lab.add("good", "seq", 1, 1.0, json!({"from_a_later_release": true}));
    lab.write("runs/good/curves.csv", "curve,time_s,value\nlater,x\nenabled_nodes,NaN,3\n");
    lab.add("newer", "seq", 2, 1.0, json!({"format": 2}));
    lab.write("runs/cut/result.json", r#"{"format": 1, "verd"#);
    lab.write("runs/null/result.json", "null");
    let causes = [
        "runs/good/curves.csv: line 3",
        "runs/newer/result.json",
        "has format 2",
        "runs/cut/result.json is not a result",
        "runs/null/result.json is not a result",
    ];
    assert_has(&String::from_utf8_lossy(&lab.vlab("report runs").stderr), &causes);
    assert_has(&lab.file("index.html"), &causes);
    assert_eq!(lab.rows("runs.csv").len(), 1);
}

#[test]
fn each_run_counts_once() {
    let lab = Lab::new();
    lab.add("a", "seq", 1, 1.0, json!({}));
    lab.add("a/unfinished-1", "seq", 1, 1.0, json!({"verdict": "interrupted"}));
    std::os::unix::fs::symlink(lab.path("runs"), lab.path("runs/a/loop")).unwrap();
    assert_eq!(lab.report()["runs"], 1);
}

#[test]
fn a_report_replaces_an_earlier_one_and_nothing_else() {
    let lab = Lab::new();
    lab.add("a", "seq", 1, 1.0, json!({}));
    lab.add("b", "seq", 1, 1.0, json!({"program": "matching"}));
    lab.report();
    lab.write("runs/report/mine.svg", lab.file("convergence-by-program.svg"));
    lab.write("runs/report/convergence-by-program.tex", "my wrapper");
    assert_has(&refusal(&lab, "report runs"), &["convergence-by-program.tex exists"]);

    fs::remove_dir_all(lab.path("runs/b")).unwrap();
    lab.report();
    assert!(!lab.path("runs/report/convergence-by-program.svg").exists());
    assert!(!lab.path("runs/report/comparisons.tex").exists());
    assert!(lab.path("runs/report/mine.svg").exists());
    assert_eq!(lab.file("convergence-by-program.tex"), "my wrapper");

    lab.write("thesis/times.tex", "my chapter");
    assert_has(&refusal(&lab, "report runs --out thesis"), &["thesis/times.tex exists"]);
    assert_eq!(fs::read_dir(lab.path("thesis")).unwrap().count(), 1);
}

#[test]
fn a_report_that_cannot_be_written_leaves_nothing_and_keeps_the_earlier_one() {
    let lab = Lab::new();
    lab.add("a", "seq", 1, 1.0, json!({}));
    // A limit on a file's size fails a write part way, as a full disk does.
    let cramped_report = || {
        let mut shell = std::process::Command::new("sh");
        shell.args([
            "-c",
            r#"trap '' XFSZ; ulimit -f 2; exec "$0" report runs"#,
            env!("CARGO_BIN_EXE_vlab"),
        ]);
        let output = shell.current_dir(lab.path("")).output().unwrap();
        assert_eq!(output.status.code(), Some(1), "{output:?}");
        assert_has(&String::from_utf8_lossy(&output.stderr), &["cannot write the report"]);
    };
    cramped_report();
    assert!(!lab.path("runs/report").exists());

    let written = crate::files(&lab.report()).len();
    let page = lab.file("index.html");
    lab.add("b", "eve-s", 1, 1.0, json!({}));
    cramped_report();
    assert_eq!(lab.file("index.html"), page);
    assert_eq!(fs::read_dir(lab.path("runs/report")).unwrap().count(), written);
}

#[test]
fn a_wrong_name_for_an_axis_is_refused_with_the_right_ones() {
    let lab = Lab::new();
    lab.add("a", "seq", 1, 1.0, json!({}));
    assert_has(&refusal(&lab, "report runs --x rt"), &["--x", "`rt`", "rtt", "clients", "moves"]);
    assert_has(&refusal(&lab, "report runs --y rtt"), &["--y", "`rtt`", "overlaps", "benefit"]);
    assert!(!lab.path("runs/report").exists());
}

#[test]
fn published_times_are_read_as_a_spreadsheet_saves_them_and_an_endless_file_is_refused() {
    let lab = Lab::new();
    lab.add("ring/a", "eve-s", 1, 1.0, json!({}));
    lab.write("theirs.csv", "\u{feff}Folder;Mode;Convergence_s\r\n;;\r\nring;EVE-S;150\r\n");
    lab.report_with("--published theirs.csv");
    assert_eq!(lab.column("published.csv", "Published (s)"), ["150"]);

    lab.write("theirs.csv", "Their times\nfolder,mode,convergence_s\n");
    assert_has(&refusal(&lab, "report runs --published theirs.csv"), &["must name the columns"]);
    assert_has(&refusal(&lab, "report runs --published /dev/zero"), &["larger than 1 MiB"]);
}
