//! `vlab serve`, `vlab store` and `vlab cluster`, run as a user runs them.

mod cluster;
mod serve;
mod store;

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use serde_json::Value;
use voldemort_proto::env::Env;
use voldemort_proto::standin::StandIn;

fn command(words: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_vlab"));
    command.args(words.split_whitespace()).env_clear().stdin(Stdio::null());
    command
}

/// A command that has ended.
struct Ran {
    code: Option<i32>,
    out: String,
    err: String,
}

impl Ran {
    fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), out: text(output.stdout), err: text(output.stderr) }
    }

    #[track_caller]
    fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}{}", self.out, self.err);
        self
    }

    #[track_caller]
    fn says(self, text: &str) -> Self {
        assert!(self.err.contains(text), "{}", self.err);
        self
    }

    fn json(&self) -> Vec<Value> {
        self.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// One field of each JSON line.
    fn column(&self, field: &str) -> Vec<Value> {
        self.json().iter().map(|line| line[field].clone()).collect()
    }
}

fn vlab(words: &str) -> Ran {
    Ran::of(&mut command(words))
}

/// Three stand-in nodes in the test's own process, where it can look at them.
struct Lab {
    standin: StandIn,
    runtime: tokio::runtime::Runtime,
}

impl Lab {
    fn start() -> Self {
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        let runtime = builder.worker_threads(1).enable_all().build().unwrap();
        Self { standin: runtime.block_on(StandIn::start(&Env::real(), 3)).unwrap(), runtime }
    }

    fn vlab(&self, words: &str) -> Ran {
        vlab(&format!("{words} --bootstrap tcp://{}", self.standin.bootstrap()[0]))
    }

    fn stop(&mut self, node: u16) {
        self.runtime.block_on(self.standin.stop_node(node));
    }

    fn restart(&mut self, node: u16) {
        self.runtime.block_on(self.standin.restart_node(node)).unwrap();
    }
}

/// A `vlab serve` that has printed its ready line.
struct Serving {
    child: Child,
    ready: Value,
}

impl Serving {
    fn start(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut line).unwrap();
        Self { child, ready: serde_json::from_str(&line).unwrap() }
    }

    fn vlab(&self, words: &str) -> Ran {
        vlab(&format!("{words} --bootstrap {}", self.ready["bootstrap"].as_str().unwrap()))
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
