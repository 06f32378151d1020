//! The measuring loop: callers that make requests for a time, in a closed loop or an open one.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use futures_util::future::try_join_all;
use hdrhistogram::Histogram;
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use vlab_console::exit::{Failure, Outcome};
use voldemort_proto::env::Env;

/// How long after its end an open loop goes on with requests that are overdue.
const CATCH_UP: Duration = Duration::from_secs(20);

/// It has one request open at a time.
pub trait Caller: Send + 'static {
    fn call(&mut self) -> impl Future<Output = Outcome<()>> + Send;

    /// Whether it can make more requests after one has failed.
    fn survives_errors(&self) -> bool {
        true
    }
}

#[derive(Clone, Copy)]
pub enum Pace {
    /// Each caller asks again this long after its answer. An error ends the loop.
    Closed { pause: Duration },
    /// So many requests fall due each second, whatever became of earlier ones. Errors are counted.
    Open { rate: f64 },
}

/// Times, to three digits.
#[derive(Clone)]
pub struct Latencies(Histogram<u64>);

/// What came of a loop.
#[derive(Default)]
pub struct Tally {
    /// Those of failed requests too, which an outage would otherwise hide behind.
    pub latencies: Latencies,
    pub errors: u64,
    pub first_error: Option<Failure>,
}

impl Default for Latencies {
    fn default() -> Self {
        Self(Histogram::new(3).expect("a histogram can have three digits"))
    }
}

impl Latencies {
    pub fn record(&mut self, time: Duration) {
        self.add(((time.as_nanos() + 500) / 1000) as u64, 1);
    }

    pub fn add(&mut self, micros: u64, count: u64) {
        // It grows to fit any time below thousands of years.
        let _ = self.0.record_n(micros, count);
    }

    /// Each time in microseconds, with how often it occurred.
    pub fn counts(&self) -> Vec<(u64, u64)> {
        self.0.iter_recorded().map(|bin| (bin.value_iterated_to(), bin.count_at_value())).collect()
    }

    pub fn count(&self) -> u64 {
        self.0.len()
    }

    pub fn mean_micros(&self) -> f64 {
        self.0.mean()
    }

    pub fn micros_at(&self, quantile: f64) -> f64 {
        self.0.value_at_quantile(quantile) as f64
    }
}

struct Loop {
    start: Instant,
    length: Duration,
    tally: Mutex<Tally>,
    /// In an open loop, a permit for each request that is due, and the number of the next one.
    due: Semaphore,
    next: AtomicU64,
}

/// Runs `callers` for `length`, and then waits for the requests that are under way.
pub async fn drive<C: Caller>(
    callers: &mut Vec<C>,
    pace: Pace,
    length: Duration,
) -> Outcome<Tally> {
    let (tally, next) = Default::default();
    let shared =
        Arc::new(Loop { start: Instant::now(), length, tally, due: Semaphore::new(0), next });
    if let Pace::Open { rate } = pace {
        let shared = Arc::clone(&shared);
        let callers = callers.len();
        std::thread::spawn(move || shared.keep_time(rate, callers));
    }
    let tasks = callers.drain(..).map(|mut caller| {
        let shared = Arc::clone(&shared);
        // Dropping such a task ends it, so that none outlives an error or an interruption.
        Env::real().start(async move {
            match pace {
                Pace::Closed { pause } => shared.closed(&mut caller, pause).await?,
                Pace::Open { rate } => shared.open(&mut caller, rate).await?,
            }
            Outcome::Ok(caller)
        })
    });
    *callers = try_join_all(tasks).await?;
    Ok(std::mem::take(&mut *shared.tally.lock()))
}

impl Loop {
    async fn closed(&self, caller: &mut impl Caller, pause: Duration) -> Outcome<()> {
        let mut sent = Instant::now();
        loop {
            if !pause.is_zero() {
                tokio::time::sleep(pause).await;
                sent = Instant::now();
            }
            caller.call().await?;
            let answered = Instant::now();
            self.tally.lock().latencies.record(answered - sent);
            if answered - self.start >= self.length {
                return Ok(());
            }
            sent = answered;
        }
    }

    async fn open(&self, caller: &mut impl Caller, rate: f64) -> Outcome<()> {
        loop {
            self.due.acquire().await?.forget();
            let Some(due) = self.time_of(self.next.fetch_add(1, Relaxed), rate) else {
                return Ok(());
            };
            let outcome = if self.start.elapsed() < self.length + CATCH_UP {
                caller.call().await
            } else {
                Err(Failure::failed("it was never sent, since the callers could not keep up"))
            };
            let mut tally = self.tally.lock();
            tally.latencies.record(due.elapsed());
            match outcome {
                Ok(()) => {}
                Err(failure) if caller.survives_errors() => {
                    tally.errors += 1;
                    tally.first_error.get_or_insert(failure);
                }
                Err(failure) => return Err(failure),
            }
        }
    }

    /// When a request is due, unless that is after the end.
    fn time_of(&self, request: u64, rate: f64) -> Option<Instant> {
        let offset = Duration::from_secs_f64(request as f64 / rate);
        (offset < self.length).then(|| self.start + offset)
    }

    /// Tokio's timers round up to a millisecond, which would count as latency. A thread's do not.
    fn keep_time(&self, rate: f64, callers: usize) {
        #[cfg(target_os = "linux")]
        let _ = rustix::thread::set_current_timer_slack(std::num::NonZero::new(1));
        for due in (0..).map_while(|request| self.time_of(request, rate)) {
            std::thread::sleep(due.saturating_duration_since(Instant::now()));
            self.due.add_permits(1);
        }
        // The loop lasts its whole length. Then each caller takes a number past the end, and stops.
        std::thread::sleep(self.length.saturating_sub(self.start.elapsed()));
        self.due.add_permits(callers);
    }
}

/// The middle one of `values`, of which there must be some.
pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
}
