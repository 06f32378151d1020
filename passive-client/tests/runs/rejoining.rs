use std::sync::{Arc, OnceLock};
use std::time::Duration;

use passive_client::NodeId;
use passive_client::run::{Ending, Progress, Role, RunError, SectionObserver, Verdict};
use voldemort_proto::env::Env;
use voldemort_proto::env::sim::{Sim, crash};
use voldemort_proto::standin::{Fault, Gate, Operation};

use crate::scene::{RUN, Scene, ring, settings};

/// Kills a process as it enters its first critical section, with its locks held.
#[derive(Default)]
struct Assassin(OnceLock<Env>);

impl SectionObserver for Assassin {
    fn entered(&self, _: u32, _: NodeId) {
        crash(self.0.get().unwrap());
    }

    fn left(&self, _: u32, _: NodeId) {}
}

#[test]
fn a_client_killed_with_its_locks_is_named_and_rejoins() {
    for mode in ["seq", "rollback-strict"] {
        let sim = Sim::new(1);
        sim.block_on(async {
            let scene = Scene::load(&sim, settings("color-once", mode), ring(6)).await;
            let assassin = Arc::<Assassin>::default();
            let (env, _victim) = scene.clients(&[1], Some(assassin.clone()));
            assassin.0.set(env).unwrap();
            let _others = (scene.clients(&[0], None), (mode != "seq").then(|| scene.monitor()));
            let mut successor = None;
            let restart_when_named = |progress: &Progress| {
                if progress.waiting_for.contains(&"client 1 (silent)".to_owned()) {
                    successor.get_or_insert_with(|| scene.clients(&[1], None));
                }
            };
            assert_eq!(scene.detect(restart_when_named).await, Ending::Terminated, "{mode}");
            let collected = scene.collect().await;
            assert_eq!(collected.verdict, Verdict::Converged, "{mode}");
            assert_eq!(collected.restarted, ["client 1"]);
            assert!(!collected.counters_complete);
        });
    }
}

#[test]
fn of_two_processes_with_one_client_id_only_one_stays() {
    for head_start in [Duration::ZERO, Duration::from_secs(3)] {
        let sim = Sim::new(1);
        sim.block_on(async {
            let scene = Scene::load(&sim, settings("matching", "seq"), ring(6)).await;
            let (_, first) = scene.clients(&[0], None);
            scene.env.sleep(head_start).await;
            let (_, second) = scene.clients(&[0], None);
            let (refused, _stays) =
                futures_util::future::select(first, second).await.factor_first();
            assert!(matches!(refused, Err(RunError::RoleTaken(Role::Client(0)))), "{refused:?}");
            let _other = scene.clients(&[1], None);
            assert_eq!(scene.detect(|_| ()).await, Ending::Terminated);
            assert_eq!(scene.collect().await.restarted, [""; 0]);
        });
    }
}

#[test]
fn a_client_that_never_comes_ends_the_run_by_name() {
    let mut settings = settings("matching", "eve-as");
    settings.give_up_after = Some(Duration::from_secs(20));
    let sim = Sim::new(1);
    sim.block_on(async {
        let scene = Scene::load(&sim, settings, ring(6)).await;
        let _client = scene.clients(&[0], None);
        let why = "gave up after waiting 20s for client 1 (not started)";
        assert_eq!(scene.detect(|_| ()).await, Ending::Failed(why.to_owned()));
    });
}

#[test]
fn a_client_that_returns_after_cleaning_leaves_no_key() {
    let sim = Sim::new(1);
    sim.block_on(async {
        let mut settings = settings("matching", "eve-s");
        settings.timeout = Duration::from_secs(60);
        let scene = Scene::load(&sim, settings, ring(6)).await;
        let gate = Gate::new();
        let is_held = Gate::new();
        let held = gate.clone();
        let holding = is_held.clone();
        scene.standin.set_faults(move |call| {
            if call.operation == Operation::Put && call.key.ends_with(b"/node/1") {
                holding.open();
                return Fault::Hold(held.clone());
            }
            Fault::Serve
        });
        let (_, late) = scene.clients(&[1], None);
        let _other = scene.clients(&[0], None);
        tokio::select! {
            biased;
            () = is_held.opened() => {}
            ending = scene.detect(|_| ()) => panic!("{ending:?}"),
        }
        // From here on its signs of life are lost, as if its host were cut off.
        scene.standin.set_faults(|call| match call.operation {
            Operation::Put if call.key.ends_with(b"/client/1") => Fault::Lose,
            _ => Fault::Serve,
        });
        scene.run.lab().clean(RUN).await.unwrap();
        gate.open();
        late.await.unwrap();
        assert!(scene.standin.nodes().iter().all(|node| node.keys("vlab").is_empty()));
    });
}
