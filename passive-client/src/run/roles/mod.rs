//! The roles of a run, and how they find and follow one another through the store.

mod command;
mod follower;
mod presence;
mod roster;
mod sidecars;

use std::fmt;

use serde::{Deserialize, Serialize};

pub use command::{Command, Ending, Phase, Termination};
pub use follower::{Clock, Follower};
pub use presence::{Presence, Report, Status};
pub use roster::{Attendance, Census, Roster, Stage};
pub use sidecars::{Links, MonitorReport, ProxyReport, Relay};

use super::{Run, RunError};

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

impl Run {
    /// The clients, proxies and monitors without which the run does not start.
    pub fn needed_roles(&self) -> Vec<Role> {
        let settings = self.settings();
        let proxies = if settings.proxied { settings.machines } else { 0 };
        let clients = (0..settings.clients).map(Role::Client);
        let monitors = (0..settings.monitor_count()).map(Role::Monitor);
        clients.chain((0..proxies).map(Role::Proxy)).chain(monitors).collect()
    }

    pub(super) fn every_role(&self) -> Vec<Role> {
        [self.needed_roles(), vec![Role::Detector, Role::Owner]].concat()
    }

    pub(super) fn expect_role(&self, role: Role) -> Result<(), RunError> {
        let settings = self.settings();
        let range = match role {
            _ if self.every_role().contains(&role) => return Ok(()),
            Role::Proxy(_) if !settings.proxied => "it adds no delay".to_owned(),
            Role::Monitor(_) if !settings.mode.is_monitored() => {
                format!("mode {} has no monitors", settings.mode)
            }
            Role::Proxy(_) => format!("its machines are 0 to {}", settings.machines - 1),
            Role::Monitor(_) => format!("its monitors are 0 to {}", settings.monitors - 1),
            _ => format!("its clients are 0 to {}", settings.clients - 1),
        };
        Err(RunError::NoSuchRole { role, range })
    }
}
