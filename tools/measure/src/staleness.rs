//! `vlab staleness`: how soon a read sees a write, and what reads and writes take, by quorum.

mod curve;
mod lateness;
mod network;
mod probe;
mod report;

use std::cell::Cell;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use delay_proxy::model::{Conditions, Delay, parse_duration};
use delay_proxy::{LinkSpec, Options, Proxy};
use lateness::Lateness;
use network::{READER, WRITER, Wiring};
use probe::{Probe, Row};
use vlab_console::connect::{ClusterArgs, StoreArg, explain};
use vlab_console::exit::{Exit, Failure, Outcome};
use vlab_console::{output, process};
use vlab_experiment::results::Folder;
use vlab_experiment::spec::{Delays, USUAL_SERVER_TIME};
use voldemort_proto::env::sim::Sim;
use voldemort_proto::env::{Address, Env};
use voldemort_proto::standin::{self, StandIn};
use voldemort_proto::{Client, ClientConfig, Cluster, Quorum, Route, StoreDefinition};

use crate::scratch::Scratch;

const SIMULATION: &str = "Under --sim";
const ROWS_FILE: &str = "staleness.jsonl";
const CHART_FILE: &str = "staleness.svg";

/// Enough to put about as many on each master.
const KEYS: u32 = 2048;
/// The reader's connections to each node, for each writer. A trial may have many reads under way.
const READS_PER_WRITER: usize = 3;
/// Tokio's timers count whole milliseconds.
const REAL_RESOLUTION: Duration = Duration::from_millis(1);
const SIM_RESOLUTION: Duration = Duration::from_nanos(62_500);
/// In virtual time no request may fail, however long its draws are.
const SIM_TIMEOUT: Duration = Duration::from_secs(3 * 3600);
const SIM_POOL: usize = 4096;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    cluster: ClusterArgs,
    #[command(flatten)]
    store: StoreArg,
    /// The routes to measure: master, as the Java client takes, or fanout.
    #[arg(long, value_delimiter = ',', default_value = "master,fanout")]
    route: Vec<Route>,
    /// The quorums to measure, as in `--quorum 1,1 2,2` [default: every R and W up to N].
    #[arg(long, value_name = "R,W", num_args = 1..)]
    quorum: Vec<Quorum>,
    /// Writes for each route and quorum. A 99.9th percentile takes about 4000.
    #[arg(long, default_value_t = 4000, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=1_000_000_000))]
    trials: u64,
    /// The writes that begin each second, at most.
    #[arg(long, default_value_t = 400, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=100_000))]
    rate: u32,
    /// Add a round trip: FAR, or NEAR/FAR with the writer near the first node and the reader near
    /// the second. Each is a delay as `vlab proxy` takes them.
    #[arg(long, value_name = "DELAY[/DELAY]", value_parser = parse_rtt)]
    rtt: Option<Delays>,
    /// The seed of every delay drawn.
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// The folder for the rows and the chart [default: a new one under results/].
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Print one JSON object for each route and quorum, with its curve.
    #[arg(long)]
    json: bool,

    /// Measure stand-in servers in virtual time, and no cluster.
    #[arg(long)]
    sim: bool,
    /// The time that a write takes to reach a replica [default: --other-delay].
    #[arg(long, help_heading = SIMULATION, value_name = "DELAY", requires = "sim", conflicts_with_all = ["rtt", "server_time"])]
    write_delay: Option<Delay>,
    /// The time that each other message takes. With either of these, nothing else takes time.
    #[arg(long, help_heading = SIMULATION, value_name = "DELAY", requires = "sim", conflicts_with_all = ["rtt", "server_time"])]
    other_delay: Option<Delay>,
    /// What a request takes besides --rtt.
    #[arg(long, help_heading = SIMULATION, default_value = format!("{}us", USUAL_SERVER_TIME.as_micros()), value_name = "DURATION", value_parser = parse_server_time, requires = "sim")]
    server_time: Duration,
    /// N: how many servers keep each key.
    #[arg(long, help_heading = SIMULATION, default_value_t = 3, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=32), requires = "sim")]
    replicas: u8,
}

fn parse_rtt(text: &str) -> Result<Delays, String> {
    Ok(Delays { rtt: Some(text.parse()?), ..Delays::default() })
}

fn parse_server_time(text: &str) -> Result<Duration, String> {
    match parse_duration(text).map_err(|error| error.to_string())? {
        time if time > Duration::from_secs(1) => Err("it must be at most 1s".to_owned()),
        time => Ok(time),
    }
}

