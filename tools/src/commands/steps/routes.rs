//! `vlab status --routes`, which `vlab run --hosts` starts on each host before a run.

use std::io;

use vlab_console::connect::ClusterArgs;
use vlab_console::exit::{Exit, Outcome};
use vlab_console::{output, process};
use vlab_launch::Reached;

#[derive(clap::Args)]
pub struct RouteArgs {
    /// Check that this host reaches every server.
    #[arg(long, hide = true)]
    pub routes: bool,
    /// Listen as a monitor would, until standard input ends.
    #[arg(long, value_name = "HOST", require_equals = true, requires = "routes", hide = true)]
    listen: Option<Option<String>>,
    /// Where another host listens.
    #[arg(long, value_name = "HOST:PORT", requires = "routes", hide = true)]
    dial: Vec<String>,
}

pub fn run(args: &RouteArgs, cluster: &ClusterArgs) -> Outcome {
    process::block_on(async {
        let client = cluster.connect().await?;
        let mut reached = Reached::servers(&client).await?;
        reached.dial(&args.dial, cluster.timeout);
        if let Some(host) = &args.listen {
            reached.listen(host.clone(), &client)?;
        }
        output::json(&reached)?;
        if args.listen.is_some() {
            io::copy(&mut io::stdin(), &mut io::sink())?;
        }
        Ok(Exit::Done)
    })
}
