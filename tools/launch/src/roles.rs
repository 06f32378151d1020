//! What the roles of a run have in common.

use passive_client::Registry;
use passive_client::run::Run;
use tokio_util::sync::CancellationToken;
use vlab_console::exit::Outcome;
use vlab_experiment::spec::Experiment;
use voldemort_proto::env::Env;

use super::{Process, RunClock};

/// Clones share the clock and the tokens.
#[derive(Clone)]
pub struct Roles {
    pub run: Run,
    pub registry: Registry,
    pub clock: RunClock,
    /// Once the run is over, a process that has crashed stays down.
    pub over: CancellationToken,
    /// Makes them leave without having heard of the end.
    pub dismiss: CancellationToken,
}

impl Roles {
    pub fn of(
        run: &Run,
        registry: &Registry,
        env: &Env,
        dismiss: CancellationToken,
    ) -> Outcome<Self> {
        Ok(Self {
            run: run.clone(),
            registry: registry.clone(),
            clock: RunClock::new(env, Experiment::of_run(run)?.setup.faults),
            over: dismiss.child_token(),
            dismiss,
        })
    }

    /// Runs `life`, and again after each crash that the timetable has for `process`.
    pub async fn through_crashes<F>(&self, process: &Process, life: impl Fn() -> F) -> Outcome<()>
    where
        F: Future<Output = Outcome<()>>,
    {
        let unless_over = || async { if self.over.is_cancelled() { Ok(()) } else { life().await } };
        self.clock.with_crashes(&process.targets(), &self.over, unless_over).await
    }

    /// For a process without the detector: runs `work`, and meanwhile learns from the store when
    /// the run starts and ends. The faults go by that.
    pub async fn following<T>(&self, work: impl Future<Output = T>) -> T {
        let follow = async {
            if !self.clock.faults().is_empty() {
                if let Err(error) =
                    self.run.follow(Box::new(|elapsed| self.clock.set(elapsed))).await
                {
                    tracing::warn!("cannot follow the run's clock: {error}");
                }
                self.over.cancel();
            }
            std::future::pending().await
        };
        tokio::select! {
            output = work => output,
            never = follow => never,
        }
    }
}
