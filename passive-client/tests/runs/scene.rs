//! A stand-in with one loaded run, whose roles a test starts itself.

use std::sync::Arc;
use std::time::Duration;

use passive_client::run::{
    Collected, Ending, Figures, Lab, Progress, Run, RunError, RunSpec, SectionObserver,
};
use passive_client::{Graph, NodeId, Registry};
use tokio_util::sync::CancellationToken;
use voldemort_proto::env::sim::{Hosts, Sim};
use voldemort_proto::env::{Address, Env, Task};
use voldemort_proto::standin::StandIn;
use voldemort_proto::{Client, ClientConfig};

pub const RUN: &str = "test";

pub struct Scene {
    pub env: Env,
    pub standin: StandIn,
    pub run: Run,
    hosts: Hosts,
}

pub fn millis(count: u64) -> Duration {
    Duration::from_millis(count)
}

pub fn key_of(node: NodeId) -> String {
    format!("vlab/{RUN}/node/{node}")
}

/// Two clients on one machine, and one monitor if the mode has any.
pub fn settings(program: &str, mode: &str) -> RunSpec {
    let mut settings = RunSpec::default();
    settings.program = program.to_owned();
    settings.mode = mode.parse().unwrap();
    settings.clients = 2;
    settings.machines = 1;
    settings.monitors = 1;
    settings.time_limit = Some(Duration::from_secs(120));
    settings
}

/// A ring on which the two clients take turns, so that every edge is cut.
pub fn ring(nodes: u32) -> (Graph, Vec<u32>) {
    let edges: Vec<_> = (0..nodes).map(|node| (node, (node + 1) % nodes)).collect();
    (Graph::from_edges(0, &edges), (0..nodes).map(|node| node % 2).collect())
}

pub async fn lab(env: &Env, bootstrap: Vec<Address>) -> Lab {
    let client = Client::connect(ClientConfig::new(bootstrap).env(env.clone())).await.unwrap();
    Lab::new(env, client, "vlab").unwrap()
}

impl Scene {
    pub async fn load(sim: &Sim, settings: RunSpec, (graph, owners): (Graph, Vec<u32>)) -> Self {
        let standin = StandIn::start(&sim.host("servers"), 3).await.unwrap();
        let env = sim.host("owner");
        let lab = lab(&env, standin.bootstrap()).await;
        let run =
            lab.create(&Registry::standard(), RUN, settings, &graph, &owners, &[]).await.unwrap();
        run.load(&Registry::standard(), &graph, &owners, &[], None).await.unwrap();
        Self { env, standin, run, hosts: sim.hosts() }
    }

    /// Starts a process with these clients. Its `Env` is for crashing it.
    pub fn clients(
        &self,
        ids: &'static [u32],
        observer: Option<Arc<dyn SectionObserver>>,
    ) -> (Env, Task<Result<(), RunError>>) {
        let env = self.hosts.host("machine");
        let bootstrap = self.standin.bootstrap();
        let own = env.clone();
        let task = env.start(async move {
            let run = lab(&own, bootstrap).await.open(RUN).await?;
            run.serve_clients(ids, &Registry::standard(), observer, &CancellationToken::new()).await
        });
        (env, task)
    }

    pub fn monitor(&self) -> Task<()> {
        let env = self.hosts.host("monitor");
        let run = self.run.clone();
        env.clone().start(async move {
            let listener = env.listen(&Address::new("monitor", 0)).await.unwrap();
            let address = listener.address().clone();
            let never = CancellationToken::new();
            run.serve_monitor(0, listener, &address, &never, Box::new(|| ())).await.unwrap();
        })
    }

    pub async fn detect(&self, on_progress: impl FnMut(&Progress) + Send) -> Ending {
        let never = CancellationToken::new();
        self.run.detect(&Registry::standard(), &never, Box::new(on_progress)).await.unwrap()
    }

    pub async fn collect_all(&self) -> Collected {
        self.run.collect(&Registry::standard(), &|node| format!("#{node}")).await.unwrap()
    }

    pub async fn collect(&self) -> Figures {
        self.collect_all().await.figures
    }

    /// The node's value on each replica.
    pub fn copies(&self, node: NodeId) -> Vec<String> {
        let value = |replica: &voldemort_proto::standin::StandInNode| {
            String::from_utf8(replica.get("vlab", key_of(node))[0].value.to_vec()).unwrap()
        };
        self.standin.nodes().iter().map(value).collect()
    }
}