pub fn run(args: Args) -> Outcome {
    let bootstrap = &args.cluster.bootstrap;
    if args.sim && bootstrap.is_some() && *bootstrap != std::env::var("VLAB_BOOTSTRAP").ok() {
        return Err(Failure::bad_input("give --bootstrap or --sim, not both"));
    }
    let folder = Folder::choose(args.out.clone(), "staleness").path().to_owned();
    let paths = [ROWS_FILE, CHART_FILE].map(|name| folder.join(name));
    if let Some(taken) = paths.iter().find(|path| path.exists()) {
        let taken = taken.display();
        return Err(Failure::bad_input(format_args!("{taken} exists; choose another --out")));
    }
    let mut rows = Vec::new();
    let ended = if args.sim {
        let sim = Sim::new(args.seed);
        sim.block_on(args.simulate(&sim, &mut rows))
    } else {
        process::block_on(args.measure_cluster(&mut rows))
    };
    // The rows that were finished are worth keeping, whatever ended the rest.
    if !rows.is_empty() {
        args.present(&rows, &folder)?;
    }
    ended.map(|()| Exit::Done)
}

impl Args {
    async fn simulate(&self, sim: &Sim, rows: &mut Vec<Row>) -> Outcome<()> {
        let replicas = usize::from(self.replicas);
        let store = StoreDefinition::new("vlab", replicas);
        let options = standin::Options::new(replicas).with_store(store);
        let servers = StandIn::start_with(&sim.host("servers"), options).await?;
        let server_time = if self.times_messages() { Duration::ZERO } else { self.server_time };
        let mut wiring = Wiring::new(server_time, self.seed);
        for node in servers.cluster().nodes() {
            for machine in [WRITER, READER] {
                let conditions = self.conditions(machine, node.id(), servers.cluster());
                wiring.add(machine, node.address(), conditions);
            }
        }
        sim.set_network(wiring);
        let config = ClientConfig::new(servers.bootstrap()).request_timeout(SIM_TIMEOUT);
        let [writer, reader] = [WRITER, READER].map(|machine| {
            Client::connect(config.clone().pool_size(SIM_POOL).env(sim.host(&machine.to_string())))
        });
        let probe = Probe {
            env: sim.host("probe"),
            store: "vlab".to_owned(),
            reader: reader.await.map_err(explain)?,
            writers: vec![writer.await.map_err(explain)?],
            keys: (0..KEYS).map(|key| format!("vlab/staleness/{key}").into()).collect(),
            spacing: Duration::from_secs(1) / self.rate,
            resolution: SIM_RESOLUTION,
            writes: Cell::new(0),
        };
        self.measure(&probe, None, &self.quorums(replicas)?, rows).await
    }

    async fn measure_cluster(&self, rows: &mut Vec<Row>) -> Outcome<()> {
        let direct = self.cluster.connect().await?;
        let quorums = self.quorums(self.store.open(&direct)?.replication_factor())?;
        let proxy = Proxy::start(Options::seeded(self.seed), [])?;
        let scratch = Scratch::new("staleness", 1, 1, KEYS);
        let probe = self.connect(&direct, &proxy, &scratch).await?;
        let work = async |(): &mut ()| self.measure(&probe, Some(&proxy), &quorums, rows).await;
        let finish = async |()| {
            for writer in &probe.writers {
                writer.flush().await;
            }
        };
        scratch.lend(&direct, &self.store.store, (), work, finish).await
    }

    /// The clients of both machines, with their connections open: a handshake would delay a request.
    async fn connect(&self, direct: &Client, proxy: &Proxy, scratch: &Scratch) -> Outcome<Probe> {
        // A trial lasts up to three far round trips.
        let far = self.rtt.as_ref().map(|rtt| rtt.mean_range().1).unwrap_or_default();
        let lanes = (3.0 * far.as_secs_f64() * f64::from(self.rate) + 8.0).min(128.0) as usize;
        let writing = self.config_of(WRITER, direct, proxy)?;
        let writers = (0..lanes).map(|_| warm_client(writing.clone(), 1));
        let reading = self.config_of(READER, direct, proxy)?;
        Ok(Probe {
            env: Env::real(),
            store: self.store.store.clone(),
            writers: futures_util::future::try_join_all(writers).await?,
            reader: warm_client(reading, READS_PER_WRITER * lanes).await?,
            keys: scratch.keys().collect(),
            spacing: Duration::from_secs(1) / self.rate,
            resolution: REAL_RESOLUTION,
            writes: Cell::new(0),
        })
    }

