//! `vlab client`.

use passive_client::Registry;

use super::{RunArgs, exit_of_role};
use crate::exit::{Failure, Outcome};
use crate::experiment::explain;
use crate::process;

#[derive(clap::Args)]
pub struct Args {
    /// Start all clients of this machine.
    #[arg(long, value_name = "M", required_unless_present = "id")]
    machine: Option<u32>,
    /// Start this client alone.
    #[arg(long, value_name = "I")]
    id: Option<u32>,
    #[command(flatten)]
    run: RunArgs,
}

pub fn run(args: Args, registry: &Registry) -> Outcome {
    process::block_on_every_core(async {
        let run = args.run.open().await?;
        let settings = run.settings();
        let on_machine = args.machine.map(|machine| settings.clients_on(machine));
        let ids = match (args.id, on_machine) {
            (_, Some(ids)) if ids.is_empty() => {
                return Err(Failure::bad_input(format_args!(
                    "this run's machines are 0 to {}",
                    settings.machines - 1
                )));
            }
            (Some(id), Some(ids)) if !ids.contains(&id) => {
                return Err(Failure::bad_input(format_args!(
                    "client {id} is not on that machine, which has {ids:?}"
                )));
            }
            (Some(id), _) => vec![id],
            (None, ids) => ids.unwrap_or_default(),
        };
        let stop = process::interruption()?;
        run.serve_clients(&ids, registry, None, &stop).await.map_err(explain)?;
        Ok(exit_of_role(&stop))
    })
}
