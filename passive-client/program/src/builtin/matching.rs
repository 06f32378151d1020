//! Maximal matching after Manne, Mjelde, Pilard and Tixeuil.

use super::check;
use super::common::{decode_optional, encode_optional};
use crate::program::value_cell;
use crate::{Answer, Dice, Graph, NodeId, Place, Program, ProgramError, View};

#[derive(Default)]
pub struct Matching {
    pub proposes_to_lower: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Suitor {
    pub points_to: Option<NodeId>,
    pub married: bool,
}

const SINGLE: Suitor = Suitor { points_to: None, married: false };

/// The outcome of the first rule that holds.
fn next(view: &View<'_, Suitor>, proposes_to_lower: bool) -> Option<Suitor> {
    let me = view.node();
    let own = *view.state();
    let may_propose_to = |node| (node < me) == proposes_to_lower;
    let courted = match own.points_to.map(|node| (node, view.neighbour(node))) {
        Some((_, None)) => return Some(SINGLE),
        Some((node, Some(state))) => Some((node, state)),
        None => None,
    };
    let married = courted.is_some_and(|(_, state)| state.points_to == Some(me));
    if own.married != married {
        return Some(Suitor { married, ..own });
    }
    match courted {
        Some((node, state)) => {
            (!married && (state.married || !may_propose_to(node))).then_some(SINGLE)
        }
        None => {
            let proposer = view.neighbours().find(|(_, state)| state.points_to == Some(me));
            let available = || {
                view.neighbours().rfind(|&(node, state)| may_propose_to(node) && *state == SINGLE)
            };
            proposer.or_else(available).map(|(node, _)| Suitor { points_to: Some(node), ..own })
        }
    }
}

impl Program for Matching {
    type State = Suitor;

    fn start(&self, _: NodeId) -> Suitor {
        SINGLE
    }

    fn random(&self, place: &Place<'_>, dice: &mut Dice) -> Suitor {
        let points_to = match dice.below(8) {
            0 => Some(dice.below(NodeId::MAX.into()) as NodeId),
            1 | 2 => None,
            _ => dice.choose(place.neighbours).copied(),
        };
        Suitor { points_to, married: dice.one_in(2) }
    }

    /// A pointer to itself stands for all those that lead to no neighbour.
    fn states(&self, place: &Place<'_>) -> Option<Vec<Suitor>> {
        let pointers = place.neighbours.iter().chain([&place.node]).map(|&node| Some(node));
        let both = |points_to| [false, true].map(|married| Suitor { points_to, married });
        Some([None].into_iter().chain(pointers).flat_map(both).collect())
    }

    fn is_enabled(&self, view: &View<'_, Suitor>) -> bool {
        next(view, self.proposes_to_lower).is_some()
    }

    fn step(&self, view: &View<'_, Suitor>, _: &mut Dice) -> Result<Option<Suitor>, ProgramError> {
        Ok(next(view, self.proposes_to_lower))
    }

    fn encode(&self, state: &Suitor) -> String {
        encode_optional(state.points_to) + if state.married { " m" } else { "" }
    }

    fn decode(&self, text: &str) -> Option<Suitor> {
        let married = text.strip_suffix(" m");
        let points_to = decode_optional(married.unwrap_or(text))?;
        Some(Suitor { points_to, married: married.is_some() })
    }

    fn answer(&self, state: &Suitor) -> Answer {
        state.points_to.map_or(Answer::Nothing, Answer::Node)
    }

    fn restore(&self, place: &Place<'_>, cells: &[(&str, &str)]) -> Option<Suitor> {
        let name = value_cell(cells)?;
        if name.is_empty() {
            return Some(SINGLE);
        }
        let mut neighbours = place.neighbours.iter().filter_map(|&node| place.of_neighbour(node));
        // A partner that is no neighbour any more leaves the node single.
        let partner = neighbours.find(|other| other.name() == name).map(|other| other.node);
        Some(Suitor { points_to: partner, married: partner.is_some() })
    }

    fn check(&self, graph: &Graph, answers: &[Answer]) -> Result<(), ProgramError> {
        check::maximal_matching(graph, answers)
    }
}
