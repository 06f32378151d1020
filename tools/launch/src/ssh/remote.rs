//! One role's process: its log, and its end.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use indicatif::MultiProgress;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;
use vlab_console::exit::Exit;
use vlab_console::output;
use vlab_experiment::spec::Host;

use super::command::{LOGGED_IN, SSH_FAILED};

/// How long a role has to leave once it is dismissed.
const GRACE: Duration = Duration::from_secs(20);
const POLL: Duration = Duration::from_millis(20);

/// The role stops when its standard input ends, as it does if this process dies or ssh drops.
pub struct Remote {
    child: Child,
    logged_in: oneshot::Receiver<()>,
    last_line: oneshot::Receiver<String>,
}

pub struct Ended {
    status: ExitStatus,
    last_line: String,
}

impl Remote {
    /// All that it prints goes to `log`, and its warnings and errors to the screen under `label`.
    pub fn start(
        mut command: Command,
        log: &Path,
        label: String,
        screen: MultiProgress,
    ) -> io::Result<Self> {
        log.parent().into_iter().try_for_each(fs::create_dir_all)?;
        let mut log = File::create(log)?;
        let (printed, print) = io::pipe()?;
        let child =
            command.stdin(Stdio::piped()).stdout(print.try_clone()?).stderr(print).spawn()?;
        let (has_logged_in, logged_in) = oneshot::channel();
        let (has_ended, last_line) = oneshot::channel();
        std::thread::spawn(move || {
            let mut has_logged_in = Some(has_logged_in);
            let mut last = String::new();
            for bytes in BufReader::new(printed).split(b'\n').map_while(Result::ok) {
                let line = String::from_utf8_lossy(&bytes).trim().to_owned();
                if has_logged_in.take_if(|_| line.ends_with(LOGGED_IN)).is_some() {
                    continue;
                }
                // A full disk must not stop the role; writing the result will report it.
                let _ = writeln!(log, "{line}");
                if line.starts_with("WARN") || line.starts_with("error") {
                    screen.suspend(|| output::note(format_args!("{label}: {line}")));
                }
                last = line;
            }
            let _ = has_ended.send(last);
        });
        Ok(Self { child, logged_in, last_line })
    }

    /// Returns once ssh has logged in, or has failed to.
    pub async fn logged_in(&mut self) {
        let _ = (&mut self.logged_in).await;
    }

    pub async fn wait(mut self, dismiss: &CancellationToken) -> io::Result<Ended> {
        if dismiss.run_until_cancelled(self.exit()).await.is_none() {
            self.child.stdin.take();
            if tokio::time::timeout(GRACE, self.exit()).await.is_err() {
                self.child.kill()?;
            }
        }
        let status = self.exit().await?;
        // An ssh that shares its connection may leave a helper behind, which holds the pipe open.
        let last_line = tokio::time::timeout(Duration::from_secs(1), &mut self.last_line).await;
        Ok(Ended { status, last_line: last_line.ok().and_then(Result::ok).unwrap_or_default() })
    }

    async fn exit(&mut self) -> io::Result<ExitStatus> {
        loop {
            match self.child.try_wait()? {
                Some(status) => return Ok(status),
                None => tokio::time::sleep(POLL).await,
            }
        }
    }
}

impl Ended {
    pub fn is(&self, exit: Exit) -> bool {
        self.status.code() == Some(exit as i32)
    }

    pub fn failure_on(&self, host: &Host) -> String {
        let login = &host.login;
        match self.last_line.strip_prefix("error: ") {
            Some(error) => format!("on {login}: {error}"),
            // ssh exits like this, too, when the command that it ran is killed.
            None if self.status.code() == Some(SSH_FAILED) => {
                format!("on {login}: the ssh connection failed, or the role was killed")
            }
            None => format!("on {login}: it ended with {}", self.status),
        }
    }
}
