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
fn a_seed_fixes_the_graph_and_its_file_reads_back() {
    let folder = Folder::new();
    for generator in ["regular:200", "social:200", "planar:200"] {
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
        ("social:3", "at least 4"),
        ("planar:5000000000", "limit of 50000000 nodes"),
        ("planar:ten", "whole number"),
        ("social:10:3", "too many"),
        ("file.txt", "not a generator"),
    ] {
        Folder::new().refuses(&format!("gen {generator}"), &[cause]);
    }
}
