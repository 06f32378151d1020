//! `vlab cluster info`.

use std::time::Duration;

use futures_util::future::join_all;
use serde_json::{Value, json};
use vlab_console::cluster::{bootstrap, explain};
use vlab_console::connect::ClusterArgs;
use vlab_console::exit::{Exit, Failure, Outcome};
use vlab_console::output;
use voldemort_proto::admin::{Admin, AdminError};
use voldemort_proto::env::Address;
use voldemort_proto::{Client, Error, Node, ServerState};

use crate::store::{describe_stores, store_json};

/// A node's round trip is the median of this many.
const PINGS: usize = 5;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    cluster: ClusterArgs,
    /// Print one JSON object.
    #[arg(long)]
    json: bool,
}

/// What one node's two ports did.
struct Probe<'a> {
    node: &'a Node,
    dialled: Address,
    round_trip: Result<Duration, String>,
    /// As the admin port gives it.
    state: Result<ServerState, AdminError>,
}

pub async fn run(args: Args) -> Outcome {
    // Unlike other commands, this one goes on when no node can be reached: that is its answer.
    let client = bootstrap(args.cluster.config()?).await?;
    let cluster = client.cluster();
    let stores = client.stores();
    let backend = if client.is_standin().await.map_err(explain)? { "standin" } else { "voldemort" };
    let round_trips = join_all(cluster.nodes().iter().map(|node| round_trip(&client, node))).await;
    let admin_ports = Admin::from(&client).with_timeout(args.cluster.timeout).states().await;
    let probes = cluster.nodes().iter().zip(round_trips).zip(admin_ports);
    let probes = probes.map(|((node, round_trip), admin)| Probe {
        node,
        dialled: client.address_of(node.id()).unwrap_or_else(|| node.address().clone()),
        round_trip: round_trip.map_err(|error| match error.failures() {
            [failure] => failure.to_string(),
            _ => error.to_string(),
        }),
        state: admin.outcome,
    });
    let probes: Vec<_> = probes.collect();

    if args.json {
        output::json(&json!({
            "name": cluster.name(),
            "backend": backend,
            "partitions": cluster.partition_count(),
            "nodes": probes.iter().map(Probe::json).collect::<Value>(),
            "stores": stores.iter().map(store_json).collect::<Value>(),
        }))?;
    } else {
        let heading =
            ["node", "address", "zone", "partitions", "state", "round trip", "admin port"];
        let rows =
            [heading.map(String::from).to_vec()].into_iter().chain(probes.iter().map(Probe::row));
        output::line(format_args!(
            "cluster {:?} ({backend})\n\n{}\n\n{}",
            cluster.name(),
            output::table(&rows.collect::<Vec<_>>()),
            output::table(&describe_stores(stores.iter())),
        ))?;
    }
    for (name, error) in stores.unreadable() {
        tracing::warn!("store {name:?} cannot be read: {error}");
    }
    verdict(&probes)
}

async fn round_trip(client: &Client, node: &Node) -> Result<Duration, Error> {
    let mut times = [Duration::ZERO; PINGS];
    for time in &mut times {
        *time = client.ping(node.id()).await?;
    }
    times.sort();
    Ok(times[PINGS / 2])
}

/// Only a data port decides the exit code: admin ports are often closed to clients.
fn verdict(probes: &[Probe]) -> Outcome {
    let up = probes.iter().filter(|probe| probe.round_trip.is_ok());
    up.filter_map(|probe| probe.state.as_ref().err()).for_each(|error| tracing::warn!("{error}"));
    let problems: Vec<_> = probes.iter().filter_map(Probe::problem).collect();
    if problems.is_empty() {
        return Ok(Exit::Done);
    }
    let mut text = problems.join("; ");
    if probes.iter().any(|probe| probe.round_trip.is_err() && !probe.is_offline()) {
        text += ". If a node is up at another address, give that with --node-addr ID=HOST[:PORT]";
    }
    Err(Failure::failed(text))
}

impl Probe<'_> {
    fn is_offline(&self) -> bool {
        matches!(self.state, Ok(ServerState::Offline))
    }

    fn problem(&self) -> Option<String> {
        if self.is_offline() {
            let id = self.node.id();
            return Some(format!(
                "node {id} has been taken offline, and serves no client; in Voldemort's admin \
                 tool, `meta set offline=false -n {id}` brings it back"
            ));
        }
        self.round_trip.clone().err()
    }

    fn state_name(&self) -> Option<String> {
        self.state.as_ref().ok().map(ServerState::to_string)
    }

    fn round_trip_ms(&self) -> Option<f64> {
        self.round_trip.as_ref().ok().map(|time| time.as_micros() as f64 / 1000.0)
    }

    fn json(&self) -> Value {
        json!({
            "id": self.node.id(),
            "address": self.dialled.to_string(),
            "advertised": self.node.address().to_string(),
            "zone": self.node.zone(),
            "partitions": self.node.partitions(),
            "state": self.state_name(),
            "reachable": self.round_trip.is_ok(),
            "rtt_ms": self.round_trip_ms(),
            "error": self.round_trip.as_ref().err(),
            "admin_reachable": self.state.is_ok(),
        })
    }

    fn row(&self) -> Vec<String> {
        let advertised = self.node.address();
        let no_answer = if self.is_offline() { "-" } else { "unreachable" };
        vec![
            self.node.id().to_string(),
            if self.dialled == *advertised {
                advertised.to_string()
            } else {
                format!("{} (for {advertised})", self.dialled)
            },
            self.node.zone().to_string(),
            self.node.partitions().len().to_string(),
            self.state_name().unwrap_or_else(|| "-".to_owned()),
            self.round_trip_ms().map_or(no_answer.to_owned(), |ms| format!("{ms:.3} ms")),
            if self.state.is_ok() { "up" } else { "unreachable" }.to_owned(),
        ]
    }
}
