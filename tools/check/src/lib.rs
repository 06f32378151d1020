//! Testing a program's rules in memory, before any cluster.
//!
//! A [`Checker`] looks for flaws, an [`Analysis`] finds the longest run, and [`estimate_cost`]
//! prices one consistency violating fault.

mod checker;
mod cost;
mod counterexample;
mod daemon;
mod execution;
mod mean;
mod search;
mod space;
mod subject;
#[cfg(test)]
mod tests;
mod trial;
mod views;
mod worst;

pub use checker::{Checker, Findings};
pub use cost::estimate_cost;
pub use counterexample::Counterexample;
pub use daemon::{Daemon, Schedule};
pub use mean::Mean;
pub use search::Searched;
pub use subject::{Flaw, Subject, small_graphs};
pub use worst::{Analysis, Prices, Worst};
