//! Making one run: starting its roles, injecting its faults and stopping them again.
//!
//! [`Launcher`] is the one interface. [`Local`] and [`Simulated`] play every role in this process,
//! and [`Ssh`] starts a process for each on the hosts of a lab.

mod faults;
mod in_process;
mod lifecycle;
mod local;
mod look;
mod open_files;
mod process;
mod progress;
mod proxy;
mod roles;
#[cfg(test)]
mod schedules;
mod server_queues;
mod sim;
mod sim_links;
mod ssh;
pub mod sweep;

pub use faults::RunClock;
pub use in_process::Testbed;
pub use lifecycle::{Finished, Launch};
pub use local::Local;
pub use look::look_at_cluster;
pub use open_files::OpenFiles;
use passive_client::run::{Ending, Progress};
pub use process::Process;
pub use progress::ProgressDisplay;
pub use proxy::ProxyRelay;
pub use roles::Roles;
pub use sim::Simulated;
#[cfg(test)]
pub use sim_links::SimulatedRelay;
pub use ssh::{Reached, Ssh, check_hosts};
use tokio_util::sync::CancellationToken;
use vlab_console::exit::Outcome;

/// A way to start the roles of a run. Each role injects the faults that befall it.
pub trait Launcher: Clone + Send + Sync + 'static {
    /// Where the run's owner is: the process that loads, collects and cleans it.
    fn testbed(&self) -> &impl Testbed;

    /// Starts `process`, and waits until it has left.
    fn start(&self, process: &Process, roles: &Roles) -> impl Future<Output = Outcome<()>> + Send;

    /// Starts the detector, and waits until it has ended the run. `stop` has it do so at once.
    #[expect(async_fn_in_trait, reason = "nobody sends this future to another thread")]
    async fn detect(
        &self,
        roles: &Roles,
        stop: &CancellationToken,
        on_progress: impl FnMut(&Progress) + Send,
    ) -> Outcome<Ending>;
}
