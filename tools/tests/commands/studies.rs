//! `--vary`, `--until-ci`, and folders that several commands share.

use std::collections::HashSet;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{Desk, command};

const SMALL: &str = "--clients 3 --program matching";
/// What the first release wrote for the first seed of a sweep.
const RELEASED_SWEEP: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/tests/commands/format-1-sweep/result.json");

fn distinct(values: Vec<Value>) -> usize {
    values.iter().map(Value::to_string).collect::<HashSet<_>>().len()
}

#[test]
fn a_study_is_the_product_of_its_lists_with_modes_and_seeds() {
    let desk = Desk::new();
    let study = format!(
        "{SMALL} --mode seq,eve-as --repeat 2 --out out --vary graph regular:10 social:10 \
         --vary quorum default 2,2 --vary audit off on"
    );
    let ran = desk.simulate(&study, &[]).exits(0);
    assert_eq!(ran.column("verdict"), ["converged"; 32]);
    assert_eq!(distinct(ran.column("identity")), 32);
    assert_eq!(distinct(ran.column("quorum")), 3);
    let is_wanted = |result: &&Value| {
        json!([result["graph"], result["quorum"], result["audit"], result["mode"], result["seed"]])
            == json!(["social:10", "2,2", true, "seq", 2])
    };
    let in_study = ran.json().iter().find(is_wanted).unwrap().clone();
    let alone = format!("{SMALL} --graph social:10 --quorum 2,2 --audit --mode seq --seed 2");
    let alone = desk.simulate(&alone, &[]).exits(0).json().remove(0);
    for field in ["identity", "convergence_s", "gets", "stale_writes"] {
        assert_eq!(in_study[field], alone[field], "{field}");
    }

    // A larger study keeps all that is there, and prints it too.
    let larger = desk.simulate(&study.replace("--repeat 2", "--repeat 3"), &[]).exits(0).json();
    assert_eq!((larger.len(), desk.list("out").len()), (48, 48));
    assert!(ran.json().iter().all(|earlier| larger.contains(earlier)));
}

#[test]
fn a_dry_run_prints_a_working_command_for_each_run_and_writes_nothing() {
    let desk = Desk::new();
    let study =
        format!("run --sim {SMALL} --graph regular:10 --repeat 2 --vary rtt 1ms 2ms/5ms --dry-run");
    let lines = desk.vlab(&study).exits(0).out;
    assert_eq!((lines.lines().count(), desk.list(".").len()), (4, 0));
    let planned = desk.vlab(&format!("{study} --json")).exits(0).column("identity");
    let last = lines.lines().last().unwrap().strip_prefix("vlab ").unwrap();
    assert_eq!(desk.vlab(&format!("{last} --json")).exits(0).column("identity"), planned[3..]);
}

#[test]
fn in_real_time_the_cases_take_turns_forwards_and_backwards() {
    let study = format!(
        "run {SMALL} --graph regular:10 --repeat 2 --vary rtt 1ms 2ms 3ms --dry-run --json"
    );
    let order = Desk::new().vlab(&study).exits(0).column("rtt");
    assert_eq!(order, ["1ms", "2ms", "3ms", "3ms", "2ms", "1ms"]);
}

#[test]
fn a_bad_combination_is_refused_before_the_first_run() {
    let desk = Desk::new();
    let many: String = (1..=400).map(|number| format!(" {number}")).collect();
    let mistakes = [
        ("--vary colour red", "not a flag"),
        ("--vary out a b", "not a flag"),
        ("--vary rtt", "list its values"),
        ("--vary rtt 1ms 1ms", "twice"),
        ("--vary rtt 1ms 50", "50"),
        ("--vary audit on perhaps", "on or off"),
        ("--vary clients 2 3 --clients 2", "second time"),
        ("--vary clients 2 11", "clients 11"),
        ("--vary program coloring planar-coloring", "degeneracy"),
        ("--vary replicas 3 4", "replicas 4"),
        ("--repeat 100001", "100,000"),
        (&format!("--vary seed{many} --vary in-flight{many}"), "100,000"),
        ("--until-ci 5%", "--repeat"),
        ("--until-ci 5 --repeat 9", "5%"),
    ];
    for (flags, complaint) in mistakes {
        desk.simulate(&format!("--graph regular:10 {flags}"), &[]).exits(2).says(complaint);
    }
    assert_eq!(desk.list("."), [""; 0]);
}

