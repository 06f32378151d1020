//! `vlab graph`.

use std::fs::Permissions;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::Context;
use passive_client::Graph;
use serde::Serialize;
use vlab_console::exit::{Exit, Failure, OrBadInput, Outcome};
use vlab_console::output;
use vlab_graphs::{
    Answer, Format, GraphSpec, GraphStats, LabelledGraph, PartStats, PartitionSpec, ReadArgs,
    WeightSpec, write,
};

const DEFAULT_PARTS: usize = 30;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Count a graph's nodes, edges and degrees, and say how it was read.
    Stats(StatsArgs),
    /// Write a generated graph to standard output, as an edge list.
    Gen(GenArgs),
    /// Divide a graph's nodes into parts, and describe each part.
    Partition(PartitionArgs),
    /// Write a graph as an edge list, GraphML or DOT, with a result's answer if asked.
    Convert(ConvertArgs),
}

#[derive(clap::Args)]
struct StatsArgs {
    #[command(flatten)]
    input: Input,
    /// Print one JSON object.
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
struct GenArgs {
    #[arg(help = format!("One of {}", GraphSpec::GENERATORS))]
    generator: GraphSpec,
    /// Give each edge a whole weight.
    #[arg(long, value_name = "random:LOW:HIGH")]
    weights: Option<WeightSpec>,
    /// The same seed gives the same graph.
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

#[derive(clap::Args)]
struct PartitionArgs {
    #[command(flatten)]
    input: Input,
    /// The number of parts [default: 30, or the node count if smaller, or what a part file has].
    #[arg(long)]
    parts: Option<usize>,
    /// sequential, random, metis, or a gpmetis part file.
    #[arg(long, default_value_t)]
    partition: PartitionSpec,
    /// Also write the partition to a new part file.
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Print one JSON object.
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
struct ConvertArgs {
    #[command(flatten)]
    input: Input,
    /// The format to write.
    #[arg(long, value_enum, ignore_case = true)]
    to: write::Target,
    /// A result folder, or its answer.csv, whose columns become attributes of the nodes.
    #[arg(long, value_name = "FOLDER")]
    answer: Option<PathBuf>,
    /// Write to a new file [default: standard output].
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

#[derive(clap::Args)]
struct Input {
    #[arg(help = format!("A file, - for standard input, or one of {}", GraphSpec::GENERATORS))]
    graph: GraphSpec,
    /// The seed of a generated graph, of random weights, and of a random or METIS partition.
    #[arg(long, default_value_t = 1)]
    seed: u64,
    #[command(flatten)]
    read: ReadArgs,
}

impl Input {
    fn load(&self) -> Outcome<LabelledGraph> {
        self.graph.load(&self.read, self.seed).or_bad_input()
    }
}

pub fn run(args: Args) -> Outcome {
    match args.command {
        Command::Stats(args) => stats(&args),
        Command::Gen(args) => generate(&args),
        Command::Partition(args) => partition(&args),
        Command::Convert(args) => convert(&args),
    }?;
    Ok(Exit::Done)
}

#[derive(Serialize)]
struct StatsReport<'a> {
    #[serde(flatten)]
    stats: GraphStats,
    self_loops: u64,
    duplicates: u64,
    file_format: Option<Format>,
    description: &'a str,
}

fn stats(args: &StatsArgs) -> Outcome<()> {
    let loaded = args.input.load()?;
    let stats = GraphStats::of(&loaded.graph);
    let LabelledGraph { self_loops, duplicates, ref description, .. } = loaded;
    if args.json {
        let file_format = loaded.format;
        let report = StatsReport { stats, self_loops, duplicates, file_format, description };
        return Ok(output::json(&report)?);
    }
    let rows = [
        ("input", description.clone()),
        ("nodes", stats.nodes.to_string()),
        ("edges", stats.edges.to_string()),
        ("first edge", loaded.first_edge_text().unwrap_or_default()),
        ("min degree", stats.min_degree.to_string()),
        ("mean degree", format!("{:.2}", stats.mean_degree)),
        ("max degree", stats.max_degree.to_string()),
        ("degeneracy", stats.degeneracy.to_string()),
        ("isolated nodes", stats.isolated_nodes.to_string()),
        ("components", stats.components.to_string()),
        ("self-loops dropped", self_loops.to_string()),
        ("duplicates dropped", duplicates.to_string()),
    ];
    Ok(output::line(output::table(&rows.map(|(name, value)| vec![name.to_owned(), value])))?)
}

fn generate(GenArgs { generator, weights, seed }: &GenArgs) -> Outcome<()> {
    if !generator.is_generated() {
        return Err(Failure::bad_input(format!(
            "{generator} is not a generator; those are {}",
            GraphSpec::GENERATORS
        )));
    }
    let mut read = ReadArgs::default();
    read.weights.clone_from(weights);
    let generated = generator.load(&read, *seed).or_bad_input()?;
    let weights =
        weights.as_ref().map(|weights| format!(" --weights {weights}")).unwrap_or_default();
    Ok(output::stream(|out| {
        writeln!(out, "# vlab graph gen {generator} --seed {seed}{weights}")?;
        write::edges(out, &generated.graph)
    })?)
}

fn convert(args: &ConvertArgs) -> Outcome<()> {
    if args.answer.is_some() && args.to == write::Target::Edgelist {
        return Err(Failure::bad_input(
            "an edge list has no place for --answer; pass --to graphml or --to dot",
        ));
    }
    let loaded = args.input.load()?;
    output::note(format_args!("{}: {}", args.input.graph, loaded.account()));
    let mut attributes = write::NodeAttributes::default();
    if let Some(path) = &args.answer {
        let answer = Answer::read(path).or_bad_input()?;
        attributes.names.clone_from(&answer.columns);
        let names = loaded.graph.nodes().map(|node| loaded.graph.name(node).into_owned());
        attributes.values = answer.by_node(names).or_bad_input()?;
        refuse_other_graph(path, &loaded.graph)?;
    }
    let fill = |out: &mut dyn Write| write::graph(out, args.to, &loaded.graph, &attributes);
    match &args.out {
        Some(path) => write_new_file(path, fill),
        None => Ok(output::stream(fill)?),
    }
}

/// A generator gives the same names for every seed, so only the result can tell its graph.
fn refuse_other_graph(folder: &Path, graph: &Graph) -> Outcome<()> {
    let Ok(text) = std::fs::read(folder.join("result.json")) else { return Ok(()) };
    let result: serde_json::Value = serde_json::from_slice(&text)
        .with_context(|| format!("{} holds no result", folder.display()))
        .or_bad_input()?;
    let Some(checksum) = result["graph_checksum"].as_str() else { return Ok(()) };
    if checksum == graph.checksum() || checksum == graph.unweighted_checksum() {
        return Ok(());
    }
    Err(Failure::bad_input(format!(
        "{} is a result for another graph; give the run's graph, --seed and --weights, or name \
         its answer.csv to use it all the same",
        folder.display()
    )))
}

#[derive(Serialize)]
struct PartitionReport {
    partition: String,
    parts: usize,
    nodes: usize,
    edges: usize,
    edge_cut: usize,
    cut_fraction: f64,
    per_part: Vec<PartStats>,
}

fn partition(args: &PartitionArgs) -> Outcome<()> {
    let parts_in_file = args.partition.parts().or_bad_input()?;
    let loaded = args.input.load()?;
    output::note(format_args!("{}: {}", args.input.graph, loaded.account()));
    let graph = loaded.graph;
    let nodes = graph.node_count();
    let edges = graph.edge_count();
    let parts = args.parts.or(parts_in_file).unwrap_or(DEFAULT_PARTS.min(nodes));
    let owners = args.partition.assign(&graph, parts, args.input.seed).or_bad_input()?;
    if let Some(path) = &args.out {
        write_new_file(path, |out| owners.iter().try_for_each(|owner| writeln!(out, "{owner}")))?;
    }
    let per_part = PartStats::of_each(&graph, &owners, parts);
    let edge_cut = per_part.iter().map(|part| part.external_edges).sum::<usize>() / 2;
    let cut_fraction = edge_cut as f64 / edges.max(1) as f64;
    if args.json {
        let partition = args.partition.to_string();
        let report =
            PartitionReport { partition, parts, nodes, edges, edge_cut, cut_fraction, per_part };
        return Ok(output::json(&report)?);
    }
    let table = part_table(&per_part);
    let percent = 100.0 * cut_fraction;
    Ok(output::line(format_args!("{table}\n\nedge cut: {edge_cut} of {edges} ({percent:.1}%)"))?)
}

fn part_table(per_part: &[PartStats]) -> String {
    let titles = [
        "part",
        "max degree",
        "min degree",
        "total degree",
        "nodes",
        "mean degree",
        "external edges",
        "internal edges",
    ];
    let mut rows = vec![titles.map(String::from).to_vec()];
    rows.extend(per_part.iter().map(|part| {
        vec![
            part.part.to_string(),
            part.max_degree.to_string(),
            part.min_degree.to_string(),
            part.total_degree.to_string(),
            part.nodes.to_string(),
            format!("{:.2}", part.mean_degree),
            part.external_edges.to_string(),
            part.internal_edges.to_string(),
        ]
    }));
    output::table(&rows)
}

/// The file appears whole or not at all, and replaces none.
fn write_new_file(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Outcome<()> {
    let context = || format!("cannot write {}", path.display());
    // A full disk is no fault of the arguments.
    let failure = |error: io::Error| {
        let is_full = matches!(
            error.kind(),
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge
        );
        let exit = if is_full { Exit::Failed } else { Exit::BadInput };
        Failure { exit, error: anyhow::Error::new(error).context(context()) }
    };
    let partial = tempfile::Builder::new()
        .prefix(".partial-")
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(path.parent().unwrap_or(path))
        .map_err(failure)?;
    let mut out = BufWriter::new(partial.as_file());
    fill(&mut out).and_then(|()| out.flush()).with_context(context)?;
    drop(out);
    partial.as_file().sync_all().with_context(context)?;
    partial.persist_noclobber(path).map_err(|refused| failure(refused.error))?;
    Ok(())
}
