//! What the clients of one process have in common.

use std::sync::Arc;

use passive_program::Rules;

use super::part::ChangingGraph;
use crate::NodeId;
use crate::membership::Clock;
use crate::records::{Command, Links};
use crate::signal::Signal;

/// Watches the clients' critical sections from outside. `fast` has none.
pub trait SectionObserver: Send + Sync {
    /// `client` begins to read the neighbourhood of `node`, with whatever locks its mode takes.
    fn entered(&self, client: u32, node: NodeId);

    /// It has written or given up, or has been killed. It has released no lock yet.
    fn left(&self, client: u32, node: NodeId);
}

pub struct Machine {
    /// On the first graph.
    pub rules: Arc<dyn Rules>,
    pub changing_graph: Option<Arc<ChangingGraph>>,
    pub observer: Option<Arc<dyn SectionObserver>>,
    pub polled: Signal<Polled>,
}

/// What one poller finds out for all of them.
#[derive(Debug, Default)]
pub struct Polled {
    pub command: Command,
    pub clock: Option<Clock>,
    pub links: Option<Links>,
}
