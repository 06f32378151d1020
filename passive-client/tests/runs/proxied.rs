//! Every write of the program goes through the proxy, whatever brought it about.

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use passive_client::run::{Ending, Progress, Relay, Verdict};
use voldemort_proto::ErrorCode;
use voldemort_proto::env::sim::{Direction, Fate, Link, Network, Sim, crash};
use voldemort_proto::env::{Address, Task};
use voldemort_proto::standin::{Fault, Operation};

use crate::scene::{Scene, millis, ring, settings};

/// Its link to a server is that server's port on the host `proxy`.
struct Renaming;

impl Relay for Renaming {
    fn link_to_node(&mut self, _: u16, upstream: &Address) -> io::Result<Address> {
        Ok(Address::new("proxy", upstream.port()))
    }

    fn link_to_monitor(&mut self, _: u32, upstream: &Address) -> io::Result<Address> {
        Ok(upstream.clone())
    }

    fn start_clock(&mut self, _: Duration) {}

    fn counters(&mut self) -> serde_json::Value {
        serde_json::Value::Null
    }
}

/// Requests through the proxy reach this host at odd nanoseconds, and the others at even ones.
struct Wiring(String);

struct Wire {
    is_proxied: bool,
}

impl Network for Wiring {
    fn connect(
        &mut self,
        _: &str,
        to: &Address,
        _: Duration,
    ) -> io::Result<(Address, Box<dyn Link>)> {
        let wire = Wire { is_proxied: to.host() == "proxy" };
        Ok((Address::new(&self.0, to.port()), Box::new(wire)))
    }
}

impl Link for Wire {
    fn carry(&mut self, _: Direction, _: usize, now: Duration) -> Fate {
        let arrival = (now + millis(1)).as_nanos() as u64;
        Fate::Arrives(Duration::from_nanos(arrival & !1 | u64::from(self.is_proxied)))
    }
}

async fn proxied(sim: &Sim, mode: &str) -> (Scene, Task<()>) {
    let mut spec = settings("color-once", mode);
    spec.proxied = true;
    spec.give_up_after = Some(Duration::from_secs(20));
    let scene = Scene::load(sim, spec, ring(6)).await;
    sim.set_network(Wiring(scene.standin.bootstrap()[0].host().to_owned()));
    let run = scene.run.clone();
    let proxy = scene.env.start(async move {
        run.serve_proxy(0, &mut Renaming, &Default::default(), Box::new(|_| ())).await.unwrap();
    });
    (scene, proxy)
}

#[test]
fn a_client_that_rejoins_writes_through_the_proxy() {
    let sim = Sim::new(1);
    sim.block_on(async {
        let (scene, _proxy) = proxied(&sim, "seq").await;
        let has_bypassed = Arc::new(AtomicBool::new(false));
        scene.standin.set_faults({
            let has_bypassed = Arc::clone(&has_bypassed);
            let run = scene.run.clone();
            let env = scene.env.clone();
            move |call| {
                let is_direct = env.now().as_nanos().is_multiple_of(2);
                let is_program_put =
                    call.operation == Operation::Put && run.is_program_key(call.key);
                has_bypassed.fetch_or(is_direct && is_program_put, SeqCst);
                Fault::Serve
            }
        });
        let _other = scene.clients(&[0], None);
        let (victim, _task) = scene.clients(&[1], None);
        let mut successor = None;
        let restart = |progress: &Progress| {
            if progress.elapsed.is_some() {
                crash(&victim);
                successor.get_or_insert_with(|| scene.clients(&[1], None));
            }
        };
        assert_eq!(scene.detect(restart).await, Ending::Terminated);
        assert_eq!(scene.collect().await.restarted.len(), 1);
        assert!(!has_bypassed.load(SeqCst));
    });
}

#[test]
fn a_client_whose_barrier_fails_still_stores_its_journal() {
    let sim = Sim::new(1);
    sim.block_on(async {
        let (scene, _proxy) = proxied(&sim, "eve-as").await;
        // The detector reads all six nodes at once, and a client at the barrier its own three.
        scene.standin.set_faults(|call| {
            let is_barrier = call.keys.len() == 3 && call.key.ends_with(b"/node/1");
            if is_barrier { Fault::Error(ErrorCode::GENERAL) } else { Fault::Serve }
        });
        let _clients = scene.clients(&[0, 1], None);
        assert!(matches!(scene.detect(|_| ()).await, Ending::Failed(_)));
        let journal = format!("vlab/{}/journal/1/0", crate::scene::RUN);
        assert!(!scene.standin.node(0).get("vlab", journal).is_empty());
        assert_eq!(scene.collect().await.verdict, Verdict::Failed);
    });
}
