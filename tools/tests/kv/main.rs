//! `vlab kv`, `vlab bench` and `vlab staleness`, run as a user runs them.

mod bench;
mod shell;
mod staleness;

use std::io::{Seek, Write};
use std::process::{Command, Output};

use serde_json::Value;
use tokio::runtime::Runtime;
use voldemort_proto::env::Env;
use voldemort_proto::standin::{Options, StandIn};

/// Stand-in nodes on a thread of the test's own process.
struct Nodes {
    standin: StandIn,
    runtime: Runtime,
}

impl Nodes {
    fn new() -> Self {
        Self::with(Options::new(3))
    }

    fn with(options: Options) -> Self {
        let runtime = Runtime::new().unwrap();
        Self {
            standin: runtime.block_on(StandIn::start_with(&Env::real(), options)).unwrap(),
            runtime,
        }
    }

    fn stop(&mut self, node: u16) {
        self.runtime.block_on(self.standin.stop_node(node));
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_vlab"));
        command.env_clear().env("PATH", "/usr/bin:/bin").args(arguments);
        command.env("VLAB_BOOTSTRAP", format!("tcp://{}", self.standin.bootstrap()[0]));
        command
    }

    fn piping(&self, input: &[u8], arguments: &[&str]) -> Output {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(input).and_then(|()| file.rewind()).unwrap();
        self.command(arguments).stdin(file).output().unwrap()
    }

    /// The standard output of a command that must succeed.
    #[track_caller]
    fn text(&self, arguments: &[&str]) -> String {
        let output = self.piping(b"", arguments);
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    #[track_caller]
    fn json(&self, arguments: &[&str]) -> Vec<Value> {
        json_lines(self.text(&[arguments, &["--json"]].concat()).as_bytes())
    }

    /// Checks that a command prints nothing, exits with `code` and mentions all of `reasons`.
    #[track_caller]
    fn fails(&self, arguments: &[&str], code: i32, reasons: &[&str]) {
        let output = self.piping(b"", arguments);
        let error = String::from_utf8_lossy(&output.stderr);
        assert_eq!((output.status.code(), output.stdout.len()), (Some(code), 0), "{error}");
        assert!(reasons.iter().all(|reason| error.contains(reason)), "{error}");
    }
}

fn json_lines(bytes: &[u8]) -> Vec<Value> {
    str::from_utf8(bytes).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
