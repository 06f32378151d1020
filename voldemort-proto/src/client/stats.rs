//! Counters of what a client has done.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

#[derive(Debug, Default)]
pub struct Counter(AtomicU64);

impl Counter {
    pub fn raise(&self) {
        self.0.fetch_add(1, Relaxed);
    }

    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

macro_rules! stats {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// What a client and its clones have done since it connected.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        #[non_exhaustive]
        pub struct ClientStats {
            $($(#[$doc])* pub $name: u64,)*
        }

        #[derive(Debug, Default)]
        pub struct Counters {
            $(pub $name: Counter,)*
        }

        impl Counters {
            pub fn snapshot(&self) -> ClientStats {
                ClientStats { $($name: self.$name.get(),)* }
            }
        }
    };
}

stats! {
    /// Requests sent to nodes, without bootstraps and probes.
    requests,
    /// Connections opened for them.
    connections,
    /// Requests that were sent only after waiting for a free connection.
    pool_waits,
    /// Reads that were no longer needed before a connection came free, and were never sent.
    skipped_reads,
    /// Writes to one replica, trailing ones included, that ended without an acknowledgement.
    failed_writes,
    /// Trailing puts that were never sent, because a later put of the key was queued behind them.
    superseded_writes,
    /// Writes that had to wait because too many earlier ones were still running.
    write_waits,
    /// Requests that got no answer in time.
    timeouts,
    /// Times that a node was marked down.
    outages,
    /// Versions sent to replicas that a read found behind.
    repairs,
    /// Missed writes left with another node to deliver.
    hints,
    /// Times that the metadata was read again.
    refreshes,
}
