//! The steps of a run, one command each.

pub mod clean;
pub mod client;
pub mod collect;
pub mod detect;
pub mod load;
pub mod monitor;
pub mod proxy;
mod routes;
pub mod status;
pub mod stop;

use passive_client::Registry;
use passive_client::run::{Lab, Run};
use vlab_console::cluster::ClusterAccess;
use vlab_console::connect::{ClusterArgs, StoreArg};
use vlab_console::exit::{Exit, Outcome};
use vlab_console::process;
use vlab_experiment::lab::{explain_run, open_lab};
use vlab_launch::Roles;
use voldemort_proto::env::Env;

/// The store that holds the runs.
#[derive(clap::Args)]
pub struct LabArgs {
    #[command(flatten)]
    cluster: ClusterArgs,
    #[command(flatten)]
    store: StoreArg,
    /// Print one JSON object a line, and nothing else.
    #[arg(long)]
    json: bool,
}

/// One run in that store.
#[derive(clap::Args)]
pub struct RunArgs {
    /// The id that `vlab load` printed.
    #[arg(long, value_name = "ID")]
    run: String,
    #[command(flatten)]
    lab: LabArgs,
}

impl LabArgs {
    fn access(&self) -> Outcome<ClusterAccess> {
        self.cluster.access(&self.store)
    }

    async fn open(&self) -> Outcome<Lab> {
        open_lab(self.cluster.config()?, &self.store.store).await
    }
}

impl RunArgs {
    async fn open(&self) -> Outcome<Run> {
        self.lab.open().await?.open(&self.run).await.map_err(explain_run)
    }
}

/// For a process that plays roles in `run`, and that a signal dismisses.
fn roles_in(run: &Run, registry: &Registry) -> Outcome<Roles> {
    Roles::of(run, registry, &Env::real(), process::interruption()?)
}

fn exit_of(roles: &Roles) -> Exit {
    if roles.dismiss.is_cancelled() { Exit::Interrupted } else { Exit::Done }
}
