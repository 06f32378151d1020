//! The cost of one consistency violating fault, estimated on a graph of any size.
//!
//! The program runs to its end from the states before the fault and from those after it. Each
//! node is visited at the ticks of a Poisson clock of its own, so the next node to move is any
//! enabled one with equal chance. The two runs of a pair have the same clocks and dice. Far from
//! the fault they therefore make the same moves, which cancel and add no noise.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

use passive_program::{Dice, InMemory, NodeId, ProgramError};

use crate::mean::{FEWEST_SAMPLES, Mean};

/// A run is given up after this many visits, and so many more for each node.
const MOST_VISITS: usize = 100_000;
const VISITS_PER_NODE: usize = 1000;

/// How many more moves the program needs, on average, once `node` has written `written` in the
/// states `before`. Nodes move one at a time in random order, until the states are legitimate.
///
/// It makes `pairs` pairs of whole runs, but at least 32. `None` if one of them does not end.
pub fn estimate_cost(
    rules: &InMemory,
    before: &[impl AsRef<str>],
    node: NodeId,
    written: &str,
    pairs: usize,
    seed: u64,
) -> Result<Option<Mean>, ProgramError> {
    let before: Vec<&str> = before.iter().map(AsRef::as_ref).collect();
    let mut after = before.clone();
    after[node as usize] = written;
    let mut awake = [rules.reads(node), &[node]].concat();
    for other in 0..before.len() as NodeId {
        if rules.is_enabled(other, |read| before[read as usize])? {
            awake.push(other);
        }
    }
    let mut seeds = Dice::new(seed, "cost", 0);
    let mut differences = Vec::new();
    for _ in 0..pairs.max(FEWEST_SAMPLES) {
        let seed = seeds.below(u64::MAX);
        let Some(without) = moves_to_end(rules, &before, &awake, seed)? else { return Ok(None) };
        let Some(with) = moves_to_end(rules, &after, &awake, seed)? else { return Ok(None) };
        differences.push(with as f64 - without as f64);
    }
    Ok(Some(Mean::of(&differences)))
}

/// No node is enabled at `start` but those that are `awake`.
fn moves_to_end(
    rules: &InMemory,
    start: &[&str],
    awake: &[NodeId],
    seed: u64,
) -> Result<Option<u64>, ProgramError> {
    let mut states: Vec<_> = start.iter().copied().map(Cow::from).collect();
    let mut clocks = Clocks::new(seed, states.len());
    awake.iter().for_each(|&node| clocks.wake(node));
    let mut moves = 0;
    for _ in 0..MOST_VISITS + VISITS_PER_NODE * states.len() {
        if rules.has_legitimate() && rules.legitimate(&states)?.is_some_and(|it| it.holds) {
            return Ok(Some(moves));
        }
        let Some(node) = clocks.next_visit() else {
            return Ok((!rules.has_legitimate()).then_some(moves));
        };
        let dice = &mut Dice::new(clocks.now.to_bits(), "visit", node.into());
        let Some(next) = rules.visit(node, |read| &states[read as usize], dice)? else { continue };
        clocks.wake(node);
        if next != states[node as usize] {
            states[node as usize] = next.into();
            moves += 1;
            rules.reads(node).iter().for_each(|&reader| clocks.wake(reader));
        }
    }
    Ok(None)
}

/// The ticks of the nodes that may be enabled. Those of the others would change nothing.
struct Clocks {
    seed: u64,
    now: f64,
    of_node: Vec<Option<Clock>>,
    /// Positive floats sort as their bits do.
    ticks: BinaryHeap<Reverse<(u64, NodeId)>>,
}

#[derive(Clone)]
struct Clock {
    waits: Dice,
    next_tick: f64,
}

impl Clocks {
    fn new(seed: u64, nodes: usize) -> Self {
        Self { seed, now: 0.0, of_node: vec![None; nodes], ticks: BinaryHeap::new() }
    }

    fn wake(&mut self, node: NodeId) {
        const GRAINS: u64 = 1 << 53;
        let clock = self.of_node[node as usize].get_or_insert_with(|| Clock {
            waits: Dice::new(self.seed, "clock", node.into()),
            next_tick: 0.0,
        });
        if clock.next_tick > self.now {
            return;
        }
        while clock.next_tick <= self.now {
            clock.next_tick -= ((1 + clock.waits.below(GRAINS)) as f64 / GRAINS as f64).ln();
        }
        self.ticks.push(Reverse((clock.next_tick.to_bits(), node)));
    }

    fn next_visit(&mut self) -> Option<NodeId> {
        let Reverse((time, node)) = self.ticks.pop()?;
        self.now = f64::from_bits(time);
        Some(node)
    }
}
