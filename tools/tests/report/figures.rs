//! The figures: which there are, and what they say.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::{Lab, assert_has, files};

#[test]
fn a_sweep_gets_labelled_figures_that_need_no_colour() {
    let lab = Lab::new();
    let run = lab.vlab("run --sim --graph regular:12 --clients 3 --pick coin --rtt 2ms/50ms --mode seq,eve-s,eve-as,rollback --out runs");
    assert!(run.status.success(), "{run:?}");
    lab.report();

    let page = lab.file("index.html");
    let labels = [
        ("throughput-over-time.svg", ["Virtual time (s)", "Gets and puts a second"]),
        ("enabled-nodes-over-time.svg", ["Virtual time (s)", "Enabled nodes"]),
        ("time-share-by-mode.svg", ["Share of the clients' time (%)", "Locks"]),
    ];
    for (name, labels) in labels {
        let texts = lab.texts(name);
        for label in labels.into_iter().chain(["SEQ", "EVE-S", "EVE-AS", "Rollback"]) {
            assert!(texts.iter().any(|text| text == label), "no {label} in {texts:?}");
        }
        assert_has(&page, &[&lab.file(name)]);
    }
    assert!(["<script", "<link", "src=", "url("].iter().all(|outside| !page.contains(outside)));

    let svg = lab.file("enabled-nodes-over-time.svg");
    let document = roxmltree::Document::parse(&svg).unwrap();
    let paths = document.descendants().filter_map(|node| node.attribute("d"));
    let markers: BTreeSet<_> = paths.filter_map(|path| Some(path.split_once('m')?.1)).collect();
    assert_eq!(markers.len(), 4);
}

#[test]
fn a_curve_lies_where_its_axes_say() {
    let lab = Lab::new();
    lab.add("a", "seq", 1, 4.0, json!({"verdict": "timeout"}));
    let curve = "curve,time_s,value\nenabled_nodes,0,50\nenabled_nodes,3,10\nenabled_nodes,5,0\n";
    lab.write("runs/a/curves.csv", curve);
    lab.add("b", "eve-s", 1, 4.0, json!({}));
    lab.report();
    assert_has(
        &lab.texts("enabled-nodes-over-time.svg").join("\n"),
        &["SEQ: seed 1, timeout.", "EVE-S has no curve"],
    );

    let svg = lab.file("enabled-nodes-over-time.svg");
    let document = roxmltree::Document::parse(&svg).unwrap();
    let tick = |label, attribute| {
        let node = document.descendants().find(|node| node.text() == Some(label)).unwrap();
        node.attribute(attribute).unwrap().parse::<f64>().unwrap()
    };
    // A label's baseline is 4 below its tick.
    assert_has(&svg, &[&format!("L{:.1} {:.1}L", tick("3", "x"), tick("10", "y") - 4.0)]);
}

#[test]
fn cases_that_differ_only_in_the_round_trip_are_drawn_against_it() {
    let lab = Lab::new();
    for (route, far) in [("master", 5), ("master", 100), ("fanout", 5)] {
        let case = json!({"route": route, "rtt": format!("2ms/{far}ms"), "stale_writes": far});
        lab.add(&format!("{route}{far}/a"), "seq", 1, f64::from(far), case.clone());
        lab.add(&format!("{route}{far}/b"), "eve-as", 1, 1.0, case);
    }
    let report = lab.report_with("--x rtt --y benefit,stale-writes");
    assert_eq!(drawn(&report), ["benefit-by-round-trip.svg", "stale-writes-by-round-trip.svg"]);
    let labels = ["route master", "Added far round trip (ms), log scale", "Speed-up over SEQ (×)"];
    assert_has(&lab.texts("benefit-by-round-trip.svg").join("\n"), &labels);
}

fn drawn(report: &Value) -> Vec<&str> {
    files(report).into_iter().filter(|name| name.ends_with(".svg")).collect()
}

#[test]
fn a_large_study_gets_one_figure_for_each_setting_and_the_rest_on_request() {
    let lab = Lab::new();
    for (clients, far) in [2, 4, 8].into_iter().flat_map(|it| [(it, 5), (it, 20), (it, 50)]) {
        for mode in ["seq", "eve-as"] {
            let folder = format!("{clients}-{far}-{mode}");
            let case = json!({"clients": clients, "rtt": format!("2ms/{far}ms")});
            lab.add(&folder, mode, 1, f64::from(far), case);
            lab.write(&format!("runs/{folder}/curves.csv"), "curve\nenabled_nodes,0,5\n");
        }
    }
    let report = lab.report();
    let usual = ["convergence-by-round-trip.svg", "convergence-by-clients.svg"];
    assert_eq!(drawn(&report), usual);
    let tables = files(&report).into_iter().filter(|name| name.ends_with(".csv"));
    let expected = ["benefit.csv", "times.csv", "comparisons.csv", "counts.csv", "runs.csv"];
    assert_eq!(tables.collect::<Vec<_>>(), expected);
    assert!(!lab.file("index.html").contains("Warnings"));
    let texts = lab.texts(usual[0]);
    assert_eq!(texts.iter().filter(|text| text.starts_with("clients ")).count(), 3);
    assert_eq!(texts.iter().filter(|text| *text == "EVE-AS").count(), 1);

    assert_eq!(drawn(&lab.report_with("--y enabled-nodes"))[2..], ["enabled-nodes-over-time.svg"]);
    assert_eq!(lab.file("enabled-nodes-over-time.svg").matches(", seed 1<").count(), 9);
}

