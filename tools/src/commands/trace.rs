//! `vlab trace`.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use passive_client::run::{TraceLine, Verdict};
use vlab_console::exit::{Exit, Failure, OrBadInput, Outcome};
use vlab_console::output;
use vlab_experiment::results::Folder;
use vlab_experiment::spec::Experiment;

/// How often a node must have gone through the same moves for them to count as a cycle.
const FEWEST_TURNS: usize = 3;
const LONGEST_CYCLE: usize = 64;
const NODES_LISTED: usize = 5;

#[derive(clap::Args)]
pub struct Args {
    /// The result folder of a run with --trace.
    folder: PathBuf,
    /// Show every move of this node, as the graph names it.
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    node: Option<String>,
    /// Print the moves as lines of JSON.
    #[arg(long)]
    json: bool,
}

/// Each node's moves, in order of time.
type Stories<'a> = BTreeMap<&'a str, Vec<&'a TraceLine>>;

pub fn run(args: &Args) -> Outcome {
    let folder = Folder::at(args.folder.clone());
    let refuse = |why| Failure::bad_input(format_args!("{} {why}", args.folder.display()));
    let result = folder.read_result().or_bad_input()?;
    let result = result.ok_or_else(|| refuse("has no result.json; name the folder of one run"))?;
    let trace = folder.read_trace().or_bad_input()?;
    let trace = trace.ok_or_else(|| refuse("has no trace; make the run with --trace"))?;
    let mut stories = Stories::new();
    trace.iter().for_each(|line| stories.entry(&line.node).or_default().push(line));
    let moves = trace.iter().filter(|line| line.client.is_some()).count() as u64;
    if !result.outcome.counters_complete || moves < result.outcome.whole_run.moves {
        tracing::warn!("a client did not store all its moves, so the trace may have gaps");
    }
    let has_ended = matches!(result.outcome.verdict, Verdict::Converged | Verdict::Wrong);

    let shown = match &args.node {
        None => trace.iter().collect(),
        Some(node) => match stories.get(node.as_str()) {
            Some(story) => story.clone(),
            None if may_have_node(&folder, &result.spec, node)? => Vec::new(),
            None => return Err(refuse(&format!("is of a graph that has no node {node:?}"))),
        },
    };
    if args.json {
        let print = |line| output::stream(|out| writeln!(out, "{}", serde_json::json!(line)));
        shown.into_iter().try_for_each(print)?;
    } else if let Some(node) = &args.node {
        output::line(story_of(node, &shown, has_ended))?;
    } else {
        output::line(overview(&trace, &stories, has_ended))?;
    }
    Ok(Exit::Done)
}

/// A folder from `vlab collect` does not keep the names.
fn may_have_node(folder: &Folder, spec: &Experiment, name: &str) -> Outcome<bool> {
    if spec.setup.names_checksum.is_none() {
        return Ok(name.parse().is_ok_and(|node: usize| node < spec.setup.nodes));
    }
    let graph = folder.read_input(spec.run.clients).or_bad_input()?.map(|input| input.source);
    Ok(graph.is_none_or(|it| it.graph.nodes().any(|node| it.names.get(node) == name)))
}

fn counts<'a>(lines: impl Iterator<Item = &'a TraceLine> + Clone) -> String {
    let moves = lines.filter(|line| line.client.is_some());
    let stale = moves.clone().filter(|line| line.read.iter().any(|read| read.stale));
    match (moves.count(), stale.count()) {
        (1, 0) => "1 move".to_owned(),
        (1, _) => "1 move, on a stale read".to_owned(),
        (all, stale) => format!("{all} moves, {stale} of them on a stale read"),
    }
}

fn story_of(node: &str, story: &[&TraceLine], has_ended: bool) -> String {
    if story.is_empty() {
        return format!("The trace has no move of node {node}.");
    }
    let mut text =
        format!("Node {node} made {}.\n\n{}", counts(story.iter().copied()), table(story));
    if let Some(cycle) = Cycle::at_end_of(story).filter(|_| !has_ended) {
        text += &format!("\n\n{}", cycle.in_words());
    }
    text
}

