//! Partitions and their statistics.

use serde_json::Value;

use crate::{Folder, numbers};

const KITE: &str = "1 2\n2 3\n3 1\n3 4\n";

fn sizes(report: &Value) -> Vec<u64> {
    report["per_part"].as_array().unwrap().iter().map(|part| numbers(part, ["nodes"])[0]).collect()
}

#[test]
fn internal_edges_count_at_both_ends_as_in_the_paper() {
    let report = Folder::with("g", KITE).json("partition g --parts 2");
    let fields = ["max_degree", "min_degree", "total_degree", "external_edges", "internal_edges"];
    assert_eq!(numbers(&report["per_part"][0], fields), [2, 2, 4, 2, 2]);
    assert_eq!(numbers(&report["per_part"][1], fields), [3, 1, 4, 2, 2]);
    assert_eq!(report["edge_cut"], 2);
}

#[test]
fn metis_cuts_least_and_random_most_and_both_follow_the_seed() {
    let folder = Folder::with("g", Folder::new().text("gen planar:2000"));
    let report = |method: &str| folder.json(&format!("partition g --partition {method}"));
    let cuts =
        ["metis", "sequential", "random"].map(|method| numbers(&report(method), ["edge_cut"]));
    assert!(cuts[0] < cuts[1] && cuts[1] < cuts[2], "{cuts:?}");
    assert!(sizes(&report("random")).iter().all(|size| (66..=67).contains(size)));
    for method in ["metis", "random"] {
        assert_eq!(report(method), report(method));
        assert_ne!(report(method), report(&format!("{method} --seed 2")));
    }
}

#[test]
fn metis_leaves_no_part_empty_and_prints_nothing() {
    let star: String = (1..40).map(|leaf| format!("0 {leaf}\n")).collect();
    let folder = Folder::with("star", star);
    folder.write("edgeless", "p edge 40 0\n");
    for graph in ["star", "edgeless", "social:40", "regular:40:39"] {
        for parts in [1, 2, 13, 30, 39, 40] {
            let sizes = sizes(
                &folder.json(&format!("partition {graph} --partition metis --parts {parts}")),
            );
            assert!(sizes.len() == parts && !sizes.contains(&0), "{graph}: {sizes:?}");
        }
    }
}

#[test]
fn a_part_file_reads_back_and_is_never_overwritten() {
    let folder = Folder::new();
    let written = folder.json("partition social:100 --parts 7 --partition metis --out p");
    assert_eq!(folder.json("partition social:100 --partition p")["per_part"], written["per_part"]);
    folder.refuses("partition social:100 --out p", &["cannot write p"]);
}

#[test]
fn a_part_file_leaves_no_part_empty_however_it_counts() {
    let folder = Folder::with("g", KITE);
    for content in ["0\n1\n1\n2\n", "1\n2\n2\n3\n", "0\n5\n5\n9\n"] {
        folder.write("p", content);
        assert_eq!(sizes(&folder.json("partition g --partition p")), [1, 2, 1]);
    }
}

#[test]
fn partitions_that_do_not_fit_are_refused() {
    let folder = Folder::with("g", KITE);
    folder.refuses("partition social:10002 --partition metis --parts 10001", &["limit of 10000"]);
    folder.refuses("partition g --parts 0", &["1 to 4 parts"]);
    folder.refuses("partition g --parts 5", &["1 to 4 parts"]);
    folder.refuses("partition g --partition metsi", &["sequential, random, metis"]);
    for (content, flags, cause) in [
        ("0\n1\n1\n", "", "3 nodes, but the graph has 4"),
        ("0\n1\n1\n0\n", "--parts 3", "has 2 parts"),
        ("0\n-1\n1\n0\n", "", "line 2"),
        ("0\n1\n4294967296\n0\n", "", "line 3"),
    ] {
        folder.write("p", content);
        folder.refuses(&format!("partition g --partition p {flags}"), &[cause]);
    }
}
