//! What every part of a client needs.

use super::ClientConfig;
use super::stats::Counters;

#[derive(Debug)]
pub struct Context {
    pub config: ClientConfig,
    pub counters: Counters,
}
