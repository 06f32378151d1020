//! `vlab load`.

use passive_client::Registry;
use passive_client::run::Run;
use vlab_console::exit::{Exit, Failure, Outcome};
use vlab_console::{output, process};
use vlab_experiment::spec::{Environment, Inputs, RunFlags};
use vlab_launch::{Launch, look_at_cluster};

use super::LabArgs;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    flags: RunFlags,
    #[command(flatten, next_help_heading = "The cluster")]
    lab: LabArgs,
}

pub fn run(args: Args, registry: &Registry) -> Outcome {
    let flags = &args.flags;
    let [mode] = flags.mode[..] else {
        return Err(Failure::bad_input("a run has one --mode; load one run for each"));
    };
    let input = Inputs::default().get(flags, flags.seed, registry)?;

    process::block_on(async {
        let (backend, facts) = look_at_cluster(&args.lab.access()?).await?;
        let environment = Environment {
            backend,
            cluster: Some(facts),
            hosts: None,
            timeout: args.lab.cluster.timeout,
        };
        let spec = flags.describe(mode, flags.seed, &input, &environment, registry)?;
        RunFlags::check_used(&[flags], &[&spec])?;
        input.admit(registry, &spec)?;

        let lab = args.lab.open().await?;
        let stop = process::interruption()?;
        let launch = Launch {
            id: spec.new_run_id(),
            spec: &spec,
            input: &input,
            registry,
            on_mended: &drop,
        };
        let run = launch.create(&lab).await?;
        let loaded = match stop.run_until_cancelled(launch.load(&run)).await {
            Some(loaded) => {
                loaded.and_then(|()| announce(&run, args.lab.json)).map(|()| Exit::Done)
            }
            None => Ok(Exit::Interrupted),
        };
        let id = run.id();
        if !matches!(loaded, Ok(Exit::Done))
            && let Err(error) = lab.clean(id).await
        {
            tracing::warn!("part of run {id} stays ({error}); later, use `vlab clean --run {id}`");
        }
        loaded
    })
}

fn announce(run: &Run, json: bool) -> Outcome<()> {
    if !json {
        return Ok(output::line(run.id())?);
    }
    let roles: Vec<_> = run.settings().needed_roles().iter().map(ToString::to_string).collect();
    Ok(output::json(&serde_json::json!({
        "run": run.id(),
        "nodes": run.manifest().nodes,
        "edges": run.manifest().edges,
        "machines": run.settings().machines,
        "roles": roles,
    }))?)
}
