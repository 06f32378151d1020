use std::time::Duration;

use passive_client::Registry;
use passive_client::run::{Ending, Verdict};
use voldemort_proto::Versioned;
use voldemort_proto::env::sim::Sim;
use voldemort_proto::standin::{Fault, Operation};

use crate::scene::{Scene, key_of, ring, settings};

#[test]
fn a_replica_that_missed_a_write_is_repaired_and_counted() {
    let sim = Sim::new(1);
    sim.block_on(async {
        let scene = Scene::load(&sim, settings("color-once", "eve-s"), ring(6)).await;
        let last = *scene
            .run
            .lab()
            .client()
            .raw_store("vlab")
            .unwrap()
            .replicas(key_of(3).as_bytes())
            .last()
            .unwrap();
        let mut is_first = true;
        scene.standin.set_faults(move |call| {
            let is_chosen = call.operation == Operation::Put
                && call.node == last
                && call.key == key_of(3).as_bytes();
            if is_chosen && std::mem::take(&mut is_first) { Fault::Lose } else { Fault::Serve }
        });
        let _clients = scene.clients(&[0, 1], None);
        assert_eq!(scene.detect(|_| ()).await, Ending::Terminated);
        let collected = scene.collect().await;
        assert_eq!((collected.verdict, collected.detector_repairs), (Verdict::Converged, 1));
        assert!(!scene.copies(3).contains(&"-".to_owned()));
    });
}

#[test]
fn it_names_a_replica_that_is_down_and_goes_on_when_it_returns() {
    let sim = Sim::new(1);
    sim.block_on(async {
        let mut scene = Scene::load(&sim, settings("matching", "eve-as"), ring(6)).await;
        let address = scene.standin.bootstrap()[2].to_string();
        scene.standin.stop_node(2).await;
        let run = scene.run.clone();
        let _clients = scene.clients(&[0, 1], None);
        let (named, mut is_named) = tokio::sync::mpsc::unbounded_channel();
        let detector = scene.env.start(async move {
            let on_progress = |progress: &passive_client::run::Progress| {
                if progress.moves > 0
                    && progress.waiting_for.iter().any(|whom| whom.contains(&address))
                {
                    named.send(()).unwrap();
                }
            };
            run.detect(&Registry::standard(), &Default::default(), Box::new(on_progress))
                .await
                .unwrap()
        });
        is_named.recv().await.unwrap();
        scene.standin.restart_node(2).await.unwrap();
        assert_eq!(detector.await, Ending::Terminated);
        assert_eq!(scene.collect().await.verdict, Verdict::Converged);
    });
}

#[test]
fn under_watch_the_clients_mend_a_damaged_record() {
    for mode in ["fast", "eve-as"] {
        let mut settings = settings("matching", mode);
        settings.watch = true;
        let sim = Sim::new(1);
        sim.block_on(async {
            let scene = Scene::load(&sim, settings, ring(10)).await;
            let _clients = scene.clients(&[0, 1], None);
            assert_eq!(scene.detect(|_| ()).await, Ending::Terminated);
            let clock =
                scene.standin.node(0).get("vlab", key_of(4))[0].clock.incremented(0).unwrap();
            for replica in scene.standin.nodes() {
                assert!(replica.put("vlab", key_of(4), &Versioned::new("rubbish", clock.clone())));
            }
            scene.env.sleep(Duration::from_secs(3)).await;
            assert!(!scene.copies(4).contains(&"rubbish".to_owned()), "{mode}");
            assert_eq!(scene.collect().await.verdict, Verdict::Converged, "{mode}");
        });
    }
}

#[test]
fn a_follower_learns_the_start_and_returns_at_the_end() {
    let sim = Sim::new(1);
    sim.block_on(async {
        let scene = Scene::load(&sim, settings("matching", "eve-as"), ring(6)).await;
        let _clients = scene.clients(&[0, 1], None);
        let mut started = None;
        let follow = scene.run.follow(Box::new(|elapsed| started = Some(elapsed)));
        let (followed, ending) = tokio::join!(biased; follow, scene.detect(|_| ()));
        followed.unwrap();
        assert_eq!((started, ending), (Some(Duration::ZERO), Ending::Terminated));
    });
}
