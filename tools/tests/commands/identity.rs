//! A run is known by the contents of its settings, never by a path.

use serde_json::Value;

use crate::support::{Desk, Lab};

const SMALL: &str = "--graph regular:12:3 --clients 2 --pick coin --repeat 2 --out out";

fn mean_time(results: &[Value]) -> f64 {
    let times = results.iter().map(|result| result["convergence_s"].as_f64().unwrap());
    times.sum::<f64>() / results.len() as f64
}

#[test]
fn an_edited_delay_file_makes_new_runs_and_a_case_of_its_own() {
    let desk = Desk::new();
    let sweep = format!("{SMALL} --rtt file:delays.txt");
    desk.write("delays.txt", "5ms\n");
    let near = desk.simulate(&sweep, &[]).exits(0).json();
    desk.write("delays.txt", "500ms\n");
    let far = desk.simulate(&sweep, &[]).exits(0).json();
    assert!(mean_time(&far) > 50.0 * mean_time(&near));
    assert_eq!(desk.list("out").len(), 4);

    let report = desk.vlab("report out").exits(0).out;
    assert!(report.matches("2 converged").count() == 2, "{report}");
}

#[test]
fn an_edited_graph_or_part_file_makes_new_runs_and_a_renamed_one_does_not() {
    let desk = Desk::new();
    let runs_after = |graph: &str, parts: &str| {
        let flags = format!("--graph {graph} --partition {parts} --pick coin --repeat 2 --out out");
        desk.simulate(&flags, &[]).exits(0);
        desk.list("out").len()
    };
    desk.write("path.txt", "a b\nb c\nc d\n");
    desk.write("parts", "0\n0\n1\n1\n");
    assert_eq!(runs_after("path.txt", "parts"), 2);
    desk.write("copy.txt", "a b\nb c\nc d\n");
    desk.write("copy", "0\n0\n1\n1\n");
    assert_eq!(runs_after("copy.txt", "copy"), 2);
    desk.write("parts", "0\n1\n0\n1\n");
    assert_eq!(runs_after("path.txt", "parts"), 4);
    desk.write("path.txt", "a b\nb c\nc d\nd a\n");
    assert_eq!(runs_after("path.txt", "parts"), 6);
}

#[test]
fn a_setting_counts_by_its_value_whether_or_not_it_was_typed() {
    let desk = Desk::new();
    let identity = |flags: &str| {
        let ran = desk.simulate(&format!("--graph regular:12:3 --dry-run {flags}"), &[]);
        ran.exits(0).column("identity").remove(0)
    };
    let plain = identity("--rtt 5ms");
    let same = [
        "--rtt 5000us",
        "--rtt 5ms/5ms",
        "--rtt 5ms --heartbeat 10s --route master --quorum 1,1 --clients 12",
        "--rtt 5ms --monitors 5 --in-flight 4 --mode eve-as,rollback,fast",
    ];
    for flags in same {
        assert_eq!(identity(flags), plain, "{flags}");
    }
    let others = [
        "--heartbeat 100ms",
        "--run-id mine",
        "--timeout 1s",
        "--server-time 1ms",
        "--servers 5",
        "--replicas 2",
        "--graph-seed 9",
        "--quorum 2,2",
        "--time-limit 1h",
        "--audit",
    ];
    for flags in others {
        assert_ne!(identity(&format!("--rtt 5ms {flags}")), plain, "{flags}");
    }
}

#[test]
fn every_setting_survives_the_way_through_a_result() {
    let desk = Desk::new();
    let flags = "--graph social:20 --graph-seed 4 --clients 3 --machines 2 --partition random --start random \
        --program matching --mode rollback --monitors 2 --monitor-rtt 7ms --rtt uniform:1ms:2ms/5ms --route fanout \
        --quorum 2,1 --servers 4 --replicas 2 --server-time 300us --markers --clock-test --skew-bound 3ms \
        --skip safe --audit --heartbeat 300ms --timeout 2s --time-limit 1h --run-id mine --out out --resume";
    let made = desk.simulate(flags, &["at 1s corrupt 20%"]).exits(0).json();
    let found = desk.simulate(flags, &["at 1s corrupt 20%"]).exits(0).says("has a result already");
    assert_eq!(found.json(), made);
    desk.vlab("rerun out").exits(0);
}

