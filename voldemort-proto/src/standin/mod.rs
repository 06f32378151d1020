//! A small in-memory server that speaks Voldemort's protocols: pb0, vp0 to vp3 and ad1.
//!
//! It runs wholly under an [`Env`](crate::env::Env), so it repeats exactly in virtual time. Like
//! the real server it takes one request at a time on a connection, and its nodes never talk to
//! each other. It has no disk and no rebalancing.
//!
//! [`StandIn`] starts a whole cluster. [`StandInNode`] is one node, for when each needs a host or a
//! process of its own.
//!
//! ```
//! use voldemort_proto::env::Env;
//! use voldemort_proto::standin::{Fault, Operation, StandIn};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), voldemort_proto::standin::StartError> {
//! let cluster = StandIn::start(&Env::real(), 3).await?;
//! cluster.set_faults(|call| match (call.node, call.operation) {
//!     (2, Operation::Put) => Fault::Lose,
//!     _ => Fault::Serve,
//! });
//! println!("bootstrap from tcp://{}", cluster.bootstrap()[0]);
//! # Ok(())
//! # }
//! ```

mod ad1;
mod cluster;
mod connection;
mod error;
mod fault;
mod node;
mod pb0;
mod server;
mod state;
mod stored;
mod table;
mod vp;

pub use cluster::{Options, StandIn, default_stores, layout};
pub use error::StartError;
pub use fault::{Call, Fault, Gate};
pub use node::StandInNode;
pub use server::Server;

pub use crate::native::Operation;

/// The connection is dropped with no reply, as the real server does with what it cannot serve.
#[derive(Debug)]
struct Hangup;

impl<E: std::error::Error> From<E> for Hangup {
    fn from(error: E) -> Self {
        tracing::debug!("the stand-in closes a connection: {error}");
        Self
    }
}
