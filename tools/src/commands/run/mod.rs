//! `vlab run`.

mod dry_run;
mod vary;

use std::collections::HashMap;
use std::num::NonZero;
use std::path::PathBuf;

use indicatif::MultiProgress;
use passive_client::Registry;
use tokio::runtime::Runtime;
use vary::{CaseFlags, Combination, Vary};
use vlab_console::exit::{Exit, Failure, Outcome, describe};
use vlab_console::{output, process};
use vlab_experiment::results::Folder;
use vlab_experiment::spec::{Backend, ClusterFacts, Environment, Hosts, USUAL_SERVERS};
use vlab_experiment::stats::FEWEST_FOR_INTERVAL;
use vlab_launch::sweep::{Case, Layout, Maker, Plan, Seeds, Sweep, Swept};
use vlab_launch::{check_hosts, look_at_cluster};

use super::report;

const SWEEPS: &str = "Studies and results";
const PLACE: &str = "Where the roles run (by default, in this process and in real time)";

#[derive(clap::Args)]
#[command(mut_arg("graph", |graph| graph.required(false).required_unless_present("vary")))]
pub struct Args {
    // It comes first because it reads the other flags as typed, which parsing them uses up.
    #[command(flatten)]
    vary: Vary,
    #[command(flatten)]
    flags: CaseFlags,
    /// Run each case and mode with this many seeds, counting up from --seed.
    #[arg(long, help_heading = SWEEPS, default_value_t = 1, value_name = "N")]
    #[arg(value_parser = clap::value_parser!(u64).range(1..))]
    repeat: u64,
    /// Give a case more seeds, from 3 up to --repeat, only until each mode's 95% interval of the
    /// convergence time lies within this share of its mean, such as 5%.
    #[arg(long, help_heading = SWEEPS, value_name = "PERCENT", value_parser = parse_percentage)]
    until_ci: Option<f64>,
    /// Check the runs and print a line for each, but start none.
    #[arg(long, help_heading = SWEEPS)]
    dry_run: bool,
    /// The result folder; several runs get a subfolder each [default: a new one under results/].
    #[arg(long, help_heading = SWEEPS, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Accept a finished result of the same settings in --out. Several runs always do.
    #[arg(long, help_heading = SWEEPS, overrides_with = "resume")]
    resume: bool,
    /// End with `vlab report` on the result folder.
    #[arg(long, help_heading = SWEEPS, overrides_with = "report")]
    report: bool,
    /// Print each result as a line of JSON, and nothing else.
    #[arg(long, help_heading = SWEEPS)]
    json: bool,
    /// Run on a virtual clock, against a simulated stand-in. --bootstrap plays no part.
    #[arg(long, help_heading = PLACE, conflicts_with_all = ["watch", "keep", "hosts"])]
    sim: bool,
    /// Under --sim, make this many runs at once [default: one for each core].
    #[arg(long, help_heading = PLACE, value_name = "N", requires = "sim")]
    jobs: Option<NonZero<usize>>,
    /// Start each role over ssh, on the host that this file gives it. With `local`, each is a
    /// process on this machine.
    #[arg(long, help_heading = PLACE, value_name = "FILE", overrides_with = "hosts")]
    hosts: Option<PathBuf>,
}

pub fn run(args: Args, registry: &Registry) -> Outcome {
    let runtime = process::runtime_on_every_core()?;
    let stop = runtime.block_on(async { process::interruption() })?;
    let combinations = args.vary.combinations(&args.flags)?;
    let typed: Vec<_> = combinations.iter().map(|combination| combination.typed.clone()).collect();
    let mut plan =
        process::exit_if_stopped(&runtime, &stop, || args.plan(combinations, registry, &runtime))?;

    let is_single = plan.runs.len() == 1 && !args.vary.is_given();
    let cores = std::thread::available_parallelism().ok();
    let sweep = Sweep {
        maker: Maker {
            registry,
            stop,
            runtime: runtime.handle().clone(),
            screen: MultiProgress::new(),
        },
        out: Folder::choose(args.out.clone(), &plan.runs[0].spec.run.program),
        layout: if is_single { Layout::Single { resume: args.resume } } else { Layout::Subfolders },
        jobs: if args.sim { args.jobs.or(cores).map_or(1, NonZero::get) } else { 1 },
        json: args.json,
    };
    if args.dry_run {
        dry_run::print(&args, &plan, &typed, sweep.earlier_results())?;
        return Ok(Exit::Done);
    }
    let swept = sweep.run(&mut plan);
    runtime.shutdown_background();
    args.conclude(swept, &sweep.out)
}

