use std::collections::BTreeSet;
use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use passive_client::run::{Counts, Ending, MonitorView, Route, SectionObserver, Verdict};
use passive_client::{Graph, NodeId};
use voldemort_proto::env::Address;
use voldemort_proto::env::sim::{FixedDelay, Link, Network, Sim};
use voldemort_proto::standin::{Fault, Operation, StandInNode};

use crate::scene::{Scene, key_of, millis, ring, settings};

/// One replica is near, so that every read on `fanout` gets its answer from there.
struct OneNearReplica(Address);

impl Network for OneNearReplica {
    fn connect(
        &mut self,
        _: &str,
        to: &Address,
        _: Duration,
    ) -> io::Result<(Address, Box<dyn Link>)> {
        let delay = if *to == self.0 { Duration::from_micros(100) } else { millis(2) };
        Ok((to.clone(), Box::new(FixedDelay(delay))))
    }
}

/// Notes the comings and goings of nodes 0 and 1, and their values as they leave.
struct Diary(StandInNode, Mutex<Vec<String>>);

impl SectionObserver for Diary {
    fn entered(&self, _: u32, node: NodeId) {
        self.1.lock().unwrap().extend((node < 2).then(|| format!("{node} enters")));
    }

    fn left(&self, _: u32, node: NodeId) {
        let value = String::from_utf8(self.0.get("vlab", key_of(node))[0].value.to_vec()).unwrap();
        self.1.lock().unwrap().extend((node < 2).then(|| format!("{node} leaves as {value}")));
    }
}

#[test]
fn when_two_enter_together_the_reader_aborts_and_the_writer_finishes() {
    // Node 0 has one neighbour to read, and node 1 has a hundred.
    let edges: Vec<_> = (0..=100).map(|node| (1, node)).collect();
    let owners = (0..=100).map(|node| u32::from(node > 0)).collect();
    let mut settings = settings("color-once", "rollback");
    settings.route = Route::Fanout;
    let sim = Sim::new(1);
    sim.block_on(async {
        let scene = Scene::load(&sim, settings, (Graph::from_edges(0, &edges), owners)).await;
        sim.set_network(OneNearReplica(scene.standin.bootstrap()[0].clone()));
        let mut held = BTreeSet::new();
        scene.standin.set_faults(move |call| {
            let key = String::from_utf8_lossy(call.key).into_owned();
            match call.operation {
                Operation::Put if key == key_of(0) => Fault::Delay(millis(50)),
                Operation::Put if call.node == 0 && key.contains("/lock/") && held.insert(key) => {
                    Fault::Delay(millis(15))
                }
                _ => Fault::Serve,
            }
        });
        let diary = Arc::new(Diary(scene.standin.node(0).clone(), Mutex::default()));
        let _roles = (scene.monitor(), scene.clients(&[0, 1], Some(diary.clone())));
        assert_eq!(scene.detect(|_| ()).await, Ending::Terminated);

        let mut diary = diary.1.lock().unwrap().clone();
        diary[..2].sort();
        assert_eq!(diary[..4], ["0 enters", "1 enters", "1 leaves as -", "0 leaves as 0"]);
        let collected = scene.collect().await;
        let counts = collected.whole_run;
        assert_eq!((counts.overlaps, counts.notices, counts.aborts), (Some(1), Some(2), 1));
        assert_eq!(collected.verdict, Verdict::Converged);
    });
}

const RING: u32 = 12;

/// Counts the sections on a ring, and the pairs of neighbours that were inside together.
#[derive(Default)]
struct Census(Mutex<Seen>);

#[derive(Default)]
struct Seen {
    inside: BTreeSet<NodeId>,
    sections: u64,
    overlaps: u64,
}

impl SectionObserver for Census {
    fn entered(&self, _: u32, node: NodeId) {
        let seen = &mut *self.0.lock().unwrap();
        seen.sections += 1;
        for neighbour in [(node + 1) % RING, (node + RING - 1) % RING] {
            seen.overlaps += u64::from(seen.inside.contains(&neighbour));
        }
        seen.inside.insert(node);
    }

    fn left(&self, _: u32, node: NodeId) {
        self.0.lock().unwrap().inside.remove(&node);
    }
}

