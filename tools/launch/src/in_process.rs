//! Playing roles as tasks of this process, in real or in virtual time.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use passive_client::run::{Ending, Lab, Progress, Relay, Run, SectionObserver};
use tokio_util::sync::CancellationToken;
use vlab_console::exit::{Outcome, describe};
use vlab_experiment::lab::explain_run;
use vlab_experiment::spec::faults::Target;
use voldemort_proto::env::{Address, Env, sim};
use voldemort_proto::standin::{self, Call, StandIn};

use super::{Launcher, Process, Roles, faults};

const REJOIN_PAUSE: Duration = Duration::from_millis(500);

/// The clock, the network and the servers that roles in this process use.
pub trait Testbed: Clone + Send + Sync + 'static {
    type Relay: Relay + 'static;

    /// What a new process on the host `name` has of them.
    fn new_env(&self, name: &str) -> Env;

    /// A process's own connection to the store.
    fn lab(&self, env: &Env) -> impl Future<Output = Outcome<Lab>> + Send;

    fn relay(&self, run: &Run, machine: u32) -> Outcome<Self::Relay>;

    /// What a monitor binds.
    fn monitor_address(&self) -> Address;

    /// The run's own cluster, if it has one. It goes away with the run, so it needs no cleaning.
    fn standin(&self) -> Option<&tokio::sync::Mutex<StandIn>>;

    /// Has `hook` decide the fate of each request to that cluster.
    #[expect(async_fn_in_trait, reason = "nobody sends this future to another thread")]
    async fn intercept(&self, hook: impl FnMut(&Call) -> standin::Fault + Send + 'static) {
        if let Some(standin) = self.standin() {
            standin.lock().await.set_faults(hook);
        }
    }

    fn observer(&self) -> Option<Arc<dyn SectionObserver>> {
        None
    }
}

/// A simulated process takes its tasks with it, however it ends.
struct Alive(Env);

impl Drop for Alive {
    fn drop(&mut self) {
        sim::crash(&self.0);
    }
}

impl<T: Testbed> Launcher for T {
    fn testbed(&self) -> &impl Testbed {
        self
    }

    async fn start(&self, process: &Process, roles: &Roles) -> Outcome<()> {
        let host = match process {
            Process::Clients { machine, .. } | Process::Proxy(machine) => {
                format!("machine-{machine}")
            }
            Process::Monitor(id) => format!("monitor-{id}"),
        };
        let life = || async {
            let Alive(env) = &Alive(self.new_env(&host));
            tokio::select! {
                biased;
                never = roles.clock.skew(env, process.machine()) => match never {},
                played = env.start(play(self.clone(), process.clone(), roles.clone(), env.clone())) => played,
            }
        };
        roles.through_crashes(process, life).await
    }

    async fn detect(
        &self,
        roles: &Roles,
        stop: &CancellationToken,
        on_progress: impl FnMut(&Progress) + Send,
    ) -> Outcome<Ending> {
        let Roles { run, registry, clock, .. } = roles;
        let inject = async {
            if let Err(error) = faults::inject(self, roles).await {
                let _hold = run.hold_termination();
                run.end(Ending::Failed(describe(&error))).await?;
                return std::future::pending().await;
            }
            std::future::pending().await
        };
        let on_progress = Mutex::new(on_progress);
        let pass_on = |progress: &Progress| {
            progress.elapsed.into_iter().for_each(|elapsed| clock.set(elapsed));
            on_progress.lock()(progress);
        };
        let life = || run.detect(registry, stop, Box::new(&pass_on));
        let ending = tokio::select! {
            biased;
            failed = inject => failed,
            ending = clock.with_crashes(&[Target::Detector], stop, life) => ending,
        };
        ending.map_err(explain_run)
    }
}

/// Finds the run in the store.
async fn join(testbed: &impl Testbed, roles: &Roles, env: &Env) -> Outcome<Run> {
    let is_under_way = || {
        roles.clock.elapsed().is_some()
            && !roles.over.is_cancelled()
            && !roles.dismiss.is_cancelled()
    };
    loop {
        let open =
            async { testbed.lab(env).await?.open(roles.run.id()).await.map_err(explain_run) };
        match open.await {
            // A role may restart while faults keep the servers down. The detector limits the wait.
            Err(failure) if is_under_way() => {
                tracing::debug!("trying again: {}", describe(&failure.error))
            }
            opened => return opened,
        }
        env.sleep(REJOIN_PAUSE).await;
    }
}

async fn play(testbed: impl Testbed, process: Process, roles: Roles, env: Env) -> Outcome<()> {
    let Roles { registry, dismiss, .. } = &roles;
    let run = join(&testbed, &roles, &env).await?;
    let played = match process {
        Process::Clients { ids, .. } => {
            run.serve_clients(&ids, registry, testbed.observer(), dismiss).await
        }
        Process::Proxy(machine) => {
            run.serve_proxy(machine, &mut testbed.relay(&run, machine)?, dismiss, Box::new(|_| ()))
                .await
        }
        Process::Monitor(id) => {
            let listener = env.listen(&testbed.monitor_address()).await?;
            let address = listener.address().clone();
            run.serve_monitor(id, listener, &address, dismiss, Box::new(|| ())).await
        }
    };
    played.map_err(explain_run)
}
