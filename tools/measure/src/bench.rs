//! `vlab bench`: closed-loop gets and puts by several contenders, in interleaved windows.
//!
//! Each contender is a process of its own, so that its CPU time and memory are its own.

mod bare;
mod contender;
mod report;
mod worker;

use std::time::Duration;

use bytes::Bytes;
use clap::ValueEnum;
use contender::Contender;
use futures_util::{StreamExt, TryStreamExt, stream};
use report::Series;
use vlab_console::connect::{
    ClusterArgs, RoutingArgs, StoreArg, connect, explain, parse_positive_duration,
};
use vlab_console::exit::{Exit, Failure, Outcome, describe};
use vlab_console::fit::admit_store;
use vlab_console::{output, process};
use voldemort_proto::RawStore;
use voldemort_proto::env::Env;

/// Lets the last contender's trailing writes end before the next window.
const PAUSE: Duration = Duration::from_millis(100);
const PREFIX_VARIABLE: &str = "VLAB_BENCH_PREFIX";

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    cluster: ClusterArgs,
    #[command(flatten)]
    store: StoreArg,
    #[command(flatten)]
    routing: RoutingArgs,
    /// What to measure.
    #[arg(long, value_delimiter = ',', default_value = "get,put")]
    op: Vec<Operation>,
    /// Who is measured.
    #[arg(long, value_delimiter = ',', default_value = "client,coalesced,bare")]
    contenders: Vec<Kind>,
    /// Also measure this shell command, and give the others as ratios to it. docs/bench.md says
    /// what it must do.
    #[arg(long, value_name = "COMMAND")]
    peer: Option<String>,
    /// Callers, each with one request open at a time.
    #[arg(long, default_value_t = 30, value_parser = clap::value_parser!(u32).range(1..=10_000))]
    callers: u32,
    /// Keys for each caller.
    #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    keys: u32,
    /// Bytes in a value.
    #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u32).range(..=16 << 20))]
    value_size: u32,
    /// The length of one window.
    #[arg(long, default_value = "1s", value_parser = parse_positive_duration)]
    window: Duration,
    /// Windows for each contender and operation.
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// The length of a first window, which is not counted.
    #[arg(long, default_value = "1s", value_parser = delay_proxy::model::parse_duration)]
    warmup: Duration,
    /// The same for the peer, which may have a JIT compiler to wait for.
    #[arg(long, default_value = "20s", value_parser = delay_proxy::model::parse_duration)]
    peer_warmup: Duration,
    /// Print one JSON object for each contender and operation, with every window.
    #[arg(long)]
    json: bool,
    /// Be one contender, driven over standard input.
    #[arg(long, hide = true)]
    worker: Option<Kind>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum Operation {
    /// Read a value.
    Get,
    /// Write a value over the version last written.
    Put,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum Kind {
    /// This client.
    Client,
    /// This client with gets coalesced.
    Coalesced,
    /// The limit: R=1, W=1 requests on bare sockets, with no pool, timeout or decoding.
    Bare,
}

fn name_of(value: &impl ValueEnum) -> String {
    value.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
}

impl Args {
    /// The keys of one caller.
    fn keys_of(&self, prefix: &str, caller: u32) -> impl Iterator<Item = Bytes> {
        (0..self.keys).map(move |key| format!("{prefix}{caller}/{key}").into())
    }
}

pub fn run(args: Args) -> Outcome {
    process::block_on(async {
        let client = connect(args.routing.apply(args.cluster.config()?)).await?;
        let store = args.store.open(&client)?;
        if let Some(kind) = args.worker {
            return worker::serve(&args, kind, &client, store).await;
        }
        admit_store(&client, &args.store.store)?;
        let interruption = process::interruption()?;
        let mut contenders = Vec::new();
        let measured = interruption.run_until_cancelled(measure(&args, &mut contenders)).await;
        let mut prefixes = Vec::new();
        for contender in contenders {
            prefixes.push(contender.finish().await);
        }
        for prefix in &prefixes {
            if let Err(failure) = remove_keys(&args, &store, prefix).await {
                tracing::warn!("keys under {prefix} remain: {}", describe(&failure.error));
            }
        }
        client.flush().await;
        match measured {
            // Ctrl-C may reach a contender first.
            Some(series) if !interruption.is_cancelled() => report::print(&series?, args.json),
            _ => Ok(Exit::Interrupted),
        }
    })
}

async fn measure(args: &Args, contenders: &mut Vec<Contender>) -> Outcome<Vec<Series>> {
    let mut kinds: Vec<Option<Kind>> = Kind::value_variants()
        .iter()
        .copied()
        .filter(|kind| args.contenders.contains(kind))
        .map(Some)
        .collect();
    kinds.extend(args.peer.as_ref().map(|_| None));
    let operations = Operation::value_variants().iter().filter(|op| args.op.contains(op));
    let mut series = Vec::new();
    for &operation in operations {
        let takes_part =
            |kind: Option<Kind>| (kind, operation) != (Some(Kind::Coalesced), Operation::Put);
        let places = (0..kinds.len()).filter(|&place| takes_part(kinds[place]));
        series.extend(places.map(|place| (place, Series::new(kinds[place], operation))));
    }
    if series.is_empty() {
        return Err(Failure::bad_input("nothing to measure: only gets are coalesced"));
    }

    let run = Env::real().unique();
    for (place, &kind) in kinds.iter().enumerate() {
        contenders.push(Contender::start(args, kind, format!("vlab/bench/{run:016x}/{place}/"))?);
        contenders[place].ready().await?;
    }
    for round in 0..=args.rounds {
        output::note(if round == 0 {
            "warming up".to_owned()
        } else {
            format!("round {round} of {}", args.rounds)
        });
        // Each round starts one further on, so that nobody always goes first.
        for turn in 0..series.len() {
            let index = (turn + round as usize) % series.len();
            let (place, series) = &mut series[index];
            let length = match (round, kinds[*place]) {
                (0, None) => args.peer_warmup,
                (0, Some(_)) => args.warmup,
                _ => args.window,
            };
            let window = contenders[*place].window(series.operation, length).await?;
            series.windows.extend((round > 0).then_some(window));
            tokio::time::sleep(PAUSE).await;
        }
    }
    Ok(series.into_iter().map(|(_, series)| series).collect())
}

async fn remove_keys(args: &Args, store: &RawStore, prefix: &str) -> Outcome<()> {
    let keys = (0..args.callers).flat_map(|caller| args.keys_of(prefix, caller));
    let deletes = stream::iter(keys).map(|key| store.delete(key)).buffer_unordered(32);
    deletes.try_for_each(async |_| Ok(())).await.map_err(explain)
}
