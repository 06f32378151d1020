//! `vlab collect`.

use std::path::PathBuf;

use anyhow::Context;
use passive_client::Registry;
use vlab_console::cluster::explain;
use vlab_console::exit::Outcome;
use vlab_console::process;
use vlab_experiment::lab::explain_run;
use vlab_experiment::results::{Folder, RunResult, print_result};
use vlab_experiment::spec::{Backend, Experiment, Names};

use super::RunArgs;

#[derive(clap::Args)]
pub struct Args {
    /// The result folder [default: a new one under results/].
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    run: RunArgs,
}

pub fn run(args: Args, registry: &Registry) -> Outcome {
    process::block_on(async {
        let run = args.run.open().await?;
        let names = Names::decode(&run.labels().await.map_err(explain_run)?)
            .context("the run's node names are damaged")?;
        let name = |node| names.get(node).into_owned();
        let collected = run.collect(registry, &name).await.map_err(explain_run)?;
        let mut spec = Experiment::of_run(&run)?;
        spec.setup.backend = Backend::of(run.lab().client()).await.map_err(explain)?;
        let result = RunResult::of(spec, &run, &collected);
        let folder = Folder::choose(args.out, &result.spec.run.program);
        folder.reserve()?.write(&result, &collected, &names, None)?;
        print_result(&result.spec.run.mode.to_string(), &result, args.run.lab.json)?;
        tracing::info!("results are in {}", folder.path().display());
        Ok(result.exit())
    })
}
