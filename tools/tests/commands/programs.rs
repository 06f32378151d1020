//! Scripts, the library, `vlab program` and `vlab trace`.

use serde_json::{Value, json};

use crate::support::{ALL_MODES, Desk, Lab, vlab};

const LIBRARY: [&str; 6] =
    ["bfs", "shortest-paths", "leader", "mis", "dominating-set", "distance-2-coloring"];
const QUICKLY: &str = "--nodes 3 --starts 1 --configurations 200 --graph regular:8:3";
const ROADS: &str = "from,to,km\nLyon,Dijon,190\nDijon,Metz,270\nLyon,Metz,500\nNice,Pau,1.5\n";

/// The manual's own example.
fn hops() -> &'static str {
    let page = include_str!("../../../docs/scripts.md");
    page.split_once("```python\n").unwrap().1.split_once("```").unwrap().0
}

impl Desk {
    fn with(self, name: &str, text: &str) -> Self {
        self.write(name, text);
        self
    }

    fn trace(&self, folder: &str) -> Vec<Value> {
        self.vlab(&format!("trace {folder} --json")).exits(0).json()
    }
}

/// The flaw under each daemon, and the shortest counterexample.
fn check(desk: &Desk, words: &str, code: i32) -> (Vec<Value>, Value) {
    let ran = desk.vlab(&format!("program check {words} {QUICKLY} --json")).exits(code);
    let found = &ran.json()[0];
    let flaws = found["daemons"].as_array().unwrap().iter();
    let flaws = flaws.map(|daemon| daemon["counterexample"]["flaw"].clone());
    (flaws.collect(), found["counterexample"].clone())
}

#[test]
fn the_library_converges_in_every_mode() {
    for program in LIBRARY {
        let flags = format!(
            "--program {program} --graph regular:12:3 --weights random:1:9 --root 5 --clients 3 \
             --start random --rtt 1ms/5ms --route fanout --mode {ALL_MODES}"
        );
        let ran = Desk::new().simulate(&flags, &[]).exits(0);
        assert_eq!(ran.column("checked"), [true; 6], "{program}");
    }
}

#[test]
fn shortest_paths_follow_the_files_weights_and_names_on_a_cluster() {
    let desk = Desk::new().with("roads.csv", ROADS);
    let lab = Lab::start();
    let words = "run --program shortest-paths --graph roads.csv --weights km --root Metz --out r";
    desk.run(lab.command(words)).exits(0);
    let expected = "node,parent,distance\nLyon,Dijon,460\nDijon,Metz,270\nMetz,,0\nNice,,\nPau,,\n";
    assert_eq!(desk.read("r/answer.csv"), expected);
    assert_eq!(lab.vlab("store dump vlab").exits(0).out, "");
}

#[test]
fn locks_cover_radius_2() {
    // Without ids to break ties, two nodes that share a neighbour are safe only behind one lock.
    let desk = Desk::new().with("path.txt", "0 2\n2 1\n");
    let flags =
        "--program distance-2-coloring --param by_id=false --graph path.txt --rtt 5ms --audit";
    let locked = desk.simulate(&format!("{flags} --mode seq,rollback-strict --repeat 3"), &[]);
    assert_eq!(locked.exits(0).column("write_conflicts"), [0; 6]);
    desk.simulate(&format!("{flags} --mode eve-as"), &[]).exits(3);
}

#[test]
fn matching_as_a_script_makes_the_same_moves() {
    let desk = Desk::new().with("m.star", &vlab("program show matching").exits(0).out);
    for mode in ["seq", "eve-as", "fast"] {
        let [in_rust, as_script] = ["matching", "m.star"].map(|program| {
            let out = format!("{program}-{mode}");
            let flags = format!(
                "--program {program} --mode {mode} --graph social:30 --clients 4 --start random \
                 --rtt 2ms/20ms --server-threads unlimited --trace --out {out}"
            );
            desk.simulate(&flags, &[]).exits(0);
            let moves = desk.trace(&out).into_iter();
            let moves: Vec<_> = moves.map(|line| json!([line["time_s"], line["node"]])).collect();
            (moves, desk.read(&format!("{out}/answer.csv")))
        });
        assert!(in_rust.0.len() > 30);
        assert_eq!(in_rust, as_script, "{mode}");
    }
}

