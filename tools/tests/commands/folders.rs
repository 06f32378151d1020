use std::fs;

use serde_json::json;

use crate::support::{Desk, command};

const SMALL: &str = "--graph regular:20 --clients 4 --program matching --rtt 10ms";

#[test]
fn the_answer_uses_the_inputs_names_and_keeps_them_text() {
    let desk = Desk::new();
    fs::write(desk.0.path().join("<b>&.txt"), "=1+1 b\n").unwrap();
    desk.run(command("run --graph <b>&.txt --program matching --out out")).exits(0);
    assert_eq!(desk.read("out/answer.csv"), "node,value\n'=1+1,b\nb,'=1+1\n");
    let result = desk.result("out");
    assert_eq!((&result["graph"], &result["backend"]), (&"<b>&.txt".into(), &"standin".into()));
}

#[test]
fn an_earlier_result_is_never_overwritten() {
    let desk = Desk::new();
    desk.simulate(&format!("{SMALL} --out out"), &[]).exits(0);
    let before = desk.read("out/result.json");
    desk.simulate(&format!("{SMALL} --out out"), &[]).exits(2).says("never overwritten");
    desk.simulate(&format!("{SMALL} --out out --resume --route fanout"), &[])
        .exits(2)
        .says("route");
    assert_eq!(desk.read("out/result.json"), before);
}

#[test]
fn a_sweep_resumes_without_redoing_finished_runs() {
    let desk = Desk::new();
    let sweep = format!("{SMALL} --mode eve-as,fast --repeat 2 --out out");
    desk.simulate(&sweep, &[]).exits(0);
    let finished = desk.read("out/fast-seed1/result.json");
    let mut unfinished = desk.result("out/fast-seed2");
    unfinished["verdict"] = "interrupted".into();
    fs::write(desk.0.path().join("out/fast-seed2/result.json"), unfinished.to_string()).unwrap();
    fs::remove_dir_all(desk.0.path().join("out/eve-as-seed2")).unwrap();

    assert_eq!(desk.simulate(&sweep, &[]).exits(0).column("verdict"), ["converged"; 4]);
    assert_eq!(desk.read("out/fast-seed1/result.json"), finished);
    assert_eq!(desk.result("out/fast-seed2/unfinished-1"), unfinished);
}

#[test]
fn a_list_of_modes_carries_on_past_a_timeout_and_compares_them() {
    let run = command(&format!("run --sim {SMALL} --mode seq,eve-as,fast --time-limit 5s"));
    let ran = Desk::new().run(run).exits(3);
    for expected in ["seq: timeout after 5.00 s", "fast: converged", "benefit"] {
        assert!(ran.out.contains(expected), "{}", ran.out);
    }
}

#[test]
fn too_low_a_limit_on_open_files_is_found_before_the_run() {
    let desk = Desk::new();
    let limited = |limit: u32, flags: &str| {
        let script =
            format!("ulimit -n {limit} && exec \"$0\" run --graph regular:120 --pick coin {flags}");
        let mut shell = std::process::Command::new("sh");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_vlab")]).env_remove("VLAB_BOOTSTRAP");
        desk.run(shell)
    };
    limited(1024, "--rtt 1ms").exits(1).says("the limit is 1024").says("ulimit -n 4096");
    assert_eq!(desk.list("."), [""; 0]);
    limited(4096, "--rtt 1ms").exits(0);
    limited(64, "--rtt 1ms --sim").exits(0);
}

#[test]
fn a_folder_that_cannot_be_written_is_found_before_the_run() {
    let desk = Desk::new();
    fs::write(desk.0.path().join("file"), "").unwrap();
    desk.simulate(&format!("{SMALL} --out file/out"), &[])
        .exits(1)
        .says("cannot write to file/out");
}

#[test]
fn a_new_folder_may_end_in_a_dot() {
    let desk = Desk::new();
    desk.simulate("--graph ring:5 --mode seq --out new/.", &[]).exits(0);
    assert_eq!(desk.result("new")["verdict"], "converged");
}

#[test]
fn a_users_file_is_neither_replaced_nor_taken_for_part_of_a_result() {
    for name in ["answer.csv", "curves.csv", "program.star", "trace.jsonl", "command.txt"] {
        let desk = Desk::new();
        desk.write(name, "mine");
        for flags in ["--out .", "--out . --resume"] {
            desk.simulate(&format!("--graph ring:5 {flags}"), &[]).exits(2).says(name);
        }
        assert_eq!((desk.list("."), desk.read(name)), (vec![name.to_owned()], "mine".to_owned()));
    }
}

#[test]
fn a_result_that_does_not_fit_on_the_disk_leaves_no_part_behind() {
    let desk = Desk::new();
    // The answer fits into two blocks, and the curves do not.
    let script = "trap '' XFSZ; ulimit -f 2; exec \"$0\" run --sim --graph ring:5 --out .";
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", script, env!("CARGO_BIN_EXE_vlab")]);
    desk.run(shell).exits(1).says("cannot write the result");
    assert_eq!(desk.list("."), [""; 0]);
}

#[test]
fn a_study_sets_the_wreck_of_a_run_aside_and_makes_it_again() {
    let desk = Desk::new();
    let study = "--graph ring:5 --vary rtt 1ms 2ms --out out";
    desk.simulate(study, &[]).exits(0);
    let folders: Vec<_> = desk.list("out").iter().map(|name| format!("out/{name}")).collect();
    desk.write(&format!("{}/result.json", folders[0]), "{\"format\":1,");
    fs::remove_file(desk.0.path().join(&folders[1]).join("result.json")).unwrap();
    desk.write(&format!("{}/.partial-a1b2c3", folders[1]), "");

    assert_eq!(desk.simulate(study, &[]).exits(0).column("verdict"), ["converged"; 2]);
    for folder in &folders {
        let whole = ["answer.csv", "command.txt", "curves.csv", "result.json", "unfinished-1"];
        assert_eq!(desk.list(folder), whole);
        assert!(desk.list(&format!("{folder}/unfinished-1")).contains(&"answer.csv".to_owned()));
    }
}

#[test]
fn a_distorted_run_is_made_again_even_if_its_release_did_not_judge_it() {
    let desk = Desk::new();
    let run = "--graph ring:5 --clients 1 --rtt 500us --out out --resume";
    let mut late = desk.simulate(run, &[]).exits(0).json().remove(0);
    assert_eq!(late.as_object_mut().unwrap().remove("distorted").unwrap(), false);
    let with_lateness = |late_ms: f64| {
        let way = json!({"chunks": 9, "asked_ms": {"mean": 0.25}, "late_ms": {"mean": late_ms}});
        let mut result = late.clone();
        result["proxies"] = json!([{"links": [{"up": way, "down": way}]}]);
        desk.write("out/result.json", &result.to_string());
        desk.simulate(run, &[]).exits(0)
    };
    assert!(!with_lateness(0.01).says("has a result already").err.contains("WARN"));
    with_lateness(0.85);
    assert_eq!(desk.result("out")["proxies"], json!([]));
    assert_ne!(desk.result("out/unfinished-1")["proxies"], json!([]));
}

#[test]
fn a_folder_records_the_command_that_made_it() {
    let desk = Desk::new();
    desk.simulate("--graph ring:5 --repeat 2 --out out", &["at converged corrupt 1 node"]).exits(0);
    let recorded = desk.read("out/eve-as-seed2/command.txt");
    let typed = "vlab run --sim --json --jobs 1 --graph ring:5 --repeat 2 --out out \
                 --fault 'at converged corrupt 1 node'";
    assert_eq!(recorded.lines().nth(1), Some(typed));
}
