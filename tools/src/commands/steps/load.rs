//! `vlab load`.

use passive_client::Registry;

use super::LabArgs;
use crate::exit::{Exit, Failure, Outcome};
use crate::experiment::{Input, TrialArgs, explain, new_run_id, warn_of_single_replica};
use crate::{output, process};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    trial: TrialArgs,
    #[command(flatten, next_help_heading = "The cluster")]
    lab: LabArgs,
}

pub fn run(Args { trial, lab: lab_args }: Args, registry: &Registry) -> Outcome {
    let [mode] = trial.mode[..] else {
        return Err(Failure::bad_input("a run has one --mode; load one run for each"));
    };
    trial.check()?;
    let input = Input::prepare(&trial, trial.seed, None)?;
    let settings = trial.settings(mode, &input, lab_args.cluster.timeout, None, &[])?;
    input.admit(registry, &settings)?;
    let (graph, labels) = (&input.source.graph, input.source.names.encode()?);
    let id = trial.run_id.clone().unwrap_or_else(new_run_id);

    process::block_on(async {
        let lab = lab_args.open().await?;
        warn_of_single_replica(&lab);
        let stop = process::interruption()?;
        let run =
            lab.create(&id, settings, graph, &input.owners, &labels).await.map_err(explain)?;
        let loaded =
            stop.run_until_cancelled(run.load(registry, graph, &input.owners, &labels)).await;
        if !matches!(loaded, Some(Ok(()))) {
            if let Err(error) = lab.clean(&id).await {
                tracing::warn!(
                    "part of run {id} stays ({error}); later, use `vlab clean --run {id}`"
                );
            }
            return loaded.transpose().map(|_| Exit::Interrupted).map_err(explain);
        }
        if lab_args.json {
            let roles: Vec<_> = run.needed_roles().iter().map(ToString::to_string).collect();
            let (nodes, edges, machines) =
                (graph.node_count(), graph.edge_count(), run.settings().machines);
            output::json(
                &serde_json::json!({"run": id, "nodes": nodes, "edges": edges, "machines": machines, "roles": roles}),
            )?;
        } else {
            output::line(&id)?;
        }
        Ok(Exit::Done)
    })
}
