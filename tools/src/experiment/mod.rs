//! Running experiments: from the flags to the roles, in real or virtual time.

mod args;
mod conduct;
mod delays;
mod errors;
mod faults;
mod input;
mod processes;
mod progress;
mod relay;
#[cfg(test)]
mod schedules;
mod site;
mod sweep;
mod virtual_site;

pub use args::{Notes, TrialArgs};
pub use errors::explain;
pub use faults::{Fault, Recovery};
pub use input::{Input, Names};
pub use progress::ProgressDisplay;
pub use relay::ProxyRelay;
pub use site::{backend_of, new_run_id, open_lab, warn_of_single_replica};
pub use sweep::{Sweep, Venue};
pub use virtual_site::USUAL_SERVER_TIME;
