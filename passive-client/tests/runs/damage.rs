//! Changing the graph, and writing to a run from outside.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use passive_client::run::{Ending, FaultAction, FaultTurn, SectionObserver, Verdict};
use passive_client::{Answer, Dice, Graph, NodeId, Place, Program, ProgramError, Registry, View};
use tokio_util::sync::CancellationToken;
use voldemort_proto::Versioned;
use voldemort_proto::env::sim::{FixedDelay, Sim};

use crate::scene::{RUN, Scene, key_of, millis, ring, settings};

/// Counts the times that the nodes 0 and 1 are in their sections together.
#[derive(Default)]
struct Meetings(Mutex<(BTreeSet<NodeId>, u32)>);

impl SectionObserver for Meetings {
    fn entered(&self, _: u32, node: NodeId) {
        let (inside, meetings) = &mut *self.0.lock().unwrap();
        inside.insert(node);
        *meetings += u32::from(inside.len() == 2);
    }

    fn left(&self, _: u32, node: NodeId) {
        self.0.lock().unwrap().0.remove(&node);
    }
}

#[test]
fn the_lock_comes_and_goes_with_its_edge_and_is_cleaned() {
    let mut spec = settings("matching", "seq");
    spec.changes_graph = true;
    let sim = Sim::new(1);
    sim.set_network(FixedDelay(millis(2)));
    sim.block_on(async {
        let scene = Scene::load(&sim, spec, (Graph::from_edges(2, &[]), vec![0, 1])).await;
        let meetings = Arc::<Meetings>::default();
        let _clients = scene.clients(&[0, 1], Some(meetings.clone()));
        let hold = scene.run.hold_termination();
        let origin = std::sync::OnceLock::new();
        let strikes = async {
            let elapsed = || scene.env.now() - *origin.get().unwrap();
            let mut have_met = Vec::new();
            hold.wait_until_stable().await;
            let add = FaultAction::AddEdge(0, 1, 1.0);
            for (index, damage) in (0..).zip([add, FaultAction::RemoveEdge(1, 0), add]) {
                let strike = FaultTurn::new(damage, 0, index);
                scene.run.strike(&Registry::standard(), &strike, &elapsed).await.unwrap();
                hold.wait_until_stable().await;
                meetings.0.lock().unwrap().1 = 0;
                scene.env.sleep(Duration::from_secs(1)).await;
                have_met.push(meetings.0.lock().unwrap().1 > 0);
            }
            drop(hold);
            have_met
        };
        let detect = scene.detect(|progress| {
            progress.elapsed.inspect(|&elapsed| _ = origin.set(scene.env.now() - elapsed));
        });
        let (have_met, ending) = tokio::join!(biased; strikes, detect);
        assert_eq!((have_met, ending), (vec![false, true, false], Ending::Terminated));
        assert_eq!(scene.collect_all().await.columns[0].cells, ["#1", "#0"]);
        scene.run.lab().clean(RUN).await.unwrap();
        assert!(scene.standin.nodes().iter().all(|node| node.keys("vlab").is_empty()));
    });
}

#[test]
fn a_watched_run_tells_what_it_has_mended() {
    let mut spec = settings("coloring", "seq");
    spec.watch = true;
    let sim = Sim::new(1);
    sim.block_on(async {
        let scene = Scene::load(&sim, spec, ring(10)).await;
        let _clients = scene.clients(&[0, 1], None);
        let origin = std::sync::OnceLock::new();
        let detect = scene.detect(|progress| {
            progress.elapsed.inspect(|&elapsed| _ = origin.set(scene.env.now() - elapsed));
        });
        detect.await;
        let mut mended = Vec::new();
        let elapsed = || scene.env.now() - *origin.get().unwrap();
        let damage = async {
            scene.env.sleep(Duration::from_secs(1)).await;
            let clock = scene.standin.node(0).get("vlab", key_of(4))[0].clock.incremented(0).unwrap();
            for replica in scene.standin.nodes() {
                assert!(replica.put("vlab", key_of(4), &Versioned::new("99", clock.clone())));
            }
            let struck = elapsed();
            scene.env.sleep(Duration::from_secs(5)).await;
            struck
        };
        let registry = Registry::standard();
        let struck = tokio::select! {
            biased;
            error = scene.run.watch(&registry, &elapsed, Box::new(|one| mended.push(one))) => panic!("{error}"),
            struck = damage => struck,
        };
        let [one] = &mended[..] else { panic!("{mended:?}") };
        assert_eq!((&one.nodes_hit[..], one.moves, one.nodes_moved, one.spread_hops), (&[4][..], 1, 1, Some(0)));
        assert!((one.unharmed..=one.noticed).contains(&struck), "{one:?}");
    });
}

struct Panicking;

impl Program for Panicking {
    type State = ();

    fn start(&self, _: NodeId) {}

    fn random(&self, _: &Place<'_>, _: &mut Dice) {}

    fn is_enabled(&self, _: &View<'_, ()>) -> bool {
        true
    }

    fn step(&self, _: &View<'_, ()>, _: &mut Dice) -> Result<Option<()>, ProgramError> {
        panic!("no rule fits");
    }

    fn encode(&self, (): &()) -> String {
        "-".to_owned()
    }

    fn decode(&self, _: &str) -> Option<()> {
        Some(())
    }

    fn answer(&self, (): &()) -> Answer {
        Answer::Nothing
    }

    fn check(&self, _: &Graph, _: &[Answer]) -> Result<(), ProgramError> {
        Ok(())
    }
}

#[test]
fn a_panic_in_a_step_fails_the_run_at_once_and_keeps_its_counters() {
    let sim = Sim::new(1);
    sim.block_on(async {
        let scene = Scene::load(&sim, settings("matching", "seq"), ring(6)).await;
        let registry = Registry::standard().with("matching", Panicking);
        let never = CancellationToken::new();
        let clients = scene.run.serve_clients(&[0, 1], &registry, None, &never);
        let (served, _) = tokio::join!(biased; clients, scene.detect(|_| ()));
        assert!(served.is_err());
        let collected = scene.collect().await;
        assert_eq!(collected.verdict, Verdict::Failed);
        assert!(collected.reason.unwrap().contains("no rule fits"));
        assert!(collected.whole_run.gets > 0 && collected.elapsed_s < 1.0);
    });
}