/// A run in the replicas' view, in which the replica `slow` takes long over the puts of `kind`.
fn with_slow_replica(route: Route, slow: u16, kind: &'static str) -> (Counts, Seen) {
    let mut settings = settings("matching", "rollback");
    settings.route = route;
    settings.markers = true;
    settings.monitor_view = MonitorView::Replicas;
    let sim = Sim::new(1);
    sim.block_on(async {
        let scene = Scene::load(&sim, settings, ring(RING)).await;
        sim.set_network(OneNearReplica(scene.standin.bootstrap()[0].clone()));
        scene.standin.set_faults(move |call| {
            let is_of_kind = String::from_utf8_lossy(call.key).contains(kind);
            if call.operation == Operation::Put && call.node == slow && is_of_kind {
                return Fault::Delay(millis(30));
            }
            Fault::Serve
        });
        let census = Arc::new(Census::default());
        let _roles = (scene.monitor(), scene.clients(&[0, 1], Some(census.clone())));
        assert_eq!(scene.detect(|_| ()).await, Ending::Terminated);
        let collected = scene.collect().await;
        assert_eq!(collected.verdict, Verdict::Converged);
        (collected.whole_run, std::mem::take(&mut *census.0.lock().unwrap()))
    })
}

#[test]
fn a_late_marker_aborts_a_client_that_is_still_taking_locks_and_the_locks_hold() {
    let (counts, seen) = with_slow_replica(Route::Master, 2, "/marker/");
    assert_eq!((counts.overlaps, seen.overlaps), (Some(0), 0));
    assert!(counts.false_alarms > Some(0), "{counts:?}");
    // A section that was entered ends in a visit or an abort, so the surplus aborts came earlier.
    assert!(counts.visits + counts.aborts > seen.sections, "{counts:?}");
}

#[test]
fn in_the_replicas_view_every_true_overlap_raises_an_alarm() {
    let (counts, seen) = with_slow_replica(Route::Fanout, 0, "/lock/");
    assert!(seen.overlaps > 0 && counts.overlaps >= Some(seen.overlaps), "{counts:?}");
}

#[test]
fn a_run_in_which_no_client_reaches_a_monitor_has_failed() {
    let sim = Sim::new(1);
    sim.block_on(async {
        let scene = Scene::load(&sim, settings("matching", "rollback"), ring(6)).await;
        let (env, run) = (sim.host("monitor"), scene.run.clone());
        let _monitor = env.clone().start(async move {
            let listener = env.listen(&Address::new("monitor", 0)).await.unwrap();
            let elsewhere = Address::new("nobody", 1);
            run.serve_monitor(0, listener, &elsewhere, &Default::default(), Box::new(|| ())).await
        });
        let _clients = scene.clients(&[0, 1], None);
        scene.detect(|_| ()).await;
        let collected = scene.collect().await;
        assert_eq!(collected.verdict, Verdict::Failed);
        assert!(collected.reason.as_ref().unwrap().contains("reached a monitor"));
    });
}

#[test]
fn without_a_monitor_strict_mode_moves_nothing_and_says_why() {
    let mut settings = settings("color-once", "rollback-strict");
    settings.give_up_after = Some(Duration::from_secs(30));
    let sim = Sim::new(1);
    sim.block_on(async {
        let scene = Scene::load(&sim, settings, ring(6)).await;
        let mut monitor = Some(scene.monitor());
        let _clients = scene.clients(&[0, 1], None);
        // Reading a node takes long enough for the monitor to be gone before the first write.
        scene.standin.set_faults(|call| match call.operation {
            Operation::Get if call.key.windows(6).any(|part| part == b"/node/") => {
                Fault::Delay(millis(200))
            }
            _ => Fault::Serve,
        });
        let ending =
            scene.detect(|progress| drop(monitor.take_if(|_| progress.elapsed.is_some()))).await;
        assert!(matches!(&ending, Ending::Failed(why) if why.contains("monitor 0")), "{ending:?}");
        let collected = scene.collect().await;
        assert_eq!((collected.verdict, collected.whole_run.moves), (Verdict::Failed, 0));
        assert_eq!(collected.lost_monitors, [0]);
        assert!((0..6).all(|node| scene.copies(node) == ["-"; 3]));
    });
}
