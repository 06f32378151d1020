//! Carrying out the faults that are not a process's or a proxy's own.

use std::time::Duration;

use anyhow::Context;
use futures_util::future::{try_join, try_join_all};
use passive_client::Registry;
use passive_client::run::{Collected, Hold, Run};

use super::{Fault, Kind, Recovery, RunClock, servers};
use crate::experiment::site::Site;

pub struct Injector<'a> {
    run: &'a Run,
    clock: &'a RunClock,
    hold: Option<Hold>,
    /// When each corruption so far was complete.
    corrupted: Vec<Duration>,
}

impl<'a> Injector<'a> {
    /// The run cannot terminate until [`inject`](Self::inject) has seen every fault end.
    pub fn new(run: &'a Run, clock: &'a RunClock) -> Self {
        let hold = (!clock.faults().is_empty()).then(|| run.hold_termination());
        Self { run, clock, hold, corrupted: Vec::new() }
    }

    pub async fn inject(&mut self, site: &impl Site, registry: &Registry) -> anyhow::Result<()> {
        let (run, clock) = (self.run, self.clock);
        let Some(last_end) = clock.faults().iter().map(Fault::end).max() else { return Ok(()) };
        site.intercept(servers::hook(run.clone(), clock.clone())).await;
        let nodes: Vec<_> = run.lab().client().cluster().nodes().iter().map(|n| n.id()).collect();
        let crash = |standin| nodes.iter().map(move |&node| servers::crash(standin, node, clock));
        let crashes = try_join_all(site.standin().into_iter().flat_map(crash));
        let crashes = async { crashes.await.context("a node could not be restarted") };
        try_join(self.corrupt(registry), crashes).await?;
        clock.reach(last_end).await;
        self.hold = None;
        Ok(())
    }

    async fn corrupt(&mut self, registry: &Registry) -> anyhow::Result<()> {
        let clock = self.clock;
        for fault in clock.faults() {
            if let Kind::Corrupt { share } = fault.kind {
                clock.reach(fault.at).await;
                let elapsed = || clock.elapsed().unwrap_or_default();
                let ended = self.run.corrupt(registry, share, fault.at, elapsed).await;
                self.corrupted.push(ended.with_context(|| format!("cannot carry out `{fault}`"))?);
            }
        }
        Ok(())
    }

    pub fn recoveries(&self, collected: &Collected) -> Vec<Recovery> {
        let mut corrupted = self.corrupted.iter().copied();
        let is_monitored = self.run.settings().mode.is_monitored();
        let heeded = self.clock.faults().iter().filter(|f| is_monitored || !f.concerns_monitor());
        let ends: Vec<_> = heeded
            .map(|fault| match fault.kind {
                Kind::Corrupt { .. } => (fault, corrupted.next()),
                _ => (fault, Some(fault.end()).filter(|&end| end <= collected.elapsed)),
            })
            .collect();
        let last = ends.iter().filter_map(|&(_, ended)| ended).max();
        let recovery = |&(fault, ended)| Recovery::of(fault, ended, ended == last, collected);
        ends.iter().map(recovery).collect()
    }
}
