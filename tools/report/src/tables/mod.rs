//! The tables of a report. One that would have no row is `None`.

mod benefit;
mod means;
mod parts;
mod tidy;
mod troubles;

pub use benefit::{benefit, comparisons, published, recovery_benefits};
pub use means::{counts, damage, legitimacy, recovery_times, steady_faults, time_shares, times};
pub use tidy::{RUNS, STRIKES, tidy_runs, tidy_strikes};
pub use troubles::{delay, warnings};
