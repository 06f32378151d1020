//! Striking a run's nodes and its graph, by the clock or when the system is stable.

use std::time::Duration;

use anyhow::{Context, anyhow};
use futures_util::future::try_join_all;
use passive_client::run::{Hold, RunError, Strike};
use vlab_experiment::spec::faults::Repeat;
use vlab_experiment::spec::{Experiment, Fault, Names};

use crate::Roles;

/// Each timed fault goes its own way. Those that wait take turns, in the order given.
pub async fn inject(roles: &Roles) -> anyhow::Result<()> {
    let run = &roles.run;
    let faults = Experiment::of_run(run).map_err(|failure| failure.error)?.setup.faults;
    let striking = (0..).zip(&faults).filter(|(_, fault)| fault.action().is_some());
    let (waiting, timed): (Vec<_>, Vec<_>) = striking.partition(|(_, fault)| fault.waits);
    let queues = timed.into_iter().map(|fault| vec![fault]).chain([waiting]);
    let queues = queues.filter(|queue| !queue.is_empty());
    let queues: Vec<_> = queues.map(|queue| (run.hold_termination(), queue)).collect();
    if queues.is_empty() {
        return Ok(());
    }

    let striker =
        &Striker { roles, names: Names::decode(&run.labels().await?)?, made: run.strikes().await? };
    try_join_all(queues.into_iter().map(|(hold, queue)| striker.work_off(queue, hold)))
        .await
        .map(drop)
}

struct Striker<'a> {
    roles: &'a Roles,
    names: Names,
    /// By a detector that ran before this one.
    made: Vec<Strike>,
}

impl Striker<'_> {
    async fn work_off(&self, queue: Vec<(u32, &Fault)>, hold: Hold) -> anyhow::Result<()> {
        for (number, fault) in queue {
            let struck = self.carry_out(number, fault, &hold).await;
            struck.with_context(|| format!("cannot carry out `{fault}`"))?;
        }
        Ok(())
    }

    async fn carry_out(&self, number: u32, fault: &Fault, hold: &Hold) -> anyhow::Result<()> {
        let Roles { run, registry, clock, .. } = self.roles;
        let Some(named) = fault.action() else { return Ok(()) };
        let action =
            named.numbered(&self.names, run.manifest().nodes).map_err(|why| anyhow!(why))?;
        let elapsed = || clock.elapsed().unwrap_or_default();
        let mut began = (!fault.waits).then_some(fault.at);
        let mut ended = Duration::ZERO;
        for index in 0..fault.strike_count() {
            if let Some(made) = self.made.iter().find(|made| made.id == (number, index)) {
                began.get_or_insert(made.during.start);
                continue;
            }
            let mut strike = fault.turn(action, number, index);
            let due = match fault.repeat {
                Repeat::Every(period) => began.map(|began| began + period * index),
                Repeat::Times(_) => began.filter(|_| index == 0),
            };
            match due {
                Some(due) => {
                    strike.not_before = due;
                    clock.reach(due.saturating_sub(strike.lead_time(run.settings()))).await;
                }
                None => hold.wait_until_stable().await,
            }
            // Strikes that take longer than their period must not go on past the fault's end.
            if index > 0
                && due.is_some()
                && Some(elapsed()) >= began.map(|began| began + fault.lasting)
            {
                break;
            }
            ended = run
                .strike(registry, &strike, &elapsed)
                .await
                .map_err(|error| self.explain(error))?;
            began.get_or_insert(ended);
        }
        clock.reach(ended.max(began.unwrap_or_default() + fault.lasting)).await;
        Ok(())
    }

    fn explain(&self, error: RunError) -> anyhow::Error {
        match error {
            RunError::GraphRefused(why) => {
                anyhow!(why.describe(|node| self.names.get(node).into()))
            }
            error => error.into(),
        }
    }
}
