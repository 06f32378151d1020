//! The processes of a run, besides its owner and its detector.

use std::fmt;

use passive_client::run::{Role, Run};
use vlab_experiment::spec::faults::Target;

use super::RunClock;

/// The roles that one process plays, and that crash together.
#[derive(Clone, Debug)]
pub enum Process {
    Clients { machine: u32, ids: Vec<u32> },
    Proxy(u32),
    Monitor(u32),
}

impl Process {
    pub fn all_of(run: &Run, clock: &RunClock) -> Vec<Self> {
        let spec = run.settings();
        let proxies_and_monitors =
            run.settings().needed_roles().into_iter().filter_map(|role| match role {
                Role::Proxy(machine) => Some(Self::Proxy(machine)),
                Role::Monitor(id) => Some(Self::Monitor(id)),
                _ => None,
            });
        let clients = (0..spec.machines)
            .flat_map(|machine| Self::for_clients(machine, spec.clients_on(machine), clock));
        proxies_and_monitors.chain(clients).collect()
    }

    /// One for each client that is to crash by itself, and one for the rest.
    pub fn for_clients(machine: u32, ids: Vec<u32>, clock: &RunClock) -> Vec<Self> {
        let is_spared = |&id: &u32| clock.outages(&[Target::Client(id)]).is_empty();
        let (spared, alone): (Vec<_>, Vec<_>) = ids.into_iter().partition(is_spared);
        let groups = alone.into_iter().map(|id| vec![id]).chain([spared]);
        groups.filter(|ids| !ids.is_empty()).map(|ids| Self::Clients { machine, ids }).collect()
    }

    pub fn machine(&self) -> Option<u32> {
        match *self {
            Self::Clients { machine, .. } | Self::Proxy(machine) => Some(machine),
            Self::Monitor(_) => None,
        }
    }

    /// What a fault can call it.
    pub fn targets(&self) -> Vec<Target> {
        let own = match self {
            Self::Clients { ids, .. } => ids.iter().copied().map(Target::Client).collect(),
            Self::Proxy(machine) => vec![Target::Proxy(*machine)],
            Self::Monitor(id) => vec![Target::Monitor(*id)],
        };
        own.into_iter().chain(self.machine().map(Target::Machine)).collect()
    }
}

impl fmt::Display for Process {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Clients { ids, .. } if ids.len() == 1 => write!(f, "client {}", ids[0]),
            Self::Clients { machine, .. } => write!(f, "clients of machine {machine}"),
            Self::Proxy(machine) => write!(f, "proxy {machine}"),
            Self::Monitor(id) => write!(f, "monitor {id}"),
        }
    }
}