#[test]
fn a_flag_that_no_run_uses_is_refused_even_with_its_default() {
    let desk = Desk::new();
    let unused = [
        "--mode seq --in-flight 4",
        "--mode seq --in-flight 32",
        "--mode seq,fast --monitors 9",
        "--mode seq --monitor-rtt 5ms",
        "--mode seq --skew-bound 1ms",
        "--mode fast --skip safe",
        "--mode eve-as --clock-test",
    ];
    for flags in unused {
        let flag = flags.split(' ').nth(2).unwrap();
        let ran = desk.simulate(&format!("--graph ring:9 {flags}"), &[]);
        ran.exits(2).says(&format!("{flag} needs"));
    }
    desk.simulate("--graph ring:9 --dry-run --in-flight 4 --vary mode seq fast", &[]).exits(0);
}

#[test]
fn a_flag_that_the_program_or_the_graph_ignores_makes_no_second_run() {
    let desk = Desk::new();
    let planned = |flags: &str| desk.simulate(&format!("--graph ring:9 --dry-run {flags}"), &[]);
    let picks = planned("--program matching --vary pick least coin");
    assert_eq!(picks.exits(0).says("--pick needs --program coloring").json().len(), 1);
    assert_eq!(planned("--vary graph-seed 1 2").exits(0).says("is ignored").json().len(), 1);
    assert_eq!(planned("--program matching --vary root 1 2").exits(0).json().len(), 1);
    assert_eq!(planned("--program bfs --vary root 1 2").exits(0).json().len(), 2);
    let both = planned("--vary program coloring matching --vary pick least coin").exits(0);
    assert_eq!(both.column("program"), ["coloring", "coloring", "matching"]);
}

#[test]
fn a_pick_that_one_program_ignores_is_no_variant_in_the_report() {
    let desk = Desk::new();
    desk.simulate(&format!("{SMALL} --mode seq,eve-as --vary program coloring matching"), &[])
        .exits(0);
    let report = desk.vlab("report out").exits(0).out;
    assert!(!report.contains("eve-as, pick") && !report.contains("EVE-AS, pick"), "{report}");
    assert!(desk.read("out/report/index.html").contains("Wherever it applies: pick coin"));
}

#[test]
fn files_of_one_shape_with_other_names_are_two_cases() {
    let desk = Desk::new();
    desk.write("end.txt", "hub b\nb c\n");
    desk.write("mid.txt", "a hub\nhub c\n");
    let flags = "--program bfs --root hub --repeat 2 --out out --vary graph end.txt mid.txt";
    desk.simulate(flags, &[]).exits(0);
    let report = desk.vlab("report out").exits(0).out;
    assert_eq!(report.matches("2 converged").count(), 2, "{report}");
}

#[test]
fn a_resume_reuses_only_what_was_made_on_the_same_cluster() {
    let desk = Desk::new();
    let (first, second) = (Lab::start(), Lab::start());
    let study = "run --json --graph ring:4 --clients 1 --mode eve-as,fast --out out";
    let made = desk.run(first.command(study)).exits(0).json();
    let last_node = first.standin.bootstrap()[2].to_string();
    assert!(made[0]["cluster"].as_str().unwrap().ends_with(&last_node), "{}", made[0]);
    assert!(made[0]["host"].is_string());
    assert_eq!(desk.vlab(&format!("{study} --bootstrap tcp://{last_node}")).exits(0).json(), made);
    desk.run(second.command(study)).exits(0);
    assert_eq!(desk.list("out").len(), 4);

    // The two modes had different keys, in the same places.
    let keys = [0, 1].map(|mode| format!("vlab/{}/node/3", made[mode]["run"].as_str().unwrap()));
    assert_ne!(keys[0], keys[1]);
    let [one, other] = keys.map(|key| voldemort_proto::Ring::hash(key.as_bytes()));
    assert_eq!(one, other);
}

#[test]
fn a_resume_reuses_nothing_from_another_commit_or_host() {
    for field in ["vlab_commit", "vlab_version", "host"] {
        let desk = Desk::new();
        desk.simulate(SMALL, &[]).exits(0);
        let mut result = desk.result("out/eve-as-seed1");
        result[field] = "other".into();
        desk.write("out/eve-as-seed1/result.json", &result.to_string());
        desk.simulate(SMALL, &[]).exits(0).says("seed 2 has a result already");
        assert_eq!(desk.list("out").len(), 3, "{field}");
    }
}

#[test]
fn a_program_that_reads_weights_gets_the_files_without_a_flag() {
    let desk = Desk::new();
    let edges = "\na,b,9\nb,c,7\nc,d,5\n";
    desk.write("plain.csv", &format!("source,target,weight{edges}"));
    desk.simulate("--program shortest-paths --graph plain.csv --out out", &[]).exits(0);
    let answer = desk.read("out/answer.csv");
    assert!(answer.contains("\nd,c,21"), "{answer}");
    desk.write("roads.csv", &format!("source,target,km{edges}"));
    desk.simulate("--program shortest-paths --graph roads.csv", &[])
        .exits(2)
        .says("--weights none");
}
