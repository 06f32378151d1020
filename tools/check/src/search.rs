//! Searching a small graph's configurations for a wrong final state, an error, a relapse or a
//! livelock.
//!
//! A livelock is a set of illegitimate configurations inside which the daemon can stay whatever the
//! dice give, while it visits every node that stays enabled. Real clients sweep all their nodes, so
//! a cycle that starves a node is none.

use std::collections::{BTreeMap, VecDeque};

use passive_program::ProgramError;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::execution::Move;
use crate::space::{Action, NodeSet, Space, Vertex, members};
use crate::subject::RELAPSE;
use crate::{Counterexample, Daemon, Flaw, Subject};

/// The configurations of a livelock from which a short cycle is sought.
const CYCLE_STARTS: usize = 20;

/// The nodes visited, and the configuration that follows.
type Step = (NodeSet, usize);
/// Some configurations, each with the actions that cannot leave them.
type Trap<'a> = BTreeMap<usize, Vec<&'a Action>>;

#[derive(Default, Serialize)]
pub struct Searched {
    pub graphs: usize,
    /// Those on which it reached every configuration that follows from the states drawn.
    pub exhausted_graphs: usize,
    pub configurations: usize,
}

struct Path {
    start: usize,
    steps: Vec<Step>,
    flaw: (Flaw, String),
}

/// The shortest counterexample for each of `daemons` that has one.
pub fn search(
    subject: &Subject,
    daemons: &[Daemon],
    seed: u64,
    budget: usize,
    searched: &mut Searched,
) -> Vec<Counterexample> {
    let mut space = Space::new(subject, seed);
    let found = search_space(&mut space, daemons, budget).unwrap_or_else(|error| {
        let failed =
            |&daemon| Counterexample::new(subject, daemon, subject.failure(&error), &[""; 0]);
        daemons.iter().map(failed).collect()
    });
    searched.graphs += 1;
    searched.exhausted_graphs += usize::from(space.is_exhausted);
    searched.configurations += space.vertices.iter().filter(|vertex| vertex.is_explored).count();
    found
}

fn search_space(
    space: &mut Space<'_>,
    daemons: &[Daemon],
    budget: usize,
) -> Result<Vec<Counterexample>, ProgramError> {
    space.explore(budget)?;
    let ends: Vec<_> = (0..space.vertices.len()).map(|at| flaw_at(space, at)).collect();
    let shortest = |&daemon| Some(Search::new(space, daemon).shortest(&ends)?.told(space, daemon));
    Ok(daemons.iter().filter(|&&daemon| daemon != Daemon::Stale).filter_map(shortest).collect())
}

fn flaw_at(space: &Space<'_>, at: usize) -> Option<(Flaw, String)> {
    match &space.vertices[at] {
        Vertex { error: Some(error), .. } => Some(space.subject.failure(error)),
        Vertex { is_explored: true, enabled: 0, .. } => {
            space.subject.judge(&space.states_at(at)).err()
        }
        _ => None,
    }
}

/// The configurations that one daemon reaches, by breadth first from the starts.
struct Search<'a> {
    vertices: &'a [Vertex],
    daemon: Daemon,
    /// The nearest first.
    reached: Vec<usize>,
    /// For each that is no start, the configuration before it and the nodes visited there.
    came_from: Vec<Option<(usize, NodeSet)>>,
}

impl<'a> Search<'a> {
    fn new(space: &'a Space<'_>, daemon: Daemon) -> Self {
        let vertices = &space.vertices[..];
        let reached = (0..vertices.len()).filter(|&at| vertices[at].is_start).collect();
        let mut search = Self { vertices, daemon, reached, came_from: vec![None; vertices.len()] };
        let mut next = 0;
        while let Some(&from) = search.reached.get(next) {
            next += 1;
            for (nodes, to) in search.actions(from).flat_map(steps_of) {
                if !vertices[to].is_start && search.came_from[to].is_none() {
                    search.came_from[to] = Some((from, nodes));
                    search.reached.push(to);
                }
            }
        }
        search
    }

    fn actions(&self, at: usize) -> impl Iterator<Item = &'a Action> + use<'a> {
        let Vertex { actions, enabled, .. } = &self.vertices[at];
        let daemon = self.daemon;
        actions.iter().filter(move |action| match daemon {
            Daemon::Central => action.nodes.count_ones() == 1,
            Daemon::Synchronous => action.nodes == *enabled,
            Daemon::Distributed | Daemon::Stale => true,
        })
    }

    /// A start, and the steps from it to `end`.
    fn way_to(&self, end: usize) -> (usize, Vec<Step>) {
        let mut steps = Vec::new();
        let mut at = end;
        while let Some((from, nodes)) = self.came_from[at] {
            steps.push((nodes, at));
            at = from;
        }
        steps.reverse();
        (at, steps)
    }

    fn shortest(&self, ends: &[Option<(Flaw, String)>]) -> Option<Path> {
        let to_end = self.reached.iter().find_map(|&end| {
            let flaw = ends[end].clone()?;
            let (start, steps) = self.way_to(end);
            Some(Path { start, steps, flaw })
        });
        let livelocks = self.traps().into_iter().filter_map(|trap| self.livelock_in(&trap));
        let paths = to_end.into_iter().chain(self.relapse()).chain(livelocks);
        paths.min_by_key(|path| (path.flaw.0 != Flaw::Error, path.steps.len()))
    }

