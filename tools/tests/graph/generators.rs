//! Generated graphs.

use std::collections::BTreeSet;

use crate::{Folder, numbers};

#[test]
fn regular_graphs_are_regular_from_sparse_to_complete() {
    let folder = Folder::new();
    let small = (2..10).flat_map(|nodes| (1..nodes).map(move |degree| (nodes, degree)));
    for (nodes, degree) in small.chain([(1000, 6), (101, 50), (100, 97)]) {
        if nodes * degree % 2 == 0 {
            let stats = folder.json(&format!("stats regular:{nodes}:{degree}"));
            assert_eq!(
                numbers(&stats, ["nodes", "min_degree", "max_degree"]),
                [nodes, degree, degree]
            );
        }
    }
}

#[test]
fn social_graphs_have_early_hubs_and_triangles() {
    let folder = Folder::new();
    let stats = folder.json("stats social:5000");
    assert_eq!(numbers(&stats, ["edges", "degeneracy", "components"]), [3 * 4997, 3, 1]);
    let parts = folder.json("partition social:5000");
    assert_eq!(parts["per_part"][0]["max_degree"], stats["max_degree"]);
    assert!(stats["max_degree"].as_u64().unwrap() > 100);

    let edge = |line: &str| {
        let (a, b) = line.split_once(' ')?;
        Some((a.parse().ok()?, b.parse().ok()?))
    };
    let edges: BTreeSet<(u32, u32)> =
        folder.text("gen social:5000").lines().filter_map(edge).collect();
    let paths =
        edges.iter().flat_map(|&(a, b)| edges.range((b, 0)..(b + 1, 0)).map(move |e| (a, e.1)));
    let triangles = paths.filter(|ends| edges.contains(ends)).count();
    // A tenth of each node's two later edges close one, and a few hundred arise by chance.
    assert!((900..1600).contains(&triangles), "{triangles}");
}

#[test]
fn planar_graphs_have_the_papers_density_and_a_spatial_order() {
    let folder = Folder::new();
    let stats = folder.json("stats planar:11033");
    assert_eq!(numbers(&stats, ["nodes", "edges", "components"]), [11_033, 24_333, 1]);
    assert!(stats["degeneracy"].as_u64().unwrap() <= 5);
    assert!(folder.json("partition planar:11033")["cut_fraction"].as_f64().unwrap() < 0.15);
    assert_eq!(folder.json("stats planar:2")["edges"], 1);
}

#[test]
fn uniform_planar_graphs_have_the_known_density_and_their_core_first() {
    let folder = Folder::new();
    let stats = folder.json("stats planar-uniform:1000");
    assert_eq!(numbers(&stats, ["nodes", "components"]), [1000, 1]);
    // A uniform planar graph has 2.213 edges for each node.
    assert!((2180..2250).contains(&stats["edges"].as_u64().unwrap()), "{stats}");
    let report = folder.json("partition planar-uniform:1000 --parts 10");
    let least = |part: usize| report["per_part"][part]["min_degree"].as_u64().unwrap();
    assert_eq!([0, 6, 8, 9].map(least), [3, 3, 2, 1]);
}

#[test]
fn simple_shapes_have_their_edges() {
    let edges = |generator: &str| {
        let text = Folder::new().text(&format!("gen {generator}"));
        text.lines().skip(2).collect::<Vec<_>>().join(", ")
    };
    assert_eq!(edges("ring:4"), "0 1, 0 3, 1 2, 2 3");
    assert_eq!(edges("path:4"), "0 1, 1 2, 2 3");
    assert_eq!(edges("star:4"), "0 1, 0 2, 0 3");
    assert_eq!(edges("complete:4"), "0 1, 0 2, 0 3, 1 2, 1 3, 2 3");
    assert_eq!(edges("grid:2:3"), "0 1, 0 3, 1 2, 1 4, 2 5, 3 4, 4 5");
    assert_eq!(edges("grid:3x1"), "0 1, 1 2");
}

#[test]
fn trees_are_connected_and_have_a_uniform_trees_leaves() {
    let report = Folder::new().json("partition tree:3000 --parts 3000");
    let nodes = report["per_part"].as_array().unwrap();
    let leaves = nodes.iter().filter(|node| node["max_degree"] == 1).count();
    // One node in e is a leaf: 1,104, give or take 17.
    assert!((1040..1170).contains(&leaves), "{leaves}");
    assert_eq!(numbers(&Folder::new().json("stats tree:3000"), ["edges", "components"]), [2999, 1]);
}

#[test]
fn a_seed_fixes_the_graph_and_its_file_reads_back() {
    let folder = Folder::new();
    for generator in ["regular:200", "social:200", "planar:200", "planar-uniform:200", "tree:200"] {
        let text = |seed: u64| folder.text(&format!("gen {generator} --seed {seed}"));
        assert_eq!(text(5), text(5));
        assert!(text(5).lines().skip(2).ne(text(6).lines().skip(2)));
        folder.write("g", text(5));
        assert_eq!(
            folder.json("partition g"),
            folder.json(&format!("partition {generator} --seed 5"))
        );
    }
}

#[test]
fn impossible_parameters_are_refused() {
    for (generator, cause) in [
        ("regular:7:3", "even"),
        ("regular:6", "degree from 1 to 5"),
        ("regular:1000000:1000", "limit of 250000000 edges"),
        ("ring:2", "at least 3"),
        ("star:1", "at least 2"),
        ("complete:30000", "limit of 250000000 edges"),
        ("grid:0:5", "at least 2"),
        ("grid:100000:100000", "limit of 50000000 nodes"),
        ("social:3", "at least 4"),
        ("planar:5000000000", "limit of 50000000 nodes"),
        ("planar:ten", "whole number"),
        ("social:10:3", "too many"),
        ("file.txt", "not a generator"),
    ] {
        Folder::new().refuses(&format!("gen {generator}"), &[cause]);
    }
}
