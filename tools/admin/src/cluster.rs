//! `vlab cluster`: describe a cluster, or write the configuration for one.

mod config;
mod info;

use vlab_console::exit::Outcome;
use vlab_console::process;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Show the nodes, whether and how fast each answers, and the stores.
    Info(info::Args),
    /// Write the files that Voldemort needs to start on a list of hosts.
    Config(config::Args),
}

pub fn run(args: Args) -> Outcome {
    match args.command {
        Command::Info(args) => process::block_on(info::run(args)),
        Command::Config(args) => config::run(args),
    }
}
