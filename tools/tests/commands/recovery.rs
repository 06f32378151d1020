use serde_json::{Value, json};

use crate::support::{ALL_MODES, Desk};

/// Without queues, a run's own bookkeeping delays no request, so it is the same until a fault comes.
const SMALL: &str = "--graph regular:24 --clients 4 --machines 2 --program matching --rtt 10ms \
                     --server-threads unlimited";
/// One client, each of whose requests takes 10.2 ms.
const BY_HAND: &str = "--graph path.txt --start start.csv --clients 1 --rtt 10ms \
                       --server-threads unlimited --server-time 200us";

fn desk_with(edges: &str, start: &str) -> Desk {
    let desk = Desk::new();
    std::fs::write(desk.0.path().join("path.txt"), edges).unwrap();
    std::fs::write(desk.0.path().join("start.csv"), format!("node,value\n{start}")).unwrap();
    desk
}

fn fields(object: &Value, names: &str) -> Value {
    names.split(' ').map(|name| object[name].clone()).collect()
}

fn seconds(time: &Value) -> f64 {
    time.as_f64().unwrap()
}

/// A sweep of a-b-c has 7 reads, so the 15th begins at 999.6 ms, just before the edge comes. Then
/// a has 2 reads, b has 3, and c has 3 and sees the clash. Its write takes 2 requests more.
#[test]
fn a_new_edge_is_mended_as_worked_out_by_hand() {
    let desk = desk_with("a b\nb c\n", "a,0\nb,1\nc,0\n");
    let flags = format!("{BY_HAND} --out here");
    let result = desk.simulate(&flags, &["at 1s add edge a c"]).exits(0).json().remove(0);
    assert_eq!(fields(&result, "first_convergence_s edges final_edges"), json!([0.0, 2, 3]));
    let names = "struck_s recovery_s settled_s stable_before struck_again nodes_hit moves nodes_moved spread_hops";
    assert_eq!(
        fields(&result["recoveries"][0], names),
        json!([1.0, 0.1016, 0.1016, true, false, 2, 1, 1, 0])
    );
    assert_eq!(desk.read("here/answer.csv"), "node,value\na,0\nb,1\nc,2\n");
    assert_eq!(
        desk.read("here/final-graph.csv"),
        "source,target,isolated_node\na,b,\na,c,\nb,c,\n"
    );
    std::fs::remove_file(desk.0.path().join("start.csv")).unwrap();
    desk.run(crate::support::command("rerun here")).exits(0);
}

/// Once b and c are parted, each can only pair with the single node on its other side.
#[test]
fn a_lost_edge_moves_its_ends_and_their_neighbours() {
    let desk = desk_with("a b\nb c\nc d\nx y\n", "a,\nb,c\nc,b\nd,\nx,y\ny,x\n");
    let flags = format!("{BY_HAND} --program matching --out here");
    let result = desk.simulate(&flags, &["at converged remove edge c b"]).exits(0).json().remove(0);
    let recovery = &result["recoveries"][0];
    assert_eq!(fields(recovery, "nodes_hit nodes_moved spread_hops"), json!([2, 4, 1]));
    assert_eq!(recovery["moves"], result["moves"]);
    assert_eq!(desk.read("here/answer.csv"), "node,value\na,b\nb,a\nc,d\nd,c\nx,y\ny,x\n");
}

#[test]
fn in_every_mode_waiting_faults_strike_a_stable_system_and_account_for_every_later_move() {
    let flags = format!("{SMALL} --mode {ALL_MODES} --route fanout --heartbeat 1s");
    let calm = Desk::new().simulate(&flags, &[]).exits(0).json();
    let faults = ["at converged corrupt 25% 2 times", "at converged rewire 10%"];
    for result in Desk::new().simulate(&flags, &faults).exits(0).json() {
        let calm = calm.iter().find(|calm| calm["mode"] == result["mode"]).unwrap();
        assert_eq!(result["first_convergence_s"], calm["convergence_s"]);
        let strikes = result["recoveries"].as_array().unwrap();
        let found: Vec<_> =
            strikes.iter().map(|one| fields(one, "kind strike stable_before")).collect();
        assert_eq!(
            json!(found),
            json!([["corrupt", 1, true], ["corrupt", 2, true], ["rewire", 1, true]])
        );
        let moves: u64 =
            strikes.iter().chain([calm]).map(|one| one["moves"].as_u64().unwrap()).sum();
        assert_eq!(result["moves"], moves, "{result}");
        assert_eq!(result["warnings"], json!([]));
    }
}

