//! The command line: one module for each command.

mod bench;
mod cluster;
mod connect;
mod graph;
mod kv;
mod serve;
mod store;

use clap::{Parser, Subcommand};

use crate::exit::Outcome;

/// A lab for self-stabilizing graph programs on Project Voldemort.
#[derive(Parser)]
#[command(name = "vlab", version)]
pub struct Cli {
    /// Log details to standard error.
    #[arg(long, short, global = true)]
    pub verbose: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Inspect, generate and partition graphs.
    Graph(graph::Args),
    /// Start stand-in Voldemort nodes, in memory.
    Serve(serve::Args),
    /// Read and write keys.
    Kv(kv::Args),
    /// List, add, delete, truncate and dump stores.
    Store(store::Args),
    /// Describe a cluster, or write the configuration for one.
    Cluster(cluster::Args),
    /// Measure a cluster's request rate and latency.
    Bench(bench::Args),
}

impl Cli {
    pub fn run(self) -> Outcome {
        match self.command {
            Command::Graph(args) => graph::run(args),
            Command::Serve(args) => serve::run(args),
            Command::Kv(args) => kv::run(args),
            Command::Store(args) => store::run(args),
            Command::Cluster(args) => cluster::run(args),
            Command::Bench(args) => bench::run(args),
        }
    }
}
