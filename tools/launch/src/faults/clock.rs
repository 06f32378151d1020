//! The run's time, by which the timetable goes.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::SetOnce;
use tokio_util::sync::CancellationToken;
use vlab_experiment::spec::faults::{Fault, Kind, Target};
use voldemort_proto::env::Env;

/// Clones are the same clock.
#[derive(Clone)]
pub struct RunClock {
    env: Env,
    origin: Arc<SetOnce<Duration>>,
    faults: Arc<[Fault]>,
}

impl RunClock {
    pub fn new(env: &Env, mut faults: Vec<Fault>) -> Self {
        faults.sort_by_key(|fault| fault.at);
        Self { env: env.clone(), origin: Arc::default(), faults: faults.into() }
    }

    /// In the order in which they begin.
    pub fn faults(&self) -> &[Fault] {
        &self.faults
    }

    /// Only the first call counts.
    pub fn set(&self, elapsed: Duration) {
        let _ = self.origin.set(self.env.now().saturating_sub(elapsed));
    }

    pub fn elapsed(&self) -> Option<Duration> {
        Some(self.env.now() - *self.origin.get()?)
    }

    pub async fn reach(&self, time: Duration) {
        let origin = *self.origin.wait().await;
        self.env.sleep_until(origin + time).await;
    }

    pub fn outages(&self, targets: &[Target]) -> Vec<&Fault> {
        self.faults.iter().filter(|fault| fault.crashes(targets)).collect()
    }

    /// Runs `life`, drops it at each crash of one of `targets`, and starts it again afterwards,
    /// or as soon as `hurry` is cancelled.
    pub async fn with_crashes<F: Future>(
        &self,
        targets: &[Target],
        hurry: &CancellationToken,
        mut life: impl FnMut() -> F,
    ) -> F::Output {
        for outage in self.outages(targets) {
            tokio::select! {
                biased;
                () = self.reach(outage.at), if !hurry.is_cancelled() => {}
                output = life() => return output,
            }
            hurry.run_until_cancelled(self.reach(outage.end())).await;
        }
        life().await
    }

    /// Keeps the wall clock of `env`, a process on `machine`, as wrong as the timetable says.
    pub async fn skew(&self, env: &Env, machine: Option<u32>) -> Infallible {
        let skew_of = |fault: &Fault| match fault.kind {
            Kind::Skew { machine: skewed, micros } if Some(skewed) == machine => Some(micros),
            _ => None,
        };
        let own = || self.faults.iter().filter(|fault| skew_of(fault).is_some());
        let mut changes: Vec<_> = own().flat_map(|fault| [fault.at, fault.end()]).collect();
        changes.sort();
        for time in changes {
            self.reach(time).await;
            let active = own().filter(|fault| (fault.at..fault.end()).contains(&time));
            env.skew_clock(active.filter_map(skew_of).fold(0, i64::saturating_add));
        }
        std::future::pending().await
    }
}
