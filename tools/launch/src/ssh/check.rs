//! What is asked of the hosts before they start a role: their release, and their routes.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, BufRead, BufReader, PipeReader};
use std::process::{Child, Stdio};

use vlab_console::cluster::ClusterAccess;
use vlab_console::exit::{Failure, Outcome};
use vlab_experiment::release;
use vlab_experiment::spec::{Host, Hosts};
use voldemort_proto::env::Address;

use super::command::{LOGGED_IN, LOGINS_AT_ONCE, SSH_FAILED, vlab_on};
use super::reach::Reached;

/// Fails with each host that cannot reach a server or one of the first `monitors`. Otherwise
/// returns the hosts with an address for each of those monitors.
pub fn check_routes(hosts: &Hosts, cluster: &ClusterAccess, monitors: u32) -> Outcome<Hosts> {
    let mut checked = hosts.clone();
    if hosts.all().all(Host::is_local) {
        return Ok(checked);
    }
    let step = ["status", "--routes"].map(String::from);
    let reach = |flags: Vec<String>| [&step[..], &flags, &cluster.flags].concat();

    let monitor_hosts: BTreeSet<&Host> = (0..monitors).map(|id| hosts.of_monitor(id)).collect();
    let listen = |host: &Host| match &host.address {
        Some(address) => reach(vec![format!("--listen={address}")]),
        None => reach(vec!["--listen".to_owned()]),
    };
    let listeners = ask(monitor_hosts, listen, read_reached)?;
    let offered = listeners.iter().flat_map(|answer| &answer.said.listening);
    let dial = reach(offered.map(|address| format!("--dial={address}")).collect());
    let diallers = ask(by_login(hosts.clients()), |_| dial.clone(), read_reached)?;
    ask([hosts.of_detector()], |_| reach(Vec::new()), read_reached)?;

    for Answer { host, said, .. } in &listeners {
        let address = reached_by_all(host, &said.listening, &diallers)?;
        checked.set_address(host, address.host());
    }
    Ok(checked)
}

/// Fails with each host that is down, or that has another release of `vlab`.
pub fn check_hosts(hosts: &Hosts) -> Outcome<()> {
    let ours = format!("vlab {}", release::description());
    let remote = by_login(hosts.all().filter(|host| !host.is_local()));
    let read = |line: &str| line.starts_with("vlab ").then(|| line.to_owned());
    let answers = ask(remote, |_| vec!["--version".to_owned()], read)?;
    let others = answers.iter().filter(|answer| answer.said != ours);
    let problems = others.map(|Answer { host, said, .. }| {
        let login = &host.login;
        format!("on {login}: it has {said}, and this is {ours}; install the same release there")
    });
    fail_with(problems.collect())
}

/// The first of the addresses at which `monitor` listens that every client host has reached.
fn reached_by_all(
    monitor: &Host,
    addresses: &[String],
    clients: &[Answer<Reached>],
) -> Outcome<Address> {
    let mut problems = Vec::new();
    for address in addresses {
        let mut failures = clients
            .iter()
            .filter_map(|client| Some((&client.host.login, client.said.unreached.get(address)?)));
        let Some((client, why)) = failures.next() else {
            return address.parse().map_err(Failure::failed);
        };
        problems.push(format!("{client} cannot reach it at {address} ({why})"));
    }
    let login = &monitor.login;
    Err(Failure::failed(format_args!(
        "a monitor is to run on {login}, but {}; open that route, or name another address of that \
         host in the hosts file: monitor {login} ADDRESS",
        problems.join(", and ")
    )))
}

fn by_login<'a>(hosts: impl Iterator<Item = &'a Host>) -> impl Iterator<Item = &'a Host> {
    hosts.map(|host| (&host.login, host)).collect::<BTreeMap<_, _>>().into_values()
}

fn read_reached(line: &str) -> Option<Reached> {
    serde_json::from_str(line).ok()
}

fn fail_with(problems: Vec<String>) -> Outcome<()> {
    if problems.is_empty() { Ok(()) } else { Err(Failure::failed(problems.join("\n"))) }
}

/// What a host said. Its command lives for as long as this does.
struct Answer<'a, T> {
    host: &'a Host,
    said: T,
    _question: Question,
}

/// Runs `vlab` on each host, until it prints a line that `read` understands.
fn ask<'a, T>(
    hosts: impl IntoIterator<Item = &'a Host>,
    arguments: impl Fn(&Host) -> Vec<String>,
    read: impl Fn(&str) -> Option<T>,
) -> Outcome<Vec<Answer<'a, T>>> {
    let mut answers = Vec::new();
    let mut problems = Vec::new();
    for batch in Vec::from_iter(hosts).chunks(LOGINS_AT_ONCE) {
        let questions: Outcome<Vec<Question>> =
            batch.iter().map(|host| Question::put(host, &arguments(host))).collect();
        for (&host, mut question) in batch.iter().zip(questions?) {
            match question.answer(&read) {
                Ok(said) => answers.push(Answer { host, said, _question: question }),
                Err(why) => problems.push(format!("on {}: {why}", host.login)),
            }
        }
    }
    fail_with(problems).map(|()| answers)
}

struct Question {
    child: Child,
    printed: BufReader<PipeReader>,
}

impl Question {
    fn put(host: &Host, arguments: &[String]) -> Outcome<Self> {
        let mut command = vlab_on(host, arguments)?;
        let (printed, print) = io::pipe()?;
        let child = command.stdin(Stdio::piped()).stdout(print.try_clone()?).stderr(print).spawn();
        let program = command.get_program().display();
        let child = child
            .map_err(|error| Failure::failed(format_args!("cannot run {program}: {error}")))?;
        Ok(Self { child, printed: BufReader::new(printed) })
    }

    fn answer<T>(&mut self, read: impl Fn(&str) -> Option<T>) -> Result<T, String> {
        let mut has_logged_in = false;
        let mut last = String::new();
        for bytes in (&mut self.printed).split(b'\n').map_while(Result::ok) {
            let line = String::from_utf8_lossy(&bytes).trim().to_owned();
            if has_logged_in && let Some(said) = read(&line) {
                return Ok(said);
            }
            if line.ends_with(LOGGED_IN) {
                has_logged_in = true;
            } else if !line.is_empty() {
                last = line;
            }
        }
        let code = self.child.wait().ok().and_then(|status| status.code());
        Err(match last.strip_prefix("error: ") {
            _ if code == Some(SSH_FAILED) => format!("the ssh connection failed ({last})"),
            Some(error) => error.to_owned(),
            None => {
                format!("vlab does not start ({last}); install it, or give its path in VLAB_REMOTE")
            }
        })
    }
}

impl Drop for Question {
    /// Waiting closes the command's input, which ends it.
    fn drop(&mut self) {
        let _ = self.child.wait();
    }
}
