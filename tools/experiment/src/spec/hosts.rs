//! The hosts file: which host plays which role.

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::net::IpAddr;
use std::path::Path;

use encoding_rs_io::DecodeReaderBytes;
use passive_client::run::RunSpec;
use vlab_console::exit::{Failure, Outcome};

const LARGEST_FILE: u64 = 1 << 20;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Host {
    /// What ssh takes, or `local`.
    pub login: String,
    /// Where a monitor on it listens, and where the client hosts reach it. If the file gives none,
    /// the check of the hosts finds one.
    pub address: Option<String>,
}

impl Host {
    fn local() -> Self {
        Self { login: "local".to_owned(), address: None }
    }

    /// Whether it is this machine, without ssh.
    pub fn is_local(&self) -> bool {
        self.login == "local"
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Hosts {
    clients: Vec<Host>,
    monitors: Vec<Host>,
    detector: Host,
    /// False for `--hosts local`, which leaves the number of machines as it usually is.
    is_listed: bool,
}

impl Hosts {
    /// Reads the file at `path`. The word `local` stands for this machine in every role.
    pub fn read(path: &Path) -> Outcome<Self> {
        if path == Path::new("local") && !path.is_file() {
            return Ok(Self {
                is_listed: false,
                ..Self::parse("client local").map_err(Failure::failed)?
            });
        }
        let decode =
            |file: File| io::read_to_string(DecodeReaderBytes::new(file.take(LARGEST_FILE)));
        let path_text = path.display();
        let text = File::open(path).and_then(decode).map_err(|error| {
            Failure::bad_input(format_args!("cannot read the hosts file {path_text}: {error}"))
        })?;
        if text.len() as u64 >= LARGEST_FILE {
            return Err(Failure::bad_input(format_args!(
                "{path_text} is too large for a hosts file"
            )));
        }
        Self::parse(&text).map_err(|why| Failure::bad_input(format_args!("{path_text}, {why}")))
    }

    fn parse(text: &str) -> Result<Self, String> {
        let mut clients = Vec::new();
        let mut monitors = Vec::new();
        let mut detector = None;
        for (line, number) in text.lines().zip(1..) {
            let refuse = |why: &str| Err(format!("line {number}: {why}"));
            let words: Vec<_> =
                line.split('#').next().unwrap_or_default().split_whitespace().collect();
            let (role, login, address) = match words[..] {
                [] => continue,
                [role, login] => (role, login, None),
                [role, login, address] => (role, login, Some(address)),
                _ => return refuse("expected ROLE HOST [ADDRESS]"),
            };
            // ssh would take it for an option.
            if login.starts_with('-') {
                return refuse("a host's name cannot begin with a dash");
            }
            let ip = address.and_then(|it| it.trim_matches(['[', ']']).parse::<IpAddr>().ok());
            if ip.is_some_and(|ip| ip.is_unspecified()) {
                return refuse("nobody can dial that address; give one of the host's own, or none");
            }
            let host = Host { login: login.to_owned(), address: address.map(str::to_owned) };
            match role.to_lowercase().as_str() {
                "client" => clients.push(host),
                "monitor" => monitors.push(host),
                "detector" if detector.is_some() => return refuse("there is one detector only"),
                "detector" => detector = Some(host),
                _ => {
                    return refuse(&format!("the role is client, monitor or detector, not {role}"));
                }
            }
            if clients.len().max(monitors.len()) > RunSpec::MAX_ROLES as usize {
                return refuse(&format!("a role has at most {} hosts", RunSpec::MAX_ROLES));
            }
        }
        if clients.is_empty() {
            return Err("which names no client host".to_owned());
        }
        Ok(Self {
            clients,
            monitors,
            detector: detector.unwrap_or_else(Host::local),
            is_listed: true,
        })
    }

    /// A run's own servers listen on loopback, where no other host can reach them.
    pub fn check_can_reach(&self, is_on_cluster: bool) -> Outcome<()> {
        if is_on_cluster || self.all().all(Host::is_local) {
            return Ok(());
        }
        Err(Failure::bad_input("--hosts needs a cluster: --bootstrap or VLAB_BOOTSTRAP"))
    }

    /// One for each client host.
    pub fn usual_machines(&self) -> Option<u32> {
        self.is_listed.then_some(self.clients.len() as u32)
    }

    /// One for each monitor host.
    pub fn usual_monitors(&self) -> Option<u32> {
        (!self.monitors.is_empty()).then_some(self.monitors.len() as u32)
    }

    pub fn of_machine(&self, machine: u32) -> &Host {
        &self.clients[machine as usize % self.clients.len()]
    }

    pub fn of_monitor(&self, id: u32) -> &Host {
        let hosts = if self.monitors.is_empty() { &self.clients } else { &self.monitors };
        &hosts[id as usize % hosts.len()]
    }

    pub fn of_detector(&self) -> &Host {
        &self.detector
    }

    pub fn clients(&self) -> impl Iterator<Item = &Host> {
        self.clients.iter()
    }

    pub fn set_address(&mut self, host: &Host, address: &str) {
        for same in self.clients.iter_mut().chain(&mut self.monitors).filter(|it| *it == host) {
            same.address = Some(address.to_owned());
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &Host> {
        self.clients.iter().chain(&self.monitors).chain([&self.detector])
    }
}

/// As in `clients a b; monitors c; detector local`.
impl fmt::Display for Hosts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (role, hosts) in [("clients", &self.clients), ("monitors", &self.monitors)] {
            let logins: Vec<_> = hosts.iter().map(|host| host.login.as_str()).collect();
            if !logins.is_empty() {
                write!(f, "{role} {}; ", logins.join(" "))?;
            }
        }
        write!(f, "detector {}", self.detector.login)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_from_windows_reads_as_a_clean_one() {
        let clean = Hosts::parse("client a\nclient b\nmonitor me@c 10.0.0.3\n").unwrap();
        assert_eq!(clean.to_string(), "clients a b; monitors me@c; detector local");
        let text = "# Lab\r\n\r\nCLIENT\ta\r\n Client b # spare\r\nmonitor me@c 10.0.0.3";
        let utf16 = "\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(u16::to_le_bytes);
        for bytes in [format!("\u{feff}{text}").into_bytes(), utf16.collect()] {
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&file, bytes).unwrap();
            assert_eq!(Hosts::read(file.path()).unwrap(), clean);
        }
    }

    #[test]
    fn each_mistake_is_named_with_its_line() {
        let mistakes = [
            ("client a\nclinet b", "line 2: the role is"),
            ("client", "line 1: expected"),
            ("client a b c", "line 1: expected"),
            ("client -oProxyCommand=x", "dash"),
            ("client a\ndetector b\ndetector c", "line 3"),
            ("client a\nmonitor b 0.0.0.0", "line 2: nobody can dial"),
            ("monitor a", "no client host"),
        ];
        for (text, complaint) in mistakes {
            let error = Hosts::parse(text).unwrap_err();
            assert!(error.contains(complaint), "{text}: {error}");
        }
    }
}
