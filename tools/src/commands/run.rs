//! `vlab run`.

use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;

use passive_client::Registry;

use super::connect::{ClusterArgs, StoreArg, parse_positive_duration};
use crate::exit::{Exit, Failure, Outcome};
use crate::experiment::{Fault, Sweep, TrialArgs, USUAL_SERVER_TIME, Venue};
use crate::results::{RunResult, print_result};
use crate::{output, process};

const SWEEPS: &str = "Sweeps and results";
const VIRTUAL_TIME: &str = "Virtual time";
const FAULT_HELP: &str =
    "A fault to inject. Repeat it for a timetable. After `at TIME` comes one of:
  corrupt 10%
  lose 5% [node N] for 10s
  hold 5% by 2s [node N] for 10s
  freeze node N for 10s
  cut|stall|blackhole [node N|monitor I] [machine M] for 10s
  reset [node N|monitor I] [machine M]
  skew machine M by -2s for 10s
  crash client I|machine M|proxy M|monitor I|detector|node N [empty] for 10s";

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    trial: TrialArgs,
    #[command(flatten, next_help_heading = "The cluster (without --bootstrap, a stand-in)")]
    cluster: ClusterArgs,
    #[command(flatten)]
    store: StoreArg,
    /// A fault to inject, such as 'at 5s corrupt 10%' or 'at 5s crash client 3 for 2s'. Repeat it
    /// for a timetable.
    #[arg(long, help_heading = "Faults", value_name = "EVENT", long_help = FAULT_HELP)]
    fault: Vec<Fault>,
    /// Run each mode with this many seeds, counting up from --seed.
    #[arg(long, help_heading = SWEEPS, default_value_t = 1, value_name = "N")]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=1_000_000))]
    repeat: u64,
    /// The result folder; several runs get a subfolder each [default: a new one under results/].
    #[arg(long, help_heading = SWEEPS, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Accept a finished result of the same settings in --out. Several runs always do.
    #[arg(long, help_heading = SWEEPS, requires = "out")]
    resume: bool,
    /// Print each result as a line of JSON, and nothing else.
    #[arg(long, help_heading = SWEEPS)]
    json: bool,
    /// Run on a virtual clock, against a simulated stand-in. --bootstrap plays no part.
    #[arg(long, help_heading = VIRTUAL_TIME, conflicts_with_all = ["watch", "keep"])]
    sim: bool,
    /// What a request takes besides the added delay [default: 200us].
    #[arg(long, help_heading = VIRTUAL_TIME, value_name = "DURATION")]
    #[arg(requires = "sim", value_parser = parse_positive_duration)]
    server_time: Option<Duration>,
    /// Simulate this many runs at once [default: one for each core].
    #[arg(long, help_heading = VIRTUAL_TIME, value_name = "N", requires = "sim")]
    jobs: Option<NonZero<usize>>,
}

pub fn run(args: Args, registry: &Registry) -> Outcome {
    args.trial.check()?;
    let runtime = process::runtime_on_every_core()?;
    let sweep = Sweep {
        args: &args.trial,
        registry,
        venue: args.venue()?,
        store: if args.sim { "vlab" } else { &args.store.store },
        timeout: args.cluster.timeout,
        faults: &args.fault,
        repeat: args.repeat,
        out: args.out.clone(),
        resume: args.resume,
        stop: runtime.block_on(async { process::interruption() })?,
        runtime: runtime.handle().clone(),
    };
    if !sweep.is_single() && args.trial.watch {
        return Err(Failure::bad_input("--watch takes one mode and one seed"));
    }
    let swept = sweep.run(&|result| print_result(result, args.json));
    runtime.shutdown_background();
    let (folder, results) = swept?;

    if !args.json && results.len() > 1 {
        output::line(format_args!("\n{}", crate::report::comparison(&results)))?;
    }
    tracing::info!("results are in {}", folder.display());
    let was_cut_short = (results.len() as u64) < sweep.run_count();
    let exits =
        results.iter().map(RunResult::exit).chain(was_cut_short.then_some(Exit::Interrupted));
    Ok(exits.max().unwrap_or(Exit::Done))
}

impl Args {
    fn venue(&self) -> Outcome<Venue> {
        if !self.sim {
            return Ok(Venue::Real(self.cluster.optional_config()?));
        }
        let server_time = self.server_time.unwrap_or(USUAL_SERVER_TIME);
        if server_time > Duration::from_secs(1) {
            return Err(Failure::bad_input("--server-time must be at most 1s"));
        }
        let jobs = self.jobs.or(std::thread::available_parallelism().ok()).map_or(1, NonZero::get);
        Ok(Venue::Virtual { server_time, jobs })
    }
}
