//! Finds conflicting critical sections from the reports of their clients.
//!
//! Each client has a [`Reporter`], which tells the monitors when the client enters and leaves
//! its sections. A [`Monitor`] checks a [`Property`](detect::Property) on those reports and sends
//! a notice to the clients that break it. In strict mode it also grants or refuses each write.
//!
//! ```
//! use std::time::Duration;
//!
//! use monitor::{Monitor, Reporter, ReporterSettings, Section, Settings};
//! use tokio_util::sync::CancellationToken;
//! use voldemort_proto::env::{Address, Env};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> std::io::Result<()> {
//! let env = Env::real();
//! let listener = env.listen(&Address::new("127.0.0.1", 0)).await?;
//! let address = listener.address().clone();
//! let monitor = Monitor::new(Settings::new("my-run"));
//! env.spawn(monitor.clone().serve(env.clone(), listener, CancellationToken::new()));
//!
//! let clients = [0, 1].map(|id| Reporter::new(env.clone(), ReporterSettings::new("my-run", id)));
//! for (side, client) in (0..).zip(&clients) {
//!     client.set_address(0, address.clone());
//!     assert!(client.wait_connected(Duration::from_secs(60)).await);
//!     // Neither has seen the other finish, so both think that they hold the lock.
//!     client.enter(1, &[Section { edge: (4, 7), side, n: 1, seen: 0 }]);
//! }
//! for client in &clients {
//!     assert!(client.flush(Duration::from_secs(60)).await);
//! }
//! assert_eq!(monitor.stats().overlaps, 1);
//! # Ok(())
//! # }
//! ```
//!
//! # Markers
//!
//! Under [`Test::Markers`] a monitor also raises the false alarms of one that sees the lock's
//! markers on the replicas. Each lock is then an attempt of its own. It is entered when the marker
//! "in" is sent, and left when every replica has acknowledged "out". If one side hands a lock over
//! cleanly, and the other's "in" is sent before that, both get a notice. The monitor judges this by
//! the two clients' wall clocks, once it has both reports.
//!
//! # Grants
//!
//! The reporter holds its client's cut edges and each own node's highest version. `announce` fills
//! that table, `request_grant` and `wrote` raise it, and every new connection starts by sending it.
//!
//! | Answer | Meaning | The client then |
//! |---|---|---|
//! | `Granted` | On every edge, the version read is at least the neighbour's announced one. | Writes the new value. |
//! | `Refused(Stale)` | A neighbour has announced a newer version. | Writes the old value under the requested version, and reads again. |
//! | `Refused(Unannounced)` | A side has not announced itself to this monitor process. | Writes the old value likewise, and waits. |
//! | `NoAnswer` | A monitor is not connected, was lost, or took too long. | Writes the old value likewise, and waits. |
//!
//! The old value must be written because another monitor may have granted its share, and neighbours
//! then wait for that version. A monitor that refuses announces nothing, so two refused neighbours do
//! not hold each other up. A node refused by one monitor and granted by another does make its
//! neighbours' reads stale, so back off for a random time.
//!
//! # Faults
//!
//! | Fault | What happens |
//! |---|---|
//! | A monitor is away | `enter` and `exit` return at once. Attempts that end meanwhile count in `dropped`, and their overlaps go unseen. The reporter dials again after 25 ms, doubling up to 1 s. |
//! | A monitor goes silent | It counts as lost within twice the ping timeout (`ReporterSettings::patience`, 5 s by default). |
//! | A connection returns | The reporter sends its versions and open attempts. The monitor ends the client's other attempts, and repeats notices for open ones. |
//! | A monitor restarts | It grants nothing on an edge until both sides have announced. Give it a higher `generation`: a reporter never returns to a lower one. |
//! | A client dies | Its sections stay open until it returns with a higher incarnation. Notices for the old incarnation are discarded. |
//! | Frames of an old connection arrive | They are ignored: only a client's newest connection counts. |
//! | A grant arrives for an abandoned request | It is ignored. |
//! | A frame is malformed or too long | Its connection closes and counts in `bad_frames`. |
//! | A client stops reading | Its connection closes and counts in `slow_clients`. |
//! | A client of another run or shard calls | It is turned away, and finds the reason in `last_error`. |
//!
//! `ReporterStats::unreachable()` lists the monitors never reached, and `lost()` those lost at least
//! once. A monitor that stops in good order counts as lost too, so stop it after its clients.
//!
//! # Limits
//!
//! | What | Limit | Past it |
//! |---|---|---|
//! | Frame | 4 MiB; a hello or a reply, 4 KiB | The connection closes. |
//! | Sections or intents in one call | 150,000 | Counted in `dropped`; `NoAnswer`. |
//! | Open attempts of one client | 150,000 | Counted in `dropped`. |
//! | Queue to one monitor | 1 MiB, plus the table of versions | The connection is lost and made anew. |
//! | Unread replies to one client | 256 KiB | The connection closes. |
//! | Time to say hello | 30 s | The connection closes. |
//!
//! - A monitor keeps a little state for every edge and client that it has heard of, until it stops.
//! - There is no authentication, and no cap on connections. The run token only prevents mix-ups.
//! - Two live reporters with one client id and incarnation keep displacing each other.
//! - A restarted client has forgotten which generations it saw. If a replaced monitor lives on and
//!   that client is given its address, grants are unsafe. End a monitor once it is replaced.

pub mod detect;
mod latency;
mod report;
mod reporter;
mod server;
#[cfg(test)]
mod tests;
mod wire;

use std::time::Duration;

pub use latency::Latency;
use report::shard_of;
pub use report::{Answer, Edge, Intent, Notice, OwnNode, Refusal, Section};
pub use reporter::{LinkStats, Reporter, ReporterSettings, ReporterStats};
pub use server::{Monitor, Settings, Stats, Test};

fn nanos(time: Duration) -> u64 {
    time.as_nanos().try_into().unwrap_or(u64::MAX)
}
