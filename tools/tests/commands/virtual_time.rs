use serde_json::{Value, json};

use crate::support::{ALL_MODES, Desk};

#[test]
fn one_seed_gives_one_result_in_every_mode() {
    let desk = Desk::new();
    for (route, rtt) in [("master", "250us"), ("fanout", "exponential:2ms/exponential:20ms")] {
        let flags = format!(
            "--graph social:40 --clients 8 --program matching --start random --audit \
             --mode {ALL_MODES} --route {route} --rtt {rtt} --heartbeat 200ms"
        );
        let outcome = |seed: u64, out: &str, mode: &str| {
            let folder = format!("{route}-{out}/{mode}-seed{seed}");
            let mut result = desk.result(&folder);
            ["wall_s", "load_s", "total_s"].iter().for_each(|real| result[real] = Value::Null);
            let files =
                ["answer.csv", "curves.csv"].map(|name| desk.read(&format!("{folder}/{name}")));
            (result, files)
        };
        for (seed, out) in [(1, "a"), (1, "b"), (2, "c")] {
            desk.simulate(&format!("{flags} --seed {seed} --out {route}-{out}"), &[]).exits(0);
        }
        for mode in ALL_MODES.split(',') {
            assert_eq!(outcome(1, "a", mode), outcome(1, "b", mode));
            assert_ne!(outcome(1, "a", mode).1, outcome(2, "c", mode).1);
        }
    }
}

#[test]
fn a_run_takes_the_round_trips_that_its_mode_should() {
    let desk = Desk::new();
    std::fs::write(desk.0.path().join("edge.txt"), "a b\n").unwrap();
    // One client reads a and b, then a's version, and writes a. SEQ then waits for the other replicas.
    let flags = "--graph edge.txt --pick least --clients 1 --rtt 10.25ms --server-time 250us \
                 --mode eve-as,seq";
    let ran = desk.simulate(flags, &[]).exits(0);
    for (result, trips) in ran.json().iter().zip([4.0, 5.0]) {
        let (time, skew) =
            (result["convergence_s"].as_f64().unwrap(), result["start_skew_s"].as_f64().unwrap());
        assert!((time - trips * 0.0105).abs() < 1e-6 && skew < 0.005, "{result}");
    }
}

#[test]
fn every_program_converges_from_random_states_in_every_mode_on_both_routes() {
    let desk = Desk::new();
    for program in ["coloring", "planar-coloring", "matching"] {
        for route in ["master", "fanout"] {
            let flags = format!(
                "--graph planar:60 --clients 6 --program {program} --route {route} --mode {ALL_MODES} \
                 --start random --pick coin --rtt 5ms/20ms --time-limit 10m --heartbeat 500ms"
            );
            assert_eq!(desk.simulate(&flags, &[]).exits(0).column("verdict"), ["converged"; 6]);
        }
    }
}

#[test]
fn a_program_that_does_not_stabilize_is_right_only_in_the_serializable_modes() {
    let flags = "--graph regular:120 --program color-once --route fanout --rtt 2ms/50ms --audit \
                 --mode seq,eve-s,rollback,rollback-strict --heartbeat 1s";
    let ran = Desk::new().simulate(flags, &[]).exits(4);
    assert_eq!(ran.column("verdict"), ["converged", "wrong", "wrong", "converged"]);
    for result in ran.json() {
        let is_wrong = result["verdict"] == "wrong";
        assert_eq!(result["convergence_s"].is_null(), is_wrong);
        assert_eq!(result["stale_writes"].as_u64().unwrap() > 0, is_wrong, "{result}");
        let is_monitored = result["mode"].as_str().unwrap().starts_with("rollback");
        assert_eq!(
            result["overlaps"].as_u64().map(|count| count > 0),
            is_monitored.then_some(true)
        );
    }
}

#[test]
fn a_livelock_times_out_and_names_its_cure() {
    let desk = Desk::new();
    std::fs::write(desk.0.path().join("edge.txt"), "a b\n").unwrap();
    let flags = "--graph edge.txt --machines 1 --rtt 10ms --time-limit 1m";
    let ran = desk.simulate(&format!("{flags} --pick least"), &[]).exits(3).says("--pick by-id");
    let result = &ran.json()[0];
    assert_eq!(
        json!([result["verdict"], result["convergence_s"], result["livelock"]]),
        json!(["timeout", null, true])
    );
    assert_eq!(result["stale_writes"], Value::Null);
    desk.simulate(flags, &[]).exits(0);
}

#[test]
fn markers_cost_puts_and_skipping_saves_visits() {
    let desk = Desk::new();
    let run = |flags: &str| {
        let flags = format!(
            "--graph regular:60 --clients 6 --program matching --rtt 10ms --heartbeat 1s {flags}"
        );
        desk.simulate(&flags, &[]).exits(0).json().remove(0)
    };
    let puts_per_visit =
        |result: Value| result["puts"].as_f64().unwrap() / result["visits"].as_f64().unwrap();
    assert!(
        puts_per_visit(run("--mode rollback --markers"))
            > 1.5 * puts_per_visit(run("--mode rollback"))
    );
    assert_eq!(run("")["skips"], 0);
    for form in ["paper", "safe"] {
        assert!(run(&format!("--skip {form}"))["skips"].as_u64().unwrap() > 0, "{form}");
    }
}

#[test]
fn locking_only_uncolored_neighbours_spares_puts_and_keeps_the_answer_right() {
    let flags = "--graph regular:60 --clients 6 --mode seq --rtt 2ms/50ms --route fanout";
    let puts = |more: &str| {
        let ran = Desk::new().simulate(&format!("{flags} --program color-once {more}"), &[]);
        ran.exits(0).json()[0]["at_convergence"]["puts"].as_u64().unwrap()
    };
    assert!(4 * puts("--lock-uncolored") < 3 * puts(""));
    Desk::new().simulate(&format!("{flags} --lock-uncolored"), &[]).exits(2).says("color-once");
}
