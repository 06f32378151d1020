//! `vlab bench`: gets and puts by several contenders, in interleaved windows.
//!
//! Each contender is a process of its own, so that its CPU time and memory are its own.

mod bare;
mod caller;
mod contender;
mod report;
mod worker;
mod workload;

use std::process::Command;
use std::time::Duration;

use clap::ValueEnum;
use contender::Contender;
use report::Series;
use vlab_console::connect::{ClusterArgs, RoutingArgs, StoreArg, connect, parse_positive_duration};
use vlab_console::exit::{Failure, Outcome};
use vlab_console::{output, process};
use workload::{Kind, MOST_KEYS, Operation, PREFIX_VARIABLE, Workload, label, name_of};

use crate::scratch::Scratch;

/// Lets the last contender's trailing writes end before the next window.
const PAUSE: Duration = Duration::from_millis(100);
const USUAL_WINDOW: Duration = Duration::from_secs(1);
const USUAL_ROUNDS: u32 = 5;
const USUAL_OPEN_LOOP: Duration = Duration::from_secs(10);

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
    /// Who is measured [default: all three, or only client with --rate, --reads, --skew,
    /// --read-version or --for].
    #[arg(long, value_delimiter = ',')]
    contenders: Vec<Kind>,
    /// Also measure this shell command, and give the others as ratios to it. docs/bench.md says
    /// what it must do.
    #[arg(long, value_name = "COMMAND")]
    peer: Option<String>,
    #[command(flatten)]
    workload: Workload,
    /// Measure each contender and operation for this long without a break, in one window
    /// [default with --rate: 10s].
    #[arg(long = "for", value_name = "DURATION", value_parser = parse_positive_duration, conflicts_with_all = ["window", "rounds"])]
    lasting: Option<Duration>,
    /// The length of one window [default: 1s].
    #[arg(long, value_parser = parse_positive_duration)]
    window: Option<Duration>,
    /// Windows for each contender and operation [default: 5].
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: Option<u32>,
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

pub fn run(args: Args) -> Outcome {
    let kinds = args.kinds();
    let mut series = args.plan(&kinds)?;
    process::block_on(async {
        let client = connect(args.routing.apply(args.cluster.config()?)).await?;
        let store = args.store.open(&client)?;
        let workload = &args.workload;
        if let Some(kind) = args.worker {
            return worker::serve(workload, kind, &client, store, args.routing.route).await;
        }
        let scratch = Scratch::new("bench", kinds.len() as u32, workload.callers, workload.keys);
        let work = async |contenders: &mut Vec<Contender>| {
            for (place, &kind) in kinds.iter().enumerate() {
                let command = args.command(kind, &scratch.prefix(place as u32))?;
                contenders.push(Contender::start(label(kind), command)?);
                contenders[place].ready().await?;
            }
            args.measure(contenders, &kinds, &mut series).await
        };
        let finish = async |contenders: Vec<Contender>| {
            for contender in contenders {
                contender.finish().await;
            }
        };
        scratch.lend(&client, &args.store.store, Vec::new(), work, finish).await?;
        let series: Vec<_> = series.into_iter().map(|(_, series)| series).collect();
        report::print(&series, workload, args.json)
    })
}

impl Args {
    /// `None` stands for the peer.
    fn kinds(&self) -> Vec<Option<Kind>> {
        let Workload { rate, reads, .. } = self.workload;
        // These flags ask about the cluster, and not about which client is best.
        let is_about_cluster = rate.is_some()
            || reads.is_some()
            || self.lasting.is_some()
            || self.workload.put_reads_version();
        let mut kinds = Kind::value_variants().to_vec();
        if !self.contenders.is_empty() {
            kinds.retain(|kind| self.contenders.contains(kind));
        } else if is_about_cluster {
            kinds = vec![Kind::Client];
        }
        kinds.into_iter().map(Some).chain(self.peer.as_ref().map(|_| None)).collect()
    }

    /// What is to be measured, each with the place of its contender.
    fn plan(&self, kinds: &[Option<Kind>]) -> Outcome<Vec<(usize, Series)>> {
        let workload = &self.workload;
        let mut operations = Operation::value_variants().to_vec();
        operations.retain(|operation| self.op.contains(operation));
        if workload.reads.is_some() {
            operations = vec![Operation::Mix];
        }
        let mut series = Vec::new();
        for operation in operations {
            for (place, &kind) in kinds.iter().enumerate() {
                if (kind, operation) != (Some(Kind::Coalesced), Operation::Put) {
                    series.push((place, Series::new(kind, operation)));
                }
            }
        }
        let problem = if series.is_empty() {
            "nothing to measure: only gets are coalesced".to_owned()
        } else if self.op.contains(&Operation::Mix) {
            "for a mix, give --reads SHARE in place of --op".to_owned()
        } else if kinds.contains(&Some(Kind::Bare)) && workload.put_reads_version() {
            "bare reads no versions, so it takes neither --skew nor --read-version".to_owned()
        } else if u64::from(workload.callers) * u64::from(workload.keys) > MOST_KEYS {
            format!("--callers times --keys must be at most {MOST_KEYS}")
        } else {
            return Ok(series);
        };
        Err(Failure::bad_input(problem))
    }

    /// The length of a window, and how many there are.
    fn windows(&self) -> (Duration, u32) {
        match (self.lasting, self.window, self.rounds) {
            (Some(lasting), ..) => (lasting, 1),
            // No request falls due between two windows, so breaks would hide part of an outage.
            (None, None, None) if self.workload.rate.is_some() => (USUAL_OPEN_LOOP, 1),
            (None, window, rounds) => {
                (window.unwrap_or(USUAL_WINDOW), rounds.unwrap_or(USUAL_ROUNDS))
            }
        }
    }

    fn command(&self, kind: Option<Kind>, prefix: &str) -> Outcome<Command> {
        let mut command;
        if let Some(kind) = kind {
            command = Command::new(std::env::current_exe()?);
            command.args(std::env::args_os().skip(1)).args(["--worker", &name_of(&kind)]);
        } else {
            command = Command::new("sh");
            command.arg("-c").args(&self.peer);
            command.env("VLAB_BOOTSTRAP", self.cluster.bootstrap.as_deref().unwrap_or_default());
            command.env("VLAB_STORE", &self.store.store);
            for (name, value) in self.workload.variables() {
                command.env(format!("VLAB_BENCH_{name}"), value);
            }
        }
        command.env(PREFIX_VARIABLE, prefix);
        Ok(command)
    }

    async fn measure(
        &self,
        contenders: &mut [Contender],
        kinds: &[Option<Kind>],
        series: &mut [(usize, Series)],
    ) -> Outcome<()> {
        let (length, rounds) = self.windows();
        for round in 0..=rounds {
            output::note(match round {
                0 => "warming up".to_owned(),
                _ => format!("round {round} of {rounds}"),
            });
            // Each round starts one further on, so that nobody always goes first.
            for turn in 0..series.len() {
                let (place, series) = &mut series[(turn + round as usize) % series.len()];
                let length = match (round, kinds[*place]) {
                    (0, None) => self.peer_warmup,
                    (0, Some(_)) => self.warmup,
                    _ => length,
                };
                let window = contenders[*place].window(series.operation, length).await?;
                // A peer from before there was an open loop would ignore the rate.
                if self.workload.rate.is_some() && window.latencies_us.is_empty() {
                    return Err(Failure::failed("with --rate, the peer must report latencies_us"));
                }
                if round > 0 {
                    series.add(window);
                }
                tokio::time::sleep(PAUSE).await;
            }
        }
        Ok(())
    }
}