impl Args {
    /// Finds all that could keep a run from starting.
    fn plan<'a>(
        &self,
        combinations: Vec<Combination>,
        registry: &'a Registry,
        runtime: &Runtime,
    ) -> Outcome<Plan<'a>> {
        if self.until_ci.is_some() && self.repeat < FEWEST_FOR_INTERVAL as u64 {
            return Err(Failure::bad_input(format_args!(
                "--until-ci needs --repeat with the most seeds to try, {FEWEST_FOR_INTERVAL} or more"
            )));
        }
        let hosts = self.hosts.as_deref().map(Hosts::read).transpose()?;
        let cases = runtime.block_on(self.cases(combinations, hosts.as_ref()))?;
        let plan =
            Plan::new(cases, Seeds { count: self.repeat, until_ci: self.until_ci }, registry)?;

        let flags = &self.flags.run;
        if plan.runs.len() > 1 && flags.watch {
            return Err(Failure::bad_input(
                "--watch takes one run: one mode, one seed and no --vary",
            ));
        }
        if plan.runs.len() > 1 && flags.keep && flags.run_id.is_some() {
            return Err(Failure::bad_input("with --keep, several runs cannot share one --run-id"));
        }
        if let Some(hosts) = hosts.filter(|_| !self.dry_run) {
            check_hosts(&hosts)?;
        }
        Ok(plan)
    }

    async fn cases(
        &self,
        combinations: Vec<Combination>,
        hosts: Option<&Hosts>,
    ) -> Outcome<Vec<Case>> {
        let mut stores = HashMap::new();
        let mut cases = Vec::new();
        for Combination { varied, flags, .. } in combinations {
            let cluster =
                if self.sim { None } else { flags.cluster.optional_access(&flags.store)? };
            hosts.iter().try_for_each(|hosts| hosts.check_can_reach(cluster.is_some()))?;
            let own_backend = if self.sim { Backend::Sim } else { Backend::Standin };
            let mut environment = Environment {
                backend: own_backend,
                cluster: None,
                hosts: hosts.cloned(),
                timeout: flags.cluster.timeout,
            };
            if let Some(access) = &cluster {
                if !stores.contains_key(&access.store) {
                    let found = look_at_cluster(access)
                        .await
                        .or_else(|failure| self.assume(&access.store, failure))?;
                    stores.insert(access.store.clone(), found);
                }
                let (backend, facts) = &stores[&access.store];
                environment.backend = *backend;
                environment.cluster = Some(facts.clone());
            }
            cases.push(Case { varied, flags: flags.run, environment, cluster });
        }
        Ok(cases)
    }

    /// A dry run can be made away from the cluster.
    fn assume(&self, store: &str, failure: Failure) -> Outcome<(Backend, ClusterFacts)> {
        if !self.dry_run || failure.exit != Exit::Failed {
            return Err(failure);
        }
        tracing::warn!(
            "assuming {USUAL_SERVERS} nodes and replicas, since {}",
            describe(&failure.error)
        );
        let nodes = (0..USUAL_SERVERS as u16).collect();
        Ok((
            Backend::Voldemort,
            ClusterFacts {
                store: store.to_owned(),
                description: "unknown".to_owned(),
                nodes,
                replicas: USUAL_SERVERS,
            },
        ))
    }

    fn conclude(&self, swept: Swept, out: &Folder) -> Outcome {
        let exit = swept.exit();
        let planned = swept.results.len();
        let results: Vec<_> = swept.results.into_iter().flatten().collect();
        let is_whole = swept.failure.is_none() && exit != Exit::Interrupted;
        if self.report && is_whole {
            let written =
                report::write_usual(out.path()).map_err(|failure| failure.at_least(exit))?;
            if self.json {
                output::note(written);
            } else {
                output::line(format_args!("\n{written}"))
                    .map_err(|error| Failure::from(error).at_least(exit))?;
            }
        } else if !self.json && results.len() > 1 && swept.failure.is_none() {
            let comparison = vlab_report::comparison(&results);
            output::line(format_args!("\n{comparison}"))
                .map_err(|error| Failure::from(error).at_least(exit))?;
        }
        if !results.is_empty() {
            let folder = out.path().display().to_string();
            tracing::info!("results are in {folder}");
            if !is_whole && planned > 1 {
                let folder = output::shell_word(&folder);
                tracing::info!(
                    "the same command with --out {folder} makes the runs that are missing"
                );
            }
        }
        swept.failure.map_or(Ok(exit), |failure| Err(failure.at_least(exit)))
    }
}

fn parse_percentage(text: &str) -> Result<f64, &'static str> {
    let percent = text.strip_suffix('%').and_then(|number| number.trim().parse::<f64>().ok());
    let percent = percent.filter(|&percent| percent > 0.0 && percent <= 100.0);
    percent.map(|percent| percent / 100.0).ok_or("give a share above 0% and up to 100%, such as 5%")
}