#[test]
fn a_run_is_known_by_its_scripts_text_and_repeats_without_the_file() {
    let as_windows_saves_it = format!("\u{feff}{}", hops().replace('\n', "\r\n"));
    let desk = Desk::new().with("a.star", hops()).with("b.star", &as_windows_saves_it);
    let desk = desk.with("c.star", &hops().replace("20", "21")).with("roads.csv", ROADS);
    let identity = |flags: &str| {
        let ran = desk.simulate(&format!("--graph roads.csv --program {flags}"), &[]);
        ran.exits(0).column("identity")
    };
    let first = identity("a.star --root Metz --param limit=1 --out r");
    assert_eq!(desk.read("r/answer.csv"), "node,value\nLyon,1\nDijon,1\nMetz,0\nNice,1\nPau,1\n");
    assert_eq!(first, identity("b.star --root Metz --param limit=1"));
    for other in
        ["c.star --root Metz --param limit=1", "a.star --param limit=1", "a.star --root Metz"]
    {
        assert_ne!(first, identity(other), "{other}");
    }

    let desk = desk.with("a.star", "");
    assert!(desk.vlab("rerun r").exits(0).out.contains("every figure is equal"));
    desk.with("r/program.star", &hops().replace("20", "21"))
        .vlab("rerun r")
        .exits(2)
        .says("has changed");
}

#[test]
fn a_script_without_a_check_is_not_called_checked() {
    let desk = Desk::new().with("a.star", hops().split("def check").next().unwrap());
    let ran = desk.vlab("run --sim --graph regular:8:3 --program a.star --out r").exits(0);
    assert!(ran.out.contains("nothing was checked"), "{}", ran.out);
    assert_eq!(desk.result("r")["checked"], false);
}

#[test]
fn bad_programs_are_refused_before_anything_is_written() {
    let no_random = hops().replace("def random", "def other");
    let desk = Desk::new().with("typo.star", "def start(node)\n").with("plain.star", &no_random);
    let cases = [
        ("typo.star", "typo.star:1:"),
        ("absent.star", "cannot read absent.star"),
        ("dfs", "shortest-paths"),
        ("plain.star --start random", "random(node, dice)"),
        ("plain.star --param limt=3", "it has limit"),
        ("plain.star --param limit=3 --param limit=4", "twice"),
        ("bfs --root Lyon", "not a node"),
        ("matching --root Lyon", "not a node"),
    ];
    for (flags, cause) in cases {
        desk.simulate(&format!("--graph regular:8:3 --out r --program {flags}"), &[])
            .exits(2)
            .says(cause);
    }
    let flags = "--graph regular:8:3 --out r --program plain.star";
    desk.simulate(flags, &["at 1s corrupt 50%"]).exits(2).says("random(node, dice)");
    desk.vlab("program check plain.star").exits(2).says("random(node, dice)");
    assert!(!desk.0.path().join("r").exists());
}

#[test]
fn a_rule_that_fails_ends_the_run_and_keeps_its_result() {
    let failing = hops()
        .replace("    return wanted(node)", "    return 1 // (node.name != 'Metz' and 1 or 0)");
    let desk = Desk::new().with("a.star", &failing).with("roads.csv", ROADS);
    let ran = desk
        .simulate(&format!("--graph roads.csv --program a.star --mode {ALL_MODES}"), &[])
        .exits(1);
    assert_eq!(ran.column("verdict"), ["failed"; 6]);
    for reason in ran.column("reason") {
        let reason = reason.as_str().unwrap();
        assert!(reason.contains("a.star:18:") && reason.contains("node Metz"), "{reason}");
    }
}

