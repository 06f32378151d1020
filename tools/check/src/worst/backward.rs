//! A longer way into a run, sought backwards from a point of it.
//!
//! The worst starts are too rare to be drawn, but undoing moves leads to them. The configurations
//! with the fewest enabled nodes are kept, since they have the most still to undo.

use passive_program::NodeId;
use rustc_hash::FxHashSet;

use super::explorer::{Explorer, MOST_STATES_KEPT, NODE_SCORE};
use super::run::{Halt, Run};
use crate::views::State;

/// Draws of each node's `random`, which give the states that it may have come from.
const DRAWS: usize = 48;

/// A configuration, and the move that leads from it to a later one.
struct Earlier {
    states: Vec<State>,
    /// The later one's place, and the node that moves. `None` at the point of the run.
    towards: Option<(usize, NodeId)>,
}

pub struct Undoer {
    former_states: Vec<Vec<State>>,
}

impl Undoer {
    pub fn new(explorer: &mut Explorer<'_, '_>) -> Result<Self, Halt> {
        let mut former_states = Vec::new();
        for node in explorer.views.subject.graph.nodes() {
            let drawn = (0..DRAWS).map(|_| explorer.views.random(node, &mut explorer.dice));
            let mut drawn = drawn.collect::<Result<Vec<_>, _>>()?;
            drawn.sort_unstable();
            drawn.dedup();
            former_states.push(drawn);
        }
        Ok(Self { former_states })
    }

    /// The longest run of single moves that is found to end in `end`.
    pub fn way_into(
        &self,
        explorer: &mut Explorer<'_, '_>,
        end: Vec<State>,
        width: usize,
        noise: u64,
    ) -> Result<Run, Halt> {
        let most_kept = MOST_STATES_KEPT / end.len();
        let mut kept = vec![Earlier { states: end, towards: None }];
        let mut level = 0..1;
        while !level.is_empty() && !explorer.must_stop() && kept.len() < most_kept {
            let mut met = FxHashSet::default();
            let mut scored = Vec::new();
            for place in level {
                for (node, states) in self.undo_one_move(explorer, &kept[place].states)? {
                    explorer.spend();
                    if met.insert(states.clone()) {
                        let enabled = explorer.views.enabled(&states)?.len() as u64;
                        let score = NODE_SCORE * enabled + explorer.dice.below(noise);
                        scored.push((score, Earlier { states, towards: Some((place, node)) }));
                    }
                }
            }
            scored.sort_by_key(|(score, _)| *score);
            let first = kept.len();
            for (_, earlier) in scored {
                if kept.len() < first + width && !explorer.views.is_legitimate(&earlier.states)? {
                    kept.push(earlier);
                }
            }
            level = first..kept.len();
        }
        let mut at = &kept[kept.len() - 1];
        let mut run = Run::at(&at.states);
        while let Some((later, node)) = at.towards {
            at = &kept[later];
            run.steps.push(vec![(node, at.states[node as usize])]);
        }
        Ok(run)
    }

    /// Each configuration from which one node's move leads to `later`, with that node.
    fn undo_one_move(
        &self,
        explorer: &mut Explorer<'_, '_>,
        later: &[State],
    ) -> Result<Vec<(NodeId, Vec<State>)>, Halt> {
        let mut found = Vec::new();
        let mut states = later.to_vec();
        for (node, former_states) in (0..).zip(&self.former_states) {
            let present = later[node as usize];
            for &former in former_states.iter().filter(|&&former| former != present) {
                states[node as usize] = former;
                if explorer.views.draw(node, &states, &mut explorer.dice)? == present {
                    found.push((node, states.clone()));
                }
            }
            states[node as usize] = present;
        }
        Ok(found)
    }
}
