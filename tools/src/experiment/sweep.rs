//! The runs of one command: every mode with every seed, resumed where an earlier sweep stopped.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use indicatif::MultiProgress;
use passive_client::Registry;
use passive_client::run::{Mode, Settings};
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;
use voldemort_proto::ClientConfig;
use voldemort_proto::env::sim::Sim;

use super::conduct::{Finished, Trial};
use super::site::{LocalSite, STANDIN_NODES};
use super::virtual_site::VirtualSite;
use super::{
    Fault, Input, ProgressDisplay, TrialArgs, backend_of, explain, new_run_id, open_lab,
    warn_of_single_replica,
};
use crate::exit::{Failure, Outcome};
use crate::results::{Backend, Folder, RunResult};

/// Where the runs take place.
pub enum Venue {
    /// In real time, on the user's cluster or else on a stand-in.
    Real(Option<ClientConfig>),
    /// In virtual time, so many runs at once.
    Virtual { server_time: Duration, jobs: usize },
}

pub struct Sweep<'a> {
    pub args: &'a TrialArgs,
    pub registry: &'a Registry,
    pub venue: Venue,
    pub store: &'a str,
    pub timeout: Duration,
    pub faults: &'a [Fault],
    pub repeat: u64,
    pub out: Option<PathBuf>,
    /// Whether a single run, too, accepts an earlier result of the same settings.
    pub resume: bool,
    pub stop: CancellationToken,
    pub runtime: Handle,
}

/// What the workers share.
struct Agenda {
    taken: u64,
    input: Arc<Input>,
    results: Vec<(u64, RunResult)>,
    failure: Option<Failure>,
}

struct Shared<'a> {
    backend: Backend,
    replicas: usize,
    root: Folder,
    screen: MultiProgress,
    report: &'a (dyn Fn(&RunResult) -> Outcome<()> + Sync),
}

