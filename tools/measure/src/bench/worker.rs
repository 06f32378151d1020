//! Our own contenders: the process that `vlab bench` starts for each.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, ensure};
use bytes::Bytes;
use clap::ValueEnum;
use futures_util::future::try_join_all;
use hdrhistogram::Histogram;
use rustix::time::{ClockId, clock_gettime};
use vlab_console::connect::explain;
use vlab_console::exit::{Exit, Outcome};
use vlab_console::output;
use voldemort_proto::{Client, RawStore, Route, VectorClock, Versioned};

use super::bare::Sockets;
use super::report::Window;
use super::{Args, Kind, Operation, PREFIX_VARIABLE};

type Latencies = Arc<Mutex<Histogram<u64>>>;

/// One caller, which goes round its own keys.
struct Caller {
    store: RawStore,
    route: Route,
    /// For the bare contender.
    sockets: Option<Sockets>,
    keys: Vec<(Bytes, VectorClock)>,
    next: usize,
    value: Bytes,
}

pub async fn serve(args: &Args, kind: Kind, client: &Client, store: RawStore) -> Outcome {
    let prefix = std::env::var(PREFIX_VARIABLE).context("--worker is for vlab bench itself")?;
    let store = if kind == Kind::Coalesced { store.coalescing() } else { store };
    let value = Bytes::from(vec![b'v'; args.value_size as usize]);
    let callers = (0..args.callers).map(async |caller| {
        let mut keys = Vec::new();
        for key in args.keys_of(&prefix, caller) {
            keys.push((key.clone(), store.put(key, value.clone()).await.map_err(explain)?));
        }
        let sockets = match kind {
            Kind::Bare => Some(Sockets::open(client, &args.store.store).await?),
            Kind::Client | Kind::Coalesced => None,
        };
        let store = store.clone();
        let value = value.clone();
        Outcome::Ok(Caller { store, route: args.routing.route, sockets, keys, next: 0, value })
    });
    let mut callers = try_join_all(callers).await?;
    client.flush().await;
    output::line("ready")?;

    // Nothing runs between windows, so this thread may block.
    for line in std::io::stdin().lines() {
        let line = line?;
        let (operation, milliseconds) = line.split_once(' ').context("expected OP MILLISECONDS")?;
        let operation = Operation::from_str(operation, false).map_err(|error| anyhow!(error))?;
        let length = Duration::from_millis(milliseconds.parse()?);
        output::json(&window(client, &mut callers, operation, length).await?)?;
    }
    Ok(Exit::Done)
}

async fn window(
    client: &Client,
    callers: &mut Vec<Caller>,
    operation: Operation,
    length: Duration,
) -> anyhow::Result<Window> {
    let latencies = Latencies::new(Mutex::new(Histogram::new(3)?));
    let superseded_before = client.stats().superseded_writes;
    let start = Instant::now();
    let cpu_before = cpu_time()?;
    let tasks = callers
        .drain(..)
        .map(|caller| tokio::spawn(caller.run(operation, start, length, Arc::clone(&latencies))));
    *callers = try_join_all(tasks).await?.into_iter().collect::<anyhow::Result<_>>()?;
    // Trailing writes are part of the work.
    client.flush().await;
    let elapsed = start.elapsed();
    let cpu = cpu_time()? - cpu_before;
    ensure!(
        client.stats().failed_writes == 0,
        "a replica missed writes, so the figures would flatter"
    );
    let superseded = client.stats().superseded_writes - superseded_before;
    if superseded > 0 {
        tracing::warn!(
            "{superseded} trailing puts were overtaken and not sent; more --keys avoids it"
        );
    }
    let latencies = latencies.lock().unwrap_or_else(PoisonError::into_inner);
    Ok(Window {
        ops: latencies.len(),
        seconds: elapsed.as_secs_f64(),
        cpu_seconds: cpu.as_secs_f64(),
        p50_us: latencies.value_at_quantile(0.5) as f64,
        p99_us: latencies.value_at_quantile(0.99) as f64,
        memory_bytes: resident_bytes(),
    })
}

impl Caller {
    async fn run(
        mut self,
        operation: Operation,
        start: Instant,
        length: Duration,
        latencies: Latencies,
    ) -> anyhow::Result<Self> {
        let mut before = Instant::now();
        loop {
            self.call(operation).await?;
            let after = Instant::now();
            let micros = (after - before).as_micros() as u64;
            latencies.lock().unwrap_or_else(PoisonError::into_inner).record(micros)?;
            if after - start >= length {
                break;
            }
            before = after;
        }
        if let Some(sockets) = &mut self.sockets {
            sockets.flush().await?;
        }
        Ok(self)
    }

    async fn call(&mut self, operation: Operation) -> anyhow::Result<()> {
        self.next = (self.next + 1) % self.keys.len();
        let (key, clock) = &mut self.keys[self.next];
        let store = &self.store;
        let value = &self.value;
        match (operation, &mut self.sockets, self.route) {
            (Operation::Get, Some(sockets), _) => sockets.get(key, value).await?,
            (Operation::Put, Some(sockets), _) => sockets.put(key, value, clock).await?,
            (Operation::Get, None, _) => {
                let versions = store.get(key.clone()).await?;
                ensure!(
                    matches!(&versions[..], [one] if one.value == value),
                    "a get returned the wrong value"
                );
            }
            // A versioned put always starts at the master; only one that brings its clock fans out.
            (Operation::Put, None, Route::Fanout) => {
                *clock = clock.incremented(VectorClock::MAX_ID)?;
                store.put_exact(key.clone(), Versioned::new(value.clone(), clock.clone())).await?;
            }
            (Operation::Put, None, _) => {
                *clock = store
                    .put_versioned(key.clone(), Versioned::new(value.clone(), clock.clone()))
                    .await?;
            }
        }
        Ok(())
    }
}

fn cpu_time() -> anyhow::Result<Duration> {
    Ok(clock_gettime(ClockId::ProcessCPUTime).try_into()?)
}

fn resident_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?;
    Some(1024 * kibibytes.split_whitespace().next()?.parse::<u64>().ok()?)
}
