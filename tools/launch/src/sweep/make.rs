//! Making one run with the launcher that it calls for, and writing its result.

use std::sync::Arc;

use indicatif::MultiProgress;
use parking_lot::Mutex;
use passive_client::Registry;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;
use vlab_console::cluster::ClusterAccess;
use vlab_console::exit::Outcome;
use vlab_console::output::counted;
use vlab_experiment::results::{Reserved, RunResult, Watched, format_seconds};
use vlab_experiment::spec::{Backend, Experiment, Hosts, Input};
use voldemort_proto::env::sim::Sim;

use crate::ssh::check_routes;
use crate::{Finished, Launch, Local, ProgressDisplay, Simulated, Ssh};

/// What all the runs of a command share.
pub struct Maker<'a> {
    pub registry: &'a Registry,
    pub stop: CancellationToken,
    /// For the runs in real time.
    pub runtime: Handle,
    pub screen: MultiProgress,
}

/// One run, ready to start.
pub struct Job {
    /// For progress and logs.
    pub name: String,
    pub spec: Experiment,
    pub input: Arc<Input>,
    /// `None` if the run starts servers of its own.
    pub cluster: Option<ClusterAccess>,
    /// `None` if all roles share this process.
    pub hosts: Option<Hosts>,
    pub until_ci: Option<f64>,
}

impl Maker<'_> {
    /// `announce` is called once the result is saved, which under `--watch` is long before the end.
    pub fn make(
        &self,
        job: &Job,
        folder: &Reserved,
        announce: impl FnOnce(&RunResult),
    ) -> Outcome<RunResult> {
        let Job { name, spec, input, .. } = job;
        let display = Mutex::new(Some(ProgressDisplay::new(&self.screen, name.clone(), &spec.run)));
        let on_progress =
            |progress: &_| display.lock().iter_mut().for_each(|display| display.show(progress));
        let publish = |Finished { run, collected, times }| {
            display.lock().take();
            let names = input.source.graph.names();
            let mut result = RunResult::of(spec.clone(), &run, &collected);
            result.add_real_times(times);
            result.outcome.until_ci = job.until_ci;
            folder.write(&result, &collected, names, Some(input))?;
            announce(&result);
            Ok(result)
        };

        let watched = Mutex::new(Vec::new());
        let on_mended = &|mended| {
            let mut watched = watched.lock();
            let one = Watched::of(&mended, input.source.graph.names());
            let Watched { nodes_hit, moves, .. } = one;
            let time = format_seconds(one.recovery_s);
            watched.push(one);
            if let Err(error) = folder.write_watched(&watched) {
                tracing::warn!("{name}: cannot record what was mended: {error}");
            }
            let (nodes, moves) = (counted(nodes_hit, "node"), counted(moves as usize, "move"));
            tracing::info!("{name}: mended {nodes} in {time}, with {moves}");
        };
        let launch =
            Launch { id: spec.new_run_id(), spec, input, registry: self.registry, on_mended };
        if spec.setup.backend == Backend::Sim {
            let sim = Sim::new(spec.run.seed);
            return sim.block_on(async {
                let launcher = Simulated::with_own_servers(&sim, &spec.setup).await?;
                launch.run(&launcher, &self.stop, on_progress, publish).await
            });
        }
        self.runtime.block_on(async {
            let local = match &job.cluster {
                Some(cluster) => {
                    self.screen.suspend(|| tracing::info!("{name} is run {}", launch.id));
                    Local::on(cluster.clone())
                }
                None => Local::with_own_servers(&spec.setup).await?,
            };
            match &job.hosts {
                Some(hosts) => {
                    let hosts = check_routes(hosts, &local.cluster, spec.run.monitor_count())?;
                    let ssh = Ssh::new(local, hosts, folder.folder.logs(), self.screen.clone());
                    launch.run(&ssh, &self.stop, on_progress, publish).await
                }
                None => launch.run(&local, &self.stop, on_progress, publish).await,
            }
        })
    }
}
