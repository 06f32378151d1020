//! Clocks and timers.

use std::pin::Pin;
use std::sync::LazyLock;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll};
use std::time::{Duration, Instant, SystemTime};

use futures_util::FutureExt;
use futures_util::future::try_join;

use super::{Backend, Env};

static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);

/// Later deadlines are moved here, so that no addition overflows.
const NEVER: Duration = Duration::from_secs(100 * 365 * 24 * 3600);

/// The microseconds by which a wall clock is ahead.
#[derive(Debug, Default)]
pub struct Skew(AtomicI64);

impl Skew {
    pub fn applied_to(&self, exact: Duration) -> Duration {
        let micros = self.0.load(Relaxed);
        let error = Duration::from_micros(micros.unsigned_abs());
        if micros < 0 { exact.saturating_sub(error) } else { exact + error }
    }
}

/// A deadline passed first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("timed out")]
pub struct Elapsed;

/// Completes at its deadline.
#[derive(Debug)]
#[must_use = "a sleep does nothing unless it is awaited"]
pub struct Sleep(Timer);

#[derive(Debug)]
enum Timer {
    Tokio(Pin<Box<tokio::time::Sleep>>),
    #[cfg(feature = "sim")]
    Sim(super::sim::Timer),
}

impl Future for Sleep {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<()> {
        match &mut self.0 {
            Timer::Tokio(sleep) => sleep.as_mut().poll(context),
            #[cfg(feature = "sim")]
            Timer::Sim(timer) => timer.poll(context),
        }
    }
}

impl Env {
    /// The monotonic clock, from an arbitrary origin.
    pub fn now(&self) -> Duration {
        match &self.0 {
            Backend::Tokio(_) => ORIGIN.elapsed(),
            #[cfg(feature = "sim")]
            Backend::Sim(process) => process.now(),
        }
    }

    /// The wall clock, since 1970. Hosts may disagree on it.
    pub fn unix_time(&self) -> Duration {
        match &self.0 {
            Backend::Tokio(skew) => {
                let exact = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
                skew.as_ref().map_or(exact, |skew| skew.applied_to(exact))
            }
            #[cfg(feature = "sim")]
            Backend::Sim(process) => process.unix_time(),
        }
    }

    /// Sets how far the wall clock of a simulated process or a [`skewable`](Self::skewable) one
    /// is ahead. It does nothing to any other.
    pub fn skew_clock(&self, micros: i64) {
        match &self.0 {
            Backend::Tokio(skew) => skew.iter().for_each(|skew| skew.0.store(micros, Relaxed)),
            #[cfg(feature = "sim")]
            Backend::Sim(process) => process.skew.0.store(micros, Relaxed),
        }
    }

    /// Waits for `duration`.
    pub fn sleep(&self, duration: Duration) -> Sleep {
        self.sleep_until(self.now().saturating_add(duration))
    }

    /// Waits until [`now`](Self::now) reaches `deadline`.
    pub fn sleep_until(&self, deadline: Duration) -> Sleep {
        let deadline = deadline.min(NEVER);
        Sleep(match &self.0 {
            Backend::Tokio(_) => {
                Timer::Tokio(Box::pin(tokio::time::sleep_until((*ORIGIN + deadline).into())))
            }
            #[cfg(feature = "sim")]
            Backend::Sim(process) => Timer::Sim(process.timer(deadline)),
        })
    }

    /// Drops `future` if it has not finished within `limit`.
    pub fn timeout<F: Future>(
        &self,
        limit: Duration,
        future: F,
    ) -> impl Future<Output = Result<F::Output, Elapsed>> + use<F> {
        self.timeout_at(self.now().saturating_add(limit), future)
    }

    /// Drops `future` if it has not finished by `deadline`.
    pub fn timeout_at<F: Future>(
        &self,
        deadline: Duration,
        future: F,
    ) -> impl Future<Output = Result<F::Output, Elapsed>> + use<F> {
        // `try_join` ends at the first `Err`. Unlike an async block, it stores `future` only once.
        let finished = future.map(|output| Err::<(), _>(Ok(output)));
        let elapsed = self.sleep_until(deadline).map(|()| Err::<(), _>(Err(Elapsed)));
        try_join(finished, elapsed).map(|first| first.err().unwrap_or(Err(Elapsed)))
    }
}
