//! Programs that never end must not keep a run going for ever.

use crate::support::Desk;

/// One node wants to equal the other, which wants to differ.
const CHASE: &str = "\
def start(node): return 0
def enabled(node): return (node.state == node.neighbors[0].state) == (node.id == 0)
def step(node, dice): return 1 - node.state
";

const SIT: &str = "\
def start(node): return 0
def enabled(node): return True
def step(node, dice): return node.state
";

/// The result's reason and its moves.
fn stopped(script: &str, flags: &str) -> (String, u64) {
    let desk = Desk::new();
    desk.write("endless.star", script);
    let flags = format!("--graph path:2 --program endless.star --rtt 10ms {flags}");
    let result = desk.simulate(&flags, &[]).exits(3).json().remove(0);
    assert_eq!(result["livelock"], true, "{flags}: {result}");
    (result["reason"].as_str().unwrap().to_owned(), result["moves"].as_u64().unwrap())
}

#[test]
fn a_chase_is_stopped_in_fast_also_if_one_client_has_both_nodes() {
    for layout in ["nodes", "packed"] {
        for clients in [1, 2] {
            let (_, moves) =
                stopped(CHASE, &format!("--mode fast --layout {layout} --clients {clients}"));
            assert!(moves > 20, "{moves} moves in {layout} with {clients} clients");
        }
    }
}

#[test]
fn nodes_that_stay_enabled_without_moving_are_stopped_and_named() {
    for mode in ["eve-as", "seq", "rollback-strict", "fast", "fast --layout nodes"] {
        let (reason, moves) = stopped(SIT, &format!("--mode {mode}"));
        assert!(reason.contains("(nodes 0, 1)") && moves == 0, "{mode}: {reason}");
    }
}

#[test]
fn a_run_with_locks_is_not_advised_to_take_them() {
    assert!(stopped(CHASE, "--mode eve-as").0.contains("--mode seq"));
    assert!(stopped(CHASE, "--mode seq").0.contains("the cause in the program"));
}

#[test]
fn a_node_that_seldom_moves_is_given_its_time() {
    let desk = Desk::new();
    let script = "def start(node): return 0\n\
                  def enabled(node): return node.state == 0\n\
                  def step(node, dice): return 1 if dice.below(500) == 0 else 0\n";
    desk.write("slow.star", script);
    let flags = "--graph path:2 --program slow.star --rtt 10ms --repeat 3";
    let sweeps = desk.simulate(flags, &[]).exits(0).column("sweeps");
    assert!(sweeps.iter().any(|sweeps| sweeps.as_u64().unwrap() > 500), "{sweeps:?}");
}
