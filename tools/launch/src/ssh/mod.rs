//! Roles as processes of their own, on the hosts of a lab.
//!
//! Each is one of the steps that a script could start: `vlab client`, `proxy`, `monitor`, `detect`.

mod check;
mod command;
mod reach;
mod remote;

use std::convert::Infallible;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context;
pub use check::{check_hosts, check_routes};
use command::LOGINS_AT_ONCE;
use indicatif::MultiProgress;
use passive_client::run::{Ending, Progress, Run};
pub use reach::Reached;
use remote::{Ended, Remote};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use vlab_console::exit::{Exit, Failure, Outcome, describe};
use vlab_experiment::spec::{Host, Hosts};

use super::{Launcher, Local, Process, Roles, Testbed, faults};

#[derive(Clone)]
pub struct Ssh {
    owner: Local,
    hosts: Arc<Hosts>,
    logs: PathBuf,
    screen: MultiProgress,
    logins: Arc<Semaphore>,
}

impl Ssh {
    /// Each role's log goes into the folder `logs`, and above the bars of `screen`.
    pub fn new(owner: Local, hosts: Hosts, logs: PathBuf, screen: MultiProgress) -> Self {
        let logins = Arc::new(Semaphore::new(LOGINS_AT_ONCE));
        Self { owner, hosts: hosts.into(), logs, screen, logins }
    }

    /// Runs `vlab STEP...` as `role` on `host`, until it exits by itself or after `dismiss`.
    async fn run_step(
        &self,
        run: &Run,
        role: &str,
        host: &Host,
        step: Vec<String>,
        dismiss: &CancellationToken,
    ) -> Outcome<Ended> {
        let mut arguments = step;
        arguments.push(format!("--run={}", run.id()));
        arguments.extend_from_slice(&self.owner.cluster.flags);
        let log = self.logs.join(format!("{}.log", role.replace(' ', "-")));
        let label = format!("{role} on {}", host.login);
        let login = self.logins.acquire().await?;
        let started =
            Remote::start(command::vlab_on(host, &arguments)?, &log, label, self.screen.clone());
        let mut remote = started.with_context(|| format!("cannot start it on {}", host.login))?;
        dismiss.run_until_cancelled(remote.logged_in()).await;
        drop(login);
        Ok(remote.wait(dismiss).await?)
    }

    fn monitor_step(&self, id: u32) -> Vec<String> {
        // Without an address, every role is on this machine, and the monitor stays on loopback.
        let address = self.hosts.of_monitor(id).address.iter();
        let advertise = address.map(|address| format!("--advertise={address}"));
        ["monitor".to_owned(), format!("--id={id}")].into_iter().chain(advertise).collect()
    }

    /// What the owner does while the detector is at work elsewhere.
    async fn accompany(
        &self,
        roles: &Roles,
        stop: &CancellationToken,
        mut on_progress: impl FnMut(&Progress),
    ) -> Infallible {
        let run = &roles.run;
        // Whoever cannot reach the store to end the run will learn of that from the roles.
        let end = async |ending| drop(run.end(ending).await);
        let pass_on_stop = async {
            stop.cancelled().await;
            end(Ending::Stopped).await;
        };
        let inject = async {
            if let Err(error) = faults::servers::inject(&self.owner, roles).await {
                end(Ending::Failed(describe(&error))).await;
            }
        };
        let show = async {
            loop {
                tokio::time::sleep(run.settings().heartbeat).await;
                if let Ok(Some(mut progress)) = run.status().await.map(|status| status.progress) {
                    // The detector's own log says these.
                    progress.waiting_for.clear();
                    progress.livelock = false;
                    on_progress(&progress);
                }
            }
        };
        roles.following(async { tokio::join!(pass_on_stop, inject, show).2 }).await
    }
}

impl Launcher for Ssh {
    fn testbed(&self) -> &impl Testbed {
        &self.owner
    }

    async fn start(&self, process: &Process, roles: &Roles) -> Outcome<()> {
        let (host, step) = match process {
            Process::Clients { machine, ids } => {
                let ids: Vec<_> = ids.iter().map(u32::to_string).collect();
                let step = vec!["client".to_owned(), format!("--id={}", ids.join(","))];
                (self.hosts.of_machine(*machine), step)
            }
            Process::Proxy(machine) => {
                let step = vec!["proxy".to_owned(), format!("--machine={machine}")];
                (self.hosts.of_machine(*machine), step)
            }
            Process::Monitor(id) => (self.hosts.of_monitor(*id), self.monitor_step(*id)),
        };
        let ended =
            self.run_step(&roles.run, &process.to_string(), host, step, &roles.dismiss).await?;
        if ended.is(Exit::Done) || roles.dismiss.is_cancelled() {
            return Ok(());
        }
        Err(Failure::failed(ended.failure_on(host)))
    }

    async fn detect(
        &self,
        roles: &Roles,
        stop: &CancellationToken,
        on_progress: impl FnMut(&Progress) + Send,
    ) -> Outcome<Ending> {
        let run = &roles.run;
        let host = self.hosts.of_detector();
        let ended = tokio::select! {
            ended = self.run_step(run, "detector", host, vec!["detect".to_owned()], stop) => ended,
            never = self.accompany(roles, stop, on_progress) => match never {},
        };
        let ending = match ended {
            Ok(ended) if ended.is(Exit::Done) => Ok(Ending::Terminated),
            Ok(ended) if ended.is(Exit::TimeLimit) => Ok(Ending::TimeLimit),
            Ok(ended) if ended.is(Exit::Interrupted) || stop.is_cancelled() => Ok(Ending::Stopped),
            Ok(ended) => Err(format!("the detector: {}", ended.failure_on(host))),
            Err(failure) => Err(format!("the detector: {}", describe(&failure.error))),
        };
        if ending == Ok(Ending::Terminated) && run.settings().watch {
            return Ok(Ending::Terminated);
        }
        // If the detector is gone, this lets the others leave in order and report.
        let last_word = ending.clone().unwrap_or_else(Ending::Failed);
        if run.end(last_word).await.is_ok() {
            drop(run.stop().await);
        }
        roles.dismiss.cancel();
        ending.map_err(Failure::failed)
    }
}
