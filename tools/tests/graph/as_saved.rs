//! Small graphs in the shapes that common tools save, with their true counts in `expected.tsv`.

use std::path::Path;

use crate::{Folder, numbers};

/// The files with two readings, and the first flag that their refusal names.
const SETTLED_BY: [(&str, &str); 5] = [
    ("ward_tij.dat", "--columns 2,3"),
    ("index_no_header.csv", "--columns 2,3"),
    ("pandas_from1_tab.tsv", "--header"),
    ("pandas_header_comma.csv", "--header"),
    ("pandas_path1.csv", "--header"),
];

fn sample(name: &str) -> Vec<u8> {
    let samples = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/graph/as-saved");
    std::fs::read(samples.join(name)).unwrap()
}

#[test]
fn each_file_gives_its_true_counts_or_names_the_flag_that_does() {
    let expected = String::from_utf8(sample("expected.tsv")).unwrap();
    for row in expected.lines().skip(1) {
        let cells: Vec<&str> = row.split('\t').collect();
        let name = cells[0];
        let folder = Folder::with(name, sample(name));
        let flag = SETTLED_BY.iter().find(|(file, _)| *file == name).map_or("", |(_, flag)| flag);
        if !flag.is_empty() {
            folder.refuses(&format!("stats {name}"), &[&format!("pass {flag}")]);
        }
        let stats = folder.json(&format!("stats {name} {flag}"));
        let counts = [cells[3], cells[4]].map(|count| count.parse::<u64>().unwrap());
        assert_eq!(numbers(&stats, ["nodes", "edges"]), counts, "{name}");
    }
}

#[test]
fn no_refusal_advises_a_flag_that_would_misread() {
    for (name, content, cause) in [
        ("g.tgf", sample("yed.tgf"), "Trivial Graph Format"),
        ("g", sample("yed.tgf"), "10 rows list nodes"),
        ("g", sample("gephi.gdf"), "GDF"),
        ("g", sample("nodes_then_edges.txt"), "10 rows list nodes"),
        ("g", "DL n=3\nformat = edgelist1\ndata:\n1 2\n2 3\n".into(), "UCINET"),
        ("g", "0-6\n0-7\n6-7\n".into(), "two nodes"),
    ] {
        let folder = Folder::with(name, content);
        folder.refuses(&format!("stats {name}"), &[cause]);
        let message = String::from_utf8(folder.run(&format!("stats {name}")).stderr).unwrap();
        assert!(!message.contains("--"), "{message}");
    }
}

#[test]
fn edges_join_the_right_nodes_and_have_the_right_weights() {
    let edges = |name: &str, flags: &str| {
        let folder = Folder::with(name, sample(name));
        let text = folder.text(&format!("convert {name} --to edgelist {flags}"));
        folder.write("converted", &text);
        assert_eq!(
            folder.text(&format!(
                "convert converted --to edgelist {}",
                if flags.is_empty() { "" } else { "--weights weight" }
            )),
            text
        );
        text.lines().filter(|line| !line.starts_with('#')).collect::<Vec<_>>().join(", ")
    };
    assert_eq!(edges("d3.json", ""), "1 2, 2 3, 0");
    assert_eq!(edges("space.json", ""), r#"a "a ", a b, "a " c"#);
    assert_eq!(edges("costs.min", "--weights cost"), "1 2 7, 1 3 9, 2 3 2");
    assert_eq!(edges("costs.min", "--weights capacity"), "1 2 4, 1 3 2, 2 3 5");
    Folder::with("g", sample("costs.min")).refuses("stats g --weights weight", &["--weights cost"]);
    assert!(Folder::with("g", sample("latin1.graphml")).text("stats g").contains("Zürich"));
}
