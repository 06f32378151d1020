//! `vlab clean`.

use std::time::Duration;

use passive_client::run::{Lab, Liveness, Role, Run, RunStatus, Stage};
use vlab_console::exit::{Exit, Outcome};
use vlab_console::{output, process};
use vlab_experiment::lab::explain_run;
use vlab_experiment::spec::Experiment;
use vlab_measure::scratch::Scratch;
use voldemort_proto::env::Env;

use super::LabArgs;
use super::status::{describe, look_at_all};

#[derive(clap::Args)]
pub struct Args {
    /// Stop this run and remove its keys [default: list the abandoned runs and measurements].
    #[arg(long, value_name = "ID")]
    run: Option<String>,
    /// Remove the abandoned runs and measurements. Without this flag, they are only listed.
    #[arg(long, short)]
    yes: bool,
    /// A script's run that waits for its roles, or for `collect`, is abandoned only at this age.
    #[arg(long, default_value = "1d", value_name = "DURATION", value_parser = delay_proxy::model::parse_duration)]
    older_than: Duration,
    #[command(flatten)]
    lab: LabArgs,
}

pub fn run(args: Args) -> Outcome {
    process::block_on(async {
        let lab = args.lab.open().await?;
        match &args.run {
            Some(id) => lab.clean(id).await.map_err(explain_run)?,
            None => clean_abandoned(&lab, &args).await?,
        }
        Ok(Exit::Done)
    })
}

async fn clean_abandoned(lab: &Lab, args: &Args) -> Outcome<()> {
    let mut count = 0;
    for (id, found) in look_at_all(lab).await? {
        let stage = match &found {
            Some((run, status)) if is_abandoned(run, status, args.older_than)? => {
                describe(&status.stage).0
            }
            // It may have been listed a moment ago, with its manifest about to follow.
            None if lab.open(&id).await.is_err() => "empty",
            _ => continue,
        };
        if args.yes {
            lab.clean(&id).await.map_err(explain_run)?;
        }
        report(&id, stage, args)?;
        count += 1;
    }
    let store = args.lab.store.open(lab.client())?;
    for measurement in Scratch::abandoned(&store).await {
        if args.yes {
            measurement.remove(&store).await?;
        }
        report(&measurement.name(), "measuring", args)?;
        count += 1;
    }
    if count == 0 {
        tracing::info!("no run is abandoned");
    } else if !args.yes {
        tracing::info!(
            "`vlab collect --run ID` saves what a run measured; `vlab clean --yes` removes these"
        );
    }
    Ok(())
}

fn report(id: &str, stage: &str, args: &Args) -> anyhow::Result<()> {
    if args.lab.json {
        return output::json(&serde_json::json!({"run": id, "stage": stage, "removed": args.yes}));
    }
    output::line(format_args!(
        "{id}: abandoned ({stage}){}",
        if args.yes { ", removed" } else { "" }
    ))
}

/// Nothing of it is alive, nobody asked to keep it, and nobody can be about to use it.
fn is_abandoned(run: &Run, status: &RunStatus, older_than: Duration) -> Outcome<bool> {
    if Experiment::of_run(run)?.setup.keep
        || status.roles.iter().any(|(_, liveness)| *liveness == Liveness::Live)
    {
        return Ok(false);
    }
    let has_lost_its_owner = status.roles.iter().any(|(role, _)| *role == Role::Owner);
    let has_died = matches!(status.stage, Stage::Running | Stage::Watching);
    let age = Env::real().unix_time().saturating_sub(run.manifest().created);
    Ok(has_lost_its_owner || has_died || age >= older_than)
}
