//! `vlab trace`.

mod cvfs;
mod story;

use std::fs::File;
use std::io::Write;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use passive_client::Registry;
use passive_client::run::{Trace, TraceLine, Verdict};
use vlab_console::exit::{Exit, Failure, OrBadInput, Outcome};
use vlab_console::output;
use vlab_experiment::results::{Folder, RunResult};
use vlab_report::Diagram;

#[derive(clap::Args)]
pub struct Args {
    /// The result folder of a run with --trace.
    folder: PathBuf,
    /// Only the moves of this node, as the graph names it. Repeat it for several.
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    node: Vec<String>,
    /// Only the moves from this time of the run on.
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    from: Option<Duration>,
    /// Only the moves up to this time of the run.
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    until: Option<Duration>,
    /// List the consistency violating faults, each with its cause and its cost in extra moves.
    #[arg(long, conflicts_with = "draw")]
    cvfs: bool,
    /// Show the cvf with this number in that list, the writes that it missed, and its repair.
    #[arg(long, value_name = "N", conflicts_with_all = ["cvfs", "node", "from", "until"])]
    cvf: Option<usize>,
    /// Estimate the cost of at most this many cvfs, drawn at random.
    #[arg(long, value_name = "N", default_value_t = 40, requires = "cvfs")]
    sample: usize,
    /// The pairs of runs in memory from which a cost is estimated.
    #[arg(long, value_name = "N", default_value_t = 64)]
    #[arg(value_parser = clap::value_parser!(u32).range(32..))]
    pairs: u32,
    /// Write a space-time diagram of the chosen cvf or moves to this new SVG file.
    #[arg(long, value_name = "FILE")]
    draw: Option<PathBuf>,
    /// Print the moves or cvfs as lines of JSON.
    #[arg(long)]
    json: bool,
}

/// A run that was made with `--trace`.
struct Traced {
    folder: Folder,
    result: RunResult,
    trace: Trace,
}

pub fn run(args: &Args, registry: &Registry) -> Outcome {
    let run = args.open()?;
    if args.cvfs || args.cvf.is_some() {
        args.check_knows_cvfs(&run.result)?;
    }
    if args.cvfs {
        let numbered = (1..).zip(run.trace.cvfs());
        let chosen = numbered.filter(|&(_, at)| args.selects(&run.trace.lines[at])).collect();
        cvfs::list(&run, chosen, args, registry)?;
    } else if let Some(number) = args.cvf {
        let diagram = Diagram::of_cvf(&run.trace, number).ok_or_else(|| {
            let count = output::counted(run.trace.cvfs().count(), "cvf");
            args.refusal(&format!("has {count}, counted from 1, and so no cvf {number}"))
        })?;
        args.draw.iter().try_for_each(|file| draw(&diagram, file))?;
        cvfs::show(&run, number, &diagram, args, registry)?;
    } else if let Some(file) = &args.draw {
        let diagram =
            Diagram::of_window(&run.trace, &args.window(), &args.node).map_err(|why| {
                Failure::bad_input(format_args!(
                    "{why}; choose with --from, --until and --node, or --cvf"
                ))
            })?;
        draw(&diagram, file)?;
    } else {
        args.print_moves(&run)?;
    }
    Ok(Exit::Done)
}

fn draw(diagram: &Diagram<'_>, path: &Path) -> Outcome<()> {
    // An earlier diagram is all that may be replaced.
    let is_diagram =
        std::fs::read(path).is_ok_and(|old| old.starts_with(Diagram::SIGNATURE.as_bytes()));
    let file = if is_diagram { File::create(path) } else { File::create_new(path) };
    let mut file =
        file.with_context(|| format!("cannot create {}", path.display())).or_bad_input()?;
    file.write_all(diagram.svg().as_bytes())
        .with_context(|| format!("cannot write {}", path.display()))?;
    tracing::info!("the diagram is in {}", path.display());
    Ok(())
}

impl Args {
    fn refusal(&self, why: &str) -> Failure {
        Failure::bad_input(format_args!("{} {why}", self.folder.display()))
    }

    fn open(&self) -> Outcome<Traced> {
        if self.window().is_empty() {
            return Err(Failure::bad_input("--from lies after --until"));
        }
        let folder = Folder::at(self.folder.clone());
        let result = folder.read_result().or_bad_input()?;
        let result =
            result.ok_or_else(|| self.refusal("has no result.json; name the folder of one run"))?;
        let trace = folder.read_trace().or_bad_input()?.ok_or_else(|| {
            self.refusal("has no trace; `vlab rerun --trace --out DIR` repeats it with one")
        })?;
        let moves = trace.lines.iter().filter(|line| line.client.is_some()).count() as u64;
        if !result.outcome.counters_complete || moves < result.outcome.whole_run.moves {
            tracing::warn!("a client did not store all its moves, so the trace may have gaps");
        }
        // An older trace does not list the nodes.
        let nodes = &trace.first_states;
        let is_known = |name: &String| nodes.is_empty() || nodes.iter().any(|it| it.node == *name);
        if let Some(name) = self.node.iter().find(|name| !is_known(name)) {
            return Err(self.refusal(&format!("is of a graph that has no node {name:?}")));
        }
        Ok(Traced { folder, result, trace })
    }

    fn check_knows_cvfs(&self, result: &RunResult) -> Outcome<()> {
        if result.outcome.cvfs.is_some() {
            return Ok(());
        }
        let older = "its release did not count them; `vlab rerun --out DIR` repeats it with them";
        let why = result.outcome.cvfs_unknown.as_deref().unwrap_or(older);
        Err(self.refusal(&format!("does not know its cvfs: {why}")))
    }

    fn window(&self) -> RangeInclusive<f64> {
        let from = self.from.unwrap_or_default().as_secs_f64();
        from..=self.until.map_or(f64::INFINITY, |until| until.as_secs_f64())
    }

    fn selects(&self, line: &TraceLine) -> bool {
        self.window().contains(&line.landed_s())
            && (self.node.is_empty() || self.node.contains(&line.node))
    }

    fn print_moves(&self, run: &Traced) -> anyhow::Result<()> {
        let shown: Vec<_> = run.trace.lines.iter().filter(|line| self.selects(line)).collect();
        if self.json {
            let print = |line| output::stream(|out| writeln!(out, "{}", serde_json::json!(line)));
            return shown.into_iter().try_for_each(print);
        }
        let outcome = &run.result.outcome;
        let has_ended = matches!(outcome.verdict, Verdict::Converged | Verdict::Wrong);
        let teller = story::Teller { knows_causes: outcome.cvfs.is_some(), has_ended };
        output::line(match &self.node[..] {
            [node] => teller.story_of(node, &shown),
            [] if self.from.is_none() && self.until.is_none() => teller.overview(&run.trace.lines),
            _ => teller.listing(&shown),
        })
    }
}
