//! One run from loading to cleaning, out of the same steps that a script starts by hand.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use passive_client::Registry;
use passive_client::run::{Collected, Ending, Progress, Run, RunError, Settings, Verdict};
use tokio_util::sync::CancellationToken;
use voldemort_proto::env::Env;

use super::faults::{Injector, Recovery, RunClock, Target};
use super::processes::Processes;
use super::site::Site;
use super::{Input, Notes, explain};
use crate::exit::{Outcome, describe};

/// One run to make.
pub struct Trial<'a> {
    pub id: String,
    pub settings: Settings,
    pub input: &'a Input,
    pub registry: &'a Registry,
}

/// What a run measured, and the real time that its steps took.
pub struct Finished {
    pub run: Run,
    pub collected: Collected,
    pub recoveries: Vec<Recovery>,
    pub loading: Duration,
    pub running: Duration,
    pub total: Duration,
}

impl Trial<'_> {
    /// `publish` is given the outcome before the run is cleaned. If it fails, the run stays in
    /// the store, from where it can be collected again.
    pub async fn conduct<T>(
        &self,
        site: &impl Site,
        stop: &CancellationToken,
        on_progress: impl FnMut(&Progress) + Send,
        publish: impl FnOnce(Finished) -> Outcome<T>,
    ) -> Outcome<T> {
        let began = Instant::now();
        let (env, notes) = (site.process("owner"), Notes::of(&self.settings)?);
        let lab = site.lab(&env).await?;
        let (graph, labels) = (&self.input.source.graph, self.input.source.names.encode()?);
        let created =
            lab.create(&self.id, self.settings.clone(), graph, &self.input.owners, &labels).await;
        let run = created.map_err(explain)?;

        let work = async {
            let load = run.load(self.registry, graph, &self.input.owners, &labels);
            let unloaded = match stop.run_until_cancelled(load).await {
                Some(Ok(())) => None,
                Some(Err(error)) => {
                    Some(Collected::unmeasured(Verdict::Failed, format!("loading failed: {error}")))
                }
                None => Some(Collected::unmeasured(
                    Verdict::Interrupted,
                    "the run was stopped while it was loading",
                )),
            };
            let loading = began.elapsed();
            let finish = |collected, recoveries, running| {
                publish(Finished {
                    run: run.clone(),
                    collected,
                    recoveries,
                    loading,
                    running,
                    total: began.elapsed(),
                })
            };
            match unloaded {
                Some(collected) => finish(collected, Vec::new(), Duration::ZERO),
                None => {
                    let processes = Processes {
                        site: site.clone(),
                        run: run.clone(),
                        registry: self.registry.clone(),
                        clock: RunClock::new(&env, notes.faults),
                        over: CancellationToken::new(),
                        dismiss: CancellationToken::new(),
                    };
                    self.perform(processes, &env, stop, on_progress, finish).await
                }
            }
        };
        let published = run.own(work).await.map_err(explain)?;
        if site.standin().is_some() {
            return published;
        }
        let id = run.id();
        if published.is_err() || notes.keep {
            tracing::info!(
                "run {id} stays in the store, for `vlab collect --run {id}` and `vlab clean --run {id}`"
            );
        } else if let Err(error) = lab.clean(id).await {
            tracing::warn!(
                "run {id} could not be removed ({error}); later, use `vlab clean --run {id}`"
            );
        }
        published
    }

    async fn perform<T>(
        &self,
        processes: Processes<impl Site>,
        env: &Env,
        stop: &CancellationToken,
        on_progress: impl FnMut(&Progress) + Send,
        finish: impl FnOnce(Collected, Vec<Recovery>, Duration) -> Outcome<T>,
    ) -> Outcome<T> {
        let (began, Processes { site, run, clock, over, dismiss, .. }) =
            (Instant::now(), &processes);
        let mut injector = Injector::new(run, clock);
        let mut processes = Some(join_all(processes.start(env)));
        let inject = async {
            if let Err(error) = injector.inject(site, self.registry).await {
                run.end(Ending::Failed(describe(&error))).await?;
            }
            std::future::pending().await
        };
        let detected = tokio::select! {
            biased;
            failed = inject => failed,
            detected = self.detect(run, clock, stop, on_progress) => detected,
        };
        let running = began.elapsed();
        over.cancel();

        let stays_up = run.settings().watch && matches!(detected, Ok(Ending::Terminated));
        if !stays_up && let Some(processes) = processes.take() {
            // Roles that have heard of the end leave in order: proxies after their clients.
            if detected.is_err() {
                dismiss.cancel();
            }
            processes.await;
        }
        let collected = run.collect(self.registry).await.unwrap_or_else(|error| {
            Collected::unmeasured(Verdict::Failed, detected.err().unwrap_or(error).to_string())
        });
        let recoveries = injector.recoveries(&collected);
        let published = finish(collected, recoveries, running);

        if let Some(mut processes) = processes {
            let (id, node) = (run.id(), run.lab().client().config().bootstrap().first());
            let url = node.map(|node| format!("tcp://{node}")).unwrap_or_default();
            tracing::info!(
                "watching the keys vlab/{id}/node/<number> at {url}; Ctrl-C ends the run"
            );
            if stop.run_until_cancelled(&mut processes).await.is_none() {
                if run.end(Ending::Stopped).await.is_err() {
                    dismiss.cancel();
                }
                processes.await;
            }
        }
        published
    }

    async fn detect(
        &self,
        run: &Run,
        clock: &RunClock,
        stop: &CancellationToken,
        on_progress: impl FnMut(&Progress) + Send,
    ) -> Result<Ending, RunError> {
        let on_progress = Mutex::new(on_progress);
        let pass_on = |progress: &Progress| {
            progress.elapsed.into_iter().for_each(|elapsed| clock.set(elapsed));
            on_progress.lock().unwrap_or_else(PoisonError::into_inner)(progress);
        };
        let life = || run.detect(self.registry, stop, &pass_on);
        clock.with_crashes(&[Target::Detector], stop, life).await
    }
}
