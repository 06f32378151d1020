//! `vlab stop`.

use passive_client::run::Ending;
use vlab_console::exit::{Exit, Outcome};
use vlab_console::process;
use vlab_experiment::lab::explain_run;

use super::RunArgs;

#[derive(clap::Args)]
pub struct Args {
    /// Record the run as failed for this reason, and not as interrupted.
    #[arg(long, value_name = "REASON")]
    failed: Option<String>,
    #[command(flatten)]
    run: RunArgs,
}

pub fn run(args: Args) -> Outcome {
    process::block_on(async {
        let run = args.run.open().await?;
        if let Some(reason) = args.failed {
            run.end(Ending::Failed(reason)).await.map_err(explain_run)?;
        }
        run.stop().await.map_err(explain_run)?;
        Ok(Exit::Done)
    })
}