#[test]
fn a_fault_before_convergence_says_so() {
    let ran = Desk::new().simulate(SMALL, &["at 100ms corrupt 1 node"]).exits(0).says("not stable");
    let result = &ran.json()[0];
    assert_eq!(result["recoveries"][0]["stable_before"], false);
    assert_eq!(result["first_convergence_s"], result["convergence_s"]);
}

#[test]
fn a_client_that_crashes_later_does_not_hide_the_first_convergence() {
    let calm = Desk::new().simulate(SMALL, &[]).exits(0).json().remove(0);
    let result =
        Desk::new().simulate(SMALL, &["at 10s crash client 1 for 1s"]).exits(0).json().remove(0);
    assert_eq!(result["first_convergence_s"], calm["convergence_s"]);
    assert_eq!(result["recoveries"][0]["stable_before"], true);
}

#[test]
fn a_steady_fault_leaves_the_system_stable_between_its_recoveries() {
    let result =
        Desk::new().simulate(SMALL, &["every 5s corrupt node 3 for 20s"]).exits(0).json().remove(0);
    let steady = &result["steady_faults"][0];
    assert_eq!(steady["strikes"], 4);
    assert!(seconds(&steady["from_s"]) > seconds(&result["first_convergence_s"]));
    let strikes = result["recoveries"].as_array().unwrap();
    let unstable: f64 = strikes.iter().map(|one| seconds(&one["recovery_s"])).sum();
    assert!((seconds(&steady["stable_share"]) - (1.0 - unstable / 20.0)).abs() < 1e-9);
    assert!((seconds(&steady["stable_share"])..1.0).contains(&seconds(&steady["right_share"])));
}

#[test]
fn a_client_that_dies_on_one_graph_rejoins_on_another() {
    let flags = format!("{SMALL} --mode seq,rollback-strict,fast");
    let faults = [
        "at 1s every 1s rewire 20% for 4s",
        "at 2500ms crash client 1 for 2s",
        "at 3s crash monitor 0 for 2s",
    ];
    Desk::new().simulate(&flags, &faults).exits(0);
}

#[test]
fn a_fault_that_cannot_strike_is_refused_before_the_run() {
    let desk = desk_with("a b\nb c\n", "a,0\nb,1\nc,red\n");
    let refusals: [(&[&str], &str); 6] = [
        (&["at converged corrupt node d"], "no node \"d\""),
        (&["at converged corrupt 4 nodes"], "only 3 nodes"),
        (&["at 1s add edge b a"], "has this edge"),
        (
            &["at 2s remove edge a b", "at 1s remove edge b a"],
            "'at 2s remove edge a b': the graph has no such edge",
        ),
        (&["at 1m corrupt 5%"], "--time-limit"),
        (&["at 1s every 30s corrupt 5% for 2m"], "--time-limit"),
    ];
    for (faults, why) in refusals {
        desk.simulate("--graph path.txt --time-limit 1m", faults).exits(2).says(why);
    }
    desk.simulate(BY_HAND, &[]).exits(2).says("(node c)");
    desk.simulate("--graph path.txt --start randm", &[]).exits(2).says("zero, random");

    let almost_clique = (0..7).flat_map(|a| (0..a).map(move |b| format!("{a} {b}\n"))).skip(1);
    std::fs::write(desk.0.path().join("path.txt"), almost_clique.collect::<String>()).unwrap();
    let ran =
        desk.simulate("--graph path.txt --program planar-coloring", &["at converged add edge 0 1"]);
    ran.exits(2).says("planar-coloring cannot take the new graph");
    assert!(!desk.0.path().join("results").exists());
}
