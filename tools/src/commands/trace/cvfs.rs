//! The cvfs of a traced run, and what each of them cost.

use std::collections::HashMap;

use anyhow::Context;
use passive_client::run::{Cause, TraceLine};
use passive_client::{Dice, NodeId, Registry};
use serde_json::json;
use vlab_check::{Mean, estimate_cost};
use vlab_console::exit::Outcome;
use vlab_console::output::{self, counted};
use vlab_experiment::lab::explain_run;
use vlab_experiment::stats::Estimate;
use vlab_report::Diagram;

use super::{Args, Traced, story};

/// By a cvf's place in the trace. `None` if the program did not end in memory.
type Costs = HashMap<usize, Option<Mean>>;

/// `chosen` has each cvf's number and its place in the trace.
pub fn list(
    run: &Traced,
    chosen: Vec<(usize, usize)>,
    args: &Args,
    registry: &Registry,
) -> Outcome<()> {
    let mut sampled: Vec<_> = chosen.iter().map(|&(_, at)| at).collect();
    let mut dice = Dice::new(run.result.spec.run.seed, "cvfs", 0);
    sampled.sort_by_cached_key(|_| dice.below(u64::MAX));
    sampled.truncate(args.sample);
    let costs = price(run, sampled, args.pairs, registry)?;
    let lines = &run.trace.lines;
    if args.json {
        for &(number, at) in &chosen {
            output::json(&as_json(number, &lines[at], costs.get(&at)))?;
        }
        return Ok(());
    }
    if chosen.is_empty() {
        return Ok(output::line("There is no cvf.")?);
    }

    let head = ["cvf", "time", "node", "move", "cause", "extra moves (95%)", "missed"];
    let mut rows = vec![head.map(str::to_owned).to_vec()];
    for &(number, at) in &chosen {
        let line = &lines[at];
        let missed = line.reads().filter_map(|(node, state, sight)| {
            Some(format!(
                "{node}: {} for {}",
                state.unwrap_or("nothing"),
                sight.true_state.as_ref()?
            ))
        });
        let is_stale = line.cvf == Some(Cause::StaleReplica);
        rows.push(vec![
            number.to_string(),
            story::time(line),
            line.node.clone(),
            story::change(line),
            if is_stale { "stale replica" } else { "overtaken" }.to_owned(),
            in_words(costs.get(&at)),
            missed.collect::<Vec<_>>().join(";  "),
        ]);
    }
    output::line(output::table(&rows))?;
    let priced = chosen.iter().filter_map(|(_, at)| Some(costs.get(at)?.as_ref()?.mean));
    let means: Vec<_> = priced.collect();
    let mut summary = format!("\n{}.", counted(chosen.len(), "cvf"));
    if let Some(Estimate { samples, mean, min, max, ci95 }) = Estimate::of(&means) {
        let interval = ci95.map(|(low, high)| format!(" (95%: {low:.2} to {high:.2})"));
        summary += &format!(
            " The {samples} with an estimate cost {mean:.2} extra moves on average{}, from {min:.2} to {max:.2}.",
            interval.unwrap_or_default()
        );
    }
    Ok(output::line(summary + "\n--cvf N --draw FILE draws one.")?)
}

pub fn show(
    run: &Traced,
    number: usize,
    diagram: &Diagram<'_>,
    args: &Args,
    registry: &Registry,
) -> Outcome<()> {
    let at = run.trace.cvfs().nth(number - 1).context("there is no such cvf")?;
    let costs = price(run, vec![at], args.pairs, registry)?;
    if args.json {
        return Ok(output::json(&as_json(number, &run.trace.lines[at], costs.get(&at)))?);
    }
    Ok(output::line(format_args!(
        "{}\nExtra moves, with their 95% interval: {}\n\n{}",
        diagram.caption().join("\n"),
        in_words(costs.get(&at)),
        story::table(&diagram.lines().collect::<Vec<_>>())
    ))?)
}

fn as_json(number: usize, line: &TraceLine, cost: Option<&Option<Mean>>) -> serde_json::Value {
    let mut fields = json!(line);
    fields["number"] = json!(number);
    fields["cost"] = json!(cost);
    fields
}

fn in_words(cost: Option<&Option<Mean>>) -> String {
    match cost {
        Some(Some(Mean { mean, low, high })) => format!("{mean:.2} ({low:.2} to {high:.2})"),
        Some(None) => "does not end".to_owned(),
        None => "not sampled".to_owned(),
    }
}

/// Replays the trace, and prices the lines `wanted` in the true state before each.
fn price(run: &Traced, mut wanted: Vec<usize>, pairs: u32, registry: &Registry) -> Outcome<Costs> {
    let mut costs = Costs::new();
    wanted.sort_unstable();
    let Some(&last) = wanted.last() else { return Ok(costs) };
    let (spec, input) = run.folder.read_experiment(&run.result.spec)?;
    let graph = &input.source.graph;
    let rules = spec.run.in_memory(registry, graph).map_err(explain_run)?;
    let first_states = &run.trace.first_states;
    if first_states.len() != graph.node_count() {
        return Err(anyhow::anyhow!("the trace's first states do not fit the graph").into());
    }
    let numbers: HashMap<&str, NodeId> = first_states.iter().map(|it| &*it.node).zip(0..).collect();
    let mut states: Vec<&str> = first_states.iter().map(|it| &*it.state).collect();
    for (at, line) in run.trace.lines[..=last].iter().enumerate() {
        let node = numbers.get(&*line.node);
        let node = *node.with_context(|| format!("line {} of the trace names no node", at + 1))?;
        if wanted.binary_search(&at).is_ok() {
            let cost = estimate_cost(&rules, &states, node, &line.new, pairs as usize, at as u64);
            costs.insert(at, cost.context("the program fails in memory")?);
        }
        states[node as usize] = &line.new;
    }
    Ok(costs)
}
