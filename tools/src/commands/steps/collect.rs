//! `vlab collect`.

use std::path::PathBuf;

use anyhow::Context;
use passive_client::Registry;

use super::RunArgs;
use crate::exit::Outcome;
use crate::experiment::{Names, backend_of, explain};
use crate::process;
use crate::results::{Folder, RunResult, print_result};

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
        let collected = run.collect(registry).await.map_err(explain)?;
        let names = Names::decode(&run.labels().await.map_err(explain)?)
            .context("the run's node names are damaged")?;
        let result = RunResult::of(&run, backend_of(run.lab()).await?, &collected, &names)?;
        let folder = Folder::choose(args.out, &result.program);
        folder.claim(None)?;
        folder.write(&result, &collected, &names)?;
        print_result(&result, args.run.lab.json)?;
        tracing::info!("results are in {}", folder.into_path().display());
        Ok(result.exit())
    })
}
