//! Running experiments: from the flags to the roles, in real or virtual time.

mod args;
mod conduct;
mod delays;
mod errors;
mod input;
mod progress;
mod relay;
mod site;
mod sweep;
mod virtual_site;

pub use args::{Notes, TrialArgs};
pub use errors::explain;
pub use input::{Input, Names};
pub use progress::ProgressDisplay;
pub use relay::ProxyRelay;
pub use site::{backend_of, new_run_id, open_lab, warn_of_single_replica};
pub use sweep::{Sweep, Venue};
