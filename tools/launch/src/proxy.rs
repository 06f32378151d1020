//! The delay proxy in the role of one machine's proxy.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use delay_proxy::model::{Conditions, Timetable};
use delay_proxy::{LinkSpec, Options, Proxy};
use passive_client::Dice;
use passive_client::run::{Relay, Run};
use vlab_console::exit::Outcome;
use vlab_experiment::spec::faults::{self, Target, link_name};
use vlab_experiment::spec::{Delays, Experiment};
use voldemort_proto::env::Address;

/// The links of one machine, whether real or simulated.
pub struct LinkPlan {
    delays: Delays,
    machine: u32,
    nodes: Vec<u16>,
    pub seed: u64,
    pub faults: Timetable,
}

impl LinkPlan {
    pub fn new(run: &Run, machine: u32) -> Outcome<Self> {
        let setup = Experiment::of_run(run)?.setup;
        Ok(Self {
            delays: setup.delays,
            faults: faults::of_proxy(&setup.faults, machine),
            machine,
            nodes: run.lab().client().cluster().nodes().iter().map(|node| node.id()).collect(),
            seed: Dice::new(run.settings().seed, "delays", machine.into()).below(u64::MAX),
        })
    }

    /// The link's name and conditions.
    pub fn to_node(&self, node: u16) -> (String, Conditions) {
        (link_name(Target::Node(node)), self.delays.to_node(self.machine, node, &self.nodes))
    }

    pub fn to_monitor(&self, monitor: u32) -> (String, Conditions) {
        (link_name(Target::Monitor(monitor)), self.delays.to_monitor())
    }
}

pub struct ProxyRelay {
    proxy: Arc<Proxy>,
    plan: LinkPlan,
    /// The first link's address. The others follow it, or all take free ports if it has port 0.
    listen: Address,
    links: u16,
}

impl ProxyRelay {
    pub fn start(run: &Run, machine: u32, listen: Option<Address>) -> Outcome<Self> {
        let plan = LinkPlan::new(run, machine)?;
        let proxy = Arc::new(Proxy::start(Options::seeded(plan.seed), [])?);
        Ok(Self {
            proxy,
            plan,
            listen: listen.unwrap_or_else(|| Address::new("127.0.0.1", 0)),
            links: 0,
        })
    }

    pub fn proxy(&self) -> Arc<Proxy> {
        Arc::clone(&self.proxy)
    }

    fn link(
        &mut self,
        (name, conditions): (String, Conditions),
        upstream: &Address,
    ) -> io::Result<Address> {
        let bound = match self.proxy.address(&name) {
            Ok(bound) => self.proxy.redirect(&name, upstream).map(|()| bound),
            Err(_) => {
                let offset = if self.listen.port() == 0 { 0 } else { self.links.saturating_mul(2) };
                let listen =
                    Address::new(self.listen.host(), self.listen.port().saturating_add(offset));
                self.links += 1;
                self.proxy.add(LinkSpec::new(name, listen, upstream.clone(), conditions))
            }
        };
        let bound = Address::from(bound.map_err(io::Error::other)?);
        // The machine's own clients dial it, and they cannot dial a wildcard.
        Ok(if bound.is_wildcard() { Address::new("localhost", bound.port()) } else { bound })
    }
}

impl Relay for ProxyRelay {
    fn link_to_node(&mut self, node: u16, upstream: &Address) -> io::Result<Address> {
        self.link(self.plan.to_node(node), upstream)
    }

    fn link_to_monitor(&mut self, monitor: u32, upstream: &Address) -> io::Result<Address> {
        self.link(self.plan.to_monitor(monitor), upstream)
    }

    fn start_clock(&mut self, elapsed: Duration) {
        let now = Instant::now();
        let start = now.checked_sub(elapsed).unwrap_or(now);
        if let Err(error) = self.proxy.follow(&self.plan.faults, start) {
            tracing::warn!("the proxy cannot follow the timetable: {error}");
        }
    }

    fn counters(&mut self) -> serde_json::Value {
        let stats = self.proxy.stats().ok();
        stats.and_then(|stats| serde_json::to_value(stats).ok()).unwrap_or_default()
    }
}
