//! One node as a client sees it, and the reads and writes that are sent to it.

use std::future::poll_fn;
use std::sync::Arc;

use super::context::Context;
use super::detached::Detached;
use super::exchange::{Exchange, Progress, Read};
use super::health::Health;
use super::pool::{Pool, Seat};
use super::request::{Reply, Request};
use crate::env::Address;
use crate::{Cause, Node, NodeFailure};

#[derive(Debug)]
pub struct Peer {
    pub id: u16,
    pub zone: u16,
    pub advertised: Address,
    pub pool: Arc<Pool>,
}

impl Peer {
    pub fn new(context: Arc<Context>, node: &Node) -> Self {
        let address = context.config.address_of(node);
        let health = Arc::new(Health::new(Arc::clone(&context), node.id(), address));
        Self {
            id: node.id(),
            zone: node.zone(),
            advertised: node.address().clone(),
            pool: Arc::new(Pool::new(context, health)),
        }
    }

    /// The one that is dialled, which need not be the advertised one.
    pub fn address(&self) -> &Address {
        &self.health().address
    }

    pub fn health(&self) -> &Arc<Health> {
        &self.pool.health
    }

    pub fn is_up(&self) -> bool {
        self.health().is_up()
    }

    pub fn failure(&self, cause: Cause) -> NodeFailure {
        NodeFailure {
            id: self.id,
            address: self.address().clone(),
            advertised: self.advertised.clone(),
            cause,
        }
    }

    /// Dropped before it is sent, the read is skipped.
    pub async fn read<R: Reply>(&self, request: Request<R>) -> Result<R, Cause> {
        if !self.is_up() {
            self.health().admit(true).await?;
        }
        let seat = match self.pool.free_seat() {
            Some(seat) => seat,
            None => {
                self.pool.wait_for_seat(Some(&self.pool.context.counters.skipped_reads)).await?
            }
        };
        self.read_from(seat, request).await
    }

    /// If this is dropped, the reply is still taken off the connection.
    pub fn read_from<R: Reply>(&self, seat: Seat, request: Request<R>) -> Detached<'_, Read<R>> {
        Detached::new(&self.pool.context.config.env, Read::new(seat, request))
    }

    pub async fn write<R: Reply>(
        &self,
        request: &Request<R>,
        progress: &mut Progress<'_>,
    ) -> Result<R, Cause> {
        let seat = match self.pool.free_seat() {
            Some(seat) => seat,
            None => self.pool.wait_for_seat(None).await?,
        };
        let mut exchange = Exchange::new(seat);
        poll_fn(|context| exchange.poll(context, request, progress)).await
    }
}
