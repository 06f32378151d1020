//! A client for Project Voldemort.

pub mod admin;
pub mod env;
pub mod native;
#[cfg(feature = "standin")]
pub mod standin;
