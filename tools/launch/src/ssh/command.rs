//! The command that runs `vlab` on a host, and the check that it is this very release.

use std::collections::BTreeMap;
use std::env;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use vlab_console::exit::{Failure, Outcome};
use vlab_console::output::shell_word;
use vlab_console::process::STOP_AT_END_OF_INPUT;
use vlab_experiment::release;
use vlab_experiment::spec::{Host, Hosts};

use super::LOGINS_AT_ONCE;

/// The first line that a remote command prints. A login may print others before it.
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
    let words: Vec<_> = [&vlab].into_iter().chain(arguments).map(|word| shell_word(word)).collect();
    command.arg(format!("echo {LOGGED_IN}; exec env {STOP_AT_END_OF_INPUT}=1 {}", words.join(" ")));
    // In a group of its own, it does not hear Ctrl-C before the run has been stopped.
    command.process_group(0);
    Ok(command)
}

fn variable(name: &str, default: &str) -> String {
    env::var(name).ok().filter(|value| !value.is_empty()).unwrap_or_else(|| default.to_owned())
}

/// Fails with each host that cannot be reached, or that has another release of `vlab`.
pub fn check_hosts(hosts: &Hosts) -> Outcome<()> {
    let by_login: BTreeMap<_, _> = hosts.all().map(|host| (&host.login, host)).collect();
    let remote: Vec<_> = by_login.into_values().filter(|host| !host.is_local()).collect();
    let mut problems = Vec::new();
    for batch in remote.chunks(LOGINS_AT_ONCE) {
        let mut asked = Vec::new();
        for host in batch {
            let mut command = vlab_on(host, &["--version".to_owned()])?;
            let child =
                command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
            let program = command.get_program().display();
            asked.push(
                child.map_err(|error| {
                    Failure::failed(format_args!("cannot run {program}: {error}"))
                })?,
            );
        }
        for (host, child) in batch.iter().zip(asked) {
            let problem = problem_in(&child.wait_with_output()?);
            problems.extend(problem.map(|problem| format!("on {}: {problem}", host.login)));
        }
    }
    if problems.is_empty() { Ok(()) } else { Err(Failure::failed(problems.join("\n"))) }
}

fn problem_in(answer: &std::process::Output) -> Option<String> {
    let last_line =
        |bytes| String::from_utf8_lossy(bytes).trim().lines().last().unwrap_or_default().to_owned();
    let theirs = last_line(&answer.stdout);
    let complaint = last_line(&answer.stderr);
    let ours = format!("vlab {}", release::description());
    match answer.status.code() {
        Some(0) if theirs == ours => None,
        Some(0) => {
            Some(format!("it has {theirs}, and this is {ours}; install the same release there"))
        }
        Some(SSH_FAILED) => Some(format!("the ssh connection failed ({complaint})")),
        _ => Some(format!(
            "vlab does not start ({complaint}); install it, or give its path in VLAB_REMOTE"
        )),
    }
}
