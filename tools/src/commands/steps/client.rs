//! `vlab client`.

use std::collections::BTreeMap;

use futures_util::future::try_join_all;
use passive_client::Registry;
use passive_client::run::RunSpec;
use vlab_console::exit::{Failure, Outcome};
use vlab_console::process;
use vlab_experiment::spec::Experiment;
use vlab_launch::{Launcher, Local, OpenFiles, Process};

use super::{RunArgs, exit_of, roles_in};

#[derive(clap::Args)]
pub struct Args {
    /// Start all clients of this machine.
    #[arg(long, value_name = "M", required_unless_present = "id")]
    machine: Option<u32>,
    /// Start this client alone, or those of a comma list.
    #[arg(long, value_name = "I", value_delimiter = ',')]
    id: Vec<u32>,
    #[command(flatten)]
    run: RunArgs,
}

pub fn run(args: Args, registry: &Registry) -> Outcome {
    process::block_on_every_core(async {
        let run = args.run.open().await?;
        let by_machine = args.clients_by_machine(run.settings())?;
        OpenFiles::of(&Experiment::of_run(&run)?).check_for_one_machines_clients()?;
        let roles = roles_in(&run, registry)?;
        let local = Local::on(args.run.lab.access()?);
        let processes: Vec<_> = by_machine
            .into_iter()
            .flat_map(|(machine, ids)| Process::for_clients(machine, ids, &roles.clock))
            .collect();
        roles
            .following(try_join_all(processes.iter().map(|process| local.start(process, &roles))))
            .await?;
        Ok(exit_of(&roles))
    })
}

impl Args {
    fn clients_by_machine(&self, spec: &RunSpec) -> Outcome<BTreeMap<u32, Vec<u32>>> {
        let refuse = |why: String| Err(Failure::bad_input(why));
        let allowed = self
            .machine
            .map_or_else(|| (0..spec.clients).collect(), |machine| spec.clients_on(machine));
        if allowed.is_empty() {
            return refuse(format!("this run's machines are 0 to {}", spec.machines - 1));
        }
        match (self.id.iter().find(|id| !allowed.contains(id)), self.machine) {
            (Some(id), Some(_)) => {
                return refuse(format!(
                    "client {id} is not on that machine, which has {allowed:?}"
                ));
            }
            (Some(_), None) => {
                return refuse(format!("this run's clients are 0 to {}", spec.clients - 1));
            }
            (None, _) => {}
        }
        let mut by_machine = BTreeMap::<_, Vec<_>>::new();
        for id in allowed.into_iter().filter(|id| self.id.is_empty() || self.id.contains(id)) {
            by_machine.entry(spec.machine_of(id)).or_default().push(id);
        }
        Ok(by_machine)
    }
}
