//! `vlab program check`.

use clap::ValueEnum;
use passive_client::run::{RunError, RunSpec, Start};
use passive_client::{Dice, Graph, NodeId, Registry};
use serde_json::json;
use vlab_check::{Checker, Daemon, Findings, Flaw, Searched, Subject, small_graphs};
use vlab_console::exit::{Exit, Failure, Outcome};
use vlab_console::output;
use vlab_experiment::lab::explain_run;
use vlab_experiment::spec::{NamedGraph, ProgramFlags, ProgramName};
use vlab_graphs::{GraphSpec, ReadArgs};

const USUAL_GRAPHS: [&str; 3] = ["regular:24:3", "social:24", "planar:24"];
/// For a program that refuses all of those.
const RING: &str = "ring:9";
const USUAL_NODES: NodeId = 4;
const MOST_NODES: NodeId = 5;
const HEAVIEST_EDGE: u64 = 9;

#[derive(clap::Args)]
pub struct Args {
    /// A script file, or a name from `vlab program list`.
    program: ProgramName,
    #[command(flatten)]
    flags: ProgramFlags,
    /// The graph of the trials [default: three of 24 nodes, with weights from 1 to 9, or ring:9 if the program
    /// refuses those]. One of up to 5 nodes is searched too.
    #[arg(long)]
    graph: Option<GraphSpec>,
    /// The daemons to check under [default: all]. --mode seq gives the central one.
    #[arg(long, value_delimiter = ',')]
    daemon: Vec<Daemon>,
    /// Trials for each graph and daemon, each from other random states.
    #[arg(long, default_value_t = 10, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    starts: u64,
    /// Give a trial up after this many rounds [default: 5000, and 20 for each node].
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    rounds: Option<u64>,
    /// Search every connected graph of 2 to this many nodes; 0 for none [default: 4, or 0 if
    /// the --graph is searched].
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=i64::from(MOST_NODES)))]
    nodes: Option<NodeId>,
    /// The most configurations to search on each of those graphs.
    #[arg(long, default_value_t = 2000, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    configurations: u32,
    /// Decides the graphs, the weights, the states and the daemons' choices.
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Print the findings as a line of JSON.
    #[arg(long)]
    json: bool,
    #[command(flatten, next_help_heading = "Reading the graph file")]
    read: ReadArgs,
}

pub fn run(args: &Args, registry: &Registry) -> Outcome {
    let mut spec = args.flags.spec(&args.program, registry)?;
    spec.start = Start::Random;
    let is_wanted = |daemon: &&Daemon| args.daemon.is_empty() || args.daemon.contains(daemon);
    let daemons: Vec<_> = Daemon::value_variants().iter().filter(is_wanted).copied().collect();
    let mut checker = Checker::new(&daemons, args.seed, args.starts, args.rounds);
    let subjects = args.trial_subjects(&spec, registry)?;
    subjects.iter().for_each(|subject| checker.try_out(subject));
    let mut nodes = USUAL_NODES;
    if subjects[0].graph.node_count() <= MOST_NODES as usize {
        checker.search(&subjects[0], args.configurations as usize);
        nodes = 0;
    }
    for (number, graph) in (0..).zip(small_graphs(args.nodes.unwrap_or(nodes))) {
        let root = number % graph.node_count() as u64;
        let graph = with_random_weights(graph, Dice::new(args.seed, "weights", number));
        spec.root = Some(root.to_string());
        let name = spell_out(&graph, &spec);
        if let Some(subject) = unless_refused(subject_of(name, graph, &spec, registry))? {
            checker.search(&subject, args.configurations as usize);
        }
    }

    let graphs: Vec<_> = subjects.iter().map(|subject| subject.name.as_str()).collect();
    if args.json {
        output::json(&json!({
            "program": spec.program,
            "graphs": graphs,
            "has_check": !checker.lacks_check,
            "daemons": checker.findings,
            "searched": checker.searched,
            "counterexample": checker.shortest(),
        }))?;
    } else {
        output::line(args.in_words(&checker, &graphs, subjects[0].rules.has_legitimate()))?;
    }
    Ok(if checker.shortest().is_some() { Exit::WrongAnswer } else { Exit::Done })
}

impl Args {
    fn trial_subjects(&self, spec: &RunSpec, registry: &Registry) -> Outcome<Vec<Subject>> {
        let read = self.program.read_args(&self.read, registry)?;
        let load = |graph: &GraphSpec| NamedGraph::load(graph, &read, self.seed);
        if let Some(graph) = &self.graph {
            let subject = subject_of(graph.to_string(), load(graph)?.graph, spec, registry);
            return Ok(vec![subject.map_err(explain_run)?]);
        }
        if spec.root.is_some() {
            return Err(Failure::bad_input("--root needs the --graph that has that node"));
        }
        let mut subjects = Vec::new();
        for name in USUAL_GRAPHS.into_iter().chain([RING]) {
            if name == RING && !subjects.is_empty() {
                break;
            }
            let mut graph = load(&name.parse()?)?.graph;
            if !graph.is_weighted() {
                graph = with_random_weights(graph, Dice::new(self.seed, name, 0));
            }
            subjects.extend(unless_refused(subject_of(name.to_owned(), graph, spec, registry))?);
        }
        if subjects.is_empty() {
            return Err(Failure::bad_input("the program refuses the usual graphs; name a --graph"));
        }
        Ok(subjects)
    }

