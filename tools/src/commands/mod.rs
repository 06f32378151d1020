//! The command line: one module for each command.

#[cfg(test)]
mod flag_reference;
mod graph;
mod program;
mod report;
mod rerun;
mod run;
mod steps;
mod trace;

use clap::{CommandFactory, Parser, Subcommand};
use passive_client::Registry;
use vlab_admin::{cluster, kv, serve, store};
use vlab_console::exit::{Exit, Outcome};
use vlab_measure::{bench, calibrate, staleness};

/// A lab for self-stabilizing graph programs on Project Voldemort.
#[derive(Parser)]
#[command(name = "vlab", version, long_version = vlab_experiment::release::description())]
pub struct Cli {
    /// Log details to standard error.
    #[arg(long, short, global = true)]
    pub verbose: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a program on a graph, detect termination and check the answer.
    Run(Box<run::Args>),
    /// Repeat a result from its folder, and in virtual time compare every figure.
    Rerun(rerun::Args),
    /// Draw tables and figures from the results under a folder.
    Report(report::Args),
    /// Show the moves of a run that was made with --trace.
    Trace(trace::Args),
    /// Check a program, find its worst case, list the programs, or print a script of the library.
    Program(program::Args),
    /// Write a run into the store, and print its id.
    Load(Box<steps::load::Args>),
    /// Delay the traffic to a cluster or to any TCP service.
    Proxy(Box<steps::proxy::Args>),
    /// Watch a run's critical sections, in the rollback modes.
    Monitor(steps::monitor::Args),
    /// Start one machine's clients, or one client, of a run.
    Client(steps::client::Args),
    /// Wait for a run's roles, start its clock, detect termination and stop them all.
    Detect(steps::RunArgs),
    /// Show the runs in the store, who is there and who is missing.
    Status(steps::status::Args),
    /// End a run, and wait for its roles to exit.
    Stop(steps::stop::Args),
    /// Check a run's answer and write its result folder.
    Collect(steps::collect::Args),
    /// Remove a run from the store, or find the abandoned ones.
    Clean(steps::clean::Args),
    /// Inspect, generate and partition graphs.
    Graph(graph::Args),
    /// Start stand-in Voldemort nodes, in memory.
    Serve(serve::Args),
    /// Read and write keys.
    Kv(kv::Args),
    /// List, add, delete, truncate, dump, restore and check stores.
    Store(store::Args),
    /// Describe a cluster, or write the configuration for one.
    Cluster(cluster::Args),
    /// Measure a cluster's request rate and latency.
    Bench(bench::Args),
    /// Measure how stale reads are, and what reads and writes take, for each quorum.
    Staleness(Box<staleness::Args>),
    /// Measure a cluster, and print the flags that model it in virtual time.
    Calibrate(calibrate::Args),
    /// Print a shell's completion script.
    Completions { shell: clap_complete::Shell },
}

impl Cli {
    pub fn run(self, registry: &Registry) -> Outcome {
        match self.command {
            Command::Run(args) => run::run(*args, registry),
            Command::Rerun(args) => rerun::run(args, registry),
            Command::Report(args) => report::run(args),
            Command::Trace(args) => trace::run(&args, registry),
            Command::Program(args) => program::run(args, registry),
            Command::Load(args) => steps::load::run(*args, registry),
            Command::Proxy(args) => steps::proxy::run(*args, registry),
            Command::Monitor(args) => steps::monitor::run(args, registry),
            Command::Client(args) => steps::client::run(args, registry),
            Command::Detect(args) => steps::detect::run(args, registry),
            Command::Status(args) => steps::status::run(args),
            Command::Stop(args) => steps::stop::run(args),
            Command::Collect(args) => steps::collect::run(args, registry),
            Command::Clean(args) => steps::clean::run(args),
            Command::Graph(args) => graph::run(args),
            Command::Serve(args) => serve::run(args),
            Command::Kv(args) => kv::run(args),
            Command::Store(args) => store::run(args),
            Command::Cluster(args) => cluster::run(args),
            Command::Bench(args) => bench::run(args),
            Command::Staleness(args) => staleness::run(*args),
            Command::Calibrate(args) => calibrate::run(args),
            Command::Completions { shell } => print_completions(shell),
        }
    }
}

fn print_completions(shell: clap_complete::Shell) -> Outcome {
    // clap_complete panics on a failed write, so it gets a buffer.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "vlab", &mut script);
    vlab_console::output::stream(|out| out.write_all(&script))?;
    Ok(Exit::Done)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_flags_clash() {
        Cli::command().debug_assert();
    }

    #[test]
    fn every_command_has_both_flags_for_help() {
        let mut waiting = vec![(vec!["vlab".to_owned()], Cli::command())];
        while let Some((words, command)) = waiting.pop() {
            for flag in ["-h", "--help"] {
                let line = words.iter().map(String::as_str).chain([flag]);
                let kind = Cli::try_parse_from(line).err().map(|error| error.kind());
                assert_eq!(kind, Some(clap::error::ErrorKind::DisplayHelp), "{words:?} {flag}");
            }
            for inner in command.get_subcommands() {
                let words = [&words[..], &[inner.get_name().to_owned()]].concat();
                waiting.push((words, inner.clone()));
            }
        }
    }
}
