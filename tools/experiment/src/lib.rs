//! An experiment, its identity and its result folder.

pub mod lab;
pub mod library;
pub mod release;
pub mod results;
pub mod spec;
pub mod stats;
