//! The moves of a traced run in words and tables.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use passive_client::run::{Cause, Sight, TraceLine};
use vlab_console::output::{self, counted};

/// How often a node must have gone through the same moves for them to count as a cycle.
const FEWEST_TURNS: usize = 3;
const LONGEST_CYCLE: usize = 64;
const NODES_LISTED: usize = 5;

pub struct Teller {
    /// False in `fast`, after a gap and in an older trace. Those only know that a read was outdated.
    pub knows_causes: bool,
    /// A cycle at the end of a run that terminated is no livelock.
    pub has_ended: bool,
}

fn has_read(line: &TraceLine, cause: Cause) -> bool {
    line.reads().any(|(_, _, sight)| sight.missed == Some(cause))
}

impl Teller {
    fn counts(&self, lines: &[&TraceLine]) -> String {
        let moves: Vec<_> = lines.iter().filter(|line| line.client.is_some()).collect();
        let count = |test: fn(&TraceLine) -> bool| moves.iter().filter(|line| test(line)).count();
        let all = counted(moves.len(), "move");
        if !self.knows_causes {
            let outdated = count(|line| line.read.iter().any(|read| read.stale));
            return format!("{all}, {outdated} of them on a value that had changed by then");
        }
        format!(
            "{all}, {} of them on a stale read and {} on an overtaken one, with {}",
            count(|line| has_read(line, Cause::StaleReplica)),
            count(|line| has_read(line, Cause::Overtaken)),
            counted(count(|line| line.cvf.is_some()), "cvf")
        )
    }

    pub fn listing(&self, lines: &[&TraceLine]) -> String {
        if lines.is_empty() {
            return "The trace has no such move.".to_owned();
        }
        format!(
            "{}.

{}",
            self.counts(lines),
            table(lines)
        )
    }

    pub fn story_of(&self, node: &str, story: &[&TraceLine]) -> String {
        if story.is_empty() {
            return format!("The trace has no move of node {node}.");
        }
        let mut text = format!("Node {node} made {}", self.listing(story));
        if !self.has_ended
            && let Some(cycle) = Cycle::at_end_of(story)
        {
            text += &format!(
                "

{}",
                cycle.in_words()
            );
        }
        text
    }

    pub fn overview(&self, trace: &[TraceLine]) -> String {
        let mut stories = BTreeMap::<&str, Vec<_>>::new();
        trace.iter().for_each(|line| stories.entry(&line.node).or_default().push(line));
        let mut busiest: Vec<_> = stories.values().collect();
        busiest.sort_by_key(|story| Reverse(story.len()));
        let counts = self.counts(&trace.iter().collect::<Vec<_>>());
        let mut paragraphs = vec![format!("{} nodes made {counts}.", stories.len())];
        let mut rows = vec![vec!["node".to_owned(), "changes".to_owned()]];
        let listed = busiest.iter().take(NODES_LISTED);
        rows.extend(listed.map(|story| vec![story[0].node.clone(), story.len().to_string()]));
        paragraphs.push(output::table(&rows));

        let cycles: Vec<_> = busiest.iter().filter_map(|story| Cycle::at_end_of(story)).collect();
        if !self.has_ended
            && let Some(cycle) = cycles.first()
        {
            paragraphs.push(format!(
                "{} nodes were in a cycle at the end. {}",
                cycles.len(),
                cycle.in_words()
            ));
            paragraphs.push(format!(
                "One turn of it, with its neighbours' moves:
{}",
                table(&cycle.turn_in(trace))
            ));
        }
        paragraphs.push(
            "--node NAME shows every move of one node, and --cvfs lists the cvfs.".to_owned(),
        );
        paragraphs.join(
            "

",
        )
    }
}

fn state(state: Option<&str>) -> &str {
    state.unwrap_or("(missing)")
}

pub fn time(line: &TraceLine) -> String {
    format!("{:.4} s", line.landed_s())
}

pub fn change(line: &TraceLine) -> String {
    match line.client {
        Some(_) => format!("{} -> {}", state(line.old.as_deref()), line.new),
        None => format!("-> {}", line.new),
    }
}

/// What was wrong with a read, if anything.
fn remark(sight: &Sight) -> Option<String> {
    let word = if sight.missed? == Cause::StaleReplica { "stale" } else { "overtaken" };
    Some(format!(" ({word}: {} by then)", sight.true_state.as_ref()?))
}

pub fn table(lines: &[&TraceLine]) -> String {
    let mut rows = vec![["time", "client", "node", "move", "read"].map(str::to_owned).to_vec()];
    for line in lines {
        let read = line.read.iter().map(|read| {
            let remark = match &read.current {
                Some(current) if read.sight.at_s.is_none() => format!(" ({current} by then)"),
                _ => remark(&read.sight).unwrap_or_default(),
            };
            format!("{}: {}{remark}", read.node, state(read.state.as_deref()))
        });
        let own = remark(&line.own_read).unwrap_or_default();
        rows.push(vec![
            time(line),
            line.client.map_or("fault".to_owned(), |client| client.to_string()),
            line.node.clone(),
            format!("{}{own}{}", change(line), if line.cvf.is_some() { ", a cvf" } else { "" }),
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
