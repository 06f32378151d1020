//! A bounded pool of connections to one node.

use std::sync::Arc;

use futures_util::future::join_all;
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use super::connection::Connection;
use super::context::Context;
use super::health::Health;
use super::stats::Counter;
use crate::Cause;

#[derive(Debug)]
pub struct Pool {
    pub context: Arc<Context>,
    pub health: Arc<Health>,
    seats: Semaphore,
    #[expect(clippy::vec_box, reason = "each request moves its connection several times")]
    idle: Mutex<Vec<Box<Connection>>>,
}

/// The right to use one connection.
pub struct Seat(Arc<Pool>);

impl Seat {
    pub fn pool(&self) -> &Arc<Pool> {
        &self.0
    }
}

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

impl Pool {
    pub fn new(context: Arc<Context>, health: Arc<Health>) -> Self {
        let seats = Semaphore::new(context.config.pool_size);
        Self { context, health, seats, idle: Mutex::default() }
    }

    pub fn free_seat(self: &Arc<Self>) -> Option<Seat> {
        self.seats.try_acquire().ok()?.forget();
        Some(Seat(Arc::clone(self)))
    }

    /// The wait needs no timer: each seat is given up within the request timeout.
    pub async fn wait_for_seat(self: &Arc<Self>, skips: Option<&Counter>) -> Result<Seat, Cause> {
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

    pub fn idle_connection(&self) -> Option<Box<Connection>> {
        loop {
            let mut connection = self.idle.lock().pop()?;
            if connection.is_quiet() {
                return Some(connection);
            }
        }
    }

    pub async fn connect(&self) -> Result<Box<Connection>, Cause> {
        let connection = Connection::open(&self.context.config, &self.health.address).await?;
        self.context.counters.connections.raise();
        Ok(Box::new(connection))
    }

    /// Keeps a connection on which the node has answered.
    pub fn take_back(&self, connection: Box<Connection>) {
        self.health.answered();
        self.idle.lock().push(connection);
    }

    /// Takes note of a failed request, and closes the idle connections if the node is now down.
    pub fn suspect(&self, cause: &Cause, replies_before: u64) {
        if self.health.suspect(cause, replies_before) {
            self.idle.lock().clear();
        }
    }
}
