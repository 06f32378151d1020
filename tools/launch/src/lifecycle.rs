//! One run from loading to cleaning, out of the same steps that a script starts by hand.

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use passive_client::Registry;
use passive_client::run::{Collected, Ending, Lab, Layout, Mended, Progress, Run, Verdict};
use tokio_util::sync::CancellationToken;
use vlab_console::exit::{Outcome, describe};
use vlab_experiment::lab::explain_run;
use vlab_experiment::results::RealTimes;
use vlab_experiment::spec::{Experiment, Input};
use voldemort_proto::env::Env;

use super::{Launcher, Process, Roles, Testbed};

/// One run to make.
pub struct Launch<'a> {
    pub id: String,
    pub spec: &'a Experiment,
    pub input: &'a Input,
    pub registry: &'a Registry,
    /// Told of the damage from outside that a run under `--watch` mends.
    pub on_mended: &'a (dyn Fn(Mended) + Sync),
}

pub struct Finished {
    pub run: Run,
    pub collected: Collected,
    pub times: RealTimes,
}

impl Launch<'_> {
    /// Lists the run and writes its manifest. If the error is bad input, nothing was written.
    pub async fn create(&self, lab: &Lab) -> Outcome<Run> {
        let Input { source, owners, .. } = self.input;
        let labels = source.graph.names().encode()?;
        let spec = self.spec.for_manifest()?;
        let created = lab.create(self.registry, &self.id, spec, &source.graph, owners, &labels);
        created.await.map_err(explain_run)
    }

    pub async fn load(&self, run: &Run) -> Outcome<()> {
        let Input { source, owners, start, .. } = self.input;
        let labels = source.graph.names().encode()?;
        let loaded = match start {
            Some(rows) => {
                let states = rows.states(&self.spec.run, source, self.registry)?;
                run.load(self.registry, &source.graph, owners, &labels, Some(&states)).await
            }
            None => run.load(self.registry, &source.graph, owners, &labels, None).await,
        };
        loaded.map_err(explain_run)
    }

    /// `publish` is given the outcome before the run is cleaned. If it fails, the run stays in
    /// the store, from where it can be collected again.
    pub async fn run<T>(
        &self,
        launcher: &impl Launcher,
        stop: &CancellationToken,
        on_progress: impl FnMut(&Progress) + Send,
        publish: impl FnOnce(Finished) -> Outcome<T>,
    ) -> Outcome<T> {
        let began = Instant::now();
        let env = launcher.testbed().new_env("owner");
        let lab = launcher.testbed().lab(&env).await?;
        let run = self.create(&lab).await?;

        let work = async {
            let loaded = stop.run_until_cancelled(self.load(&run)).await;
            let loading = began.elapsed();
            let finish = |collected, running| {
                let times = RealTimes { loading, running, total: began.elapsed() };
                publish(Finished { run: run.clone(), collected, times })
            };
            let (verdict, reason) = match loaded {
                Some(Ok(())) => {
                    let roles = Roles::of(&run, self.registry, &env, CancellationToken::new())?;
                    return play_roles(launcher, &roles, &env, stop, on_progress, self, finish)
                        .await;
                }
                Some(Err(failure)) => {
                    (Verdict::Failed, format!("loading failed: {}", describe(&failure.error)))
                }
                None => {
                    (Verdict::Interrupted, "the run was stopped while it was loading".to_owned())
                }
            };
            finish(Collected::unmeasured(verdict, reason), Duration::ZERO)
        };
        let published = run.own(work).await.map_err(explain_run)?;
        if launcher.testbed().standin().is_some() {
            return published;
        }
        let id = run.id();
        if published.is_err() || self.spec.setup.keep {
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
}

async fn play_roles<T>(
    launcher: &impl Launcher,
    roles: &Roles,
    env: &Env,
    stop: &CancellationToken,
    on_progress: impl FnMut(&Progress) + Send,
    launch: &Launch<'_>,
    finish: impl FnOnce(Collected, Duration) -> Outcome<T>,
) -> Outcome<T> {
    let Roles { run, registry, clock, over, dismiss } = roles;
    let began = Instant::now();
    let start = |process| env.start(supervise(launcher.clone(), process, roles.clone()));
    let mut processes = Some(join_all(Process::all_of(run, clock).into_iter().map(start)));
    let detected = launcher.detect(roles, stop, on_progress).await;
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
    let failure = detected.err().map(|failure| describe(&failure.error));
    let names = launch.input.source.graph.names();
    let name = |node| names.get(node).into_owned();
    let mut collected = run.collect(registry, &name).await.unwrap_or_else(|error| {
        Collected::unmeasured(Verdict::Failed, failure.clone().unwrap_or(error.to_string()))
    });
    // A detector that loses its ssh connection stops the run, which is no interruption by the user.
    if let Some(why) = failure
        .filter(|_| collected.figures.verdict == Verdict::Interrupted && !stop.is_cancelled())
    {
        collected.figures.judge(Verdict::Failed, why);
    }
    let published = finish(collected, running);

    if let Some(mut processes) = processes {
        let id = run.id();
        let node = run.lab().client().config().bootstrap().first();
        let url = node.map(|node| format!("tcp://{node}")).unwrap_or_default();
        let kind = if run.settings().layout == Layout::Packed { "page" } else { "node" };
        tracing::info!("watching the keys vlab/{id}/{kind}/<number> at {url}; Ctrl-C ends the run");
        let record = async {
            let error = run
                .watch(
                    registry,
                    &|| clock.elapsed().unwrap_or_default(),
                    Box::new(launch.on_mended),
                )
                .await;
            tracing::warn!("what is mended from now on is not recorded: {error}");
            std::future::pending().await
        };
        let was_stopped = tokio::select! {
            biased;
            () = stop.cancelled() => true,
            _ = &mut processes => false,
            never = record => never,
        };
        if was_stopped {
            if run.end(Ending::Stopped).await.is_err() {
                dismiss.cancel();
            }
            processes.await;
        }
    }
    published
}

/// Nobody would start a failed process again, so its failure ends the run.
async fn supervise(launcher: impl Launcher, process: Process, roles: Roles) {
    if let Err(failure) = launcher.start(&process, &roles).await {
        let why = format!("{process}: {}", describe(&failure.error));
        tracing::debug!("{why}");
        if let Err(error) = roles.run.end(Ending::Failed(why)).await {
            tracing::debug!("the failure could not be recorded: {error}");
        }
    }
}