#[test]
fn the_check_finds_what_is_known_of_the_papers_programs() {
    let desk = Desk::new();
    let (flaws, shortest) = check(&desk, "coloring --pick least --rounds 50", 4);
    assert_eq!(flaws[..3], [Value::Null, json!("livelock"), json!("livelock")]);
    assert_eq!(shortest["steps"].as_array().unwrap().len(), 2);
    assert_eq!(check(&desk, "coloring --pick random --daemon synchronous", 4).0, ["livelock"]);
    let (flaws, shortest) = check(&desk, "color-once", 4);
    assert_eq!(flaws, ["wrong"; 4]);
    assert_eq!(shortest["start"].as_array().unwrap().len(), 2);
    for sound in [
        "coloring --pick least --daemon central",
        "coloring",
        "coloring --pick coin",
        "matching",
        "planar-coloring",
    ] {
        check(&desk, sound, 0);
    }
}

#[test]
fn the_check_passes_the_library_and_knows_which_variants_need_locks() {
    let desk = Desk::new();
    LIBRARY.iter().for_each(|program| _ = check(&desk, program, 0));
    for variant in ["mis --param by_id=false", "dominating-set --param coin=false"] {
        let (flaws, _) = check(&desk, &format!("{variant} --rounds 50"), 4);
        assert_eq!(flaws[..2], [Value::Null, json!("livelock")], "{variant}");
    }
}

#[test]
fn each_check_of_the_library_catches_a_mistake_in_its_rules() {
    let mistakes = [
        (
            "bfs",
            "nearest + 1, parent if parent in parents else parents[0]",
            "nearest + 1, node.neighbors[0].id",
        ),
        ("shortest-paths", "other.state[0] + other.weight", "other.state[0] + 1"),
        ("leader", "if leader < node.id and", "if leader == other.id and leader < node.id and"),
        ("mis", "return not node.state\n    return", "return False\n    return"),
        ("dominating-set", "if not members or is_needed", "if not members or node.state[0]"),
        ("distance-2-coloring", "other.neighbors + [other]", "[other]"),
    ];
    for (program, right, wrong) in mistakes {
        let script = vlab(&format!("program show {program}")).exits(0).out;
        let desk = Desk::new().with("a.star", &script.replacen(right, wrong, 1));
        assert_eq!(check(&desk, "a.star --daemon central", 4).0, ["wrong"], "{program}");
    }
}

#[test]
fn a_cycle_that_starves_a_node_or_that_the_dice_can_leave_is_no_livelock() {
    let script = |enabled: &str, step: &str| {
        format!(
            "def start(node): return 0\ndef random(node, dice): return dice.below(2)\n\
             def enabled(node): return {enabled}\ndef step(node, dice): return {step}\n"
        )
    };
    let waits = "node.state < 2 and (node.is_root or max([o.state for o in node.neighbors]) < 3)";
    let spins = "2 if node.is_root or 2 in [o.state for o in node.neighbors] else 1 - node.state";
    let desk = Desk::new().with("starved.star", &script(waits, spins));
    let desk = desk.with("rare.star", &script("node.state == 0", "int(dice.chance(0.02))"));
    let desk = desk.with("stuck.star", &script("node.state == 0", "0 * dice.below(2)"));
    check(&desk, "starved.star", 0);
    check(&desk, "rare.star", 0);
    assert_eq!(check(&desk, "stuck.star --daemon central --rounds 9", 4).0, ["livelock"]);
}

fn token_ring() -> String {
    vlab("program show token-ring").exits(0).out
}

#[test]
fn the_check_passes_a_token_ring_and_finds_a_relapse() {
    let strict = token_ring().replace("return tokens == 1", "return nodes[0].state == 0");
    let desk = Desk::new().with("strict.star", &strict);
    let passed = desk.vlab("program check token-ring --starts 1 --nodes 3").exits(0).out;
    assert!(passed.contains("on ring:9") && !passed.contains("no check"), "{passed}");
    let ran = desk.vlab("program check strict.star --graph ring:3 --daemon central --json");
    let found = &ran.exits(4).json()[0];
    assert_eq!(found["counterexample"]["flaw"], "relapse");
    assert_eq!(found["searched"]["graphs"], 1);
}

