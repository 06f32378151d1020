//! What a result says must not depend on the instrument, nor leave out what befell the run.

use std::time::Duration;

use passive_client::Graph;
use passive_client::run::{Ending, Figures, Progress, Route, RunSpec, Verdict};
use voldemort_proto::env::sim::{FixedDelay, Sim};

use crate::scene::{Scene, millis, ring, settings};

fn play(spec: RunSpec, input: (Graph, Vec<u32>)) -> Figures {
    let sim = Sim::new(1);
    sim.set_network(FixedDelay(millis(5)));
    sim.block_on(async {
        let is_monitored = spec.plan().is_monitored();
        let scene = Scene::load(&sim, spec, input).await;
        let _monitor = is_monitored.then(|| scene.monitor());
        let _clients = scene.clients(&[0, 1], None);
        scene.detect(|_| ()).await;
        scene.collect().await
    })
}

#[test]
fn the_counts_at_convergence_do_not_depend_on_the_heartbeat_or_on_watching() {
    for mode in ["eve-s", "rollback", "rollback-strict"] {
        let with = |heartbeat, watch| {
            let mut spec = settings("matching", mode);
            spec.route = Route::Fanout;
            spec.heartbeat = millis(heartbeat);
            spec.watch = watch;
            play(spec, ring(40))
        };
        let quick = with(100, false);
        let counted = quick.at_convergence.unwrap();
        assert_eq!(counted.moves, quick.whole_run.moves);
        assert!(counted.gets < quick.whole_run.gets);
        assert_eq!(counted.overlaps.is_some(), mode != "eve-s");
        for other in [with(10_000, false), with(1000, true)] {
            assert_ne!(other.whole_run.gets, quick.whole_run.gets, "{mode}");
            assert_eq!(other.at_convergence, Some(counted), "{mode}");
        }
    }
}

#[test]
fn one_node_is_read_once_and_written_once_before_it_has_converged() {
    let counted = play(settings("color-once", "seq"), (Graph::from_edges(1, &[]), vec![0]));
    let counters = counted.at_convergence.unwrap();
    assert_eq!([counters.gets, counters.puts, counters.moves, counters.visits], [1; 4]);
}

#[test]
fn a_limit_on_waiting_below_the_heartbeat_fails_no_healthy_run() {
    let mut spec = settings("matching", "seq");
    spec.heartbeat = Duration::from_secs(10);
    spec.give_up_after = Some(Duration::from_secs(1));
    let collected = play(spec, ring(40));
    assert_eq!((collected.verdict, collected.warnings), (Verdict::Converged, vec![]));
}

#[test]
fn a_livelock_ends_the_run_unless_a_limit_or_its_absence_was_asked_for() {
    let mut spec = settings("coloring", "eve-as");
    spec.pick = "least".parse().unwrap();
    let limited = play(spec.clone(), (Graph::from_edges(2, &[(0, 1)]), vec![0, 1]));
    assert_eq!((limited.livelock, limited.elapsed().as_secs()), (true, 120));

    spec.time_limit = None;
    let stopped = play(spec.clone(), (Graph::from_edges(2, &[(0, 1)]), vec![0, 1]));
    assert_eq!((stopped.verdict, stopped.livelock), (Verdict::Timeout, true));
    assert!(stopped.reason.as_ref().unwrap().ends_with("(nodes #0, #1)"));

    spec.runs_on_in_livelock = true;
    let sim = Sim::new(1);
    sim.set_network(FixedDelay(millis(5)));
    sim.block_on(async {
        let scene = Scene::load(&sim, spec, (Graph::from_edges(2, &[(0, 1)]), vec![0, 1])).await;
        let _clients = scene.clients(&[0, 1], None);
        let ending = scene.env.timeout(10 * stopped.elapsed(), scene.detect(|_| ())).await;
        assert!(ending.is_err(), "{ending:?}");
    });
}

#[test]
fn a_server_that_restarts_empty_is_in_the_result() {
    let sim = Sim::new(1);
    sim.set_network(FixedDelay(millis(5)));
    sim.block_on(async {
        let mut scene = Scene::load(&sim, settings("matching", "seq"), ring(40)).await;
        let _clients = scene.clients(&[0, 1], None);
        let run = scene.run.clone();
        let detector = scene.env.start(async move {
            let registry = passive_client::Registry::standard();
            run.detect(&registry, &Default::default(), Box::new(|_: &Progress| ())).await.unwrap()
        });
        scene.env.sleep(Duration::from_secs(2)).await;
        scene.standin.stop_node(2).await;
        scene.standin.node(2).clear();
        scene.env.sleep(Duration::from_secs(2)).await;
        scene.standin.restart_node(2).await.unwrap();
        assert_eq!(detector.await, Ending::Terminated);
        let warnings = scene.collect().await.warnings.join("\n");
        for told in ["server 2 did not answer between", "server 2 had lost its data", "repeated"] {
            assert!(warnings.contains(told), "{warnings}");
        }
    });
}
