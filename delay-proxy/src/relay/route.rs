//! A link as the relay holds it: its model, its listeners and its counters.

use std::fmt::Display;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use mio::net::TcpListener;
use voldemort_proto::env::Address;

use super::meter::Meter;
use crate::model::{Conditions, Direction, Link};
use crate::rewrite::Directory;
use crate::{LinkStats, PortStats};

const BETWEEN_WARNINGS: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub(crate) struct Upstream {
    pub name: Address,
    /// Tried in order.
    pub candidates: Arc<[SocketAddr]>,
}

pub(crate) struct Port {
    pub address: SocketAddr,
    /// `None` once the proxy drains.
    pub(super) listener: Option<TcpListener>,
    pub(super) upstream: Upstream,
    pub(super) route: usize,
    /// Set if a Voldemort node is behind it.
    pub(super) directory: Option<Arc<Directory>>,
}

impl Port {
    pub fn new(
        (listener, address): (TcpListener, SocketAddr),
        upstream: Upstream,
        directory: Option<Arc<Directory>>,
    ) -> Self {
        Self { address, listener: Some(listener), upstream, route: 0, directory }
    }

    pub(super) fn is_reached_by(&self, upstream: &Upstream) -> bool {
        upstream.candidates.iter().any(|&candidate| {
            let local = candidate.ip().is_loopback() || candidate.ip().is_unspecified();
            let by_wildcard = local && self.address.ip().is_unspecified();
            candidate == self.address || by_wildcard && candidate.port() == self.address.port()
        })
    }
}

pub(super) struct Route {
    pub link: Link,
    /// The name and the connection counters.
    pub counts: LinkStats,
    pub meters: [Meter; 2],
    seed: u64,
    silent_until: Duration,
}

impl Route {
    pub fn new(name: String, conditions: Conditions, seed: u64) -> Self {
        Self {
            link: Link::new(conditions),
            seed: name.bytes().map(u64::from).fold(mix(0, seed), mix),
            counts: LinkStats { name, ..LinkStats::default() },
            meters: Default::default(),
            silent_until: Duration::ZERO,
        }
    }

    pub fn name(&self) -> &str {
        &self.counts.name
    }

    /// The seed of the next connection.
    pub fn next_seed(&self) -> u64 {
        mix(self.seed, self.counts.connections)
    }

    /// Logs, but seldom: a client that retries in a loop must not flood the log.
    pub fn warn(&mut self, now: Duration, message: impl Display) {
        if now >= self.silent_until {
            self.silent_until = now + BETWEEN_WARNINGS;
            tracing::warn!("link {}: {message}", self.name());
        }
    }

    pub fn snapshot<'a>(&self, ports: impl Iterator<Item = &'a Port>) -> (LinkStats, [Meter; 2]) {
        let conditions = self.link.conditions();
        let describe = |port: &Port| PortStats {
            listen: port.address.to_string(),
            upstream: port.upstream.name.to_string(),
        };
        let mut stats = LinkStats {
            ports: ports.map(describe).collect(),
            fault: conditions.fault.to_string(),
            bandwidth: conditions.bandwidth.to_string(),
            ..self.counts.clone()
        };
        stats.up.delay = conditions.describe(Direction::Up);
        stats.down.delay = conditions.describe(Direction::Down);
        (stats, self.meters.clone())
    }
}

/// Written out because std's hashers may change between releases, and a seed must not.
fn mix(state: u64, word: u64) -> u64 {
    (state ^ word).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29)
}
