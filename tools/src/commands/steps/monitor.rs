//! `vlab monitor`.

use anyhow::Context;
use passive_client::Registry;
use serde_json::json;
use vlab_console::exit::{Exit, Failure, Outcome};
use vlab_console::{output, process};
use vlab_experiment::lab::explain_run;
use vlab_launch::{Process, Roles};
use voldemort_proto::env::{Address, Env};

use super::{RunArgs, exit_of, roles_in};

#[derive(clap::Args)]
pub struct Args {
    /// Which of the run's monitors this is, from 0.
    #[arg(long, value_name = "I")]
    id: u32,
    /// Where to listen; port 0 takes a free one [default: the host of --advertise, or 127.0.0.1].
    #[arg(long, value_name = "HOST:PORT")]
    listen: Option<Address>,
    /// The host that the client machines dial; a wildcard --listen needs it.
    #[arg(long, value_name = "HOST")]
    advertise: Option<String>,
    #[command(flatten)]
    run: RunArgs,
}

impl Args {
    fn listen(&self) -> Address {
        let host = self.advertise.as_deref().unwrap_or("127.0.0.1");
        self.listen.clone().unwrap_or_else(|| Address::new(host, 0))
    }
}

pub fn run(args: Args, registry: &Registry) -> Outcome {
    let listen = args.listen();
    if listen.is_wildcard() && args.advertise.is_none() {
        return Err(Failure::bad_input(format_args!(
            "nobody can dial {listen}; name this host with --advertise HOST"
        )));
    }
    process::block_on(async {
        let run = args.run.open().await?;
        // One script can then serve every mode.
        let spec = run.settings();
        if !spec.plan().is_monitored() && args.id >= spec.monitor_count() {
            tracing::info!("mode {} has no monitors, so there is nothing to do", spec.mode);
            return Ok(Exit::Done);
        }
        let roles = roles_in(&run, registry)?;
        roles
            .following(roles.through_crashes(&Process::Monitor(args.id), || serve(&args, &roles)))
            .await?;
        Ok(exit_of(&roles))
    })
}

async fn serve(args: &Args, roles: &Roles) -> Outcome<()> {
    let listener = Env::real().listen(&args.listen()).await;
    let listener = listener.with_context(|| format!("cannot listen on {}", args.listen()))?;
    let bound = listener.address().clone();
    let address = Address::new(args.advertise.as_deref().unwrap_or(bound.host()), bound.port());
    address
        .to_string()
        .parse::<Address>()
        .map_err(|error| Failure::bad_input(format_args!("--advertise: {error}")))?;

    let line = json!({"event": "ready", "monitor": args.id, "listen": bound.to_string(), "address": address.to_string()});
    let mut printed = Ok(());
    let ready = || printed = output::json(&line);
    roles
        .run
        .serve_monitor(args.id, listener, &address, &roles.dismiss, Box::new(ready))
        .await
        .map_err(explain_run)?;
    Ok(printed?)
}
