//! `vlab status`.

use futures_util::future::try_join_all;
use passive_client::run::{Lab, Liveness, Role, Run, RunError, RunStatus, Stage};
use serde_json::json;
use vlab_console::exit::{Exit, Outcome};
use vlab_console::{output, process};
use vlab_experiment::lab::explain_run;
use vlab_experiment::spec::Experiment;
use vlab_launch::ProgressDisplay;

use super::routes::{self, RouteArgs};
use super::{LabArgs, detect};

#[derive(clap::Args)]
pub struct Args {
    /// Show this run alone [default: every run in the store].
    #[arg(long, value_name = "ID")]
    run: Option<String>,
    #[command(flatten)]
    lab: LabArgs,
    #[command(flatten)]
    route_args: RouteArgs,
}

pub fn run(args: Args) -> Outcome {
    if args.route_args.routes {
        return routes::run(&args.route_args, &args.lab.cluster);
    }
    process::block_on(async {
        let lab = args.lab.open().await?;
        let runs = match &args.run {
            Some(id) => vec![look_at(&lab, id).await.map_err(explain_run)?],
            None => look_at_all(&lab).await?.into_iter().filter_map(|(_, found)| found).collect(),
        };
        if runs.is_empty() {
            tracing::info!("the store holds no runs");
        }
        for (run, status) in &runs {
            if args.lab.json {
                output::json(&as_json(run, status)?)?;
            } else {
                output::line(in_words(run, status)?)?;
            }
        }
        Ok(Exit::Done)
    })
}

async fn look_at(lab: &Lab, id: &str) -> Result<(Run, RunStatus), RunError> {
    let run = lab.open(id).await?;
    let status = run.status().await?;
    Ok((run, status))
}

/// Each listed id, with its run unless nothing but the entry in the list is there.
pub async fn look_at_all(lab: &Lab) -> Outcome<Vec<(String, Option<(Run, RunStatus)>)>> {
    let look = |id: String| async move {
        match look_at(lab, &id).await {
            Ok(found) => Ok(Some((id, Some(found)))),
            Err(RunError::NoSuchRun(_)) => Ok(Some((id, None))),
            Err(error @ (RunError::NewerFormat { .. } | RunError::Record { .. })) => {
                tracing::warn!("passing over run {id}: {error}");
                Ok(None)
            }
            Err(error) => Err(explain_run(error)),
        }
    };
    let found = try_join_all(lab.runs().await.map_err(explain_run)?.into_iter().map(look)).await?;
    Ok(found.into_iter().flatten().collect())
}

/// The stage's name, and why the run failed if it did.
pub fn describe(stage: &Stage) -> (&'static str, Option<&str>) {
    match stage {
        Stage::Loading => ("loading", None),
        Stage::Waiting => ("waiting", None),
        Stage::Watching => ("watching", None),
        Stage::Ended(ending) => {
            let (name, reason, _) = detect::describe(ending);
            (name, reason)
        }
        _ => ("running", None),
    }
}

fn word_for(liveness: &Liveness) -> &'static str {
    match liveness {
        Liveness::Live => "present",
        Liveness::Silent => "silent",
        Liveness::Left => "exited",
        Liveness::Failed(_) => "failed",
        _ => "missing",
    }
}

fn roles_that_are<'a>(status: &'a RunStatus, word: &'a str) -> impl Iterator<Item = String> + 'a {
    let named = status.roles.iter().filter(move |(_, liveness)| word_for(liveness) == word);
    named.map(|(role, liveness)| match (role, liveness) {
        (_, Liveness::Failed(why)) => format!("{role} ({why})"),
        (Role::Detector, _) => "detector".to_owned(),
        (Role::Owner, _) => "vlab run".to_owned(),
        _ => role.to_string(),
    })
}

const WORDS: [&str; 5] = ["present", "missing", "silent", "failed", "exited"];

fn as_json(run: &Run, status: &RunStatus) -> Outcome<serde_json::Value> {
    let settings = run.settings();
    let (stage, reason) = describe(&status.stage);
    let progress = status.progress.clone().unwrap_or_default();
    let mut line = json!({
        "run": run.id(),
        "stage": stage,
        "reason": reason,
        "program": settings.program,
        "mode": settings.mode,
        "graph": Experiment::of_run(run)?.setup.graph,
        "clients": settings.clients,
        "machines": settings.machines,
        "elapsed_s": progress.elapsed.map(|elapsed| elapsed.as_secs_f64()),
        "moves": progress.moves,
        "livelock": progress.livelock,
        "waiting_for": progress.waiting_for,
    });
    for word in WORDS {
        line[word] = roles_that_are(status, word).collect();
    }
    Ok(line)
}

fn in_words(run: &Run, status: &RunStatus) -> Outcome<String> {
    let settings = run.settings();
    let (stage, reason) = describe(&status.stage);
    let graph = Experiment::of_run(run)?.setup.graph;
    let mut lines = vec![format!(
        "{}: {} of {graph} in {}, {stage}",
        run.id(),
        settings.program,
        settings.mode
    )];
    lines.extend(reason.map(str::to_owned));
    if let Some(progress) = status.progress.as_ref().filter(|progress| progress.elapsed.is_some()) {
        lines.push(ProgressDisplay::summary(progress, settings.clients));
        if status.stage == Stage::Running {
            lines.extend(progress.waiting_for.iter().map(|whom| format!("waiting for {whom}")));
        }
    }
    for word in WORDS {
        let roles: Vec<_> = roles_that_are(status, word).collect();
        if !roles.is_empty() {
            lines.push(format!("{word}: {}", roles.join(", ")));
        }
    }
    Ok(lines.join("\n  "))
}
