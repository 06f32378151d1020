//! Runs a proxy until a signal stops it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use voldemort_proto::env::Address;

use super::settings::Settings;
use super::{Args, Failure, StopSignals, discover, print};
use crate::{Control, LinkSpec, LinkStats, Options, Proxy, Stats};

const DEFAULT_PORT: u16 = 16666;

pub(super) async fn run(args: &Args) -> Result<(), Failure> {
    let settings = Settings::gather(args)?;
    let mut signals = StopSignals::watch()
        .map_err(|error| Failure::failed(format_args!("cannot watch signals: {error}")))?;
    let control = match &args.control {
        Some(address) => Some(Control::bind(address).await?),
        None => None,
    };
    let mut options = Options { timer: args.timer, ..Options::default() };
    options.seed = settings.seed.unwrap_or(options.seed);
    let proxy = Arc::new(Proxy::start(options, [])?);

    let url = if args.forward.is_empty() {
        tokio::select! {
            url = front_cluster(&proxy, args, &settings) => Some(url?),
            _ = signals.next() => return Ok(()),
        }
    } else {
        forward(&proxy, args, &settings)?;
        None
    };
    proxy.follow(&settings.events.iter().cloned().collect(), Instant::now())?;
    announce(&proxy.stats()?, url.as_deref(), control.as_ref(), &settings)?;
    if let Some(control) = control {
        tokio::spawn(control.serve(Arc::clone(&proxy)));
    }

    signals.next().await;
    let stats = drain(&proxy, args.drain, signals).await?;
    let warnings = stats.warnings();
    warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    let mut line = json!({ "event": "stats", "warnings": warnings });
    if let (Value::Object(line), Value::Object(stats)) = (&mut line, json!(stats)) {
        line.extend(stats);
    }
    print(&line)
}

/// Returns the URL that clients bootstrap from.
async fn front_cluster(proxy: &Proxy, args: &Args, settings: &Settings) -> Result<String, Failure> {
    let Some(config) = args.client_config()? else {
        let why =
            "nothing to relay: give --bootstrap tcp://HOST:PORT, or --forward LISTEN=UPSTREAM";
        return Err(Failure::bad_input(why));
    };
    let listen = args.listen.clone().unwrap_or_else(|| Address::new("127.0.0.1", DEFAULT_PORT));
    let host = advertised_host(args.advertise.as_deref(), &listen)?;
    let cluster = discover::cluster(config).await?;
    let names: Vec<_> = cluster.nodes().iter().map(|node| node.id().to_string()).collect();
    settings.check_names(&names)?;
    let conditions = |id: u16| settings.conditions(&id.to_string());
    let advertised = proxy.add_cluster(&cluster, &listen, &host, conditions)?;
    Ok(format!("tcp://{}", advertised.nodes()[0].address()))
}

fn advertised_host(advertise: Option<&str>, listen: &Address) -> Result<String, Failure> {
    let address = match advertise {
        None => listen.clone(),
        Some(ip) if ip.parse::<std::net::IpAddr>().is_ok() => Address::new(ip, 0),
        Some(host) => format!("{host}:0").parse().map_err(|_| {
            Failure::bad_input(format_args!("--advertise takes a host with no port, not `{host}`"))
        })?,
    };
    if address.is_wildcard() {
        let host = address.host();
        return Err(Failure::bad_input(format_args!(
            "clients cannot dial {host}: give --advertise HOST, the name that they know this host by"
        )));
    }
    Ok(address.host().to_owned())
}

fn forward(proxy: &Proxy, args: &Args, settings: &Settings) -> Result<(), Failure> {
    if args.bootstrap.is_some() && args.bootstrap != std::env::var("VLAB_BOOTSTRAP").ok() {
        return Err(Failure::bad_input("give --bootstrap or --forward, not both"));
    }
    let names: Vec<_> = (0..args.forward.len()).map(|place| place.to_string()).collect();
    settings.check_names(&names)?;
    for (name, forward) in names.iter().zip(args.forward.iter().cloned()) {
        proxy.add(LinkSpec::new(
            name,
            forward.listen,
            forward.upstream,
            settings.conditions(name),
        ))?;
    }
    Ok(())
}

fn announce(
    stats: &Stats,
    url: Option<&str>,
    control: Option<&Control>,
    settings: &Settings,
) -> Result<(), Failure> {
    let describe = |link: &LinkStats| {
        let LinkStats { name, ports, up, down, bandwidth, fault, .. } = link;
        let (listen, upstream, up, down) =
            (&ports[0].listen, &ports[0].upstream, &up.delay, &down.delay);
        tracing::info!(
            "node {name}: {listen} -> {upstream}; one-way delay {up} up, {down} down; \
             bandwidth cap {bandwidth}; fault {fault}"
        );
        json!({
            "name": name,
            "listen": listen,
            "upstream": upstream,
            "admin_listen": ports.get(1).map(|port| &port.listen),
            "one_way_up": up,
            "one_way_down": down,
        })
    };
    let links: Vec<_> = stats.links.iter().map(describe).collect();
    settings.events.iter().for_each(|event| tracing::info!("planned: {event}"));
    print(&json!({
        "event": "ready",
        "bootstrap": url,
        "listen": links[0]["listen"],
        "control": control.map(Control::address),
        "links": links,
    }))
}

/// A second signal cuts the drain short.
async fn drain(
    proxy: &Arc<Proxy>,
    limit: Duration,
    mut signals: StopSignals,
) -> Result<Stats, Failure> {
    let patient = Arc::clone(proxy);
    let impatient = Arc::clone(proxy);
    tokio::spawn(async move {
        signals.next().await;
        impatient.stop(Duration::ZERO)
    });
    Ok(tokio::task::spawn_blocking(move || patient.stop(limit))
        .await
        .map_err(Failure::failed)??)
}
