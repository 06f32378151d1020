//! The exact price of every consistency violating fault: how much it raises the rank.

use std::collections::{BTreeMap, BTreeSet};

use passive_program::NodeId;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::model::Id;
use super::ranks::Ranks;
use super::run::Halt;
use crate::views::{Outcomes, State, Views};

/// A cvf is a start, a node, and another state that the node could write on some other view of its
/// neighbours but not on the true one. Each counts once.
#[derive(Debug, Default, PartialEq, Serialize)]
pub struct Prices {
    pub count: u64,
    /// `None` without any cvf.
    pub mean: Option<f64>,
    /// Each price, to the nearest whole step, with the cvfs that have it. It may be negative.
    pub distribution: Vec<(i64, u64)>,
}

pub fn price_every_cvf(ranks: &mut Ranks<'_, '_>) -> Result<Prices, Halt> {
    let starts = 0..ranks.model.starts as Id;
    let nodes = ranks.model.views.subject.graph.nodes();
    let mut writable = FxHashMap::<(NodeId, State), BTreeSet<State>>::default();
    for id in starts.clone() {
        let states = ranks.model.states(id);
        for node in nodes.clone() {
            let moves = moves_of(ranks.model.views, node, &states)?;
            writable.entry((node, states[node as usize])).or_default().extend(moves);
        }
    }
    let mut counts = BTreeMap::<i64, u64>::new();
    let mut total = 0.0;
    for id in starts {
        let states = ranks.model.states(id);
        let before = ranks.of(id)?;
        for node in nodes.clone() {
            let legal = moves_of(ranks.model.views, node, &states)?;
            for &written in writable[&(node, states[node as usize])].difference(&legal) {
                let mut after = states.clone();
                after[node as usize] = written;
                let after = ranks.model.id(&after)?;
                let price = ranks.of(after)? - before;
                total += price;
                *counts.entry(price.round() as i64).or_default() += 1;
            }
        }
    }
    let count = counts.values().sum();
    let mean = (count > 0).then(|| total / count as f64);
    Ok(Prices { count, mean, distribution: counts.into_iter().collect() })
}

/// The other states that `node` can take.
fn moves_of(
    views: &mut Views<'_>,
    node: NodeId,
    states: &[State],
) -> Result<BTreeSet<State>, Halt> {
    match views.outcomes(node, states)? {
        Outcomes::Quiet => Ok(BTreeSet::new()),
        Outcomes::Listed(listed) => {
            let next = listed.iter().map(|&(state, _)| state);
            Ok(next.filter(|&state| state != states[node as usize]).collect())
        }
        Outcomes::Unlisted => Err(Halt::TooLarge),
    }
}