impl Sweep<'_> {
    pub fn is_single(&self) -> bool {
        self.run_count() == 1
    }

    pub fn run_count(&self) -> u64 {
        self.repeat.saturating_mul(self.args.mode.len() as u64)
    }

    fn settings(&self, mode: Mode, input: &Input) -> Outcome<Settings> {
        let server_time = match self.venue {
            Venue::Virtual { server_time, .. } => Some(server_time),
            Venue::Real(_) => None,
        };
        self.args.settings(mode, input, self.timeout, server_time, self.faults)
    }

    /// Makes the runs, calling `report` as each ends. Gives their folder, and their results in
    /// the order of seeds and then modes.
    pub fn run(
        &self,
        report: &(dyn Fn(&RunResult) -> Outcome<()> + Sync),
    ) -> Outcome<(PathBuf, Vec<RunResult>)> {
        let input = Arc::new(Input::prepare(self.args, self.args.seed, None)?);
        let all_settings = self.args.mode.iter().map(|&mode| self.settings(mode, &input));
        let all_settings = all_settings.collect::<Outcome<Vec<_>>>()?;
        all_settings
            .iter()
            .take(1)
            .try_for_each(|settings| input.admit(self.registry, settings))?;
        let (backend, replicas, nodes) = self.runtime.block_on(self.look_at_cluster())?;
        all_settings.iter().try_for_each(|settings| settings.check(replicas)).map_err(explain)?;
        all_settings.iter().try_for_each(|settings| self.check_faults(settings, &nodes))?;

        let root = Folder::choose(self.out.clone(), &self.args.program);
        let shared = Shared { backend, replicas, root, screen: MultiProgress::new(), report };
        let agenda = Mutex::new(Agenda { taken: 0, input, results: Vec::new(), failure: None });
        let workers = match self.venue {
            Venue::Virtual { jobs, .. } => self.run_count().min(jobs as u64),
            Venue::Real(_) => 1,
        };
        std::thread::scope(|scope| {
            (0..workers).for_each(|_| drop(scope.spawn(|| self.work(&shared, &agenda))))
        });

        let Agenda { mut results, failure, .. } =
            agenda.into_inner().unwrap_or_else(PoisonError::into_inner);
        results.sort_by_key(|(place, _)| *place);
        let results = results.into_iter().map(|(_, result)| result).collect();
        failure.map_or(Ok((shared.root.into_path(), results)), Err)
    }

    /// Its kind, the copies of each key, and its nodes.
    async fn look_at_cluster(&self) -> Outcome<(Backend, usize, Vec<u16>)> {
        let own = |backend| Ok((backend, STANDIN_NODES, (0..STANDIN_NODES as u16).collect()));
        match &self.venue {
            Venue::Virtual { .. } => own(Backend::Sim),
            Venue::Real(None) => own(Backend::Standin),
            Venue::Real(Some(config)) => {
                let lab = open_lab(config.clone(), self.store).await?;
                warn_of_single_replica(&lab);
                let nodes = lab.client().cluster().nodes().iter().map(|node| node.id()).collect();
                Ok((backend_of(&lab).await?, lab.replica_count(), nodes))
            }
        }
    }

    fn check_faults(&self, settings: &Settings, nodes: &[u16]) -> Outcome<()> {
        let any_monitored = self.args.mode.iter().any(|mode| mode.is_monitored());
        for fault in self.faults {
            let refusal = if fault.needs_standin() && matches!(self.venue, Venue::Real(Some(_))) {
                Some(
                    "it happens inside a server, so it needs the run's own stand-in or --sim; \
                      on a cluster, use cut, stall or blackhole"
                        .to_owned(),
                )
            } else if fault.concerns_monitor() && !any_monitored {
                Some("only the rollback modes have monitors".to_owned())
            } else {
                fault.check(settings, nodes).err()
            };
            if let Some(why) = refusal {
                return Err(Failure::bad_input(format_args!("--fault '{fault}': {why}")));
            }
        }
        Ok(())
    }

    fn work(&self, shared: &Shared<'_>, agenda: &Mutex<Agenda>) {
        let lock = || agenda.lock().unwrap_or_else(PoisonError::into_inner);
        loop {
            let Some(next) = self.take_next(&mut lock()).transpose() else { return };
            let done = next
                .and_then(|(place, mode, input)| Ok((place, self.run_one(shared, mode, &input)?)));
            match done {
                Ok(done) => lock().results.push(done),
                Err(failure) => drop(lock().failure.get_or_insert(failure)),
            }
        }
    }

    /// Seeds go on the outside, so that a sweep that is cut short has whole pairs to compare.
    fn take_next(&self, agenda: &mut Agenda) -> Outcome<Option<(u64, Mode, Arc<Input>)>> {
        // Even after Ctrl-C the first run starts, to leave a result that says so.
        let is_over = agenda.failure.is_some() || (self.stop.is_cancelled() && agenda.taken > 0);
        if is_over || agenda.taken == self.run_count() {
            return Ok(None);
        }
        let (place, modes) = (agenda.taken, self.args.mode.len() as u64);
        let (seed, mode) =
            (self.args.seed.wrapping_add(place / modes), self.args.mode[(place % modes) as usize]);
        agenda.taken += 1;
        if agenda.input.seed != seed {
            agenda.input = Arc::new(Input::prepare(self.args, seed, Some(&agenda.input))?);
            agenda.input.admit(self.registry, &self.settings(mode, &agenda.input)?)?;
        }
        Ok(Some((place, mode, Arc::clone(&agenda.input))))
    }

    fn run_one(&self, shared: &Shared<'_>, mode: Mode, input: &Input) -> Outcome<RunResult> {
        let settings = self.settings(mode, input)?;
        let name = format!("{mode}-seed{}", input.seed);
        let folder = if self.is_single() { shared.root.clone() } else { shared.root.child(&name) };
        let planned =
            RunResult::planned(&settings, shared.backend, shared.replicas, &input.source.checksum)?;
        if let Some(earlier) =
            folder.claim((self.resume || !self.is_single()).then_some(&planned))?
        {
            shared.screen.suspend(|| tracing::info!("{name} has a result already"));
            return shared.screen.suspend(|| (shared.report)(&earlier)).map(|()| earlier);
        }

        let label =
            if self.repeat > 1 { format!("{mode}, seed {}", input.seed) } else { mode.to_string() };
        let display = Mutex::new(Some(ProgressDisplay::new(&shared.screen, label, &settings)));
        let display = || display.lock().unwrap_or_else(PoisonError::into_inner);
        let on_progress =
            |progress: &_| display().iter_mut().for_each(|display| display.show(progress));
        let publish = |finished: Finished| {
            display().take();
            let Finished { run, collected, recoveries, loading, running, total } = finished;
            let mut result = RunResult::of(&run, shared.backend, &collected, &input.source.names)?;
            result.details.recoveries = recoveries;
            result.add_real_times(loading, running, total);
            folder.write(&result, &collected, &input.source.names)?;
            shared.screen.suspend(|| (shared.report)(&result))?;
            Ok(result)
        };
        let trial = |id| Trial {
            id: self.args.run_id.clone().unwrap_or(id),
            settings,
            input,
            registry: self.registry,
        };
        let outcome = match &self.venue {
            Venue::Real(cluster) => self.runtime.block_on(async {
                let (site, trial) =
                    (LocalSite::new(cluster.clone(), self.store).await?, trial(new_run_id()));
                if cluster.is_some() {
                    shared.screen.suspend(|| tracing::info!("{name} is run {}", trial.id));
                }
                trial.conduct(&site, &self.stop, on_progress, publish).await
            }),
            Venue::Virtual { server_time, .. } => {
                // The id is part of every key, and so decides which replica comes first.
                let (sim, trial) = (Sim::new(input.seed), trial(format!("sim-{}", input.seed)));
                sim.block_on(async {
                    let site = VirtualSite::start(&sim, self.store, *server_time).await?;
                    trial.conduct(&site, &self.stop, on_progress, publish).await
                })
            }
        };
        outcome.inspect_err(|_| folder.remove_if_empty())
    }
}
