//! The steps of a run, one command each.

pub mod clean;
pub mod client;
pub mod collect;
pub mod detect;
pub mod load;
pub mod monitor;
pub mod proxy;
pub mod status;
pub mod stop;

use passive_client::run::{Lab, Run};
use tokio_util::sync::CancellationToken;

use super::connect::{ClusterArgs, StoreArg};
use crate::exit::{Exit, Outcome};
use crate::experiment::{explain, open_lab};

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
    async fn open(&self) -> Outcome<Lab> {
        open_lab(self.cluster.config()?, &self.store.store).await
    }
}

impl RunArgs {
    async fn open(&self) -> Outcome<Run> {
        self.lab.open().await?.open(&self.run).await.map_err(explain)
    }
}

fn exit_of_role(stop: &CancellationToken) -> Exit {
    if stop.is_cancelled() { Exit::Interrupted } else { Exit::Done }
}