#[test]
fn a_crash_is_not_hidden_behind_another_flaw() {
    let bare = token_ring().replace("def admit", "def a").replace("def legitimate", "def b");
    let desk = Desk::new().with("bare.star", &bare);
    let said = desk.vlab("program check bare.star --starts 1 --nodes 3 --rounds 9").exits(4).out;
    for part in ["crashed in 12 of 12 trials", "Found an error", "bare.star:", "admit(nodes)"] {
        assert!(said.contains(part), "{said}");
    }
    let on_ring = desk.vlab("program check bare.star --graph ring:3 --rounds 9").exits(4).out;
    assert!(on_ring.contains("define legitimate(nodes)"), "{on_ring}");
}

#[test]
fn a_worst_case_is_exact_or_says_that_it_is_a_lower_bound() {
    let words = "program worst token-ring --graph ring:4 --daemon distributed";
    let exact = &vlab(&format!("{words} --param k=4 --cvfs --json")).exits(0).json()[0];
    let figures = json!([exact["steps"], exact["exact"], exact["configurations"]]);
    assert_eq!(figures, json!([13, true, 256]));
    assert_eq!(exact["witness"]["steps"].as_array().unwrap().len(), 13);
    assert!(exact["cvfs"]["count"].as_u64() > Some(0));
    let searched = vlab(&format!("{words} --limit 255 --effort 9000")).exits(0).out;
    assert!(searched.contains("at least 13") && searched.contains("lower bound"), "{searched}");
    vlab(&format!("{words} --limit 255 --effort 1000 --cvfs")).exits(2).says("--limit");

    let endless = vlab("program worst coloring --pick least --graph path:2 --json").exits(4);
    assert_eq!(endless.column("steps"), [json!(2), Value::Null, Value::Null]);
    vlab("program worst herman --graph ring:4").exits(2).says("odd size");
    vlab("program worst matching --graph ring:1001").exits(2).says("at most 1000");
}

#[test]
fn a_trace_has_every_move_and_shows_a_livelocks_cycle() {
    let desk = Desk::new().with("pair.txt", "Lyon Dijon\n");
    let ran =
        desk.simulate("--graph pair.txt --pick least --rtt 10ms --trace --out r", &[]).exits(3);
    let trace = desk.trace("r");
    assert_eq!(ran.column("moves"), [trace.len()]);
    let lyon: Vec<_> = trace.iter().filter(|line| line["node"] == "Lyon").collect();
    assert_eq!([&lyon[0]["old"], &lyon[0]["new"], &lyon[1]["new"]], ["0", "1", "0"]);
    assert_eq!([&lyon[0]["read"][0]["node"], &lyon[0]["read"][0]["state"]], ["Dijon", "0"]);
    for words in ["trace r", "trace r --node Lyon"] {
        let story = desk.vlab(words).exits(0).out;
        assert!(story.contains("overtaken") && story.contains("went round "), "{story}");
    }
    desk.vlab("trace r --node Metz").exits(2).says("no node");

    desk.simulate("--graph social:30 --clients 5 --rtt 2ms/20ms --trace --mode seq --out s", &[])
        .exits(0);
    assert!(desk.vlab("trace s").out.contains(" 0 of them on a stale read"));
}

#[test]
fn the_list_has_each_program_with_its_parameters() {
    let listed = vlab("program list --json").exits(0).json();
    let params =
        |name: &str| &listed.iter().find(|program| program["name"] == name).unwrap()["params"];
    assert_eq!(listed.len(), 4 + LIBRARY.len() + 4);
    assert_eq!(params("token-ring"), &json!(["k=0"]));
    assert_eq!(
        [params("mis"), params("matching")],
        [&json!(["by_id=true"]), &json!(["to_lower=false"])]
    );
    vlab("program show coloring").exits(2).says("bfs");
}
