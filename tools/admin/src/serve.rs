//! `vlab serve`: stand-in nodes, until a signal ends them.

use std::path::{Path, PathBuf};

use anyhow::Context;
use serde_json::json;
use vlab_console::exit::{Exit, Failure, OrBadInput, Outcome};
use vlab_console::{output, process};
use voldemort_proto::env::{Address, Env};
use voldemort_proto::standin::{Options, StandIn, StandInNode, StartError};
use voldemort_proto::{Cluster, MetadataError, Node, Stores};

#[derive(clap::Args)]
pub struct Args {
    /// Node i listens on this port + 2i, with its admin port next; 0 takes free ports.
    #[arg(long, default_value_t = 6666, conflicts_with = "config")]
    port: u16,
    /// How many nodes to start.
    #[arg(long, default_value_t = 3, conflicts_with = "config")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=256))]
    nodes: u16,
    /// The local address to listen on [default: 127.0.0.1, or the node's host in cluster.xml].
    #[arg(long, value_parser = parse_host)]
    host: Option<String>,
    /// The host that clients are told to dial. A wildcard --host needs it.
    #[arg(long, value_name = "HOST", value_parser = parse_host, conflicts_with = "config")]
    advertise: Option<String>,
    /// Start one node, from DIR/cluster.xml and DIR/stores.xml.
    #[arg(long, value_name = "DIR", requires = "node")]
    config: Option<PathBuf>,
    /// The id of that node.
    #[arg(long, value_name = "ID", requires = "config")]
    node: Option<u16>,
}

/// A host name or an IP address, with no port.
pub(crate) fn parse_host(text: &str) -> Result<String, String> {
    let bare = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(text);
    let named = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    if bare.parse::<std::net::Ipv6Addr>().is_ok() || (!bare.is_empty() && bare.chars().all(named)) {
        Ok(bare.to_owned())
    } else {
        Err(format!("{text:?} is not a host name or an IP address"))
    }
}

pub fn run(args: Args) -> Outcome {
    process::block_on(async {
        let interrupted = process::interruption()?;
        let env = Env::real();
        if let Some((folder, id)) = args.config.as_deref().zip(args.node) {
            let (node, stores) = configured_node(folder, id)?;
            let host = args.host.as_deref().unwrap_or(node.advertised().address().host());
            let _server = node.serve_on(&env, host).await.map_err(failure)?;
            announce(std::slice::from_ref(node.advertised()), &stores)?;
            interrupted.cancelled().await;
        } else {
            let options = options(args)?;
            let stores = options.stores.clone();
            let standin = StandIn::start_with(&env, options).await.map_err(failure)?;
            announce(standin.cluster().nodes(), &stores)?;
            interrupted.cancelled().await;
        }
        Ok(Exit::Interrupted)
    })
}

fn options(args: Args) -> Outcome<Options> {
    let mut options = Options::new(args.nodes.into());
    options.port = args.port;
    options.host = args.host.unwrap_or(options.host);
    options.advertise = args.advertise;
    let advertised = options.advertise.as_ref().unwrap_or(&options.host);
    if Address::new(advertised, 0).is_wildcard() {
        return Err(Failure::bad_input(format!(
            "clients cannot dial {advertised}: give this machine's name with --advertise HOST"
        )));
    }
    Ok(options)
}

fn configured_node(folder: &Path, id: u16) -> Outcome<(StandInNode, Stores)> {
    let cluster = read_xml(&folder.join("cluster.xml"), Cluster::from_xml)?;
    let stores = read_xml(&folder.join("stores.xml"), |text| {
        let stores = Stores::from_xml(text)?;
        stores.unreadable().first().map(|(_, error)| error.clone()).map_or(Ok(stores), Err)
    })?;
    if let Some(view) = stores.iter().find(|store| store.view_of().is_some()) {
        let name = &view.name;
        return Err(Failure::bad_input(format!("{name:?} is a view, which needs real Voldemort")));
    }
    let node = StandInNode::new(&cluster, id, &stores).map_err(|error| {
        let ids: Vec<_> = cluster.nodes().iter().map(Node::id).collect();
        Failure::bad_input(format!("{error}; its nodes are {ids:?}"))
    })?;
    let addresses = [node.advertised().address(), node.advertised().admin_address()];
    if addresses.iter().any(|address| address.port() == 0) {
        return Err(Failure::bad_input(format!("cluster.xml gives node {id} the port 0")));
    }
    Ok((node, stores))
}

/// Reads a metadata file. Any fault in it is the user's input.
pub(crate) fn read_xml<T>(
    path: &Path,
    parse: impl Fn(&str) -> Result<T, MetadataError>,
) -> Outcome<T> {
    let read = || anyhow::Ok(parse(&std::fs::read_to_string(path)?)?);
    read().with_context(|| format!("cannot read {}", path.display())).or_bad_input()
}

fn failure(error: StartError) -> Failure {
    match error {
        StartError::Listen { .. } => error.into(),
        _ => Failure::bad_input(error),
    }
}

fn announce(nodes: &[Node], stores: &Stores) -> anyhow::Result<()> {
    let urls: Vec<_> = nodes.iter().map(|node| format!("tcp://{}", node.address())).collect();
    let nodes = nodes.iter().map(|node| {
        let address = node.address().to_string();
        let admin = node.admin_address().to_string();
        json!({"id": node.id(), "address": address, "admin": admin})
    });
    output::json(&json!({
        "event": "ready",
        "bootstrap": urls.join(","),
        "nodes": nodes.collect::<Vec<_>>(),
        "stores": stores.iter().map(|store| &store.name).collect::<Vec<_>>(),
    }))
}
