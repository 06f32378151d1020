//! `--dry-run`: a line for each run, and nothing started.

use serde_json::json;
use vlab_console::exit::Outcome;
use vlab_console::output::{self, shell_word};
use vlab_experiment::results::StudyFolder;
use vlab_experiment::spec::Experiment;
use vlab_launch::sweep::Plan;

use super::Args;
use super::vary::Typed;

/// `typed` has the flags of each case.
pub fn print(
    args: &Args,
    plan: &Plan<'_>,
    typed: &[Vec<Typed>],
    mut study: StudyFolder,
) -> Outcome<()> {
    let mut finished = 0;
    for run in &plan.runs {
        let command = command_for(args, &run.spec, &typed[run.case]);
        let folder =
            study.take_finished(&run.spec).map(|(folder, _)| folder.path().display().to_string());
        finished += usize::from(folder.is_some());
        if args.json {
            let mut fields = run.spec.to_fields();
            fields.insert("identity".to_owned(), json!(run.spec.identity()));
            fields.insert("command".to_owned(), json!(command));
            fields.insert("finished_in".to_owned(), json!(folder));
            output::json(&fields)?;
        } else {
            output::line(format_args!(
                "{command}{}",
                if folder.is_some() { "  # finished" } else { "" }
            ))?;
        }
    }
    let more = if plan.seeds.until_ci.is_some() { "; --until-ci may add more" } else { "" };
    tracing::info!(
        "{}, {finished} of them finished{more}",
        output::counted(plan.runs.len(), "run")
    );
    Ok(())
}

/// The shell command that makes this run alone.
fn command_for(args: &Args, spec: &Experiment, typed: &[Typed]) -> String {
    let applies =
        |(flag, _): &&Typed| !matches!(flag.as_str(), "mode" | "seed") && spec.uses_flag(flag);
    let mut flags: Vec<Typed> = Vec::new();
    flags.extend(args.sim.then(|| ("sim".to_owned(), None)));
    flags.extend(
        args.hosts.as_ref().map(|path| ("hosts".to_owned(), Some(path.display().to_string()))),
    );
    flags.extend(typed.iter().filter(applies).cloned());
    flags.push(("mode".to_owned(), Some(spec.run.mode.to_string())));
    flags.push(("seed".to_owned(), Some(spec.run.seed.to_string())));
    let words = flags.iter().map(|(flag, value)| match value {
        Some(value) if value.starts_with('-') => format!(" --{flag}={}", shell_word(value)),
        Some(value) => format!(" --{flag} {}", shell_word(value)),
        None => format!(" --{flag}"),
    });
    format!("vlab run{}", words.collect::<String>())
}
