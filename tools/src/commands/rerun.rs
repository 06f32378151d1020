//! `vlab rerun`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use indicatif::MultiProgress;
use passive_client::Registry;
use serde_json::json;
use tokio::runtime::Runtime;
use vlab_console::connect::{ClusterArgs, StoreArg};
use vlab_console::exit::{Exit, Failure, OrBadInput, Outcome, describe};
use vlab_console::{output, process};
use vlab_experiment::results::{
    Folder, RunResult, differences, find_result_folders, format_seconds, print_result,
};
use vlab_experiment::spec::{Backend, Experiment, Hosts};
use vlab_launch::sweep::{Job, Maker};
use vlab_launch::{OpenFiles, check_hosts, look_at_cluster};

#[derive(clap::Args)]
pub struct Args {
    /// The result folder of one run, or of a study. Every result under it is repeated.
    folder: PathBuf,
    /// Where the new results go [default: nowhere in virtual time, else a new folder under results/].
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Also write every move, for `vlab trace`.
    #[arg(long, requires = "out")]
    trace: bool,
    /// Start each role over ssh, as `vlab run --hosts` does.
    #[arg(long, value_name = "FILE")]
    hosts: Option<PathBuf>,
    /// Print each new result as a line of JSON, with `equal` and `differences` in virtual time.
    #[arg(long)]
    json: bool,
    #[command(flatten, next_help_heading = "The cluster, for a run that was made on one")]
    cluster: ClusterArgs,
    #[command(flatten)]
    store: StoreArg,
}

pub fn run(args: Args, registry: &Registry) -> Outcome {
    let runtime = process::runtime_on_every_core()?;
    let stop = runtime.block_on(async { process::interruption() })?;
    let originals = find_result_folders(&args.folder).into_iter();
    let originals: Vec<_> = originals.collect::<anyhow::Result<_>>().or_bad_input()?;
    let maker =
        Maker { registry, stop, runtime: runtime.handle().clone(), screen: MultiProgress::new() };
    let out = Folder::choose(args.out.clone(), "rerun");
    let rerun = Rerun { args: &args, maker, runtime: &runtime, out };
    let outcome = match &originals[..] {
        [] => Err(Failure::bad_input(format_args!(
            "there is no result.json under {}",
            args.folder.display()
        ))),
        [only] => rerun.repeat(only),
        all => rerun.repeat_study(all),
    };
    if !find_result_folders(rerun.out.path()).iter().all(Result::is_err) {
        tracing::info!("results are in {}", rerun.out.path().display());
    }
    runtime.shutdown_background();
    outcome
}

struct Rerun<'a> {
    args: &'a Args,
    maker: Maker<'a>,
    runtime: &'a Runtime,
    /// It gets the subfolders that the original has.
    out: Folder,
}

impl Rerun<'_> {
    /// Carries on past a result that cannot be repeated, and gives the highest code met.
    fn repeat_study(&self, originals: &[Folder]) -> Outcome {
        let mut exits = Vec::new();
        for original in originals {
            if self.maker.stop.is_cancelled() {
                return Ok(Exit::Interrupted);
            }
            exits.push(match self.repeat(original) {
                Ok(exit) => exit,
                Err(failure) if failure.error.is::<output::ReaderLeft>() => return Err(failure),
                Err(failure) => {
                    tracing::error!("{}: {}", original.path().display(), describe(&failure.error));
                    failure.exit
                }
            });
        }
        let repeated = exits.iter().filter(|&&exit| exit == Exit::Done).count();
        tracing::info!("{repeated} of {} results were repeated with success", exits.len());
        Ok(exits.into_iter().max().unwrap_or(Exit::Done))
    }

    fn repeat(&self, original: &Folder) -> Outcome {
        let Self { args, maker, runtime, out } = self;
        let then = original.read_result().or_bad_input()?;
        let then = then.ok_or_else(|| Failure::bad_input("its result.json has gone"))?;
        let place = original.path().strip_prefix(&args.folder).unwrap_or(Path::new(""));
        let mut job = process::exit_if_stopped(runtime, &maker.stop, || {
            runtime.block_on(args.job(original, &then.spec, maker.registry))
        })?;
        if place != Path::new("") {
            job.name = place.display().to_string();
        }

        let is_simulated = job.spec.setup.backend == Backend::Sim;
        let scratch = (is_simulated && args.out.is_none()).then(tempfile::tempdir).transpose()?;
        let repeated = Folder::at(match &scratch {
            Some(scratch) => scratch.path().to_owned(),
            None => out.path().join(place),
        });
        let now = maker.make(&job, &repeated.reserve()?, |_| ())?;
        if is_simulated && now.exit() != Exit::Interrupted {
            let differences = differences(original, &repeated)?;
            return args.compare(&job.name, original, &then, &now, &differences);
        }
        print_result(&job.name, &now, args.json)?;
        if !is_simulated && let Some(time) = then.outcome.convergence_s {
            tracing::info!(
                "the original converged in {}; in real time no two runs are equal",
                format_seconds(time)
            );
        }
        Ok(now.exit())
    }
}

