//! The `vlab` command as a library, for a binary that brings programs of its own.
//!
//! ```no_run
//! fn main() -> std::process::ExitCode {
//!     // Add yours with `Registry::standard().with("name", YourProgram)`.
//!     vlab::main(vlab::Registry::standard())
//! }
//! ```

mod commands;

use std::process::ExitCode;

use clap::Parser;
pub use passive_client::{
    Answer, Dice, Graph, Instance, NodeId, Param, Place, Program, ProgramError, Registry, View,
};
use vlab_console::{exit, process};
use vlab_experiment::release;

/// Parses the command line and runs it, with the programs in `registry`.
pub fn main(registry: Registry) -> ExitCode {
    if let Some(commit) = option_env!("VLAB_COMMIT") {
        release::set_commit(commit);
    }
    let cli = commands::Cli::parse();
    process::prepare(cli.verbose);
    exit::report(cli.run(&registry))
}
