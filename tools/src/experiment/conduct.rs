//! One run from loading to cleaning, out of the same steps that a script starts by hand.

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use passive_client::Registry;
use passive_client::run::{Collected, Ending, Progress, Role, Run, Settings, Verdict};
use tokio_util::sync::CancellationToken;
use voldemort_proto::env::{Env, Task};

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
    pub loading: Duration,
    pub running: Duration,
    pub total: Duration,
}

/// The roles that one process plays.
#[derive(Clone, Debug)]
enum Part {
    Clients(Vec<u32>),
    Proxy(u32),
    Monitor(u32),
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
        let lab = site.lab(&site.process("owner")).await?;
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
            let finish = |collected, running| {
                publish(Finished {
                    run: run.clone(),
                    collected,
                    loading,
                    running,
                    total: began.elapsed(),
                })
            };
            match unloaded {
                Some(collected) => finish(collected, Duration::ZERO),
                None => self.perform(site, &run, stop, on_progress, finish).await,
            }
        };
        let published = run.own(work).await.map_err(explain)?;
        if site.is_ephemeral() {
            return published;
        }
        let id = run.id();
        if published.is_err() || Notes::of_run(&run)?.keep {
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
        site: &impl Site,
        run: &Run,
        stop: &CancellationToken,
        on_progress: impl FnMut(&Progress) + Send,
        finish: impl FnOnce(Collected, Duration) -> Outcome<T>,
    ) -> Outcome<T> {
        let (began, dismiss) = (Instant::now(), CancellationToken::new());
        let processes =
            parts(run).into_iter().map(|part| part.start(site, run, self.registry, &dismiss));
        let mut processes = Some(join_all(processes.collect::<Vec<_>>()));
        let detected = run.detect(self.registry, stop, on_progress).await;
        let running = began.elapsed();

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
        let published = finish(collected, running);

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
}

fn parts(run: &Run) -> Vec<Part> {
    let settings = run.settings();
    let sidecars = run.needed_roles().into_iter().filter_map(|role| match role {
        Role::Proxy(machine) => Some(Part::Proxy(machine)),
        Role::Monitor(id) => Some(Part::Monitor(id)),
        _ => None,
    });
    sidecars
        .chain((0..settings.machines).map(|machine| Part::Clients(settings.clients_on(machine))))
        .collect()
}

impl Part {
    fn host(&self, settings: &Settings) -> String {
        match self {
            Self::Clients(ids) => {
                format!("machine-{}", ids.first().map_or(0, |&id| settings.machine_of(id)))
            }
            Self::Proxy(machine) => format!("machine-{machine}"),
            Self::Monitor(id) => format!("monitor-{id}"),
        }
    }

    /// Nobody would start a failed process again, so its failure ends the run.
    fn start(
        self,
        site: &impl Site,
        run: &Run,
        registry: &Registry,
        dismiss: &CancellationToken,
    ) -> Task<()> {
        let host = self.host(run.settings());
        let (site, run, registry, dismiss) =
            (site.clone(), run.clone(), registry.clone(), dismiss.clone());
        let env = site.process(&host);
        env.clone().start(async move {
            if let Err(failure) = self.play(&site, &env, run.id(), &registry, &dismiss).await {
                let why = format!("on {host}: {}", describe(&failure.error));
                tracing::debug!("{why}");
                if let Err(error) = run.end(Ending::Failed(why)).await {
                    tracing::debug!("the failure could not be recorded: {error}");
                }
            }
        })
    }

    async fn play(
        &self,
        site: &impl Site,
        env: &Env,
        id: &str,
        registry: &Registry,
        dismiss: &CancellationToken,
    ) -> Outcome<()> {
        let run = site.lab(env).await?.open(id).await?;
        match self {
            Self::Clients(ids) => run.serve_clients(ids, registry, None, dismiss).await?,
            Self::Proxy(machine) => {
                run.serve_proxy(*machine, &mut site.relay(&run, *machine)?, dismiss, |_| ()).await?
            }
            Self::Monitor(id) => {
                let listener = env.listen(&site.monitor_address()).await?;
                let address = listener.address().clone();
                run.serve_monitor(*id, listener, &address, dismiss, || ()).await?;
            }
        }
        Ok(())
    }
}
