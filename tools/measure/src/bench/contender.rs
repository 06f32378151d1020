//! A contender's process, and the lines that drive it.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::Context;
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::sync::mpsc;
use tokio::time::timeout;
use vlab_console::exit::{Failure, Outcome};

use super::report::Window;
use super::workload::{Operation, name_of};

/// How long after its window a contender may take to report.
const GRACE: Duration = Duration::from_secs(60);
/// How long it may take to exit once its input has closed.
const FAREWELL: Duration = Duration::from_secs(3);

pub struct Contender {
    name: String,
    child: Child,
    lines: mpsc::Receiver<String>,
}

impl Contender {
    pub fn start(name: String, mut command: Command) -> Outcome<Self> {
        // A group of its own, so that whatever the shell starts can be stopped with it.
        command.process_group(0);
        let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut child = child.with_context(|| format!("cannot start the contender {name}"))?;
        let output = BufReader::new(child.stdout.take().context("the contender has no output")?);
        let (sender, lines) = mpsc::channel(1);
        std::thread::spawn(move || {
            output.lines().map_while(Result::ok).try_for_each(|line| sender.blocking_send(line))
        });
        Ok(Self { name, child, lines })
    }

    /// Waits until it has written its keys.
    pub async fn ready(&mut self) -> Outcome<()> {
        while self.line().await?.trim() != "ready" {}
        Ok(())
    }

    pub async fn window(&mut self, operation: Operation, length: Duration) -> Outcome<Window> {
        let order = format!("{} {}\n", name_of(&operation), length.as_millis().max(1));
        // If it has gone, reading says so.
        let _ = self.child.stdin.as_mut().map(|input| input.write_all(order.as_bytes()));
        let report = async {
            loop {
                let line = self.line().await?;
                if line.starts_with('{') {
                    return Outcome::Ok(line);
                }
            }
        };
        let line = timeout(length.saturating_add(GRACE), report).await;
        let line = line.map_err(|_| self.failure("did not report on its window"))??;
        let window: Window = serde_json::from_str(&line)
            .map_err(|error| self.failure(&format!("reported {line:?}: {error}")))?;
        if window.ops == 0 && window.errors == 0 || window.seconds <= 0.0 {
            return Err(self.failure("completed nothing in a window"));
        }
        Ok(window)
    }

    /// Ends the process.
    pub async fn finish(mut self) {
        drop(self.child.stdin.take());
        // After that, it is killed.
        let _ = timeout(FAREWELL, async { while self.lines.recv().await.is_some() {} }).await;
    }

    async fn line(&mut self) -> Outcome<String> {
        self.lines.recv().await.ok_or_else(|| self.failure("ended early"))
    }

    fn failure(&self, what: &str) -> Failure {
        Failure::failed(format_args!("the contender {} {what}", self.name))
    }
}

impl Drop for Contender {
    fn drop(&mut self) {
        // Both fail only if it has already gone.
        let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
        let _ = self.child.wait();
    }
}
