//! `vlab cluster config`: the files that Voldemort needs to start on a list of hosts.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;
use serde_json::json;
use vlab_console::exit::{Exit, Failure, OrBadInput, Outcome};
use vlab_console::output;
use voldemort_proto::env::Address;
use voldemort_proto::{Cluster, Node, Stores};

use crate::serve::parse_host;
use crate::store::Settings;

#[derive(clap::Args)]
pub struct Args {
    /// One node for each HOST[:PORT], with ids from 0. A host may repeat.
    #[arg(long, required = true, value_delimiter = ',', value_parser = parse_place)]
    hosts: Vec<Place>,
    /// The folder to write; it must be new or empty.
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The first port of a host that names none. A node's admin port is its port + 1.
    #[arg(long, default_value_t = 6666, value_parser = clap::value_parser!(u16).range(1..))]
    port: u16,
    /// The cluster's name.
    #[arg(long, default_value = "vlab")]
    name: String,
    /// How many partitions each node owns.
    #[arg(long, default_value_t = 16, value_parser = clap::value_parser!(u16).range(1..))]
    partitions_per_node: u16,
    /// The stores to define, all with the same settings.
    #[arg(long, value_delimiter = ',', default_value = "vlab,test")]
    stores: Vec<String>,
    #[command(flatten)]
    settings: Settings,
    /// Print one JSON object for each node.
    #[arg(long)]
    json: bool,
}

#[derive(Clone)]
struct Place {
    host: String,
    port: Option<u16>,
}

fn parse_place(text: &str) -> Result<Place, String> {
    let place = match parse_host(text) {
        Ok(host) => Place { host, port: None },
        Err(_) => {
            let address = text.parse::<Address>().map_err(|error| error.to_string())?;
            Place { host: parse_host(address.host())?, port: Some(address.port()) }
        }
    };
    if Address::new(&place.host, 0).is_wildcard() || place.port == Some(0) {
        return Err(format!("clients cannot dial {text}"));
    }
    Ok(place)
}

pub fn run(args: Args) -> Outcome {
    let cluster = cluster(&args)?;
    let stores = args.stores.iter().map(|name| args.settings.definition(name, &cluster));
    let stores = stores.collect::<Outcome<Stores>>()?;
    if args.out.exists() && !fs::read_dir(&args.out).is_ok_and(|mut files| files.next().is_none()) {
        let out = args.out.display();
        return Err(Failure::bad_input(format!("{out} exists and is not an empty folder")));
    }

    let shared = [("cluster.xml", cluster.to_xml()), ("stores.xml", stores.to_xml())];
    write(&args.out, &shared)?;
    let mut rows = vec![["node", "address", "home"].map(String::from).to_vec()];
    let mut lines = Vec::new();
    for node in cluster.nodes() {
        let home = args.out.join(format!("node-{}", node.id()));
        write(&home.join("config"), &shared)?;
        write(&home.join("config"), &[("server.properties", properties(node.id()))])?;
        let address = node.address().to_string();
        let home = home.display().to_string();
        lines.push(json!({"node": node.id(), "address": address, "home": home}));
        rows.push(vec![node.id().to_string(), address, home]);
    }
    if args.json {
        lines.iter().try_for_each(output::json)?;
    } else {
        output::line(output::table(&rows))?;
        output::note("Copy each home to its host, and there run: bin/voldemort-server.sh HOME");
    }
    Ok(Exit::Done)
}

fn cluster(args: &Args) -> Outcome<Cluster> {
    let count = args.hosts.len();
    let partitions = count * usize::from(args.partitions_per_node);
    let last = u16::try_from(partitions - 1).map_err(|_| {
        Failure::bad_input(format!("{partitions} partitions are more than the limit of 65536"))
    })?;
    let mut taken = BTreeSet::new();
    let mut nodes = Vec::new();
    for (id, Place { host, port }) in (0..=u16::MAX).zip(&args.hosts) {
        let mut candidates = match port {
            Some(port) => (*port..=*port).step_by(2),
            None => (args.port..=u16::MAX).step_by(2),
        };
        let is_free = |port| !taken.contains(&(host, port));
        let port = candidates.find(|&port| port < u16::MAX && is_free(port) && is_free(port + 1));
        let port = port.ok_or_else(|| {
            Failure::bad_input(format!("node {id} needs its port and the next one free on {host}"))
        })?;
        taken.extend([(host, port), (host, port + 1)]);
        let partitions = (id..=last).step_by(count).collect();
        nodes.push(Node::new(id, Address::new(host, port), port + 1, partitions));
    }
    Cluster::new(&args.name, nodes, Vec::new()).or_bad_input()
}

fn properties(id: u16) -> String {
    format!(
        "node.id={id}\n\
         http.enable=false\n\
         # Without this, a node that is killed loses writes that it has acknowledged.\n\
         bdb.write.transactions=true\n\
         # Stores can use only the engines named here.\n\
         storage.configs=voldemort.store.bdb.BdbStorageConfiguration,\
         voldemort.store.memory.InMemoryStorageConfiguration,\
         voldemort.store.memory.CacheStorageConfiguration,\
         voldemort.store.readonly.ReadOnlyStorageConfiguration\n"
    )
}

fn write(folder: &Path, files: &[(&str, String)]) -> anyhow::Result<()> {
    fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    files.iter().try_for_each(|(name, text)| {
        let path = folder.join(name);
        fs::write(&path, text).with_context(|| format!("cannot write {}", path.display()))
    })
}
