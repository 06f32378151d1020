//! A host's side of the check of routes: it dials the servers and the monitors' hosts, or listens
//! as a monitor would.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, TcpListener, TcpStream, ToSocketAddrs, UdpSocket};
use std::time::Duration;
use std::{env, thread};

use anyhow::Context;
use futures_util::future::try_join_all;
use serde::{Deserialize, Serialize};
use vlab_console::cluster::explain;
use vlab_console::exit::Outcome;
use voldemort_proto::Client;
use voldemort_proto::env::Address;

/// Tells our listener from whatever else may answer at that address.
const GREETING: &[u8] = b"vlab reach\n";

#[derive(Default, Serialize, Deserialize)]
pub struct Reached {
    /// Where this host listens, the likeliest address first.
    pub(super) listening: Vec<String>,
    /// The addresses that it dialled in vain, each with the reason.
    pub(super) unreached: BTreeMap<String, String>,
}

impl Reached {
    /// Fails unless every server answers.
    pub async fn servers(client: &Client) -> Outcome<Self> {
        let cluster = client.cluster();
        let pings = cluster.nodes().iter().map(|node| client.ping(node.id()));
        try_join_all(pings).await.map_err(explain)?;
        Ok(Self::default())
    }

    /// Listens on `host`, or else on each address of this host that others are likely to reach,
    /// until the process ends.
    pub fn listen(&mut self, host: Option<String>, client: &Client) -> Outcome<()> {
        for host in host.map_or_else(|| own_addresses(client), |host| vec![host]) {
            let listener = TcpListener::bind(Address::new(&*host, 0).to_string())
                .with_context(|| format!("a monitor cannot listen on {host}"))?;
            self.listening.push(Address::new(&*host, listener.local_addr()?.port()).to_string());
            thread::spawn(move || {
                for mut caller in listener.incoming().map_while(Result::ok) {
                    let _ = caller.write_all(GREETING);
                }
            });
        }
        Ok(())
    }

    /// Dials all at once, since each may take the whole `timeout`.
    pub fn dial(&mut self, addresses: &[String], timeout: Duration) {
        thread::scope(|scope| {
            let calls = addresses.iter().map(|address| scope.spawn(move || call(address, timeout)));
            for (address, call) in addresses.iter().zip(Vec::from_iter(calls)) {
                if let Err(error) = call.join().expect("a call does not panic") {
                    self.unreached.insert(address.clone(), error.to_string());
                }
            }
        });
    }
}

fn call(address: &str, timeout: Duration) -> io::Result<()> {
    let mut stream = Err(io::Error::other("the name has no address"));
    for address in address.to_socket_addrs()? {
        stream = stream.or_else(|_| TcpStream::connect_timeout(&address, timeout));
    }
    let mut stream = stream?;
    stream.set_read_timeout(Some(timeout))?;
    let mut heard = [0; GREETING.len()];
    stream.read_exact(&mut heard)?;
    if heard == GREETING { Ok(()) } else { Err(io::Error::other("something else answers there")) }
}

/// Those from which this host calls the servers, then the one at which ssh reached it. The name
/// that ssh was given will not do, since it may be an alias.
fn own_addresses(client: &Client) -> Vec<String> {
    let cluster = client.cluster();
    let servers = cluster.nodes().iter().filter_map(|node| client.address_of(node.id()));
    let towards_servers = servers.filter_map(|server| source_towards(&server).ok());
    // It holds the caller's address and port, and then ours.
    let connection = env::var("SSH_CONNECTION").unwrap_or_default();
    let logged_in_at = connection.split(' ').nth(2).and_then(|address| address.parse().ok());
    let mut addresses = Vec::new();
    for address in towards_servers.chain(logged_in_at) {
        if !address.is_loopback() && !addresses.contains(&address) {
            addresses.push(address);
        }
    }
    if addresses.is_empty() {
        addresses.push(Ipv4Addr::LOCALHOST.into());
    }
    addresses.iter().map(IpAddr::to_string).collect()
}

/// Connecting a UDP socket sends nothing, but makes the system choose a route.
fn source_towards(server: &Address) -> io::Result<IpAddr> {
    let server = server.to_string().to_socket_addrs()?.next().ok_or(io::ErrorKind::NotFound)?;
    let any: IpAddr =
        if server.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    let socket = UdpSocket::bind((any, 0))?;
    socket.connect(server)?;
    Ok(socket.local_addr()?.ip())
}
