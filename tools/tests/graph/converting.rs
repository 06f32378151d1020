//! `vlab graph convert`, and weights, which it makes visible.

use std::process::Command;

use crate::{Folder, numbers};

const ODD_NAMES: &str = r##"{"nodes": [{"id": "a b"}, {"id": "=a"}, {"id": "'=a"}, {"id": "# x"},
  {"id": "<&>\"\\"}, {"id": "source"}, {"id": "(1"}, {"id": "007"}, {"id": "alone, too"}],
 "edges": [["a b", "=a", 1.5], ["=a", "'=a", 2], ["# x", "<&>\"\\", -3], ["source", "(1", 4],
  ["007", "a b", 5]]}"##;

/// The graph's lines in DOT, sorted.
fn statements(folder: &Folder, input: &str) -> Vec<String> {
    let text = folder.text(&format!("convert {input} --to dot"));
    let inner = text.lines().filter_map(|line| line.strip_prefix("  "));
    let mut lines: Vec<String> = inner.map(|line| line.replace(['"', ';'], "")).collect();
    lines.sort();
    lines
}

#[test]
fn names_weights_and_lone_nodes_survive_each_format() {
    let folder = Folder::with("g.json", ODD_NAMES);
    let original = statements(&folder, "g.json --weights weight");
    assert!(original.contains(&"=a -- '=a [weight=2]".to_owned()), "{original:?}");
    for format in ["graphml", "dot"] {
        folder.text(&format!("convert g.json --weights weight --to {format} --out {format}"));
        assert_eq!(statements(&folder, &format!("{format} --weights weight")), original);
    }
    folder.text("convert g.json --weights weight --to edgelist --out edges");
    // An edge list orders names by their first edge, so an edge may be turned round.
    let words = |lines: Vec<String>| {
        let mut words: Vec<String> = lines.join(" ").split(' ').map(String::from).collect();
        words.sort();
        words
    };
    assert_eq!(words(statements(&folder, "edges --weights weight")), words(original));
    assert_eq!(numbers(&folder.json("stats edges"), ["nodes", "edges"]), [9, 5]);
}

#[test]
fn weights_come_from_each_format() {
    for (content, column) in [
        ("1 2 0.5\n2 3 7\n", "3"),
        ("1;2;0,5\n2;3;7\n", "weight"),
        ("km,from,to\n0.5,1,2\n7,2,3\n7,3,2\n", "km"),
        ("1 2 {'km': 0.5, 'x': 1}\n2 3 {'x': 1, 'km': np.int64(7)}\n", "km"),
        ("[(1, 2, {'weight': 0.5}), (2, 3, {'weight': 7})]", "weight"),
        (",1,2,3\n1,0,0.5,0\n2,0.5,0,7\n3,0,7,0\n", "weight --format matrix"),
        ("# 1\n2 0.5\n# 2\n3 7\n", "weight --format lgl"),
        ("p sp 3 2\na 1 2 0.5\na 2 3 7\n", "weight"),
        ("3 2 1\n2 0.5\n1 0.5 3 7\n2 7\n", "weight"),
        ("%%MatrixMarket matrix coordinate real general\n3 3 2\n1 2 .5\n2 3 7\n", "weight"),
        ("*Vertices 3\n*Edges\n1 2 0.5\n2 3 7\n", "weight"),
        ("graph { edge [km=7] 1 -- 2 [km=0.5] 2 -- 3 }", "km"),
        ("graph [ edge [ source 1 target 2 km 0.5 ] edge [ source 2 target 3 km 7 ] ]", "km"),
    ] {
        let found = statements(&Folder::with("g", content), &format!("g --weights {column}"));
        assert_eq!(found, ["1", "1 -- 2 [weight=0.5]", "2", "2 -- 3 [weight=7]", "3"], "{content}");
    }
    for (content, cause) in [
        ("1 2 0.5\n2 3\n3 4 1\n", "no weight"),
        ("1 2 0.5\n2 1 0.7\n", "but 0.5 on line 1"),
        ("1 2 0.5\n2 3 nan\n", "no finite number"),
        ("1;2;0,5\n2;3;1,234\n", "decimals or thousands"),
    ] {
        Folder::with("g", content).refuses("stats g --weights 3", &["line 2", cause]);
    }
}

