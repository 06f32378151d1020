//! The `vlab` command as a library.

mod commands;
mod exit;
mod graph;
mod output;
mod process;

use std::process::ExitCode;

use clap::Parser;

/// Parses the command line and runs it.
pub fn main() -> ExitCode {
    let cli = commands::Cli::parse();
    process::prepare(cli.verbose);
    exit::report(cli.run())
}
