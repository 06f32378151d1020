//! A machine's proxy: it publishes where the machine's clients dial.

use std::collections::BTreeMap;
use std::io;
use std::time::Duration;

use tokio_util::sync::CancellationToken;
use voldemort_proto::env::Address;

use crate::error::RunError;
use crate::membership::{self, Follower, Lease, Members, Service, expect_role};
use crate::records::{Links, ProxyReport, Report};
use crate::spec::Role;
use crate::store::ControlStore;

/// What a machine's program traffic passes through.
pub trait Relay: Send {
    /// Opens the link to a node of the store, and says where clients dial it.
    fn link_to_node(&mut self, node: u16, upstream: &Address) -> io::Result<Address>;

    /// The same for a monitor. It is called again when the monitor has moved.
    fn link_to_monitor(&mut self, monitor: u32, upstream: &Address) -> io::Result<Address>;

    /// Says once what the run's time is, when its clock has started.
    fn start_clock(&mut self, elapsed: Duration);

    /// The counters to store for the result.
    fn counters(&mut self) -> serde_json::Value;
}

pub async fn serve(
    control: &ControlStore,
    machine: u32,
    relay: &mut dyn Relay,
    stop: &CancellationToken,
    ready: impl FnOnce(&[(u16, Address)]),
) -> Result<(), RunError> {
    let control = &control.counted_apart();
    let role = Role::Proxy(machine);
    expect_role(control.spec(), role)?;
    let mut opened = Vec::new();
    for (node, upstream) in control.lab.node_addresses() {
        let link = relay.link_to_node(node, &upstream);
        opened.push((node, link.map_err(|source| RunError::Listen { role, source })?));
    }
    let nodes = opened.iter().map(|(node, link)| (*node, link.to_string())).collect();
    let mut proxy = Proxy {
        links: Links { nodes, ..Links::default() },
        members: Members::new(control),
        upstreams: BTreeMap::new(),
        next_look: Duration::ZERO,
        has_clock: false,
        control,
        role,
        relay,
    };
    let follower = Follower::new(control).await?;
    let claim = Lease::claim(control, role, |_| proxy.report());
    let Some(lease) = stop.run_until_cancelled(claim).await.transpose()? else {
        return Ok(());
    };
    ready(&opened);
    let clients = control.spec().clients_on(machine).into_iter().map(Role::Client).collect();
    membership::serve(control, lease, follower, proxy, clients, stop).await
}

struct Proxy<'a> {
    control: &'a ControlStore,
    role: Role,
    relay: &'a mut dyn Relay,
    links: Links,
    members: Members,
    upstreams: BTreeMap<u32, String>,
    next_look: Duration,
    has_clock: bool,
}

impl Service for Proxy<'_> {
    /// Starts the relay's clock and follows the monitors. True if a link has changed.
    async fn work(&mut self, follower: &Follower) -> Result<bool, RunError> {
        if let Some(elapsed) = follower.elapsed().filter(|_| !self.has_clock) {
            self.has_clock = true;
            self.relay.start_clock(elapsed);
        }
        let now = self.control.env().now();
        let spec = self.control.spec();
        let knows_all = self.upstreams.len() == spec.monitor_count() as usize;
        if spec.monitor_count() == 0 || (knows_all && now < self.next_look) {
            return Ok(false);
        }
        self.next_look = now + 2 * spec.heartbeat;
        let before = self.links.clone();
        for (id, upstream) in self.members.find_monitors(self.control).await {
            if self.upstreams.get(&id) != Some(&upstream) {
                let key = self.control.keys.status(Role::Monitor(id));
                let address = upstream.parse().map_err(|error| RunError::record(&key, error))?;
                let link = self.relay.link_to_monitor(id, &address);
                let link = link.map_err(|source| RunError::Listen { role: self.role, source })?;
                self.links.monitors.insert(id, link.to_string());
                self.upstreams.insert(id, upstream);
            }
        }
        Ok(self.links != before)
    }

    fn report(&mut self) -> Report {
        Report::Proxy(ProxyReport { links: self.links.clone(), counters: self.relay.counters() })
    }
}
