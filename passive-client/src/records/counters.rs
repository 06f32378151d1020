//! What a client counts.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

macro_rules! counters {
    ($($(#[$doc:meta])* $name:ident,)+) => {
        /// What one client, or all together, did from the start of a run until it stopped.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(default)]
        #[non_exhaustive]
        pub struct Counters {
            $($(#[$doc])* pub $name: u64,)+
        }

        impl Counters {
            pub(crate) const COUNT: usize = [$(stringify!($name)),+].len();

            pub(crate) fn to_array(self) -> [u64; Self::COUNT] {
                [$(self.$name),+]
            }

            pub(crate) fn from_array([$($name),+]: [u64; Self::COUNT]) -> Self {
                Self { $($name),+ }
            }
        }

        impl AddAssign for Counters {
            fn add_assign(&mut self, other: Self) {
                $(self.$name = self.$name.saturating_add(other.$name);)+
            }
        }
    };
}

counters! {
    /// Keys read for the program and its locks.
    gets,
    /// Keys written for the program and its locks.
    puts,
    /// Reads of a version before a put.
    version_reads,
    /// Requests sent to replicas for all of those.
    requests,
    /// Changes of a node's record.
    moves,
    /// Times that a node's guards were evaluated.
    visits,
    /// Visits that the skip test saved.
    skips,
    /// Passes over a client's nodes; in `fast`, rounds.
    sweeps,
    /// Visits abandoned after a notice, a refusal or no answer.
    aborts,
    /// Visits redone on every reachable replica.
    escalations,
    /// Clients that changed to sequential consistency.
    switches,
    /// Requests repeated after a failure.
    retries,
    /// Requests that had to wait for a connection.
    pool_waits,
    /// Surplus reads left out for want of a connection.
    skipped_reads,
    /// Records that a client wrote again to a replica that lacked them.
    write_backs,
    /// Nanoseconds spent taking and releasing locks.
    lock_ns,
    /// Nanoseconds spent reading states and hints.
    read_ns,
    /// Nanoseconds spent writing states and hints, and waiting for grants.
    write_ns,
    /// Nanoseconds spent backing off after an abort, or idle in `fast`.
    backoff_ns,
    /// Nanoseconds spent in visits that were abandoned. They count under their kinds too.
    aborted_ns,
}
