//! Colours each node once and never looks again, so one stale read can spoil the answer.

use super::check;
use super::common::{decode_optional, encode_optional, free_colors};
use crate::program::value_cell;
use crate::{Answer, Dice, Graph, NodeId, Place, Program, ProgramError, View};

pub struct ColorOnce;

impl Program for ColorOnce {
    type State = Option<u32>;

    fn start(&self, _: NodeId) -> Self::State {
        None
    }

    fn random(&self, place: &Place<'_>, dice: &mut Dice) -> Self::State {
        dice.one_in(2).then(|| dice.below(place.neighbours.len() as u64 + 1) as u32)
    }

    fn is_enabled(&self, view: &View<'_, Self::State>) -> bool {
        view.state().is_none()
    }

    fn step(
        &self,
        view: &View<'_, Self::State>,
        _: &mut Dice,
    ) -> Result<Option<Self::State>, ProgramError> {
        let taken = view.neighbours().filter_map(|(_, &color)| color);
        Ok(Some(free_colors(view.place().neighbours.len() + 1, taken).first().copied()))
    }

    fn encode(&self, color: &Self::State) -> String {
        encode_optional(*color)
    }

    fn decode(&self, text: &str) -> Option<Self::State> {
        decode_optional(text)
    }

    fn answer(&self, color: &Self::State) -> Answer {
        color.map_or(Answer::Nothing, |color| Answer::Number(color.into()))
    }

    fn restore(&self, _: &Place<'_>, cells: &[(&str, &str)]) -> Option<Self::State> {
        match value_cell(cells)? {
            "" => Some(None),
            color => color.parse().ok().map(Some),
        }
    }

    fn check(&self, graph: &Graph, answers: &[Answer]) -> Result<(), ProgramError> {
        check::proper_coloring(graph, answers, |node| graph.degree(node) + 1)
    }
}
