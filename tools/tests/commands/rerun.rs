use std::fs;

use crate::support::Desk;

#[test]
fn a_result_is_repeated_from_its_folder_alone() {
    let desk = Desk::new();
    desk.write("roads.csv", "from,to\nLyon,Dijon\nDijon,Metz\nMetz,Lyon\nMetz,Lille\n");
    desk.write("parts", "0\n1\n0\n1\n");
    desk.write("delays.txt", "5ms\n9ms\n");
    let flags =
        "--graph roads.csv --partition parts --rtt file:delays.txt --program matching --out out";
    desk.simulate(flags, &[]).exits(0);
    for name in ["roads.csv", "parts", "delays.txt"] {
        fs::remove_file(desk.0.path().join(name)).unwrap();
    }
    assert!(desk.vlab("rerun out").exits(0).out.contains("every figure is equal"));
    assert_eq!(desk.list("."), ["out"]);
    desk.vlab("rerun out --out again").exits(0);
    assert_eq!(desk.read("again/answer.csv"), desk.read("out/answer.csv"));
}

#[test]
fn a_figure_that_differs_is_named() {
    let desk = Desk::new();
    desk.simulate("--graph regular:12:3 --pick coin --rtt 5ms --out out", &[]).exits(0);
    let mut result = desk.result("out");
    assert_eq!(result["vlab_version"], env!("CARGO_PKG_VERSION"));
    result["time_share"]["reads"] = 2.into();
    desk.write("out/result.json", &result.to_string());
    let ran = desk.vlab("rerun out").exits(4);
    assert!(ran.out.contains("time_share.reads was 2"), "{}", ran.out);
}

#[test]
fn a_study_is_repeated_whole_and_exits_with_the_highest_code() {
    let desk = Desk::new();
    desk.simulate("--graph ring:5 --mode seq,fast --repeat 2 --out study", &[]).exits(0);
    assert_eq!(desk.vlab("rerun study --json --out again").exits(0).column("equal"), [true; 4]);
    assert_eq!(desk.list("again"), desk.list("study"));

    desk.write("study/fast-seed1/result.json", "{");
    desk.write("study/seq-seed1/answer.csv", "node,value\n");
    let ran = desk.vlab("rerun ./study/ --json").exits(4).says("fast-seed1").says("2 of 4");
    assert_eq!(ran.column("equal"), [true, false, true]);
    assert_eq!(ran.column("original")[1], "./study/seq-seed1");
}

#[test]
fn a_folder_without_a_result_is_refused() {
    let desk = Desk::new();
    desk.vlab("rerun .").exits(2).says("no result.json");
    desk.write("result.json", "{}");
    desk.vlab("rerun .").exits(2).says("not a result");
}
