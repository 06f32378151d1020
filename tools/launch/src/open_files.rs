//! Refusing a run that would stall for want of file descriptors.

use rustix::process::{Resource, getrlimit};
use vlab_console::exit::{Failure, Outcome};
use vlab_experiment::spec::{Backend, Experiment};

/// Standard streams, runtimes and result files.
const BASE: u64 = 64;
/// Connections to each server while a run is loaded.
const LOADING: u64 = 32;

/// The descriptors that a run's parts hold, over all machines.
pub struct OpenFiles {
    machines: u64,
    clients: u64,
    proxies: u64,
    monitors: u64,
    servers: u64,
}

impl OpenFiles {
    pub fn of(Experiment { run, setup }: &Experiment) -> Self {
        let machines = u64::from(run.machines);
        let clients = u64::from(run.clients);
        let servers = setup.servers as u64;
        let monitors = u64::from(run.monitor_count());
        let own_nodes = setup.nodes.div_ceil(run.clients as usize);
        let for_program = clients * servers * run.connections_to_each_server(own_nodes) as u64;
        let for_control = (LOADING + clients) * servers;
        let delayed = for_program + clients * monitors;
        let for_listening = machines * (8 + 4 * servers + monitors);
        Self {
            machines,
            clients: delayed + for_control,
            proxies: if run.proxied { 2 * delayed + for_listening } else { 0 },
            monitors: monitors * (clients + 4 * servers),
            servers: for_program + for_control,
        }
    }

    /// For the process that makes the run, and plays every role unless it has hosts.
    pub fn check_for_owner(spec: &Experiment) -> Outcome<()> {
        let Self { clients, proxies, monitors, servers, .. } = Self::of(spec);
        let for_roles = if spec.setup.hosts.is_none() { clients + proxies + monitors } else { 0 };
        let for_servers = if spec.setup.store.is_none() { servers } else { 0 };
        if spec.setup.backend == Backend::Sim { Ok(()) } else { check(for_roles + for_servers) }
    }

    pub fn check_for_one_machines_clients(&self) -> Outcome<()> {
        check(self.clients / self.machines)
    }

    pub fn check_for_one_proxy(&self) -> Outcome<()> {
        check(self.proxies / self.machines)
    }
}

fn check(connections: u64) -> Outcome<()> {
    let needed = BASE + connections;
    match getrlimit(Resource::Nofile).current {
        Some(limit) if limit < needed => Err(Failure::failed(format_args!(
            "this run needs about {needed} open files here, and the limit is {limit}; \
             raise it with `ulimit -n {}`, or use fewer --clients",
            (2 * needed).next_power_of_two()
        ))),
        _ => Ok(()),
    }
}
