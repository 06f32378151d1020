//! What every command needs from its process: an allocator, logging, descriptors, a runtime and signals.

use std::io;

use delay_proxy::cli::StopSignals;
pub use delay_proxy::cli::prepare_process as prepare;
use futures_util::future::LocalBoxFuture;
use tokio::runtime::{Builder, Runtime};
use tokio::signal::unix::SignalKind;
use tokio_util::sync::CancellationToken;

use crate::exit::{Exit, Outcome};

/// Batched reads and simulations spend a third of their time in the system's allocator. It is set
/// here because the crate `vlab` is built without optimization, which would slow every allocation.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Runs a command on this thread.
pub fn block_on<T>(command: impl Future<Output = Outcome<T>>) -> Outcome<T> {
    run_to_end(Builder::new_current_thread().enable_all().build()?, Box::pin(command))
}

pub fn runtime_on_every_core() -> Outcome<Runtime> {
    Ok(Builder::new_multi_thread().enable_all().build()?)
}

pub fn block_on_every_core<T>(command: impl Future<Output = Outcome<T>>) -> Outcome<T> {
    run_to_end(runtime_on_every_core()?, Box::pin(command))
}

fn run_to_end<T>(runtime: Runtime, command: LocalBoxFuture<'_, T>) -> T {
    let outcome = runtime.block_on(command);
    // A name lookup that still hangs must not hold up the exit.
    runtime.shutdown_background();
    outcome
}

/// Set for a role that `vlab run --hosts` starts. Its standard input ends when that command or the
/// ssh connection does, so no role outlives its run.
pub const STOP_AT_END_OF_INPUT: &str = "VLAB_STOP_AT_END_OF_INPUT";

/// A token that Ctrl-C, SIGTERM or SIGHUP cancels. Only a later Ctrl-C ends the process at once,
/// since that loses its result.
///
/// Call it inside [`block_on`].
pub fn interruption() -> Outcome<CancellationToken> {
    let mut signals = StopSignals::watch()?;
    let token = CancellationToken::new();
    let interrupted = token.clone();
    tokio::spawn(async move {
        signals.next().await;
        interrupted.cancel();
        while signals.next().await != SignalKind::interrupt() {}
        std::process::exit(Exit::Interrupted as i32);
    });
    if std::env::var_os(STOP_AT_END_OF_INPUT).is_some() {
        let interrupted = token.clone();
        std::thread::spawn(move || {
            let _ = io::copy(&mut io::stdin(), &mut io::sink());
            interrupted.cancel();
        });
    }
    Ok(token)
}

/// Runs `preparation`, which writes nothing, so that a signal can end the process in its midst.
pub fn exit_if_stopped<T>(
    runtime: &Runtime,
    stop: &CancellationToken,
    preparation: impl FnOnce() -> T,
) -> T {
    let stop = stop.clone();
    let watcher = runtime.spawn(async move {
        stop.cancelled().await;
        std::process::exit(Exit::Interrupted as i32);
    });
    let prepared = preparation();
    watcher.abort();
    let _ = runtime.block_on(watcher);
    prepared
}
