//! The parts that processes play in a run.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::RunSpec;

/// A part that one process plays in a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Role {
    /// Fires the rules of one share of the nodes.
    Client(u32),
    /// Delays the program traffic of this machine.
    Proxy(u32),
    /// Watches one shard of the cut edges.
    Monitor(u32),
    /// Starts the clock and detects termination.
    Detector,
    /// Has loaded the run and means to collect and clean it.
    Owner,
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Client(id) => write!(f, "client {id}"),
            Self::Proxy(machine) => write!(f, "proxy {machine}"),
            Self::Monitor(id) => write!(f, "monitor {id}"),
            Self::Detector => f.write_str("the detector"),
            Self::Owner => f.write_str("the owner"),
        }
    }
}

impl RunSpec {
    /// The clients, proxies and monitors without which the run does not start.
    pub fn needed_roles(&self) -> Vec<Role> {
        let proxies = (0..if self.proxied { self.machines } else { 0 }).map(Role::Proxy);
        let monitors = (0..self.monitor_count()).map(Role::Monitor);
        (0..self.clients).map(Role::Client).chain(proxies).chain(monitors).collect()
    }

    pub(crate) fn every_role(&self) -> Vec<Role> {
        [self.needed_roles(), vec![Role::Detector, Role::Owner]].concat()
    }
}
