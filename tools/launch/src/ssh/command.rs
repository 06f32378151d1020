//! The command that runs `vlab` on a host.

use std::env;
use std::os::unix::process::CommandExt;
use std::process::Command;

use vlab_console::exit::{Failure, Outcome};
use vlab_console::output::shell_word;
use vlab_console::process::STOP_AT_END_OF_INPUT;
use vlab_experiment::spec::Host;

/// By default sshd starts to drop connections when ten are logging in at once.
pub const LOGINS_AT_ONCE: usize = 8;
/// The first line that a remote command prints. A login may print anything before it, even
/// on the same line.
pub const LOGGED_IN: &str = "vlab: logged in";
/// What ssh exits with when it fails by itself.
pub const SSH_FAILED: i32 = 255;

/// A host that drops off the network is given up after three of these probes.
const SSH_OPTIONS: [&str; 7] =
    ["-T", "-o", "BatchMode=yes", "-o", "ConnectTimeout=10", "-o", "ServerAliveInterval=5"];

pub fn vlab_on(host: &Host, arguments: &[String]) -> Outcome<Command> {
    let (mut command, vlab) = if host.is_local() {
        let mut shell = Command::new("sh");
        shell.arg("-c");
        (shell, env::current_exe()?.to_string_lossy().into_owned())
    } else {
        let words = shlex::split(&variable("VLAB_SSH", "ssh")).unwrap_or_default();
        let (program, options) = words.split_first().ok_or_else(|| {
            Failure::bad_input("VLAB_SSH must be a command, such as `ssh -F lab.config`")
        })?;
        let mut ssh = Command::new(program);
        ssh.args(options).args(SSH_OPTIONS).arg(&host.login);
        (ssh, variable("VLAB_REMOTE", "vlab"))
    };
    // ssh hands one string to the login's shell.
    let words: Vec<_> = arguments.iter().map(|word| shell_word(word)).collect();
    let line = format!("{} {}", path_word(&vlab), words.join(" "));
    command.arg(format!("echo {LOGGED_IN}; exec env {STOP_AT_END_OF_INPUT}=1 {line}"));
    // In a group of its own, it does not hear Ctrl-C before the run has been stopped.
    command.process_group(0);
    Ok(command)
}

fn variable(name: &str, default: &str) -> String {
    env::var(name).ok().filter(|value| !value.is_empty()).unwrap_or_else(|| default.to_owned())
}

/// Quoted for the host's shell, which is left to expand a leading `~` or `~user`.
fn path_word(path: &str) -> String {
    let is_home = |first: &str| {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
        first.strip_prefix('~').is_some_and(|user| user.chars().all(is_plain))
    };
    match path.split_once('/') {
        Some((home, rest)) if is_home(home) => format!("{home}/{}", shell_word(rest)),
        _ => shell_word(path).to_string(),
    }
}