impl Args {
    async fn job(&self, original: &Folder, then: &Experiment, registry: &Registry) -> Outcome<Job> {
        let (mut spec, input) = original.read_experiment(then)?;
        if self.trace && spec.run.changes_graph {
            return Err(Failure::bad_input("--trace needs a graph that does not change"));
        }
        spec.run.trace |= self.trace;
        input.admit(registry, &spec)?;

        let hosts = self.hosts.as_deref().map(Hosts::read).transpose()?;
        if hosts.is_some() && spec.setup.backend == Backend::Sim {
            return Err(Failure::bad_input(
                "this run was made in virtual time, so it takes no --hosts",
            ));
        }
        spec.setup.hosts = hosts.as_ref().map(Hosts::to_string);
        if let Some(then) =
            then.setup.hosts.as_ref().filter(|_| spec.setup.hosts != then.setup.hosts)
        {
            tracing::warn!("the original ran on other hosts ({then}); --hosts names them");
        }

        let was_on_cluster = then.setup.backend == Backend::Voldemort || then.setup.store.is_some();
        let cluster = was_on_cluster.then(|| self.cluster.access(&self.store)).transpose()?;
        if let Some(access) = &cluster {
            let (backend, facts) = look_at_cluster(access).await?;
            if facts.replicas != then.setup.replicas {
                return Err(Failure::bad_input(format_args!(
                    "the original's store had {} replicas, and {} has {}; choose another --store",
                    then.setup.replicas, facts.store, facts.replicas
                )));
            }
            spec.setup.backend = backend;
            spec.setup.servers = facts.nodes.len();
            spec.setup.cluster = Some(facts.description);
            spec.setup.store = Some(facts.store);
        }
        OpenFiles::check_for_owner(&spec)?;
        if let Some(hosts) = &hosts {
            hosts.check_can_reach(cluster.is_some())?;
            check_hosts(hosts)?;
        }
        Ok(Job {
            name: spec.run.mode.to_string(),
            spec: spec.made_here(),
            input: Arc::new(input),
            cluster,
            hosts,
            until_ci: None,
        })
    }

    fn compare(
        &self,
        name: &str,
        original: &Folder,
        then: &RunResult,
        now: &RunResult,
        differences: &[String],
    ) -> Outcome {
        if self.json {
            let mut line = json!(now);
            line["original"] = json!(original.path().to_string_lossy());
            line["equal"] = json!(differences.is_empty());
            line["differences"] = json!(differences);
            output::json(&line)?;
        } else {
            print_result(name, now, false)?;
            if differences.is_empty() {
                output::line("every figure is equal to the original's")?;
            } else {
                let version = &then.outcome.vlab_version;
                let commit = then.outcome.vlab_commit.as_deref().unwrap_or("unknown");
                output::line(format_args!(
                    "these differ from the original, which vlab {version} (commit {commit}) made:\n  {}",
                    differences.join("\n  ")
                ))?;
            }
        }
        Ok(if differences.is_empty() { Exit::Done } else { Exit::WrongAnswer })
    }
}
