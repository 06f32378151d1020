//! What a reporter is told at its start.

use std::time::Duration;

/// How a [`Reporter`](super::Reporter) is set up.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ReporterSettings {
    /// The run's token, as the monitors have it.
    pub run: String,
    /// This client's id.
    pub client: u32,
    /// Must rise with each start of this client, and so with each reporter made for it.
    pub incarnation: u32,
    /// How many monitors the run has. 0 counts as 1.
    pub shards: u32,
    /// How often a monitor is pinged, and how long it has to answer. Must exceed the round trip.
    pub patience: Duration,
    /// Whether every notice is kept until [`take_notices`](super::Reporter::take_notices) is called.
    pub keeps_notices: bool,
}

impl ReporterSettings {
    /// Incarnation 0 of `client`, with one monitor and 5 s of patience.
    pub fn new(run: impl Into<String>, client: u32) -> Self {
        Self {
            run: run.into(),
            client,
            incarnation: 0,
            shards: 1,
            patience: Duration::from_secs(5),
            keeps_notices: false,
        }
    }
}
