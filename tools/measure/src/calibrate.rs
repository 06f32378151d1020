//! `vlab calibrate`: three small benchmarks, and the flags that give `--sim` the same servers.

use std::time::{Duration, Instant};

use bytes::Bytes;
use futures_util::future::try_join_all;
use futures_util::{StreamExt, stream};
use serde_json::json;
use vlab_console::connect::{ClusterArgs, StoreArg, explain, parse_positive_duration};
use vlab_console::exit::{Exit, Outcome};
use vlab_console::fit::admit_store;
use vlab_console::{output, process};
use voldemort_proto::env::Env;
use voldemort_proto::{Client, Error, Quorum, RawStore};

const CALLERS: usize = 96;
const KEYS: usize = 300;
/// A run's servers are idle between requests, and an idle server is slower to answer.
const IDLE_PAUSE: Duration = Duration::from_millis(2);

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    cluster: ClusterArgs,
    #[command(flatten)]
    store: StoreArg,
    /// The length of one measurement.
    #[arg(long, default_value = "1s", value_name = "DURATION", value_parser = parse_positive_duration)]
    window: Duration,
    /// How often to measure, after one round of warming up. The medians count.
    #[arg(long, default_value_t = 5, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1000))]
    rounds: u32,
    /// Print the measurements and the flags as one line of JSON.
    #[arg(long)]
    json: bool,
}

/// Rates are those of one node, while all nodes are as busy.
#[derive(serde::Serialize)]
struct Measured {
    idle_round_trip_s: f64,
    requests_per_s: f64,
    batches_per_s: f64,
    keys_per_batch: f64,
}

pub fn run(args: Args) -> Outcome {
    process::block_on_every_core(async {
        let client = args.cluster.connect().await?;
        admit_store(&client, &args.store.store)?;
        let store =
            args.store.open(&client)?.plain().with_quorum(Quorum::new(1, 1)).map_err(explain)?;
        let prefix = format!("vlab/calibrate/{:016x}/", Env::real().unique());
        let keys: Vec<Bytes> = (0..KEYS).map(|key| format!("{prefix}{key}").into()).collect();
        let stop = process::interruption()?;
        let measured = stop.run_until_cancelled(args.measure(&client, &store, &keys)).await;
        client.flush().await;
        let deleted = stream::iter(&keys).map(|key| store.delete(key.clone())).buffer_unordered(32);
        if !deleted.fold(true, async |all, deleted| all && deleted.is_ok()).await {
            tracing::warn!("keys under {prefix} may remain");
        }
        client.flush().await;

        let Some(measured) = measured.transpose().map_err(explain)? else {
            return Ok(Exit::Interrupted);
        };
        let nodes = client.cluster().nodes().len();
        let flags = format!(
            "--servers {nodes} --replicas {} {}",
            store.replication_factor(),
            measured.flags()
        );
        if args.json {
            output::json(&json!({"measured": measured, "flags": flags}))?;
        } else {
            tracing::info!(
                "an idle node answers in {:.0} us; a busy one serves {:.0} requests a second, or {:.0} batches of {:.0} keys",
                measured.idle_round_trip_s * 1e6,
                measured.requests_per_s,
                measured.batches_per_s,
                measured.keys_per_batch
            );
            output::line(flags)?;
        }
        Ok(Exit::Done)
    })
}

impl Args {
    async fn measure(
        &self,
        client: &Client,
        store: &RawStore,
        keys: &[Bytes],
    ) -> Result<Measured, Error> {
        for key in keys {
            store.put(key.clone(), "0").await?;
        }
        let get = async |turn: usize| store.get(keys[turn % KEYS].clone()).await.map(drop);
        let get_all = async |_| store.get_all(keys.to_vec()).await.map(drop);
        let mut rounds = Vec::new();
        for _ in 0..=self.rounds {
            let idle = self.idle_round_trip(get).await?;
            let (single_rate, _) = self.saturate(client, get).await?;
            let (batch_rate, batches_per_call) = self.saturate(client, get_all).await?;
            rounds.push([idle, single_rate, batch_rate, KEYS as f64 / batches_per_call]);
        }
        let median = |place: usize| {
            let mut values: Vec<f64> = rounds[1..].iter().map(|round| round[place]).collect();
            values.sort_by(f64::total_cmp);
            values[values.len() / 2]
        };
        Ok(Measured {
            idle_round_trip_s: median(0),
            requests_per_s: median(1),
            batches_per_s: median(2),
            keys_per_batch: median(3),
        })
    }

    /// The mean, in seconds.
    async fn idle_round_trip(
        &self,
        call: impl AsyncFn(usize) -> Result<(), Error>,
    ) -> Result<f64, Error> {
        let began = Instant::now();
        let mut waited = Duration::ZERO;
        let mut calls = 0;
        while calls == 0 || began.elapsed() < self.window {
            tokio::time::sleep(IDLE_PAUSE).await;
            let sent = Instant::now();
            call(calls).await?;
            waited += sent.elapsed();
            calls += 1;
        }
        Ok(waited.as_secs_f64() / calls as f64)
    }

    /// The requests that one node serves in a second, and the requests that one call makes.
    async fn saturate(
        &self,
        client: &Client,
        call: impl AsyncFn(usize) -> Result<(), Error>,
    ) -> Result<(f64, f64), Error> {
        let before = client.stats().requests;
        let began = Instant::now();
        let keep_calling = async |caller: usize| {
            let mut calls = 0;
            while calls == 0 || began.elapsed() < self.window {
                call(caller + calls * CALLERS).await?;
                calls += 1;
            }
            Ok::<_, Error>(calls)
        };
        let calls: usize = try_join_all((0..CALLERS).map(keep_calling)).await?.into_iter().sum();
        let requests = (client.stats().requests - before) as f64;
        let nodes = client.cluster().nodes().len() as f64;
        Ok((requests / began.elapsed().as_secs_f64() / nodes, requests / calls as f64))
    }
}

impl Measured {
    /// A client cannot see a server's threads. The model gets as many as the requests that fit
    /// into an idle round trip, and then a time in the thread that gives the measured rate.
    fn flags(&self) -> String {
        let threads = (self.idle_round_trip_s * self.requests_per_s).floor().clamp(1.0, 4096.0);
        let thread_time = threads / self.requests_per_s;
        let key_time = (threads / self.batches_per_s - thread_time).max(0.0)
            / (self.keys_per_batch - 1.0).max(1.0);
        format!(
            "--server-time {:.1}us --server-threads {threads} --thread-time {:.1}us --key-time {:.2}us",
            self.idle_round_trip_s.max(thread_time) * 1e6,
            thread_time * 1e6,
            key_time * 1e6
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_flags_give_the_measured_rates() {
        let measured = Measured {
            idle_round_trip_s: 250e-6,
            requests_per_s: 10_000.0,
            batches_per_s: 2_000.0,
            keys_per_batch: 101.0,
        };
        assert_eq!(
            measured.flags(),
            "--server-time 250.0us --server-threads 2 --thread-time 200.0us --key-time 8.00us"
        );
    }
}
