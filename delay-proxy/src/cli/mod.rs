//! The command line, as a library: `delay-proxy` and `vlab proxy` are both this.

mod args;
mod ctl;
mod discover;
mod exit;
mod serve;
mod settings;
mod signals;

use std::io::{self, Write};
use std::process::ExitCode;

pub use args::Args;
use clap::Parser;
pub use exit::{Exit, Failure, Outcome};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
#[doc(hidden)]
pub use signals::StopSignals;
use tracing::Level;

/// Runs the command on this thread, which must not be inside a tokio runtime. It logs through
/// `tracing`.
pub fn run(args: Args) -> Outcome {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime =
        runtime.map_err(|error| Failure::failed(format_args!("cannot start: {error}")))?;
    let outcome = match &args.command {
        Some(args::Command::Ctl(ctl)) => ctl.run().map(|()| Exit::Done),
        None => runtime.block_on(serve::run(&args)).map(|()| Exit::Interrupted),
    };
    // A name lookup that still hangs must not hold up the exit.
    runtime.shutdown_background();
    outcome
}

/// A TCP relay that adds exact delays and faults, transparent to Voldemort clients.
#[derive(Parser)]
#[command(name = "delay-proxy", version)]
struct Cli {
    /// Log details to standard error.
    #[arg(long, short, global = true)]
    verbose: bool,
    #[command(flatten)]
    args: Args,
}

/// The whole `delay-proxy` program.
pub fn main() -> ExitCode {
    let Cli { verbose, args } = Cli::parse();
    prepare_process(verbose);
    let exit = run(args).unwrap_or_else(|failure| {
        let _ = writeln!(io::stderr(), "error: {}", failure.error);
        failure.exit
    });
    ExitCode::from(exit as u8)
}

/// Sends the log to standard error, and raises the limit on descriptors.
#[doc(hidden)]
pub fn prepare_process(verbose: bool) {
    // macOS refuses an unlimited hard limit as a soft one.
    const WHEN_UNLIMITED: u64 = 10_240;
    let level = if verbose { Level::DEBUG } else { Level::INFO };
    let log = tracing_subscriber::fmt().with_writer(io::stderr).with_max_level(level);
    // A program that embeds the command may have a log of its own already.
    let _ = log.with_target(false).without_time().log_internal_errors(false).try_init();
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let current = current.map(|current| current.max(maximum.unwrap_or(WHEN_UNLIMITED)));
    if let Err(error) = setrlimit(Resource::Nofile, Rlimit { current, maximum }) {
        tracing::debug!("cannot raise the descriptor limit: {error}");
    }
}

/// A script may close standard output once it has the line that it wanted.
fn print(line: &serde_json::Value) -> Result<(), Failure> {
    match writeln!(io::stdout(), "{line}") {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::failed(format_args!("cannot write standard output: {error}")))
        }
        _ => Ok(()),
    }
}
