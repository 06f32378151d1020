//! Stands in front of every node of a Voldemort cluster.

use std::net::SocketAddr;
use std::sync::Arc;

use mio::net::TcpListener;
use voldemort_proto::Cluster;
use voldemort_proto::env::Address;

use crate::model::Conditions;
use crate::proxy::{bind, resolve};
use crate::relay::Port;
use crate::rewrite::Directory;
use crate::{Error, Proxy};

/// How often to look for a run of free ports.
const ATTEMPTS: usize = 100;

impl Proxy {
    /// Adds a link for each node of `cluster`, named by its id, and returns the cluster as clients
    /// will see it.
    ///
    /// The i-th node is at the port of `listen` plus 2i, with its admin port next; port 0 finds a
    /// free run of ports. A client that bootstraps from these links is given `advertised_host` and
    /// those ports, and a request that would store them on a server is refused.
    pub fn add_cluster(
        &self,
        cluster: &Cluster,
        listen: &Address,
        advertised_host: &str,
        conditions: impl Fn(u16) -> Conditions,
    ) -> Result<Cluster, Error> {
        let listeners = bind_run(listen, 2 * cluster.nodes().len())?;
        let first = listeners[0].1.port();
        let advertised = cluster.readdressed(|node| {
            let place = cluster.nodes().partition_point(|other| other.id() < node.id());
            let port = first + 2 * place as u16;
            (Address::new(advertised_host, port), port + 1)
        });
        let directory = Arc::new(Directory::new(advertised.clone(), cluster.clone()));
        let mut listeners = listeners.into_iter();
        for node in cluster.nodes() {
            let ports = [node.address(), node.admin_address()].into_iter().zip(&mut listeners);
            let ports = ports.map(|(upstream, listener)| {
                Ok(Port::new(listener, resolve(upstream)?, Some(Arc::clone(&directory))))
            });
            let ports = ports.collect::<Result<_, Error>>()?;
            self.add_ports(node.id().to_string(), conditions(node.id()), ports)?;
        }
        Ok(advertised)
    }
}

fn bind_run(listen: &Address, count: usize) -> Result<Vec<(TcpListener, SocketAddr)>, Error> {
    let attempt = || {
        let mut run = vec![bind(listen)?];
        let first = run[0].1;
        for port in (usize::from(first.port())..).take(count).skip(1) {
            let port =
                u16::try_from(port).map_err(|_| Error::PortRange { first: first.port(), count })?;
            run.push(bind(&SocketAddr::new(first.ip(), port).into())?);
        }
        Ok(run)
    };
    let retries = if listen.port() == 0 { ATTEMPTS } else { 0 };
    (0..retries).find_map(|_| attempt().ok()).map_or_else(attempt, Ok)
}
