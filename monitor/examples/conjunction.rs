//! Watches a conjunctive predicate over TCP: three replicas must never all be down for upkeep.
//!
//! Run it with `cargo run -p monitor --example conjunction`.

use std::error::Error;
use std::time::Duration;

use monitor::detect::Conjunction;
use monitor::{Edge, Monitor, Reporter, ReporterSettings, Section, Settings};
use tokio_util::sync::CancellationToken;
use voldemort_proto::env::{Address, Env};

/// Names the predicate. One monitor can watch any number of them.
const ALL_DOWN: Edge = (0, 0);
const REPLICAS: u8 = 3;
const TIMEOUT: Duration = Duration::from_secs(30);

/// Starts or ends a replica's `n`th interval of being down, and waits until the monitor knows.
async fn report(
    reporter: &Reporter,
    replica: u8,
    n: u64,
    down: bool,
) -> Result<(), Box<dyn Error>> {
    if down {
        reporter.enter(n, &[Section { edge: ALL_DOWN, side: replica, n, seen: 0 }]);
    } else {
        reporter.exit(n);
    }
    if reporter.flush(TIMEOUT).await { Ok(()) } else { Err("the monitor is gone".into()) }
}

/// Returns the steps at which the predicate came true.
async fn watch() -> Result<Vec<usize>, Box<dyn Error>> {
    let env = Env::real();
    let listener = env.listen(&Address::new("127.0.0.1", 0)).await?;
    let address = listener.address().clone();
    // All clients share this host's clock, so there is no skew to allow for.
    let property = Conjunction::new(REPLICAS, Duration::ZERO);
    let monitor = Monitor::with_property(Settings::new("upkeep"), property);
    let _server = env.start(monitor.serve(env.clone(), listener, CancellationToken::new()));

    let mut replicas = Vec::new();
    for id in 0..REPLICAS {
        let reporter = Reporter::new(env.clone(), ReporterSettings::new("upkeep", id.into()));
        reporter.set_address(0, address.clone());
        if !reporter.wait_connected(TIMEOUT).await {
            return Err(format!("cannot reach the monitor at {address}").into());
        }
        replicas.push((reporter, 0));
    }

    let steps = [(0, true), (1, true), (0, false), (2, true), (0, true)];
    let mut violations = Vec::new();
    for (step, (id, down)) in steps.into_iter().enumerate() {
        let (reporter, n) = &mut replicas[usize::from(id)];
        *n += u64::from(down);
        report(reporter, id, *n, down).await?;
        println!("replica {id} is {}", if down { "down" } else { "up" });
        if reporter.noticed_since(*n) {
            println!("notice: all {REPLICAS} replicas are down");
            violations.push(step);
        }
    }
    Ok(violations)
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    watch().await.map(drop)
}

#[tokio::test]
async fn only_the_last_step_breaks_the_property() {
    assert_eq!(watch().await.unwrap(), [4]);
}
