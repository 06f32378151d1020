//! General colouring, with at most one colour more than the degree.

use super::check;
use super::common::free_colors;
use crate::{Answer, Dice, Graph, NodeId, Pick, Place, Program, ProgramError, View};

#[derive(Default)]
pub struct Coloring {
    pub pick: Pick,
    pub starts_at_id: bool,
}

impl Coloring {
    fn palette(&self, degree: usize, max_degree: usize) -> usize {
        1 + if self.pick == Pick::Greedy { max_degree } else { degree }
    }

    fn palette_at(&self, place: &Place<'_>) -> usize {
        self.palette(place.neighbours.len(), place.max_degree)
    }

    fn free(&self, view: &View<'_, u32>) -> Vec<u32> {
        free_colors(self.palette_at(view.place()), view.neighbours().map(|(_, &color)| color))
    }

    fn is_in_range(&self, view: &View<'_, u32>) -> bool {
        (*view.state() as usize) < self.palette_at(view.place())
    }
}

impl Program for Coloring {
    type State = u32;

    fn start(&self, node: NodeId) -> u32 {
        if self.starts_at_id { node } else { 0 }
    }

    fn random(&self, place: &Place<'_>, dice: &mut Dice) -> u32 {
        dice.below(self.palette_at(place) as u64 + 2) as u32
    }

    /// The last stands for all the colours that no node may keep.
    fn states(&self, place: &Place<'_>) -> Option<Vec<u32>> {
        Some((0..=place.max_degree as u32 + 1).collect())
    }

    fn is_enabled(&self, view: &View<'_, u32>) -> bool {
        if self.pick == Pick::Greedy {
            return self.free(view).last() != Some(view.state());
        }
        let yields_to = |other| self.pick != Pick::ById || other < view.node();
        !self.is_in_range(view)
            || view.neighbours().any(|(other, color)| color == view.state() && yields_to(other))
    }

    fn step(&self, view: &View<'_, u32>, dice: &mut Dice) -> Result<Option<u32>, ProgramError> {
        let free = self.free(view);
        let picked = match self.pick {
            Pick::ById | Pick::Least => free.first(),
            Pick::Greedy => free.last(),
            // Two neighbours with the same single way out would take it together for ever.
            Pick::Coin if free.len() == 1 && self.is_in_range(view) && dice.one_in(2) => None,
            Pick::Random | Pick::Coin => dice.choose(&free),
        };
        Ok(picked.copied())
    }

    fn encode(&self, color: &u32) -> String {
        color.to_string()
    }

    fn decode(&self, text: &str) -> Option<u32> {
        text.parse().ok()
    }

    fn answer(&self, color: &u32) -> Answer {
        Answer::Number((*color).into())
    }

    fn check(&self, graph: &Graph, answers: &[Answer]) -> Result<(), ProgramError> {
        let greedy_bound = (self.pick == Pick::Greedy).then(|| graph.max_degree());
        check::proper_coloring(graph, answers, |node| {
            greedy_bound.unwrap_or(graph.degree(node)) + 1
        })
    }
}
