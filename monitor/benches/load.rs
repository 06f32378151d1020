//! One monitor on one thread, and 30 reporters on another, over loopback TCP.
//!
//! Run it with `cargo bench -p monitor`. Every frame carries one section, so an event is a frame.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use futures_util::future::join_all;
use monitor::{Latency, Monitor, Reporter, ReporterSettings, Section, Settings, Test};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rustix::time::{ClockId, clock_gettime};
use tokio::runtime::{Builder, Runtime};
use tokio::task::yield_now;
use tokio_util::sync::CancellationToken;
use voldemort_proto::env::{Address, Env};

const CLIENTS: u32 = 30;
/// Clients come in pairs that share this many edges. They take no locks, so some sections overlap.
const EDGES_PER_PAIR: u32 = 32;
const TIMEOUT: Duration = Duration::from_secs(30);
const ROUNDS: usize = 3;

#[derive(Clone, Copy, Debug)]
enum Load {
    /// Flat out, with a write to the socket for each frame.
    Single,
    /// Flat out, with 100 frames to a write.
    Bursts,
    /// A section every 5 ms from each client: 12,000 events a second.
    Paced,
}

fn runtime() -> Runtime {
    Builder::new_current_thread().enable_all().build().expect("a runtime")
}

/// The thread returns the CPU time that it used.
fn serve(monitor: Monitor, stop: CancellationToken) -> (Address, JoinHandle<Duration>) {
    let runtime = runtime();
    let env = Env::real();
    let listener = runtime.block_on(env.listen(&Address::new("127.0.0.1", 0))).expect("a port");
    let address = listener.address().clone();
    let thread = thread::spawn(move || {
        runtime.block_on(monitor.serve(env, listener, stop));
        clock_gettime(ClockId::ThreadCPUTime).try_into().expect("a CPU time")
    });
    (address, thread)
}

/// `done` holds each side's count of finished sections, as the locks in the store would.
async fn client(id: u32, reporter: Reporter, done: Arc<[[AtomicU64; 2]]>, load: Load) -> u64 {
    let env = Env::real();
    let mut rng = StdRng::seed_from_u64(id.into());
    let start = env.now();
    let side = (id % 2) as usize;
    let length = Duration::from_secs(if matches!(load, Load::Paced) { 5 } else { 2 });
    let mut due = start + Duration::from_micros(rng.random_range(0..5000));
    let mut attempts = 0;
    while env.now() < start + length {
        attempts += 1;
        let index = id / 2 * EDGES_PER_PAIR + rng.random_range(0..EDGES_PER_PAIR);
        let done = &done[index as usize];
        let n = done[side].load(Relaxed) + 1;
        let seen = done[1 - side].load(Relaxed);
        let edge = (2 * index, 2 * index + 1);
        reporter.enter(attempts, &[Section { edge, side: side as u8, n, seen }]);
        match load {
            Load::Paced => {
                due += Duration::from_millis(5);
                env.sleep_until(due).await;
            }
            Load::Bursts if attempts % 50 != 0 => {}
            Load::Bursts | Load::Single => yield_now().await,
        }
        reporter.exit(attempts);
        done[side].store(n, Relaxed);
        if matches!(load, Load::Single) {
            yield_now().await;
        }
        // Keeps a flood from outrunning the monitor and overflowing the queue.
        if attempts % 500 == 0 {
            assert!(reporter.flush(TIMEOUT).await, "the monitor is gone");
        }
    }
    assert!(reporter.flush(TIMEOUT).await, "the monitor is gone");
    2 * attempts
}

async fn drive(address: Address, load: Load) -> (u64, Duration, Latency) {
    let env = Env::real();
    let mut reporters = Vec::new();
    for id in 0..CLIENTS {
        let reporter = Reporter::new(env.clone(), ReporterSettings::new("bench", id));
        reporter.set_address(0, address.clone());
        assert!(reporter.wait_connected(TIMEOUT).await, "cannot reach the monitor");
        reporters.push(reporter);
    }
    let done: Arc<[_]> = (0..CLIENTS / 2 * EDGES_PER_PAIR).map(|_| Default::default()).collect();
    let start = env.now();
    let clients =
        (0..).zip(&reporters).map(|(id, it)| env.start(client(id, it.clone(), done.clone(), load)));
    let events = join_all(clients).await.into_iter().sum();
    let elapsed = env.now() - start;
    let mut detection = Latency::default();
    reporters.iter().for_each(|reporter| detection.merge(&reporter.stats().detection));
    (events, elapsed, detection)
}

fn measure(test: Test, load: Load) {
    let mut settings = Settings::new("bench");
    settings.test = test;
    let monitor = Monitor::new(settings);
    let stop = CancellationToken::new();
    let (address, server) = serve(monitor.clone(), stop.clone());
    let (events, elapsed, detection) = runtime().block_on(drive(address, load));
    stop.cancel();
    let busy = server.join().expect("the monitor's thread");
    let stats = monitor.stats();
    assert_eq!(stats.events, events, "the monitor must have handled every event");

    print!(
        "{test:?}, {load:?}: {:.0} events/s, monitor {:.0}% busy, {} overlaps",
        events as f64 / elapsed.as_secs_f64(),
        100.0 * busy.as_secs_f64() / elapsed.as_secs_f64(),
        stats.overlaps,
    );
    match (load, detection.quantile(0.5), detection.quantile(0.99)) {
        (Load::Paced, Some(p50), Some(p99)) => println!("; detection p50 {p50:?}, p99 {p99:?}"),
        _ => println!(),
    }
}

fn main() {
    // `cargo test --all-targets` runs benchmarks too, unoptimized and without this flag.
    if !std::env::args().any(|argument| argument == "--bench") {
        return;
    }
    for test in [Test::Counter, Test::Clock { skew: Duration::ZERO }] {
        for load in [Load::Single, Load::Bursts, Load::Paced] {
            (0..ROUNDS).for_each(|_| measure(test, load));
        }
    }
}
