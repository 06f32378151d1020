use std::fs;

use voldemort_proto::{Cluster, ServerState, Stores};

use crate::support::{Lab, Ran, command};

#[test]
fn info_shows_which_node_is_down() {
    let mut lab = Lab::start();
    assert_eq!(lab.vlab("cluster info").exits(0).out.matches(" ms").count(), 3);
    lab.stop(2);
    let address = lab.standin.bootstrap()[2].to_string();
    let info = &lab.vlab("cluster info --json").exits(1).says(&address).json()[0];
    for (node, up) in info["nodes"].as_array().unwrap().iter().zip([true, true, false]) {
        assert_eq!([&node["reachable"], &node["admin_reachable"]], [up, up]);
        assert_eq!(node["rtt_ms"].is_number(), up);
    }
}

#[test]
fn info_tells_an_offline_node_from_one_that_is_down() {
    let lab = Lab::start();
    lab.standin.node(1).set_state(ServerState::Offline);
    let info = lab.vlab("cluster info --json").exits(1).says("node 1 has been taken offline");
    assert!(!info.err.contains("--node-addr"));
    assert_eq!(info.json()[0]["nodes"][1]["state"], "offline");
}

#[test]
fn config_writes_a_home_for_each_node_and_never_overwrites() {
    let folder = tempfile::tempdir().unwrap();
    let words =
        "cluster config --hosts a,b:7000,a,[::1] --writes 3 --persistence memory --json --out";
    let config = || Ran::of(command(words).arg(folder.path()));
    assert_eq!(config().exits(0).column("address"), ["a:6666", "b:7000", "a:6668", "[::1]:6666"]);
    let read = |name| fs::read_to_string(folder.path().join("node-3/config").join(name)).unwrap();
    assert!(read("server.properties").starts_with("node.id=3\n"));
    assert!(read("server.properties").contains("\nbdb.write.transactions=true\n"));
    let cluster = Cluster::from_xml(&read("cluster.xml")).unwrap();
    assert!(cluster.nodes().iter().all(|node| node.partitions().len() == 16));
    let stores = Stores::from_xml(&read("stores.xml")).unwrap();
    let store = stores.get("vlab").unwrap();
    assert_eq!((store.replication_factor, store.required_reads, store.required_writes), (3, 2, 3));
    config().exits(2).says("not an empty folder");
}

#[test]
fn config_refuses_bad_input_before_it_writes() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("new");
    for (flags, problem) in [
        ("--hosts a:7000,a:7001", "node 1 needs its port"),
        ("--hosts a:65535", "node 0 needs its port"),
        ("--hosts a,,b", "--hosts"),
        ("--hosts a<b", "--hosts"),
        ("--hosts 0.0.0.0", "cannot dial"),
        ("--hosts a,b --replicas 3", "do not fit on 2 nodes"),
        ("--hosts a --reads 2", "required-reads"),
        ("--hosts a --stores ../x", "cannot name a store"),
        ("--hosts a,b --partitions-per-node 40000", "limit"),
    ] {
        Ran::of(command(&format!("cluster config {flags} --out")).arg(&out)).exits(2).says(problem);
        assert!(!out.exists());
    }
}