#[test]
fn a_run_that_starts_converged_is_drawn_too() {
    let lab = Lab::new();
    for mode in ["seq", "eve-as"] {
        lab.add(mode, mode, 1, 0.0, json!({}));
        lab.write(&format!("runs/{mode}/curves.csv"), "curve,time_s,value\nenabled_nodes,0,0\n");
    }
    lab.report();
    assert!(lab.texts("enabled-nodes-over-time.svg").contains(&"EVE-AS".to_owned()));
    assert_has(&lab.file("benefit.csv"), &["SEQ,0\n", "no pair"]);
}

#[test]
fn panels_share_their_scale() {
    let lab = Lab::new();
    for (route, seconds) in [("master", 1.0), ("fanout", 4.0)] {
        for clients in [2, 4] {
            let case = json!({"route": route, "clients": clients});
            lab.add(
                &format!("{route}{clients}"),
                "seq",
                1,
                seconds * f64::from(clients) / 2.0,
                case,
            );
        }
    }
    lab.report();
    let figure = lab.file("convergence-by-clients.tex");
    assert_has(&figure, &["route master", "route fanout"]);
    assert_eq!(figure.matches("ymax=8,").count(), 2);
}

#[test]
#[ignore = "needs pdflatex with booktabs and pgfplots"]
fn every_latex_file_compiles_and_fits_a_column() {
    let lab = Lab::new();
    for graph in ["граф-δίκτυο.txt", "北京的道路网络.txt"] {
        lab.write(graph, format!("a b\nb c\nc d\nd {graph}\n"));
        let run = lab.vlab(&format!("run --sim --graph {graph} --clients 3 --pick coin --vary rtt 2ms/5ms 2ms/50ms --mode seq,eve-s,eve-as,rollback --repeat 3 --out runs"));
        assert!(run.status.success(), "{run:?}");
    }
    let letters: Vec<char> = ('\u{a0}'..'\u{500}').collect();
    let warnings: Vec<String> = letters.chunks(80).map(String::from_iter).collect();
    lab.add("odd", "seq", 1, 1.0, json!({"checked": false, "warnings": warnings}));
    let mut paper =
        r"\documentclass[twocolumn]{article}\usepackage{booktabs,pgfplots}\begin{document}"
            .to_owned();
    for name in files(&lab.report()).into_iter().filter(|name| name.ends_with(".tex")) {
        let columns = if lab.file(name).contains("figure*") { "one" } else { "two" };
        paper += &format!("\\{columns}column\\input{{runs/report/{name}}}\n");
    }
    lab.write("paper.tex", paper + r"\end{document}");
    let mut pdflatex = std::process::Command::new("pdflatex");
    pdflatex.args(["-interaction=nonstopmode", "paper.tex"]).current_dir(lab.path(""));
    let output = pdflatex.output().unwrap();
    let log = String::from_utf8_lossy(&output.stdout);
    assert!(
        output.status.success() && !log.contains("Overfull") && !log.contains("too large"),
        "{log}"
    );
}

#[test]
fn the_clients_that_have_switched_are_drawn_beside_the_enabled_nodes() {
    let lab = Lab::new();
    lab.add("a", "seq", 1, 10.0, json!({}));
    lab.write("runs/a/curves.csv", "curve\nenabled_nodes,0,5\nenabled_nodes,10,0\n");
    lab.add("b", "adaptive", 1, 4.0, json!({"switch_times_s": [1.0, 3.0]}));
    lab.write("runs/b/curves.csv", "curve\nenabled_nodes,0,5\nenabled_nodes,4,0\n");
    let expected = ["enabled-nodes-over-time.svg", "switched-clients-over-time.svg"];
    assert_eq!(drawn(&lab.report())[1..], expected);
    let figure = lab.file("switched-clients-over-time.tex");
    assert_has(
        &figure,
        &["(0,0)\n(1,0)\n(1,10)\n(3,10)\n(3,20)\n(4,20)\n", "xmax=10,", "ymax=100,"],
    );
    assert!(!figure.contains("SEQ"));
}