    fn in_words(&self, checker: &Checker, graphs: &[&str], has_legitimate: bool) -> String {
        let heads = ["daemon", "good trials", "mean moves", "most", "mean rounds", "most", "found"];
        let mut rows = vec![heads.map(str::to_owned).to_vec()];
        for Findings { daemon, trials, moves, rounds, counterexample, .. } in &checker.findings {
            let mut row = vec![daemon.to_string(), format!("{} of {trials}", moves.len())];
            row.extend([moves, rounds].into_iter().flat_map(|counts| mean_and_most(counts)));
            row.push(counterexample.as_ref().map_or("nothing".into(), |it| it.flaw.to_string()));
            rows.push(row);
        }
        let program = self.program.as_str();
        let mut paragraphs = vec![
            format!("{program} from random states, on {}:", graphs.join(", ")),
            output::table(&rows),
        ];
        let Searched { graphs, exhausted_graphs, configurations } = checker.searched;
        if graphs > 0 {
            paragraphs.push(format!(
                "Searched {configurations} configurations on {}.
On {exhausted_graphs} of them \
                 that was all that follows from the states drawn.",
                output::counted(graphs, "small graph")
            ));
        }
        let total = |count: fn(&Findings) -> u64| checker.findings.iter().map(count).sum::<u64>();
        let crashed = total(|findings| findings.crashed);
        if crashed > 0 {
            let trials = total(|findings| findings.trials);
            paragraphs.push(format!("The program crashed in {crashed} of {trials} trials."));
        }
        if checker.lacks_check {
            paragraphs.push(format!("{program} has no check(nodes), so no answer was checked."));
        }
        paragraphs.push(checker.shortest().map_or("Found nothing.".into(), ToString::to_string));
        let never_ended = |it: &Findings| it.moves.is_empty() && !has_legitimate;
        let is_sound_under_locks =
            |it: &Findings| it.daemon == Daemon::Central && it.counterexample.is_none();
        let flaw = checker.shortest().map(|found| found.flaw);
        if flaw == Some(Flaw::Error) {
            let advice = "If the program is meant for some graphs only, such as rings, refuse the \
                          others in admit(nodes).";
            paragraphs.push(advice.to_owned());
        } else if matches!(flaw, Some(Flaw::Livelock | Flaw::NoEnd))
            && checker.findings.iter().all(never_ended)
        {
            let advice = "If the program is not meant to fall silent, define legitimate(nodes).";
            paragraphs.push(advice.to_owned());
        } else if flaw.is_some() && checker.findings.iter().any(is_sound_under_locks) {
            let advice =
                "Nothing was found under the central daemon, so try it with locks: --mode seq.";
            paragraphs.push(advice.to_owned());
        }
        paragraphs.join("\n\n")
    }
}

fn mean_and_most(counts: &[u64]) -> [String; 2] {
    let mean = counts.iter().sum::<u64>() as f64 / counts.len() as f64;
    match counts.iter().max() {
        Some(most) => [format!("{mean:.1}"), most.to_string()],
        None => ["-".to_owned(), "-".to_owned()],
    }
}

fn unless_refused(subject: Result<Subject, RunError>) -> Outcome<Option<Subject>> {
    match subject {
        Err(RunError::GraphRefused(_)) => Ok(None),
        subject => subject.map(Some).map_err(explain_run),
    }
}

fn with_random_weights(graph: Graph, mut dice: Dice) -> Graph {
    let edges: Vec<_> = graph.edges().collect();
    let weights: Vec<_> = edges.iter().map(|_| 1 + dice.below(HEAVIEST_EDGE)).collect();
    graph.with_weights(|a, b| weights[edges.partition_point(|&edge| edge < (a, b))] as f64)
}

/// As in `the graph 0-1, 1-2 (weights 3, 7; root 0)`.
fn spell_out(graph: &Graph, spec: &RunSpec) -> String {
    let edges: Vec<_> = graph.edges().map(|(a, b)| format!("{a}-{b}")).collect();
    let weights: Vec<_> = graph.edges().map(|(a, b)| graph.weight(a, b).to_string()).collect();
    let root = spec.root.as_deref().unwrap_or_default();
    format!("the graph {} (weights {}; root {root})", edges.join(", "), weights.join(", "))
}

fn subject_of(
    name: String,
    graph: Graph,
    spec: &RunSpec,
    registry: &Registry,
) -> Result<Subject, RunError> {
    Ok(Subject { name, rules: spec.in_memory(registry, &graph)?, graph })
}
