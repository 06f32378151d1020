use std::collections::HashMap;

use serde_json::{Value, json};

use crate::support::Desk;

/// Both neighbours read 0, and both write 1. The delays are equal, so Dijon's write counts as later.
const RACE: &str = "--graph pair.txt --pick least --rtt 10ms --time-limit 200ms --trace --out r";
const FANOUT: &str =
    "--graph regular:30 --clients 6 --program matching --rtt 2ms/40ms --route fanout";

fn lines(desk: &Desk, path: &str) -> Vec<Value> {
    desk.read(path).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn count(result: &Value, field: &str) -> u64 {
    result[field].as_u64().unwrap_or_else(|| panic!("no {field} in {result}"))
}

#[test]
fn the_serializable_modes_have_no_cvf() {
    for program in ["coloring", "matching", "planar-coloring", "color-once", "mis"] {
        let flags = format!(
            "--graph planar:16 --clients 4 --partition random --program {program} --route fanout \
             --rtt uniform:1ms:5ms/uniform:10ms:40ms --mode seq,rollback-strict --repeat 3"
        );
        assert_eq!(Desk::new().simulate(&flags, &[]).exits(0).column("cvfs"), [0; 6], "{program}");
    }
}

#[test]
fn only_a_lagging_replica_gives_a_stale_read() {
    let on = |route: &str| {
        let flags = format!("{} --mode eve-s,eve-as", FANOUT.replace("fanout", route));
        Desk::new().simulate(&flags, &[]).exits(0).json()
    };
    let (master, fanout) = (on("master"), on("fanout"));
    assert_eq!(count(&master[0], "cvfs"), 0);
    assert_eq!(count(&master[1], "cvfs_stale_replica"), 0);
    assert!(count(&master[1], "cvfs_overtaken") > 0);
    let [stale, overtaken] =
        ["cvfs_stale_replica", "cvfs_overtaken"].map(|it| count(&fanout[1], it));
    assert!(stale > 0 && stale + overtaken == count(&fanout[1], "cvfs"));
}

/// It shares no code with the count: in greedy colouring a node moves to the highest free colour.
#[test]
fn a_replay_of_the_trace_finds_the_same_cvfs() {
    let desk = Desk::new();
    let flags = "--graph regular:30 --clients 10 --pick greedy --start random --rtt 2ms/uniform:5ms:40ms \
                 --route fanout --time-limit 1s --trace --out r";
    let result = desk.simulate(flags, &["at 0ms hold 30% by 100ms for 1s"]).json().remove(0);
    let first = lines(&desk, "r/trace-start.jsonl");
    let mut states: HashMap<_, _> = first.iter().map(|it| (&it["node"], &it["state"])).collect();
    let trace = lines(&desk, "r/trace.jsonl");
    let mut cvfs = 0;
    for (number, line) in (1..).zip(&trace) {
        let reads = line["read"].as_array().unwrap();
        let taken: Vec<_> = reads.iter().map(|read| states[&read["node"]]).collect();
        let highest =
            (0..=6).rev().map(|color| json!(color.to_string())).find(|it| !taken.contains(&it));
        let is_cvf = *states[&line["node"]] != line["new"] && highest.unwrap() != line["new"];
        assert_eq!(!line["cvf"].is_null(), is_cvf, "{line}");
        for read in reads {
            let Some(seen) = read["saw_line"].as_u64() else { continue };
            assert!(seen < number && trace[seen as usize - 1]["new"] == read["state"], "{line}");
        }
        cvfs += u64::from(is_cvf);
        states.insert(&line["node"], &line["new"]);
    }
    assert!(cvfs > 0 && cvfs == count(&result, "cvfs"), "{cvfs} {result}");
}

#[test]
fn injected_faults_and_a_changing_graph_give_no_cvf_under_seq() {
    let faults = ["at 0s every 100ms corrupt 20% for 3s", "at 0s every 500ms rewire 20% for 3s"];
    let flags = "--graph regular:12:3 --clients 4 --program matching --rtt 10ms --mode seq,eve-as";
    let results = Desk::new().simulate(flags, &faults).exits(0).json();
    assert!(count(&results[0], "cvfs") == 0 && count(&results[1], "cvfs") > 0);
}

#[test]
fn a_count_that_cannot_be_known_is_null_with_its_reason() {
    let desk = Desk::new();
    let fast = desk.simulate(&format!("{FANOUT} --mode fast --trace --out r"), &[]).exits(0).json();
    let crashed = desk.simulate(FANOUT, &["at 100ms crash client 1 for 1s"]).exits(0).json();
    for (result, why) in [(&fast[0], "`fast`"), (&crashed[0], "gap")] {
        assert!(result["cvfs"].is_null() && result["cvfs_unknown"].as_str().unwrap().contains(why));
    }
    desk.vlab("trace r --cvfs").exits(2).says("`fast`");
}

#[test]
fn a_cvf_is_listed_priced_and_drawn() {
    let desk = Desk::new();
    desk.write("pair.txt", "<Lyon> Dijon&\n");
    desk.simulate(RACE, &[]).exits(3);
    let first = desk.vlab("trace r --cvfs --json").exits(0).json().remove(0);
    assert_eq!([&first["node"], &first["new"], &first["cvf"]], ["Dijon&", "1", "overtaken"]);
    // Before it the colouring was proper. After it, exactly one of the two must move.
    assert_eq!(first["cost"], json!({"mean": 1.0, "low": 1.0, "high": 1.0}));
    assert_eq!(desk.vlab("trace r --cvfs --json --node <Lyon>").exits(0).out, "");

    desk.vlab("trace r --cvf 1 --draw cvf.svg").exits(0);
    desk.vlab("trace r --until 100ms --node Dijon& --draw window.svg").exits(0);
    for file in ["cvf.svg", "window.svg"] {
        let svg = desk.read(file);
        let drawing = roxmltree::Document::parse(&svg).unwrap();
        let texts: Vec<_> = drawing.descendants().filter_map(|node| node.text()).collect();
        for text in ["node <Lyon>", "node Dijon&", "cvf", "reads 0", "overtaken"] {
            assert!(texts.contains(&text), "{text} in {file}");
        }
    }
    desk.vlab("trace r --cvf 99").exits(2).says("no cvf 99");
    desk.vlab("trace r --cvf 1 --draw pair.txt").exits(2).says("exists");
    desk.vlab("report r").exits(0);
    assert!(desk.read("r/report/index.html").contains("cvf 1 of"));
}

#[test]
fn a_run_is_repeated_with_a_trace_that_can_be_filtered() {
    let desk = Desk::new();
    let result =
        desk.simulate(&format!("{FANOUT} --mode rollback-strict --out r"), &[]).json().remove(0);
    desk.vlab("rerun r --trace --out again").exits(0);
    let sections = lines(&desk, "again/trace-sections.jsonl");
    assert_eq!(result["aborts"], sections.iter().filter(|it| it["aborted"] == true).count());
    assert!(sections.iter().any(|section| section["alarm_s"].is_f64()));

    let trace = lines(&desk, "again/trace.jsonl").into_iter();
    let expected = trace.filter(|line| (0.5..=1.5).contains(&line["landed_s"].as_f64().unwrap()));
    let shown = desk.vlab("trace again --from 500ms --until 1500ms --json").exits(0).json();
    assert!(!shown.is_empty() && shown == expected.collect::<Vec<_>>());
}