#[test]
fn commands_that_share_a_folder_at_once_make_each_run_once() {
    let desk = Desk::new();
    let study = format!("run --sim --json {SMALL} --graph regular:20 --repeat 6 --out out");
    let start = |flags: &str| {
        let mut sweep = command(&format!("{study} {flags}"));
        sweep.current_dir(&desk.0).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap()
    };
    let sweeps = ["--rtt 1ms", "--rtt 1ms", "--vary rtt 1ms 2ms", "--rtt 2ms"].map(start);
    let mut lines = Vec::new();
    for sweep in sweeps {
        let output = sweep.wait_with_output().unwrap();
        assert!(output.status.success());
        lines.extend(String::from_utf8(output.stdout).unwrap().lines().map(str::to_owned));
    }
    // A run that was made twice would differ in its real times.
    assert_eq!((lines.len(), lines.iter().collect::<HashSet<_>>().len()), (30, 12));
    assert_eq!(desk.list("out").len(), 12);
}

#[test]
fn until_ci_adds_seeds_only_where_the_interval_is_wide() {
    let desk = Desk::new();
    // From the zero state, the seed changes nothing in a run on a fixed graph but its keys.
    let study = "--graph regular:20 --graph-seed 1 --clients 1 --rtt 5ms --server-threads unlimited --server-time 200us --vary start zero random \
                 --until-ci 0.01% --repeat 6 --out out";
    let ran =
        desk.simulate(study, &[]).exits(0).says("still wider than --until-ci for start random");
    let seeds_of = |start| ran.column("start").iter().filter(|&value| value == start).count();
    assert_eq!((seeds_of("zero"), seeds_of("random")), (3, 6));
    assert_eq!(distinct(ran.column("graph_checksum")), 1);
    desk.vlab("report out").exits(0);
    assert!(desk.read("out/report/index.html").contains("adaptive"));
}

#[test]
fn a_result_without_an_identity_is_kept_and_reported_but_not_reused() {
    let desk = Desk::new();
    let released = &std::fs::read_to_string(RELEASED_SWEEP).unwrap();
    std::fs::create_dir_all(desk.0.path().join("out/eve-s-seed1")).unwrap();
    desk.write("out/eve-s-seed1/result.json", released);
    let sweep = "--graph regular:12:3 --clients 2 --rtt 2ms/5ms --pick least --server-threads unlimited --server-time 200us --mode eve-s --repeat 2 --out out";
    desk.simulate(sweep, &[]).exits(0);
    assert_eq!(desk.list("out").len(), 3);
    assert_eq!(&desk.read("out/eve-s-seed1/result.json"), released);
    desk.vlab("rerun out/eve-s-seed1").exits(0);
    desk.vlab("report out").exits(0);
    assert!(desk.read("out/report/index.html").contains("3 runs"));
}

#[test]
fn several_jobs_give_the_results_of_one() {
    let flags = "--graph regular:20 --pick coin --mode seq,eve-as --repeat 3 --rtt 2ms/20ms";
    let times = |ran: crate::support::Ran| {
        let results = ran.exits(0).json();
        let mut times: Vec<_> = results
            .iter()
            .map(|it| format!("{} {}", it["identity"], it["convergence_s"]))
            .collect();
        times.sort();
        times
    };
    let parallel = Desk::new().vlab(&format!("run --sim --json --jobs 3 {flags}"));
    assert_eq!(times(parallel), times(Desk::new().simulate(flags, &[])));
}

#[test]
fn each_line_names_the_varied_settings_and_the_seed() {
    let desk = Desk::new();
    for seeds in ["--repeat 2", "--vary seed 1 2"] {
        let ran =
            desk.vlab(&format!("run --sim {SMALL} --graph ring:9 --vary rtt 1ms 2ms {seeds}"));
        let lines = ran.exits(0).out;
        assert!(lines.contains("eve-as, rtt 2ms, seed 2: converged"), "{lines}");
    }
}

#[test]
fn every_file_of_a_study_may_be_a_pipe() {
    let desk = Desk::new();
    desk.write("bfs.star", &desk.vlab("program show bfs").exits(0).out);
    desk.write("edges", "a b\nb c\nc d\n");
    let study = "\"$0\" run --sim --json --jobs 1 --weights random:1:99 --repeat 2 --vary route master fanout";
    let run = |files: &str| {
        let mut shell = std::process::Command::new("bash");
        shell.args(["-c", &format!("{study} {files}"), env!("CARGO_BIN_EXE_vlab")]);
        desk.run(shell).exits(0)
    };
    let piped =
        run("--graph - <edges --partition <(printf '0\\n0\\n1\\n1\\n') --program <(cat bfs.star) \
         --rtt file:<(echo 5ms) --out out");
    assert_eq!(piped.column("verdict"), ["converged"; 4]);
    assert_eq!(piped.column("clients"), [2; 4]);
    assert_eq!(distinct(piped.column("graph_checksum")), 2);
    let alone = desk.simulate("--graph edges --weights random:1:99 --seed 2 --dry-run", &[]);
    assert_eq!(alone.exits(0).column("graph_checksum")[0], piped.column("graph_checksum")[3]);
}
