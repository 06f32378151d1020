//! `vlab proxy`: the delay proxy on its own, or as one machine's proxy in a run.

use delay_proxy::Control;
use delay_proxy::cli;
use passive_client::Registry;
use serde_json::json;
use vlab_console::exit::{Exit, Failure, Outcome};
use vlab_console::{output, process};
use vlab_experiment::lab::{explain_run, open_lab};
use vlab_experiment::spec::Experiment;
use vlab_launch::{OpenFiles, Process, ProxyRelay, Roles};
use voldemort_proto::env::Address;

use super::{exit_of, roles_in};

const IN_A_RUN: &str = "In a run";

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    proxy: cli::Args,
    /// Take the delays from this run, and let that machine's clients find the proxy.
    #[arg(long, help_heading = IN_A_RUN, value_name = "ID", requires = "machine")]
    run: Option<String>,
    /// Which of the run's client machines this is, from 0.
    #[arg(long, help_heading = IN_A_RUN, value_name = "M", requires = "run")]
    machine: Option<u32>,
    /// The store that holds the run.
    #[arg(long, help_heading = IN_A_RUN, env = "VLAB_STORE", default_value = "vlab", value_name = "NAME")]
    store: String,
}

pub fn run(args: Args, registry: &Registry) -> Outcome {
    let (Some(id), Some(machine)) = (&args.run, args.machine) else {
        return cli::run(args.proxy);
    };
    if args.proxy.is_ctl() || args.proxy.shapes_links() {
        return Err(Failure::bad_input(
            "with --run, the delays come from the run; give them to `vlab load`",
        ));
    }
    let config = args.proxy.client_config()?;
    let config =
        config.ok_or_else(|| Failure::bad_input("--run needs --bootstrap or VLAB_BOOTSTRAP"))?;
    process::block_on(async {
        let run = open_lab(config, &args.store).await?.open(id).await.map_err(explain_run)?;
        // One script can then serve runs with and without --rtt.
        if !run.settings().proxied {
            tracing::info!("run {id} adds no delay, so its clients dial the nodes themselves");
            output::json(&json!({"event": "ready", "machine": machine, "nodes": []}))?;
            return Ok(Exit::Done);
        }
        OpenFiles::of(&Experiment::of_run(&run)?).check_for_one_proxy()?;
        let roles = roles_in(&run, registry)?;
        let life = || serve(&args.proxy, machine, &roles);
        roles.following(roles.through_crashes(&Process::Proxy(machine), life)).await?;
        Ok(exit_of(&roles))
    })
}

async fn serve(args: &cli::Args, machine: u32, roles: &Roles) -> Outcome<()> {
    let mut relay = ProxyRelay::start(&roles.run, machine, args.listen.clone())?;
    let mut control_address = None;
    // Dropping the set, as a crash does, closes the control port.
    let mut control_task = tokio::task::JoinSet::new();
    if let Some(address) = &args.control {
        let control = Control::bind(address).await?;
        control_address = Some(control.address().to_string());
        control_task.spawn(control.serve(relay.proxy()));
    }

    let mut printed = Ok(());
    let ready = |links: &[(u16, Address)]| {
        let nodes: Vec<_> =
            links.iter().map(|(id, link)| json!({"id": id, "address": link.to_string()})).collect();
        printed = output::json(
            &json!({"event": "ready", "machine": machine, "nodes": nodes, "control": control_address}),
        );
    };
    roles
        .run
        .serve_proxy(machine, &mut relay, &roles.dismiss, Box::new(ready))
        .await
        .map_err(explain_run)?;
    Ok(printed?)
}
