//! The thread that moves the bytes: one poll, one timer, no locks.

mod clock;
mod connection;
mod flow;
mod meter;
mod reactor;
mod route;
mod socket;
mod thread;
mod timer;

pub(crate) use meter::Snapshot;
pub(crate) use reactor::{Command, Reactor, WAKE};
pub(crate) use route::{Port, Upstream};
pub(crate) use socket::listen;
pub use timer::TimerKind;