#[test]
fn random_weights_follow_the_seed_and_leave_the_edges_alone() {
    let folder = Folder::new();
    let weights = |seed: u64| -> Vec<String> {
        let text = folder.text(&format!("gen ring:60 --weights random:2:4 --seed {seed}"));
        text.lines().skip(3).map(|line| line.rsplit(' ').next().unwrap().to_owned()).collect()
    };
    assert_eq!(weights(1), weights(1));
    assert_ne!(weights(1), weights(2));
    assert!(std::collections::BTreeSet::from_iter(weights(1)).iter().eq(["2", "3", "4"]));

    folder.write("g", folder.text("gen tree:40 --weights random:1:40"));
    assert_eq!(statements(&folder, "g"), statements(&folder, "tree:40"));
    let drawn = statements(&folder, "tree:40 --weights random:1:40");
    assert_eq!(statements(&folder, "g --weights weight"), drawn);
    folder.refuses("stats ring:5 --weights km", &["random:LOW:HIGH"]);
    folder.refuses("stats ring:5 --weights random:3:1", &["the lower first"]);
}

#[test]
fn a_runs_answer_becomes_an_attribute_of_its_own_graph_only() {
    let folder = Folder::with("g.csv", "from,to\n=a,'=a\nb,c\n");
    let mut run = Command::new(env!("CARGO_BIN_EXE_vlab"));
    run.args("run --sim --graph g.csv --program matching --mode seq --out result".split(' '));
    let output = run.current_dir(folder.path()).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let answer = std::fs::read_to_string(folder.path().join("result/answer.csv")).unwrap();
    assert_eq!(answer, "node,value\n'=a,''=a\n''=a,'=a\nb,c\nc,b\n");
    let lines = statements(&folder, "g.csv --answer result");
    assert!(lines.contains(&"=a [value='=a]".to_owned()), "{lines:?}");

    folder.write("other.csv", "from,to\n=a,'=a\nb,c\nc,=a\n");
    folder.refuses("convert other.csv --to dot --answer result", &["another graph"]);
    folder.refuses("convert ring:4 --to dot --answer result", &["no row for the node \"0\""]);
    folder.refuses("convert g.csv --to edgelist --answer result", &["--to graphml"]);
}

#[test]
fn a_sweep_draws_weights_for_each_seed_and_can_be_run_again() {
    let folder = Folder::with("g.csv", "from,to\na,b\nb,c\nc,d\n");
    let vlab = |arguments: &str| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_vlab"));
        let output =
            command.args(arguments.split(' ')).current_dir(folder.path()).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    let run = "run --sim --mode seq --weights random:1:1000 --json";
    let lines = vlab(&format!("{run} --graph g.csv --repeat 2 --out sweep"));
    let results: Vec<serde_json::Value> =
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(results[0]["weights"], "random:1:1000");
    assert_ne!(results[0]["graph_checksum"], results[1]["graph_checksum"]);
    assert!(results[0]["unweighted_checksum"].is_string());
    assert_eq!(results[0]["unweighted_checksum"], results[1]["unweighted_checksum"]);
    vlab(&format!("{run} --graph ring:5 --out ring"));
    vlab("rerun ring");
}

#[test]
fn an_answer_may_have_several_columns_and_come_from_a_spreadsheet() {
    let folder =
        Folder::with("a.csv", "\u{feff}Node;hops;via\r\n2;1;<0>\r\n;;\r\n0;0;\r\n1;1;x\r\n");
    let text = folder.text("convert ring:3 --to graphml --answer a.csv");
    let document = roxmltree::Document::parse(&text).unwrap();
    let tagged = |name| document.descendants().filter(move |node| node.has_tag_name(name));
    assert!(tagged("key").filter_map(|key| key.attribute("attr.type")).eq(["long", "string"]));
    assert!(tagged("data").filter_map(|data| data.text()).eq(["0", "1", "x", "1", "<0>"]));
    folder.write("typed.csv", "node, value\n0, 7\n1, 8\n2, 9\n");
    assert!(statements(&folder, "ring:3 --answer typed.csv").contains(&"0 [value=7]".to_owned()));
    for (content, line, cause) in [
        ("0,1\n", "line 1", "header"),
        ("node,value\n0,1\n0,2\n", "line 3", "same node"),
        ("node,value\n0,1\n1,1\n2,1\n3,1\n", "line 5", "no node \"3\""),
    ] {
        Folder::with("a", content).refuses("convert ring:3 --to dot --answer a", &[line, cause]);
    }
}

#[test]
fn a_write_that_fails_leaves_no_file() {
    for command in ["partition ring:9000", "convert ring:9000 --to dot"] {
        let folder = Folder::new();
        // A limit on the size of files fails a write as a full disk does.
        let script = format!("trap '' XFSZ; ulimit -f 4; exec \"$0\" graph {command} --out file");
        let mut shell = Command::new("sh");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_vlab")]).current_dir(folder.path());
        assert_eq!(shell.output().unwrap().status.code(), Some(1));
        assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 0);
        folder.text(&format!("{command} --out file"));
        folder.refuses(&format!("{command} --out file"), &["cannot write file"]);
    }
}
