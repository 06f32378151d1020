//! The failure detector.
//!
//! A node is down once a request to it could not connect or timed out while no other request was
//! answered either. Calls then pass it over, and it is probed until it answers. Only calls start
//! probes, so an idle client keeps no timer.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures_util::future::BoxFuture;
use parking_lot::Mutex;

use super::connection::Connection;
use super::context::Context;
use super::stats::Counter;
use super::{ClientConfig, request};
use crate::Cause;
use crate::env::{Address, Task};

const PROBE_INTERVAL: Duration = Duration::from_millis(250);
/// How long a call waits for a node that is down. Background probes wait a whole timeout.
const PATIENCE: Duration = Duration::from_secs(1);
/// Probes overlap, so that one lost in a black hole does not delay the next.
const MAX_PROBES: usize = 20;

#[derive(Debug)]
pub struct Health {
    context: Arc<Context>,
    id: u16,
    pub address: Address,
    down: AtomicBool,
    pub replies: Counter,
    outage: Mutex<Option<Outage>>,
}

#[derive(Debug)]
struct Outage {
    cause: Cause,
    next_probe: Duration,
    probes: VecDeque<Task<()>>,
}

impl Health {
    pub fn new(context: Arc<Context>, id: u16, address: Address) -> Self {
        let (down, replies, outage) = Default::default();
        Self { context, id, address, down, replies, outage }
    }

    pub fn is_up(&self) -> bool {
        !self.down.load(Relaxed)
    }

    /// Why the node is down, if it is.
    pub fn outage(&self) -> Option<Cause> {
        if self.is_up() {
            return None;
        }
        self.outage.lock().as_ref().map(|outage| outage.cause.clone())
    }

    /// Takes note of a failed request. `replies` is the node's count from when it began.
    /// True if this marks the node as down.
    pub fn suspect(&self, cause: &Cause, replies: u64) -> bool {
        let unreachable = matches!(cause, Cause::Connect(_) | Cause::Timeout(_));
        if !unreachable || self.replies.get() != replies {
            return false;
        }
        let mut outage = self.outage.lock();
        if outage.is_some() {
            return false;
        }
        tracing::debug!("node {} at {} is down: {cause}", self.id, self.address);
        let next_probe = self.context.config.env.now();
        *outage = Some(Outage { cause: cause.clone(), next_probe, probes: VecDeque::new() });
        self.down.store(true, Relaxed);
        self.context.counters.outages.raise();
        true
    }

    pub fn answered(&self) {
        self.replies.raise();
        if !self.is_up() {
            let mut outage = self.outage.lock();
            self.down.store(false, Relaxed);
            if outage.take().is_some() {
                tracing::debug!("node {} at {} is back", self.id, self.address);
            }
        }
    }

    /// Starts a probe in the background if the node is down and none has started lately.
    pub fn probe_if_due(self: &Arc<Self>) -> bool {
        let env = &self.context.config.env;
        let mut outage = self.outage.lock();
        let Some(outage) = outage.as_mut().filter(|outage| outage.next_probe <= env.now()) else {
            return false;
        };
        outage.next_probe = env.now() + PROBE_INTERVAL;
        if outage.probes.len() == MAX_PROBES {
            outage.probes.pop_front();
        }
        let health = Arc::downgrade(self);
        let context = Arc::clone(&self.context);
        let address = self.address.clone();
        outage.probes.push_back(env.start(async move {
            let probed = probe(&context.config, &address, context.config.request_timeout).await;
            if let (Ok(_), Some(health)) = (probed, health.upgrade()) {
                health.answered();
            }
        }));
        true
    }

    /// Succeeds if the node is up. One that is down gets a brief chance to answer, if the caller
    /// cannot do without it or if a probe is due anyway.
    pub async fn admit(self: &Arc<Self>, needed: bool) -> Result<(), Cause> {
        let Some(cause) = self.outage() else { return Ok(()) };
        if !self.probe_if_due() && !needed {
            return Err(cause);
        }
        let probed = self.ping(PATIENCE.min(self.context.config.request_timeout)).await;
        if self.is_up() { Ok(()) } else { probed.map(drop) }
    }

    /// The round trip of a small request on a new connection.
    pub fn ping(&self, limit: Duration) -> BoxFuture<'_, Result<Duration, Cause>> {
        Box::pin(async move {
            let round_trip = probe(&self.context.config, &self.address, limit).await?;
            self.answered();
            Ok(round_trip)
        })
    }
}

async fn probe(
    config: &ClientConfig,
    address: &Address,
    limit: Duration,
) -> Result<Duration, Cause> {
    let attempt = async {
        let mut connection = Connection::open(config, address).await?;
        let start = config.env.now();
        match connection.ask(&request::metadata("node.id")?).await {
            Ok(_) | Err(Cause::Server { .. }) => Ok(config.env.now().saturating_sub(start)),
            Err(cause) => Err(cause),
        }
    };
    config.env.timeout(limit, attempt).await.unwrap_or(Err(Cause::Timeout(limit)))
}
