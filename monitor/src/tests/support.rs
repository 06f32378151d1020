//! Monitors and reporters in virtual time, on a network that a test can disturb.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::{Edge, Monitor, Reporter, ReporterSettings, Section, Settings, Test, shard_of};
use tokio_util::sync::CancellationToken;
use voldemort_proto::env::sim::{Direction, Fate, Hosts, Link, Network, Sim};
use voldemort_proto::env::{Address, Env};

pub const RUN: &str = "run";
pub const EDGE: Edge = (1, 2);
pub const ONE_WAY: Duration = Duration::from_millis(1);
pub const LONG: Duration = Duration::from_secs(60);

pub fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

pub fn section(side: u8, n: u64, seen: u64) -> [Section; 1] {
    [Section { edge: EDGE, side, n, seen }]
}

/// Edges from node 1 that `shard` watches.
pub fn edges_of(shard: u32, shards: u32) -> impl Iterator<Item = Edge> {
    (2..).map(|other| (1, other)).filter(move |&edge| shard_of(edge, shards) == shard)
}

#[derive(Clone, Copy)]
pub enum Trouble {
    Slow(Duration),
    Lose,
    Reset,
}

type Troubles = Arc<Mutex<BTreeMap<(String, Direction), Trouble>>>;

struct Path {
    host: String,
    troubles: Troubles,
}

impl Network for Path {
    fn connect(
        &mut self,
        from: &str,
        to: &Address,
        _: Duration,
    ) -> io::Result<(Address, Box<dyn Link>)> {
        Ok((to.clone(), Box::new(Self { host: from.into(), troubles: self.troubles.clone() })))
    }
}

impl Link for Path {
    fn carry(&mut self, direction: Direction, _: usize, now: Duration) -> Fate {
        match self.troubles.lock().unwrap().get(&(self.host.clone(), direction)) {
            None => Fate::Arrives(now + ONE_WAY),
            Some(&Trouble::Slow(delay)) => Fate::Arrives(now + delay),
            Some(Trouble::Lose) => Fate::Lost,
            Some(Trouble::Reset) => Fate::Reset,
        }
    }
}

#[derive(Clone)]
pub struct Lab {
    pub env: Env,
    hosts: Hosts,
    troubles: Troubles,
}

pub struct Server {
    pub monitor: Monitor,
    pub address: Address,
    pub env: Env,
    pub stop: CancellationToken,
}

impl Server {
    pub async fn start(env: Env, settings: Settings) -> Self {
        let listener = env.listen(&Address::new("127.0.0.1", 0)).await.unwrap();
        let address = listener.address().clone();
        let stop = CancellationToken::new();
        let monitor = Monitor::new(settings);
        env.spawn(monitor.clone().serve(env.clone(), listener, stop.clone()));
        Self { monitor, address, env, stop }
    }
}

/// Runs `test`, which has an hour of virtual time.
pub fn simulate<T>(test: impl AsyncFnOnce(Lab) -> T) -> T {
    let sim = Sim::new(0);
    let troubles = Troubles::default();
    sim.set_network(Path { host: String::new(), troubles: troubles.clone() });
    let env = sim.host("test");
    let lab = Lab { env: env.clone(), hosts: sim.hosts(), troubles };
    sim.block_on(env.timeout(60 * LONG, test(lab))).expect("the test is stuck")
}

impl Lab {
    pub async fn monitor(&self, adjust: impl FnOnce(&mut Settings)) -> Server {
        let mut settings = Settings::new(RUN);
        adjust(&mut settings);
        Server::start(self.hosts.host("monitor"), settings).await
    }

    pub async fn monitors(&self, shards: u32) -> Vec<Server> {
        let mut servers = Vec::new();
        for shard in 0..shards {
            servers.push(self.monitor(|it| (it.shard, it.shards) = (shard, shards)).await);
        }
        servers
    }

    /// A new process on the host of `client`.
    pub fn process(&self, client: u32) -> Env {
        self.hosts.host(&client.to_string())
    }

    pub async fn client(&self, client: u32, incarnation: u32, servers: &[Server]) -> Reporter {
        connect(self.process(client), client, incarnation, servers).await
    }

    /// One monitor, and clients 0 and 1.
    pub async fn pair(&self, test: Test) -> ([Server; 1], Reporter, Reporter) {
        let servers = [self.monitor(|settings| settings.test = test).await];
        let a = self.client(0, 0, &servers).await;
        let b = self.client(1, 0, &servers).await;
        self.pause().await;
        (servers, a, b)
    }

    /// Applies to what `client` sends or is sent from now on.
    pub fn disturb(&self, client: u32, direction: Direction, trouble: Trouble) {
        self.troubles.lock().unwrap().insert((client.to_string(), direction), trouble);
    }

    pub fn heal(&self) {
        self.troubles.lock().unwrap().clear();
    }

    /// Lets everything under way on an undisturbed path arrive and be answered.
    pub async fn pause(&self) {
        self.env.sleep(10 * ONE_WAY).await;
    }
}

pub fn reporter(env: Env, client: u32, incarnation: u32, servers: &[Server]) -> Reporter {
    let mut settings = ReporterSettings::new(RUN, client);
    settings.incarnation = incarnation;
    settings.shards = servers.len() as u32;
    let reporter = Reporter::new(env, settings);
    (0..).zip(servers).for_each(|(shard, it)| reporter.set_address(shard, it.address.clone()));
    reporter
}

pub async fn connect(env: Env, client: u32, incarnation: u32, servers: &[Server]) -> Reporter {
    let reporter = reporter(env, client, incarnation, servers);
    assert!(reporter.wait_connected(LONG).await);
    reporter
}
