//! The network of a simulated run.
//!
//! A machine's proxy is not simulated byte by byte. Its links are the proxy's own model, applied
//! to the in-memory connections that are dialled through it.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use delay_proxy::model::{self, Conditions, Schedule};
use parking_lot::Mutex;
use passive_client::Dice;
use passive_client::run::Relay;
use voldemort_proto::env::sim::{Direction, Fate, FixedDelay, Link, Network};
use voldemort_proto::env::{Address, Env};

use super::proxy::LinkPlan;

/// The links of all proxies, by the address that clients dial.
#[derive(Default)]
pub struct Routes {
    by_address: BTreeMap<Address, Arc<Route>>,
    opened: u16,
}

/// One link of one machine's proxy.
struct Route {
    upstream: Mutex<Address>,
    link: Mutex<model::Link>,
    seeds: Mutex<Dice>,
    /// If every message takes just so long, the model need not be asked.
    constant_delay: Option<Duration>,
    is_closed: AtomicBool,
}

pub struct SimulatedRelay {
    env: Env,
    routes: Arc<Mutex<Routes>>,
    plan: LinkPlan,
    links: BTreeMap<String, (Address, Arc<Route>)>,
    /// When the run began, once that is known.
    start: Option<Duration>,
}

impl SimulatedRelay {
    pub fn new(env: Env, routes: Arc<Mutex<Routes>>, plan: LinkPlan) -> Self {
        Self { env, routes, plan, links: BTreeMap::new(), start: None }
    }

    fn link(&mut self, (name, conditions): (String, Conditions), upstream: &Address) -> Address {
        let faults = &self.plan.faults;
        let (address, route) = self.links.entry(name).or_insert_with_key(|name| {
            let constant_delay = conditions.constant_delay().filter(|_| faults.events().is_empty());
            let mut link = model::Link::new(conditions);
            self.start.into_iter().for_each(|start| link.follow(faults, name, start));
            let route = Arc::new(Route {
                upstream: upstream.clone().into(),
                link: link.into(),
                seeds: Dice::new(self.plan.seed, name, 0).into(),
                constant_delay,
                is_closed: false.into(),
            });
            let mut routes = self.routes.lock();
            routes.opened = routes.opened.wrapping_add(1);
            let address = Address::new("proxy", routes.opened);
            routes.by_address.insert(address.clone(), Arc::clone(&route));
            (address, route)
        });
        *route.upstream.lock() = upstream.clone();
        address.clone()
    }
}

impl Relay for SimulatedRelay {
    fn link_to_node(&mut self, node: u16, upstream: &Address) -> io::Result<Address> {
        Ok(self.link(self.plan.to_node(node), upstream))
    }

    fn link_to_monitor(&mut self, monitor: u32, upstream: &Address) -> io::Result<Address> {
        Ok(self.link(self.plan.to_monitor(monitor), upstream))
    }

    fn start_clock(&mut self, elapsed: Duration) {
        let start = *self.start.insert(self.env.now().saturating_sub(elapsed));
        for (name, (_, route)) in &self.links {
            route.link.lock().follow(&self.plan.faults, name, start);
        }
    }

    /// A simulated link is never late, so there is nothing to measure.
    fn counters(&mut self) -> serde_json::Value {
        serde_json::Value::Null
    }
}

impl Drop for SimulatedRelay {
    fn drop(&mut self) {
        for (address, route) in self.links.values() {
            self.routes.lock().by_address.remove(address);
            route.is_closed.store(true, Relaxed);
        }
    }
}

pub struct Wiring {
    pub routes: Arc<Mutex<Routes>>,
    /// Each direction bears half of the server's time, apart from what a request spends in a thread.
    pub server_share: Duration,
}

impl Network for Wiring {
    fn connect(
        &mut self,
        _: &str,
        to: &Address,
        now: Duration,
    ) -> io::Result<(Address, Box<dyn Link>)> {
        let Some(route) = self.routes.lock().by_address.get(to).cloned() else {
            return Ok((to.clone(), Box::new(FixedDelay(self.server_share))));
        };
        let upstream = route.upstream.lock().clone();
        let schedule = route.link.lock().open(now, route.seeds.lock().below(u64::MAX));
        let schedule = schedule.ok_or(ErrorKind::ConnectionRefused)?;
        Ok((upstream, Box::new(Wire { server_share: self.server_share, route, schedule })))
    }
}

/// A connection through a proxy.
struct Wire {
    server_share: Duration,
    route: Arc<Route>,
    schedule: Schedule,
}

impl Link for Wire {
    fn carry(&mut self, direction: Direction, length: usize, now: Duration) -> Fate {
        if self.route.is_closed.load(Relaxed) {
            return Fate::Reset;
        }
        if let Some(delay) = self.route.constant_delay {
            return Fate::Arrives(now + delay + self.server_share);
        }
        let direction = match direction {
            Direction::ToServer => model::Direction::Up,
            Direction::ToClient => model::Direction::Down,
        };
        match self.route.link.lock().send(&mut self.schedule, direction, now, length) {
            model::Fate::Delivered(at) => Fate::Arrives(at + self.server_share),
            model::Fate::Lost => Fate::Lost,
            model::Fate::Reset => Fate::Reset,
        }
    }
}