fn overview(trace: &[TraceLine], stories: &Stories<'_>, has_ended: bool) -> String {
    let mut busiest: Vec<_> = stories.values().collect();
    busiest.sort_by_key(|story| Reverse(story.len()));
    let mut paragraphs = vec![format!("{} nodes made {}.", stories.len(), counts(trace.iter()))];
    let mut rows = vec![vec!["node".to_owned(), "changes".to_owned()]];
    let listed = busiest.iter().take(NODES_LISTED);
    rows.extend(listed.map(|story| vec![story[0].node.clone(), story.len().to_string()]));
    paragraphs.push(output::table(&rows));

    let cycles: Vec<_> = busiest.iter().filter_map(|story| Cycle::at_end_of(story)).collect();
    if let Some(cycle) = cycles.first().filter(|_| !has_ended) {
        paragraphs.push(format!(
            "{} nodes were in a cycle at the end. {}",
            cycles.len(),
            cycle.in_words()
        ));
        paragraphs.push(format!(
            "One turn of it, with its neighbours' moves:\n{}",
            table(&cycle.turn_in(trace))
        ));
    }
    paragraphs.push("--node NAME shows every move of one node.".to_owned());
    paragraphs.join("\n\n")
}

fn table(lines: &[&TraceLine]) -> String {
    let state = |state: &Option<String>| state.clone().unwrap_or("(missing)".to_owned());
    let mut rows = vec![["time", "client", "node", "move", "read"].map(str::to_owned).to_vec()];
    for line in lines {
        let read = line.read.iter().map(|read| {
            let mark = read.current.as_ref().map(|current| format!(" (stale: {current} by then)"));
            format!("{}: {}{}", read.node, state(&read.state), mark.unwrap_or_default())
        });
        let (client, change) = match line.client {
            Some(client) => (client.to_string(), format!("{} -> {}", state(&line.old), line.new)),
            None => ("fault".to_owned(), format!("-> {}", line.new)),
        };
        let time = format!("{:.4} s", line.time_s);
        rows.push(vec![
            time,
            client,
            line.node.clone(),
            change,
            read.collect::<Vec<_>>().join(";  "),
        ]);
    }
    output::table(&rows)
}

/// The moves that a node was repeating when its story ended.
struct Cycle<'a> {
    /// The latest turn.
    moves: &'a [&'a TraceLine],
    /// The move before that turn.
    before: &'a TraceLine,
    turns: usize,
}

impl<'a> Cycle<'a> {
    fn at_end_of(story: &'a [&'a TraceLine]) -> Option<Self> {
        (1..=LONGEST_CYCLE.min(story.len() / FEWEST_TURNS)).find_map(|period| {
            let pairs = story.iter().rev().zip(story.iter().rev().skip(period));
            let turns = 1 + pairs.take_while(|(a, b)| a.new == b.new).count() / period;
            let (earlier, moves) = story.split_at(story.len() - period);
            (turns >= FEWEST_TURNS).then_some(Self { moves, before: earlier.last()?, turns })
        })
    }

    fn in_words(&self) -> String {
        let states = [self.before].into_iter().chain(self.moves.iter().copied());
        let states: Vec<_> = states.map(|line| line.new.as_str()).collect();
        let node = &self.before.node;
        format!("Node {node} went round {} {} times in a row.", states.join(" -> "), self.turns)
    }

    /// The latest turn but one, since the end of the run may have cut the neighbours' last short.
    fn turn_in(&self, trace: &'a [TraceLine]) -> Vec<&'a TraceLine> {
        let node = &self.before.node;
        let near: BTreeSet<_> =
            self.before.read.iter().map(|read| &read.node).chain([node]).collect();
        let own = trace.iter().rev().filter(|line| line.node == *node);
        let began = own.map(|line| line.time_s).nth(2 * self.moves.len()).unwrap_or_default();
        let is_in_turn = |line: &&TraceLine| {
            near.contains(&line.node) && line.time_s > began && line.time_s <= self.before.time_s
        };
        trace.iter().filter(is_in_turn).collect()
    }
}
