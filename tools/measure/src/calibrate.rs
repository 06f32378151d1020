//! `vlab calibrate`: three small benchmarks, and the flags that give `--sim` the same servers.

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use serde_json::json;
use vlab_console::connect::{ClusterArgs, StoreArg, explain, parse_positive_duration};
use vlab_console::exit::{Exit, Outcome};
use vlab_console::{output, process};
use voldemort_proto::{Client, Quorum, RawStore};

use crate::load::{self, Pace, drive, median};
use crate::scratch::Scratch;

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
        let store =
            args.store.open(&client)?.plain().with_quorum(Quorum::new(1, 1)).map_err(explain)?;
        let scratch = Scratch::new("calibrate", 1, 1, KEYS as u32);
        let keys = scratch.keys().collect();
        let reader = Reader { store: store.clone(), keys, turn: 0, in_batches: false };
        let work = async |(): &mut ()| args.measure(&client, reader).await;
        let measured = scratch.lend(&client, &args.store.store, (), work, async |()| ()).await?;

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

/// One caller, which reads one key at a time or all at once.
#[derive(Clone)]
struct Reader {
    store: RawStore,
    keys: Arc<[Bytes]>,
    turn: usize,
    in_batches: bool,
}

impl load::Caller for Reader {
    async fn call(&mut self) -> Outcome<()> {
        if self.in_batches {
            return self.store.get_all(self.keys.to_vec()).await.map(drop).map_err(explain);
        }
        self.turn = (self.turn + 1) % KEYS;
        self.store.get(self.keys[self.turn].clone()).await.map(drop).map_err(explain)
    }
}

impl Args {
    async fn measure(&self, client: &Client, reader: Reader) -> Outcome<Measured> {
        for key in reader.keys.iter() {
            reader.store.put(key.clone(), "0").await.map_err(explain)?;
        }
        client.flush().await;
        let batch_reader = Reader { in_batches: true, ..reader.clone() };
        let mut rounds = Vec::new();
        for _ in 0..=self.rounds {
            let pace = Pace::Closed { pause: IDLE_PAUSE };
            let idle = drive(&mut vec![reader.clone()], pace, self.window).await?;
            let idle = idle.latencies.mean_micros() / 1e6;
            let (single_rate, _) = self.saturate(client, &reader).await?;
            let (batch_rate, batches_per_call) = self.saturate(client, &batch_reader).await?;
            rounds.push([idle, single_rate, batch_rate, KEYS as f64 / batches_per_call]);
        }
        let [idle_round_trip_s, requests_per_s, batches_per_s, keys_per_batch] =
            [0, 1, 2, 3].map(|place| median(rounds[1..].iter().map(|round| round[place])));
        Ok(Measured { idle_round_trip_s, requests_per_s, batches_per_s, keys_per_batch })
    }

    /// The requests that one node serves in a second, and the requests that one call makes.
    async fn saturate(&self, client: &Client, reader: &Reader) -> Outcome<(f64, f64)> {
        let callers = (0..CALLERS).map(|at| Reader { turn: at * KEYS / CALLERS, ..reader.clone() });
        let before = client.stats().requests;
        let began = Instant::now();
        let pace = Pace::Closed { pause: Duration::ZERO };
        let calls = drive(&mut callers.collect(), pace, self.window).await?.latencies.count();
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
