//! `vlab program worst`.

use indicatif::{ProgressBar, ProgressStyle};
use passive_client::Registry;
use passive_client::run::Start;
use serde::Serialize;
use vlab_check::{Analysis, Prices, Schedule, Subject, Worst};
use vlab_console::exit::{Exit, Failure, Outcome};
use vlab_console::output;
use vlab_experiment::lab::explain_run;
use vlab_experiment::spec::{NamedGraph, ProgramFlags, ProgramName};
use vlab_graphs::{GraphSpec, ReadArgs};

/// Beyond this, the usual effort would not last for one run.
const MOST_NODES: usize = 1000;

#[derive(clap::Args)]
pub struct Args {
    /// A script file, or a name from `vlab program list`.
    program: ProgramName,
    #[command(flatten)]
    flags: ProgramFlags,
    /// A graph of at most 1,000 nodes.
    #[arg(long)]
    graph: GraphSpec,
    /// The daemons, each of which gets a figure of its own.
    #[arg(long, value_delimiter = ',', default_value = "central,synchronous,distributed")]
    daemon: Vec<Schedule>,
    /// The most configurations to cover exactly; 0 to search in any case.
    #[arg(long, default_value_t = 5_000_000, value_name = "N", value_parser = clap::value_parser!(u32).range(..=1_000_000_000))]
    limit: u32,
    /// The configurations that the search looks at, past that limit.
    #[arg(long, default_value_t = 1_000_000, value_name = "N", value_parser = clap::value_parser!(u32).range(1000..=1_000_000_000))]
    effort: u32,
    /// Also price every consistency violating fault, by the steps that it adds.
    #[arg(long)]
    cvfs: bool,
    /// Decides a generated graph, and the draws of the search.
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Print a line of JSON for each daemon, with its whole witness.
    #[arg(long)]
    json: bool,
    #[command(flatten, next_help_heading = "Reading the graph file")]
    read: ReadArgs,
}

#[derive(Serialize)]
struct Line<'a> {
    program: &'a str,
    graph: &'a str,
    #[serde(flatten)]
    worst: &'a Worst,
}

pub fn run(args: &Args, registry: &Registry) -> Outcome {
    let subject = args.subject(registry)?;
    let mut cases = Vec::new();
    for &daemon in &args.daemon {
        let worst = args.worst(&subject, daemon)?;
        if args.json {
            let program = args.program.as_str();
            output::json(&Line { program, graph: &subject.name, worst: &worst })?;
        }
        cases.push(worst);
    }
    if !args.json {
        output::line(args.in_words(&subject, &cases))?;
    }
    if cases.iter().any(|worst| worst.flaw.is_some()) {
        return Ok(Exit::WrongAnswer);
    }
    if args.cvfs && cases.iter().any(|worst| !worst.exact) {
        return Err(Failure::bad_input(
            "--cvfs needs every configuration, and they do not fit; take a smaller graph, or \
             raise --limit",
        ));
    }
    Ok(Exit::Done)
}

impl Args {
    fn subject(&self, registry: &Registry) -> Outcome<Subject> {
        let mut spec = self.flags.spec(&self.program, registry)?;
        spec.start = Start::Random;
        let name = self.graph.to_string();
        let read = self.program.read_args(&self.read, registry)?;
        let graph = NamedGraph::load(&self.graph, &read, self.seed)?.graph;
        if graph.node_count() > MOST_NODES {
            return Err(Failure::bad_input(format_args!(
                "{name} has {} nodes, and a worst case is sought on at most {MOST_NODES}",
                graph.node_count()
            )));
        }
        Ok(Subject { name, rules: spec.in_memory(registry, &graph).map_err(explain_run)?, graph })
    }

    fn worst(&self, subject: &Subject, daemon: Schedule) -> Outcome<Worst> {
        let style =
            ProgressStyle::with_template("{msg}: {human_pos} of {human_len} configurations")?;
        let bar = ProgressBar::no_length().with_style(style).with_message(daemon.to_string());
        let analysis = Analysis {
            subject,
            limit: self.limit as usize,
            effort: self.effort as usize,
            seed: self.seed,
            prices_cvfs: self.cvfs,
            on_progress: &|done, all| {
                bar.set_length(all as u64);
                bar.set_position(done as u64);
            },
        };
        let worst = analysis.worst(daemon);
        bar.finish_and_clear();
        worst.map_err(|error| Failure::failed(subject.describe(&error)))
    }

    fn in_words(&self, subject: &Subject, cases: &[Worst]) -> String {
        let goal = match subject.rules.has_legitimate() {
            true => "the states are legitimate",
            false => "no node is enabled",
        };
        let heads = ["daemon", "most steps", "method", "configurations", "found"];
        let mut rows = vec![heads.map(str::to_owned).to_vec()];
        rows.extend(cases.iter().map(row));
        let mut paragraphs = vec![
            format!("{} on {}, from any start until {goal}:", self.program.as_str(), subject.name),
            output::table(&rows),
        ];
        if cases.iter().any(|worst| !worst.exact && worst.steps.is_some()) {
            paragraphs.push(format!(
                "The work does not fit --limit {}, so a search gave a lower bound.",
                self.limit
            ));
        }
        for worst in cases {
            paragraphs.extend(worst.cvfs.as_ref().map(|prices| price_table(worst.daemon, prices)));
        }
        let gravity = |worst: &&Worst| (worst.flaw.is_some(), worst.witness.steps.len());
        if let Some(worst) = cases.iter().max_by_key(gravity) {
            let shown = worst.flaw.map_or("a worst run".to_owned(), |flaw| flaw.to_string());
            let Worst { daemon, witness, .. } = worst;
            paragraphs.push(format!(
                "Found {shown} under the {daemon} daemon:\n{witness}{}",
                worst.moral()
            ));
        }
        paragraphs.join("\n\n")
    }
}

fn row(worst: &Worst) -> Vec<String> {
    let at_least = if worst.exact { "" } else { "at least " };
    let steps = match worst.steps {
        None => "no bound".to_owned(),
        Some(steps) if worst.expected => format!("{at_least}{steps:.4} expected"),
        Some(steps) => format!("{at_least}{steps}"),
    };
    vec![
        worst.daemon.to_string(),
        steps,
        if worst.exact { "exact" } else { "search" }.to_owned(),
        worst.configurations.to_string(),
        worst.flaw.map_or("no flaw".to_owned(), |flaw| flaw.to_string()),
    ]
}

fn price_table(daemon: Schedule, prices: &Prices) -> String {
    let Some(mean) = prices.mean else { return "No stale read can change a move.".to_owned() };
    let mut rows = vec![["steps added", "cvfs", "share"].map(str::to_owned).to_vec()];
    for &(price, cvfs) in &prices.distribution {
        let share = 100.0 * cvfs as f64 / prices.count as f64;
        rows.push(vec![price.to_string(), cvfs.to_string(), format!("{share:.2}%")]);
    }
    let cvfs = output::counted(prices.count as usize, "possible cvf");
    format!(
        "Under the {daemon} daemon, the mean price of {cvfs} is {mean:.2} steps:\n\n{}",
        output::table(&rows)
    )
}
