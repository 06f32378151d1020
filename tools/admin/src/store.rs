//! `vlab store`: manage stores and their data as a whole.

mod change;
mod check;
mod dump;
mod format;
mod line;
mod list;
mod replicas;
mod restore;
mod saved;
mod settings;
mod survey;

pub(crate) use list::{describe_stores, store_json};
pub(crate) use settings::Settings;
pub(crate) use survey::listed;
use vlab_console::connect::ClusterArgs;
use vlab_console::exit::{OrBadInput, Outcome};
use vlab_console::process;
use voldemort_proto::admin::Admin;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    cluster: ClusterArgs,
    /// Act on these nodes alone.
    #[arg(long, global = true, value_name = "ID", value_delimiter = ',')]
    node: Vec<u16>,
    /// Print one JSON object per line.
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the stores, and the nodes that have each.
    List,
    /// Add a store on every node.
    Add(change::AddArgs),
    /// Delete a store and its data on every node.
    Delete(change::DestroyArgs),
    /// Remove every key of a store on every node.
    Truncate(change::DestroyArgs),
    /// Print every key of a store as JSON Lines, merged over its replicas.
    Dump(dump::Args),
    /// Write a dump back, with its versions. It is safe to repeat.
    Restore(restore::Args),
    /// Compare the replicas of every key, and list those that differ.
    Check(check::Args),
}

pub fn run(args: Args) -> Outcome {
    process::block_on(async {
        let client = args.cluster.connect().await?;
        let mut admin = Admin::from(&client).with_timeout(args.cluster.timeout);
        if !args.node.is_empty() {
            admin = admin.only(&args.node).or_bad_input()?;
        }
        if !matches!(args.command, Command::List) {
            survey::refuse_rebalance(&admin).await?;
        }
        match args.command {
            Command::List => list::run(&admin, args.json).await,
            Command::Add(add) => change::add(&admin, &client.cluster(), add, args.json).await,
            Command::Delete(delete) => change::delete(&admin, delete, args.json).await,
            Command::Truncate(truncate) => change::truncate(&admin, truncate, args.json).await,
            Command::Dump(dump) => dump::run(&admin, dump).await,
            Command::Restore(restore) => restore::run(&client, &admin, restore, args.json).await,
            Command::Check(check) => check::run(&client, &admin, check, args.json).await,
        }
    })
}