    fn relapse(&self) -> Option<Path> {
        let leaves = |&(_, to): &Step| {
            let to = &self.vertices[to];
            to.is_explored && to.error.is_none() && !to.is_legitimate
        };
        self.reached.iter().filter(|&&at| self.vertices[at].is_legitimate).find_map(|&at| {
            let step = self.actions(at).flat_map(steps_of).find(leaves)?;
            let (start, mut steps) = self.way_to(at);
            steps.push(step);
            Some(Path { start, steps, flaw: (Flaw::Relapse, RELAPSE.to_owned()) })
        })
    }

    /// The largest strongly connected sets that the daemon need never leave.
    fn traps(&self) -> Vec<Trap<'a>> {
        let whole = |at| self.actions(at).filter(|action| !action.is_partial).collect();
        let illegitimate = self.reached.iter().filter(|&&at| !self.vertices[at].is_legitimate);
        let mut staying: Trap<'a> = illegitimate.map(|&at| (at, whole(at))).collect();
        loop {
            staying.retain(|_, actions| !actions.is_empty());
            let mut links = DiGraph::<(), ()>::new();
            self.vertices.iter().for_each(|_| _ = links.add_node(()));
            for (&from, actions) in &staying {
                for (_, to) in actions.iter().copied().flat_map(steps_of) {
                    links.add_edge(NodeIndex::new(from), NodeIndex::new(to), ());
                }
            }
            let mut component = vec![0; self.vertices.len()];
            for (number, vertices) in kosaraju_scc(&links).into_iter().enumerate() {
                vertices.into_iter().for_each(|vertex| component[vertex.index()] = number);
            }
            let mut is_settled = true;
            for (&from, actions) in &mut staying {
                let before = actions.len();
                actions
                    .retain(|way| way.targets.iter().all(|&to| component[to] == component[from]));
                is_settled &= actions.len() == before;
            }
            if is_settled {
                let mut traps = BTreeMap::<usize, Trap<'a>>::new();
                for (at, actions) in staying {
                    traps.entry(component[at]).or_default().insert(at, actions);
                }
                return traps.into_values().collect();
            }
        }
    }

    fn livelock_in(&self, trap: &Trap<'_>) -> Option<Path> {
        let mut entries: Vec<_> = trap.keys().map(|&entry| (entry, self.way_to(entry))).collect();
        entries.sort_by_key(|(_, (_, way))| way.len());
        let paths = entries.into_iter().take(CYCLE_STARTS).map_while(|(entry, (start, way))| {
            let cycle = self.fair_cycle(trap, entry)?;
            let then = match way.len() {
                0 => "at the start".to_owned(),
                step => format!("after step {step}"),
            };
            let mut reason =
                format!("The states are as they were {then}, so this can repeat for ever.");
            if trap.values().flatten().any(|action| action.targets.len() > 1) {
                reason += " Other throws of the dice give no way out.";
            }
            let flaw = (Flaw::Livelock, reason);
            Some(Path { start, steps: [way, cycle].concat(), flaw })
        });
        paths.min_by_key(|path| path.steps.len())
    }

    /// A way from `entry` back to it, on which each node is visited or disabled at some point.
    fn fair_cycle(&self, trap: &Trap<'_>, entry: usize) -> Option<Vec<Step>> {
        let mut cycle = Vec::new();
        let mut at = entry;
        let mut waiting = self.vertices[entry].enabled;
        let served = |(nodes, to): Step| nodes | !self.vertices[to].enabled;
        while waiting != 0 || at != entry {
            let is_goal = |step: Step| match waiting {
                0 => step.1 == entry,
                _ => served(step) & waiting != 0,
            };
            for step in nearest(trap, at, is_goal)? {
                waiting &= !served(step);
                at = step.1;
                cycle.push(step);
            }
        }
        Some(cycle)
    }
}

fn steps_of(action: &Action) -> impl Iterator<Item = Step> {
    action.targets.iter().map(|&to| (action.nodes, to))
}

/// The fewest steps inside `trap` from `from` that end with a goal.
fn nearest(trap: &Trap<'_>, from: usize, is_goal: impl Fn(Step) -> bool) -> Option<Vec<Step>> {
    let mut ways = FxHashMap::from_iter([(from, Vec::new())]);
    let mut open = VecDeque::from([from]);
    while let Some(at) = open.pop_front() {
        // The largest sets come last, and serve the most nodes at once.
        for step in trap[&at].iter().rev().copied().flat_map(steps_of) {
            if is_goal(step) {
                return Some([&ways[&at][..], &[step]].concat());
            }
            if !ways.contains_key(&step.1) {
                ways.insert(step.1, [&ways[&at][..], &[step]].concat());
                open.push_back(step.1);
            }
        }
    }
    None
}

impl Path {
    fn told(self, space: &Space<'_>, daemon: Daemon) -> Counterexample {
        let mut states = space.states_at(self.start);
        let mut found = Counterexample::new(space.subject, daemon, self.flaw, &states);
        for (nodes, to) in self.steps {
            let next = space.states_at(to);
            let moves = members(nodes).map(|node| Move {
                node: space.subject.graph.name(node).into_owned(),
                old: states[node as usize].to_owned(),
                new: next[node as usize].to_owned(),
                stale: Vec::new(),
            });
            found.execution.steps.push(moves.collect());
            states = next;
        }
        found
    }
}
