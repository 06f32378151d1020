//! `vlab detect`.

use indicatif::MultiProgress;
use passive_client::Registry;
use passive_client::run::Ending;
use vlab_console::exit::{Exit, Outcome};
use vlab_console::{output, process};
use vlab_launch::{Launcher, Local, ProgressDisplay};

use super::{RunArgs, roles_in};

pub fn run(args: RunArgs, registry: &Registry) -> Outcome {
    process::block_on(async {
        let run = args.open().await?;
        let roles = roles_in(&run, registry)?;
        let mut display = ProgressDisplay::new(
            &MultiProgress::new(),
            format!("run {}", run.id()),
            run.settings(),
        );
        let local = Local::on(args.lab.access()?);
        let ending =
            local.detect(&roles, &roles.dismiss, move |progress| display.show(progress)).await?;
        let (name, reason, exit) = describe(&ending);
        if args.lab.json {
            output::json(&serde_json::json!({"run": run.id(), "ending": name, "reason": reason}))?;
        } else {
            output::line(
                reason.map_or_else(|| name.to_owned(), |reason| format!("{name}: {reason}")),
            )?;
        }
        Ok(exit)
    })
}

/// An ending's name, its reason if it has one, and the exit code that stands for it.
pub fn describe(ending: &Ending) -> (&'static str, Option<&str>, Exit) {
    match ending {
        Ending::Terminated => ("terminated", None, Exit::Done),
        Ending::Observed => ("observed", None, Exit::Done),
        Ending::TimeLimit => ("timeout", None, Exit::TimeLimit),
        Ending::Livelock(_) => ("timeout", Some("the run is in livelock"), Exit::TimeLimit),
        Ending::Stopped => ("interrupted", None, Exit::Interrupted),
        Ending::Failed(why) => ("failed", Some(why), Exit::Failed),
        _ => ("ended", None, Exit::Failed),
    }
}