    /// With `--rtt`, the machine gets a link of the proxy for each node.
    fn config_of(&self, machine: u32, direct: &Client, proxy: &Proxy) -> Outcome<ClientConfig> {
        let mut config = direct.config().clone();
        if self.rtt.is_none() {
            return Ok(config);
        }
        let cluster = direct.cluster();
        for node in cluster.nodes() {
            let id = node.id();
            let name =
                format!("{id} of the {}", if machine == WRITER { "writer" } else { "reader" });
            let server = direct.address_of(id).context("a node has left the cluster")?;
            let conditions = self.conditions(machine, id, &cluster);
            let link = LinkSpec::new(name, Address::new("127.0.0.1", 0), server, conditions);
            config = config.node_address(id, proxy.add(link)?.into());
        }
        Ok(config)
    }

    fn times_messages(&self) -> bool {
        self.write_delay.is_some() || self.other_delay.is_some()
    }

    fn conditions(&self, machine: u32, node: u16, cluster: &Cluster) -> Conditions {
        if let Some(rtt) = &self.rtt {
            let nodes: Vec<_> = cluster.nodes().iter().map(|node| node.id()).collect();
            return rtt.to_node(machine, node, &nodes);
        }
        // The writer sends nothing but writes.
        let write_delay = if machine == WRITER { self.write_delay.clone() } else { None };
        let mut conditions = Conditions::default();
        conditions.up = write_delay.or(self.other_delay.clone());
        conditions.down = self.other_delay.clone();
        conditions
    }

    fn quorums(&self, replicas: usize) -> Outcome<Vec<Quorum>> {
        if self.quorum.iter().any(|quorum| quorum.reads().max(quorum.writes()) > replicas) {
            return Err(Failure::bad_input(format_args!(
                "each R and W of --quorum must be from 1 to the store's N, which is {replicas}"
            )));
        }
        if !self.quorum.is_empty() {
            return Ok(self.quorum.clone());
        }
        Ok((1..=replicas).flat_map(|r| (1..=replicas).map(move |w| Quorum::new(r, w))).collect())
    }

    async fn measure(
        &self,
        probe: &Probe,
        proxy: Option<&Proxy>,
        quorums: &[Quorum],
        rows: &mut Vec<Row>,
    ) -> Outcome<()> {
        for &route in &self.route {
            for &quorum in quorums {
                if !self.sim {
                    output::note(format_args!(
                        "measuring {route} {},{} ({} of {})",
                        quorum.reads(),
                        quorum.writes(),
                        rows.len() + 1,
                        self.route.len() * quorums.len()
                    ));
                }
                let before = Lateness::of(proxy)?;
                let row = probe.measure(route, quorum, self.trials).await?;
                Lateness::of(proxy)?.check_since(&before)?;
                if self.json {
                    output::json(&report::json(&row))?;
                }
                rows.push(row);
            }
        }
        Ok(())
    }

    fn present(&self, rows: &[Row], folder: &Path) -> Outcome<()> {
        if !self.json {
            output::line(report::table(rows))?;
            output::note(
                "The ranges are 95% intervals. A write omits the version read that an \
                 application's put makes first.",
            );
        }
        if self.trials < curve::FEWEST_TRIALS {
            output::note(format_args!(
                "A 99.9th percentile takes --trials {}.",
                curve::FEWEST_TRIALS
            ));
        }
        let lines: String = rows.iter().map(|row| format!("{}\n", report::json(row))).collect();
        fs::create_dir_all(folder)
            .and_then(|()| fs::write(folder.join(ROWS_FILE), lines))
            .and_then(|()| fs::write(folder.join(CHART_FILE), report::chart(rows, self.setting())))
            .with_context(|| format!("cannot write to {}", folder.display()))?;
        tracing::info!("the curves are in {}", folder.join(CHART_FILE).display());
        Ok(())
    }

    /// What was measured, in words.
    fn setting(&self) -> String {
        let place =
            if self.sim { "Virtual time".into() } else { format!("Store {}", self.store.store) };
        let rtt = self.rtt.as_ref().and_then(|delays| delays.rtt.as_ref());
        let parts = [
            Some(place),
            rtt.map(|rtt| format!("round trip {rtt}")),
            self.write_delay.as_ref().map(|delay| format!("writes {delay}")),
            self.other_delay.as_ref().map(|delay| format!("other messages {delay}")),
            Some(format!("{} trials", self.trials)),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }
}

async fn warm_client(config: ClientConfig, connections: usize) -> Outcome<Client> {
    let client = Client::connect(config.pool_size(4 * connections)).await.map_err(explain)?;
    client.warm(connections).await;
    Ok(client)
}
