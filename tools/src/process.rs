//! What every command needs from its process: logging, descriptors, a runtime and signals.

use rustix::process::{Resource, getrlimit, setrlimit};
use tokio::runtime::{Builder, Runtime};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use tracing::Level;

use crate::exit::{Exit, Outcome};

pub fn prepare(verbose: bool) {
    let _ = tracing_subscriber::fmt()
        .with_writer(std::io::stderr)
        .with_max_level(if verbose { Level::DEBUG } else { Level::INFO })
        .with_target(false)
        .without_time()
        .log_internal_errors(false)
        .try_init();
    raise_descriptor_limit();
}

fn raise_descriptor_limit() {
    // macOS refuses an unlimited hard limit as a soft one.
    const WHEN_UNLIMITED: u64 = 10_240;
    let mut limit = getrlimit(Resource::Nofile);
    let wanted = limit.maximum.unwrap_or(WHEN_UNLIMITED);
    if limit.current.is_some_and(|current| current < wanted) {
        limit.current = Some(wanted);
        if let Err(error) = setrlimit(Resource::Nofile, limit) {
            tracing::debug!("cannot raise the descriptor limit: {error}");
        }
    }
}

/// Runs a command on this thread.
pub fn block_on<T>(command: impl Future<Output = Outcome<T>>) -> Outcome<T> {
    run_to_end(Builder::new_current_thread().enable_all().build()?, command)
}

pub fn runtime_on_every_core() -> Outcome<Runtime> {
    Ok(Builder::new_multi_thread().enable_all().build()?)
}

pub fn block_on_every_core<T>(command: impl Future<Output = Outcome<T>>) -> Outcome<T> {
    run_to_end(runtime_on_every_core()?, command)
}

fn run_to_end<T>(runtime: Runtime, command: impl Future<Output = T>) -> T {
    let outcome = runtime.block_on(command);
    // A name lookup that still hangs must not hold up the exit.
    runtime.shutdown_background();
    outcome
}

/// A token that Ctrl-C or SIGTERM cancels. A second signal ends the process at once.
///
/// Call it inside [`block_on`].
pub fn interruption() -> Outcome<CancellationToken> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let token = CancellationToken::new();
    let interrupted = token.clone();
    tokio::spawn(async move {
        loop {
            tokio::select! {
                _ = interrupt.recv() => {}
                _ = terminate.recv() => {}
            }
            if interrupted.is_cancelled() {
                std::process::exit(Exit::Interrupted as i32);
            }
            interrupted.cancel();
        }
    });
    Ok(token)
}
