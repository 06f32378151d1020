//! The command line, as a library: `delay-proxy` and `vlab proxy` are both this.

mod args;
mod ctl;
mod discover;
mod serve;
mod settings;
mod signals;

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

pub use args::Args;
use clap::Parser;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
#[doc(hidden)]
pub use signals::StopSignals;
use tracing::Level;

/// Why the command failed.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    message: String,
    bad_input: bool,
}

impl Failure {
    /// Whether the arguments or a file were at fault (exit code 2), rather than the host or the
    /// network (exit code 1).
    pub fn is_bad_input(&self) -> bool {
        self.bad_input
    }

    fn bad_input(message: impl Display) -> Self {
        Self { message: message.to_string(), bad_input: true }
    }

    fn failed(message: impl Display) -> Self {
        Self { message: message.to_string(), bad_input: false }
    }
}

impl From<crate::Error> for Failure {
    fn from(error: crate::Error) -> Self {
        Self { message: error.to_string(), bad_input: error.is_bad_input() }
    }
}

/// How the command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ended {
    /// It did what was asked (exit code 0).
    Done,
    /// Ctrl-C or SIGTERM stopped it (exit code 130).
    Interrupted,
}

/// Runs the command on this thread, which must not be inside a tokio runtime. It logs through
/// `tracing`.
pub fn run(args: Args) -> Result<Ended, Failure> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime =
        runtime.map_err(|error| Failure::failed(format_args!("cannot start: {error}")))?;
    let outcome = match &args.command {
        Some(args::Command::Ctl(ctl)) => ctl.run().map(|()| Ended::Done),
        None => runtime.block_on(serve::run(&args)).map(|()| Ended::Interrupted),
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
    let level = if verbose { Level::DEBUG } else { Level::INFO };
    let log = tracing_subscriber::fmt().with_writer(io::stderr).with_max_level(level);
    log.with_target(false).without_time().log_internal_errors(false).init();
    // macOS refuses an unlimited soft limit.
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let current = current.map(|current| current.max(maximum.unwrap_or(10_240)));
    if let Err(error) = setrlimit(Resource::Nofile, Rlimit { current, maximum }) {
        tracing::debug!("cannot raise the descriptor limit: {error}");
    }
    match run(args) {
        Ok(Ended::Done) => ExitCode::SUCCESS,
        Ok(Ended::Interrupted) => ExitCode::from(130),
        Err(failure) => {
            let _ = writeln!(io::stderr(), "error: {failure}");
            ExitCode::from(if failure.is_bad_input() { 2 } else { 1 })
        }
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
