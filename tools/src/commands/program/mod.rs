//! `vlab program`.

mod check;
mod worst;

use passive_client::run::RunSpec;
use passive_client::{Graph, Registry};
use serde::Serialize;
use vlab_console::exit::{Exit, Failure, Outcome};
use vlab_console::output;
use vlab_experiment::library;
use vlab_experiment::spec::program_names;

const PAPERS_PROGRAMS: &[(&str, &str)] = &[
    ("coloring", "A proper colouring, in which no node's colour is above its degree."),
    ("planar-coloring", "A proper colouring with 6 colours, at degeneracy 5 or less."),
    ("matching", "A maximal matching."),
    ("color-once", "Colours each node once. It does not stabilize."),
];

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Run a program's rules in memory, and search for a livelock, a relapse or a wrong final state.
    Check(Box<check::Args>),
    /// Find the most steps that a program can take on a graph, from any start.
    Worst(Box<worst::Args>),
    /// List the programs that --program can name, with their parameters.
    List {
        /// Print one line of JSON for each.
        #[arg(long)]
        json: bool,
    },
    /// Print a script of the library, as a starting point for one's own.
    Show {
        /// A name from `vlab program list`, such as bfs.
        name: String,
    },
}

#[derive(Serialize)]
struct Listed<'a> {
    name: &'a str,
    language: &'static str,
    /// Each as NAME=DEFAULT.
    params: Vec<String>,
    about: &'static str,
}

pub fn run(args: Args, registry: &Registry) -> Outcome {
    match args.command {
        Command::Check(args) => return check::run(&args, registry),
        Command::Worst(args) => return worst::run(&args, registry),
        Command::List { json } => list(registry, json)?,
        Command::Show { name } => show(&name)?,
    }
    Ok(Exit::Done)
}

fn list(registry: &Registry, json: bool) -> Outcome<()> {
    let programs = program_names(registry).into_iter().map(|name| Listed::of(name, registry));
    if json {
        return Ok(programs.into_iter().try_for_each(|program| output::json(&program))?);
    }
    let mut rows = vec![["program", "in", "--param", "ends with"].map(str::to_owned).to_vec()];
    rows.extend(programs.map(|Listed { name, language, params, about }| {
        vec![name.to_owned(), language.to_owned(), params.join(" "), about.to_owned()]
    }));
    Ok(output::line(output::table(&rows))?)
}

impl<'a> Listed<'a> {
    fn of(name: &'a str, registry: &Registry) -> Self {
        let script = library::find(name).filter(|_| registry.names().all(|known| known != name));
        let mut spec = RunSpec::default();
        spec.program = name.to_owned();
        spec.script = script.map(|script| script.text.to_owned());
        // A triangle is also a ring, which some programs insist on.
        let rules = spec.in_memory(registry, &Graph::from_edges(3, &[(0, 1), (1, 2), (2, 0)]));
        let params = rules.iter().flat_map(|rules| rules.params());
        let in_paper = PAPERS_PROGRAMS.iter().find(|(known, _)| *known == name);
        let about = script.map(library::Script::summary).or(in_paper.map(|(_, about)| *about));
        Self {
            name,
            language: if script.is_some() { "Starlark" } else { "Rust" },
            params: params.map(|(name, default)| format!("{name}={default}")).collect(),
            about: about.unwrap_or_default(),
        }
    }
}

fn show(name: &str) -> Outcome<()> {
    let script = library::find(name).ok_or_else(|| {
        let names: Vec<_> = library::SCRIPTS.iter().map(|script| script.name).collect();
        Failure::bad_input(format_args!("{name} is no script of the library: {}", names.join(", ")))
    })?;
    Ok(output::stream(|out| out.write_all(script.text.as_bytes()))?)
}
