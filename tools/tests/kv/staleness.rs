use serde_json::Value;

use crate::Nodes;
use crate::bench::is_empty;

/// The rows that the flags give, and the chart.
fn staleness(nodes: &Nodes, flags: &str, more: &[&str]) -> (Vec<Value>, String) {
    let out = tempfile::tempdir().unwrap();
    let start = ["staleness", "--out", out.path().to_str().unwrap()];
    let arguments = [&start[..], &Vec::from_iter(flags.split(' ')), more].concat();
    let rows = nodes.json(&arguments);
    nodes.fails(&arguments, 2, &["choose another --out"]);
    (rows, std::fs::read_to_string(out.path().join("staleness.svg")).unwrap())
}

fn number(row: &Value, field: &str) -> f64 {
    row[field].as_f64().unwrap()
}

/// Bailis and others, Probabilistically Bounded Staleness, give 43.9% and 45.5 ms for LNKD-DISK.
#[test]
fn it_gives_the_published_figures_of_linkedins_disks() {
    let delays = [
        "--write-delay",
        "38% pareto:1.05ms:1.51 else exponential:5.46ms",
        "--other-delay",
        "91.22% pareto:0.235ms:10 else exponential:0.602ms",
    ];
    let flags = "--sim --route fanout --quorum 1,1 --trials 6000";
    let (rows, _) = staleness(&Nodes::new(), flags, &delays);
    assert!((number(&rows[0], "fresh_at_commit") - 0.439).abs() < 0.025, "{}", rows[0]);
    let interval = &rows[0]["t999_interval_ms"];
    let [low, high] = [0, 1].map(|end| interval[end].as_f64().unwrap());
    assert!(25.0 < low && low < 45.5 && 45.5 < high && high < 200.0, "{interval}");
}

#[test]
fn only_a_small_quorum_that_fans_out_reads_stale_from_another_machine() {
    let flags = "--sim --rtt 2ms/40ms --server-time 200us --quorum 1,1 2,2 --trials 200";
    let (rows, chart) = staleness(&Nodes::new(), flags, &[]);
    let fresh: Vec<_> = rows.iter().map(|row| number(row, "fresh_at_commit")).collect();
    assert_eq!(fresh, [1.0, 1.0, 0.0, 1.0]);
    assert!(rows.iter().all(|row| row["t999_ms"].is_null()) && chart.contains("fanout 1,1"));
    assert!((number(&rows[2], "write_p99_ms") - 2.2).abs() < 0.01);
    assert!((number(&rows[3], "read_p50_ms") - 40.2).abs() < 0.05);
    // The write returns at 2.2 ms and is at the reader's node at 20.1. A read takes 1.1 ms to get there.
    for point in rows[2]["curve"].as_array().unwrap() {
        assert_eq!(point["fresh"] == 1.0, number(point, "t_ms") > 16.8, "{point}");
    }
}

#[test]
fn it_measures_a_cluster_through_the_proxy_and_removes_its_keys() {
    let nodes = Nodes::new();
    let flags = "--rtt 0ms/600ms --route fanout --quorum 1,1 1,3 --trials 4 --rate 20";
    let (rows, _) = staleness(&nodes, flags, &[]);
    assert!(number(&rows[0], "fresh_at_commit") < 1.0 && rows[1]["fresh_at_commit"] == 1.0);
    assert!(number(&rows[1], "write_p50_ms") >= 600.0 && is_empty(&nodes));
    nodes.fails(&["staleness", "--quorum", "1,4"], 2, &["N, which is 3"]);
}
