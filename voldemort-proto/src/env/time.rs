//! Clocks and timers.

use std::pin::Pin;
use std::sync::LazyLock;
use std::task::{Context, Poll};
use std::time::{Duration, Instant, SystemTime};

use futures_util::FutureExt;
use futures_util::future::try_join;

use super::{Backend, Env};

static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);

/// Later deadlines are moved here, so that no addition overflows.
const NEVER: Duration = Duration::from_secs(100 * 365 * 24 * 3600);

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
            Backend::Tokio => ORIGIN.elapsed(),
            #[cfg(feature = "sim")]
            Backend::Sim(process) => process.now(),
        }
    }

    /// The wall clock, since 1970. Hosts may disagree on it.
    pub fn unix_time(&self) -> Duration {
        match &self.0 {
            Backend::Tokio => SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default(),
            #[cfg(feature = "sim")]
            Backend::Sim(process) => process.unix_time(),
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
            Backend::Tokio => {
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
