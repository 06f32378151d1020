//! Simulated servers that queue, and `vlab calibrate`.

use crate::support::{Desk, Lab};

#[test]
fn a_queue_costs_a_lone_client_nothing_and_caps_a_crowd() {
    let desk = Desk::new();
    let run = |flags: &str| {
        let flags = format!("--graph regular:60 --pick coin --servers 1 --server-time 1ms {flags}");
        let result = desk.simulate(&flags, &[]).exits(0).json().remove(0);
        let seconds = result["elapsed_s"].as_f64().unwrap();
        (result["convergence_s"].as_f64().unwrap(), result["requests"].as_f64().unwrap() / seconds)
    };
    let (alone, _) = run("--clients 1 --server-threads unlimited");
    let (alone_with_queue, _) = run("--clients 1 --server-threads 8 --thread-time 400us");
    assert!((alone_with_queue / alone - 1.0).abs() < 0.01, "{alone_with_queue} and {alone}");

    let (_, unlimited) = run("--clients 20 --server-threads unlimited");
    let (_, capped) = run("--clients 20 --server-threads 2");
    assert!(
        unlimited > 15_000.0 && (1_000.0..2_000.0).contains(&capped),
        "{unlimited} and {capped}"
    );
}

#[test]
fn by_default_servers_queue_and_keys_cost_time() {
    let desk = Desk::new();
    let run = |flags: &str| {
        let flags = format!("--graph regular:600 --clients 3 --mode fast --layout nodes {flags}");
        desk.simulate(&flags, &[]).exits(0).json().remove(0)
    };
    let usual = run("");
    assert!(usual["server_threads"].is_u64() && usual["key_time_s"].is_f64(), "{usual}");
    let unlimited = run("--server-threads unlimited --out free");
    assert!(unlimited["server_threads"].is_null() && unlimited["key_time_s"].is_null());
    assert!(usual["convergence_s"].as_f64() > unlimited["convergence_s"].as_f64());
    desk.vlab("rerun free").exits(0);
}

#[test]
fn a_model_that_cannot_be_is_refused() {
    let desk = Desk::new();
    desk.vlab("run --graph regular:10 --server-threads 2").exits(2).says("--sim");
    desk.simulate("--graph regular:10 --server-threads unlimited --key-time 1us", &[])
        .exits(2)
        .says("--server-threads");
    desk.simulate("--graph regular:10 --server-threads 2 --thread-time 1ms", &[])
        .exits(2)
        .says("--server-time");
}

#[test]
fn calibrating_prints_flags_that_a_run_takes_and_leaves_no_key() {
    let lab = Lab::start();
    let flags = lab.vlab("calibrate --window 10ms --rounds 1").exits(0).out;
    assert!(lab.standin.nodes().iter().all(|node| node.keys("vlab").is_empty()));
    Desk::new().simulate(&format!("--graph regular:10 --pick coin {flags}"), &[]).exits(0);
}
