//! One node as a client sees it: a bounded pool of connections, and requests sent over them.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use futures_util::future::{Either, join_all, select};
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use super::connection::Connection;
use super::context::Context;
use super::detached::Detached;
use super::health::Health;
use super::request::{Reply, Request};
use super::stats::Counter;
use crate::env::Address;
use crate::{Cause, Node, NodeFailure};

#[derive(Debug)]
pub struct Peer {
    pub id: u16,
    pub zone: u16,
    pub address: Address,
    pub advertised: Address,
    pub context: Arc<Context>,
    pub health: Arc<Health>,
    seats: Semaphore,
    idle: Mutex<Vec<Connection>>,
}

/// How far a request has come.
#[derive(Default)]
pub struct Progress<'a> {
    /// The copies of it that were sent and got no clear answer.
    pub unanswered: u32,
    /// Set once a copy is on its socket.
    pub sent: Option<&'a AtomicBool>,
}

/// The right to use one connection.
struct Seat(Arc<Peer>);

impl Drop for Seat {
    fn drop(&mut self) {
        self.0.seats.add_permits(1);
    }
}

/// Counts a read that is dropped while it waits for a seat.
struct Skip<'a>(Option<&'a Counter>);

impl Drop for Skip<'_> {
    fn drop(&mut self) {
        if let Some(counter) = self.0 {
            counter.raise();
        }
    }
}

impl Peer {
    pub fn new(context: Arc<Context>, node: &Node) -> Self {
        let address = context.config.address_of(node);
        Self {
            id: node.id(),
            zone: node.zone(),
            advertised: node.address().clone(),
            health: Arc::new(Health::new(Arc::clone(&context), node.id(), address.clone())),
            seats: Semaphore::new(context.config.pool_size),
            idle: Mutex::default(),
            address,
            context,
        }
    }

    pub fn is_up(&self) -> bool {
        self.health.is_up()
    }

    pub fn failure(&self, cause: Cause) -> NodeFailure {
        NodeFailure {
            id: self.id,
            address: self.address.clone(),
            advertised: self.advertised.clone(),
            cause,
        }
    }

    /// Dropped before it is sent, the read is skipped. Dropped later, its reply is still taken off
    /// the connection.
    pub async fn read<R: Reply>(self: &Arc<Self>, request: Request<R>) -> Result<R, Cause> {
        if !self.is_up() {
            self.health.admit(true).await?;
        }
        let seat = match self.free_seat() {
            Some(seat) => seat,
            None => self.wait_for_seat(Some(&self.context.counters.skipped_reads)).await?,
        };
        let exchange = async move { seat.0.exchange(&request, &mut Progress::default()).await };
        Detached::new(&self.context.config.env, exchange).await
    }

    pub async fn write<R: Reply>(
        self: &Arc<Self>,
        request: &Request<R>,
        progress: &mut Progress<'_>,
    ) -> Result<R, Cause> {
        let _seat = match self.free_seat() {
            Some(seat) => seat,
            None => self.wait_for_seat(None).await?,
        };
        self.exchange(request, progress).await
    }

    /// Opens connections until `count` are idle or the pool is full.
    pub async fn warm(self: &Arc<Self>, count: usize) {
        let config = &self.context.config;
        let seats = std::iter::from_fn(|| self.free_seat()).take(count).map(|seat| async {
            let connection = match self.idle_connection() {
                Some(connection) => connection,
                None => {
                    config.env.timeout(config.request_timeout, self.connect()).await.ok()?.ok()?
                }
            };
            Some((connection, seat))
        });
        for (connection, _seat) in join_all(seats.collect::<Vec<_>>()).await.into_iter().flatten() {
            self.idle.lock().push(connection);
        }
    }

    fn free_seat(self: &Arc<Self>) -> Option<Seat> {
        self.seats.try_acquire().ok()?.forget();
        Some(Seat(Arc::clone(self)))
    }

    /// The wait needs no timer: each seat is given up within the request timeout.
    async fn wait_for_seat(self: &Arc<Self>, skips: Option<&Counter>) -> Result<Seat, Cause> {
        let mut skip = Skip(skips);
        self.seats.acquire().await.map_err(Cause::protocol)?.forget();
        skip.0 = None;
        let seat = Seat(Arc::clone(self));
        // The requests ahead may have found the node dead; do not time out after them one by one.
        if let Some(cause) = self.health.outage() {
            return Err(cause);
        }
        self.context.counters.pool_waits.raise();
        Ok(seat)
    }

    async fn exchange<R: Reply>(
        &self,
        request: &Request<R>,
        progress: &mut Progress<'_>,
    ) -> Result<R, Cause> {
        let config = &self.context.config;
        let replies = self.health.replies.get();
        // Unlike `Env::timeout`, this leaves the large future where it is.
        let elapsed = config.env.sleep(config.request_timeout);
        let outcome = match select(pin!(self.send(request, progress)), elapsed).await {
            Either::Left((outcome, _)) => outcome,
            Either::Right(_) => {
                self.context.counters.timeouts.raise();
                Err(Cause::Timeout(config.request_timeout))
            }
        };
        if let Err(cause) = &outcome
            && self.health.suspect(cause, replies)
        {
            self.idle.lock().clear();
        }
        outcome
    }

    async fn send<R: Reply>(
        &self,
        request: &Request<R>,
        progress: &mut Progress<'_>,
    ) -> Result<R, Cause> {
        let mut pooled = self.idle_connection();
        loop {
            let reused = pooled.is_some();
            let mut connection = match pooled.take() {
                Some(connection) => connection,
                None => Box::pin(self.connect()).await?,
            };
            self.context.counters.requests.raise();
            progress.unanswered += 1;
            let outcome = match connection.send(request).await {
                Ok(()) => {
                    if let Some(sent) = progress.sent {
                        sent.store(true, Relaxed);
                    }
                    connection.receive().await
                }
                Err(cause) => Err(cause),
            };
            match outcome {
                outcome @ (Ok(_) | Err(Cause::Server { .. })) => {
                    progress.unanswered -= 1;
                    self.health.answered();
                    self.idle.lock().push(connection);
                    return outcome;
                }
                // The server may have closed it while it was idle, with the news still under way.
                Err(Cause::Lost(_)) if reused => {}
                failed => return failed,
            }
        }
    }

    fn idle_connection(&self) -> Option<Connection> {
        loop {
            let mut connection = self.idle.lock().pop()?;
            if connection.is_quiet() {
                return Some(connection);
            }
        }
    }

    async fn connect(&self) -> Result<Connection, Cause> {
        let connection = Connection::open(&self.context.config, &self.address).await?;
        self.context.counters.connections.raise();
        Ok(connection)
    }
}
