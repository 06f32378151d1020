//! Roles on simulated hosts, in virtual time.
//!
//! A machine's proxy is not simulated byte by byte. Its links are the proxy's own model, applied
//! to the in-memory connections that are dialled through it.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use delay_proxy::model::{self, Conditions, Schedule};
use passive_client::Dice;
use passive_client::run::{Lab, Relay, Run};
use vlab_console::exit::Outcome;
use vlab_experiment::spec::Setup;
use voldemort_proto::ClientConfig;
use voldemort_proto::env::sim::{Direction, Fate, Hosts, Link, Network, Sim};
use voldemort_proto::env::{Address, Env};
use voldemort_proto::standin::{Call, Fault, StandIn};

use super::Testbed;
use super::local::{OWN_STORE, join_lab, start_servers};
use super::proxy::LinkPlan;
use super::server_queues::ServerQueues;

#[derive(Clone)]
pub struct Simulated {
    hosts: Hosts,
    bootstrap: Vec<Address>,
    routes: Arc<Mutex<Routes>>,
    standin: Arc<tokio::sync::Mutex<StandIn>>,
    queues: Option<Arc<Mutex<ServerQueues>>>,
}

#[derive(Default)]
struct Routes {
    by_address: BTreeMap<Address, Arc<Mutex<Route>>>,
    opened: u16,
}

/// One link of one machine's proxy.
struct Route {
    upstream: Address,
    link: model::Link,
    seeds: Dice,
    is_closed: bool,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Simulated {
    pub async fn with_own_servers(sim: &Sim, setup: &Setup) -> Outcome<Self> {
        let env = sim.host("servers");
        let queues = ServerQueues::of(setup, &env);
        let in_thread = queues.as_ref().map(ServerQueues::thread_time).unwrap_or_default();
        let server_time = setup.server_time.unwrap_or_default().saturating_sub(in_thread);
        let routes = Arc::<Mutex<Routes>>::default();
        sim.set_network(Wiring { routes: Arc::clone(&routes), server_time });
        let standin = start_servers(&env, setup).await?;
        let simulated = Self {
            hosts: sim.hosts(),
            bootstrap: standin.bootstrap(),
            routes,
            standin: Arc::new(standin.into()),
            queues: queues.map(|queues| Arc::new(queues.into())),
        };
        if simulated.queues.is_some() {
            simulated.intercept(|_| Fault::Serve).await;
        }
        Ok(simulated)
    }
}

impl Testbed for Simulated {
    type Relay = SimulatedRelay;

    fn new_env(&self, name: &str) -> Env {
        self.hosts.host(name)
    }

    async fn lab(&self, env: &Env) -> Outcome<Lab> {
        join_lab(env, ClientConfig::new(self.bootstrap.clone()), OWN_STORE).await
    }

    fn relay(&self, run: &Run, machine: u32) -> Outcome<SimulatedRelay> {
        let plan = LinkPlan::new(run, machine)?;
        let env = self.hosts.host("proxy");
        let routes = Arc::clone(&self.routes);
        Ok(SimulatedRelay { env, routes, plan, links: BTreeMap::new(), start: None })
    }

    fn monitor_address(&self) -> Address {
        Address::new("0.0.0.0", 0)
    }

    fn standin(&self) -> Option<&tokio::sync::Mutex<StandIn>> {
        Some(&self.standin)
    }

    /// A request that a fault holds back or loses takes no thread.
    async fn intercept(&self, mut hook: impl FnMut(&Call) -> Fault + Send + 'static) {
        let queues = self.queues.clone();
        self.standin.lock().await.set_faults(move |call| match (hook(call), &queues) {
            (Fault::Serve, Some(queues)) => {
                Fault::Delay(lock(queues).admit(call.node, call.keys.len()))
            }
            (fault, _) => fault,
        });
    }
}

pub struct SimulatedRelay {
    env: Env,
    routes: Arc<Mutex<Routes>>,
    plan: LinkPlan,
    links: BTreeMap<String, (Address, Arc<Mutex<Route>>)>,
    /// When the run began, once that is known.
    start: Option<Duration>,
}

impl SimulatedRelay {
    fn link(&mut self, (name, conditions): (String, Conditions), upstream: &Address) -> Address {
        let seeds = Dice::new(self.plan.seed, &name, 0);
        let (address, route) = self.links.entry(name).or_insert_with_key(|name| {
            let mut link = model::Link::new(conditions);
            let upstream = upstream.clone();
            self.start.into_iter().for_each(|start| link.follow(&self.plan.faults, name, start));
            let route = Arc::new(Mutex::new(Route { upstream, link, seeds, is_closed: false }));
            let mut routes = lock(&self.routes);
            routes.opened = routes.opened.wrapping_add(1);
            let address = Address::new("proxy", routes.opened);
            routes.by_address.insert(address.clone(), Arc::clone(&route));
            (address, route)
        });
        lock(route).upstream = upstream.clone();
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
            lock(route).link.follow(&self.plan.faults, name, start);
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
            lock(&self.routes).by_address.remove(address);
            lock(route).is_closed = true;
        }
    }
}

struct Wiring {
    routes: Arc<Mutex<Routes>>,
    server_time: Duration,
}

impl Network for Wiring {
    fn connect(
        &mut self,
        _: &str,
        to: &Address,
        now: Duration,
    ) -> io::Result<(Address, Box<dyn Link>)> {
        let Some(route) = lock(&self.routes).by_address.get(to).cloned() else {
            return Ok((
                to.clone(),
                Box::new(Wire { server_time: self.server_time, delayed: None }),
            ));
        };
        let (upstream, schedule) = {
            let route = &mut *lock(&route);
            (route.upstream.clone(), route.link.open(now, route.seeds.below(u64::MAX)))
        };
        let delayed = Some((route, schedule.ok_or(ErrorKind::ConnectionRefused)?));
        Ok((upstream, Box::new(Wire { server_time: self.server_time, delayed })))
    }
}

/// Each direction bears half of the server's time, apart from what a request spends in a thread.
struct Wire {
    server_time: Duration,
    delayed: Option<(Arc<Mutex<Route>>, Schedule)>,
}

impl Link for Wire {
    fn carry(&mut self, direction: Direction, length: usize, now: Duration) -> Fate {
        let Some((route, schedule)) = &mut self.delayed else {
            return Fate::Arrives(now + self.server_time / 2);
        };
        let direction = match direction {
            Direction::ToServer => model::Direction::Up,
            Direction::ToClient => model::Direction::Down,
        };
        let mut route = lock(route);
        match route.link.send(schedule, direction, now, length) {
            _ if route.is_closed => Fate::Reset,
            model::Fate::Delivered(at) => Fate::Arrives(at + self.server_time / 2),
            model::Fate::Lost => Fate::Lost,
            model::Fate::Reset => Fate::Reset,
        }
    }
}
