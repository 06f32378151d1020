//! Our own contenders: the process that `vlab bench` starts for each.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow};
use clap::ValueEnum;
use futures_util::future::try_join_all;
use rustix::time::{ClockId, clock_gettime};
use vlab_console::exit::{Exit, Failure, Outcome, describe};
use vlab_console::output;
use voldemort_proto::{Client, RawStore, Route};

use super::bare::Sockets;
use super::caller::{Caller, Target};
use super::report::Window;
use super::workload::{Kind, Operation, PREFIX_VARIABLE, Workload};
use crate::load::{self, Pace};
use crate::scratch::keys_under;

pub async fn serve(
    workload: &Workload,
    kind: Kind,
    client: &Client,
    store: RawStore,
    route: Route,
) -> Outcome {
    let prefix = std::env::var(PREFIX_VARIABLE).context("--worker is for vlab bench itself")?;
    let name = store.definition().name;
    let target = Arc::new(Target {
        store: if kind == Kind::Coalesced { store.coalescing() } else { store },
        route,
        keys: keys_under(prefix, workload.callers, workload.keys).collect(),
        value: vec![b'v'; workload.value_size as usize].into(),
    });
    // The thread also ends this process when its input does, which is at once if `vlab bench` is killed.
    let (sender, mut orders) = tokio::sync::mpsc::unbounded_channel();
    std::thread::spawn(move || {
        let _ = std::io::stdin().lines().map_while(Result::ok).try_for_each(|it| sender.send(it));
        std::process::exit(Exit::Done as i32);
    });

    let callers = (0..workload.callers).map(async |number| {
        let mut caller = Caller::start(Arc::clone(&target), workload, number).await?;
        if kind == Kind::Bare {
            caller.sockets = Some(Sockets::open(client, &name).await?);
        }
        Outcome::Ok(caller)
    });
    let mut callers = try_join_all(callers).await?;
    client.flush().await;
    output::line("ready")?;

    while let Some(order) = orders.recv().await {
        let (operation, milliseconds) =
            order.split_once(' ').context("expected OP MILLISECONDS")?;
        let reads = match Operation::from_str(operation, false).map_err(|error| anyhow!(error))? {
            Operation::Get => 1.0,
            Operation::Put => 0.0,
            Operation::Mix => workload.reads.context("a mix needs --reads")?,
        };
        callers.iter_mut().for_each(|caller| caller.reads = reads);
        let length = Duration::from_millis(milliseconds.parse()?);
        output::json(&window(client, &mut callers, workload.pace(), length).await?)?;
    }
    Ok(Exit::Done)
}

async fn window(
    client: &Client,
    callers: &mut Vec<Caller>,
    pace: Pace,
    length: Duration,
) -> Outcome<Window> {
    let missed_before = client.stats().failed_writes;
    let start = Instant::now();
    let cpu_before = cpu_time()?;
    let tally = load::drive(callers, pace, length).await?;
    // Trailing writes are part of the work.
    for sockets in callers.iter_mut().filter_map(|caller| caller.sockets.as_mut()) {
        sockets.flush().await?;
    }
    client.flush().await;
    let elapsed = start.elapsed();
    let cpu = cpu_time()? - cpu_before;

    let missed_writes = client.stats().failed_writes - missed_before;
    if missed_writes > 0 && matches!(pace, Pace::Closed { .. }) {
        return Err(Failure::failed(
            "a replica missed writes, so the rate would flatter; --rate measures through a fault",
        ));
    }
    if let Some(failure) = &tally.first_error {
        tracing::warn!(
            "{} requests failed, the first thus: {}",
            tally.errors,
            describe(&failure.error)
        );
    }
    Ok(Window {
        ops: tally.latencies.count() - tally.errors,
        seconds: elapsed.as_secs_f64(),
        cpu_seconds: cpu.as_secs_f64(),
        p50_us: tally.latencies.micros_at(0.5),
        p99_us: tally.latencies.micros_at(0.99),
        memory_bytes: resident_bytes(),
        errors: tally.errors,
        missed_writes,
        latencies_us: tally.latencies.counts(),
    })
}

fn cpu_time() -> anyhow::Result<Duration> {
    Ok(clock_gettime(ClockId::ProcessCPUTime).try_into()?)
}

fn resident_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?;
    Some(1024 * kibibytes.split_whitespace().next()?.parse::<u64>().ok()?)
}
