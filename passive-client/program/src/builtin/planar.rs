//! Six-colouring after Ghosh and Karaata: orient the edges so that at most five leave each node,
//! and let each node avoid the colours that it points to.

use super::check;
use super::common::free_colors;
use crate::program::value_cell;
use crate::{Answer, Dice, Graph, NodeId, Place, Program, ProgramError, View};

const COLORS: usize = 6;

#[derive(Default)]
pub struct PlanarColoring {
    pub starts_at_id: bool,
    /// Whether an edge between equal heights points to the lower id, which a sweep visits first.
    pub points_to_lower: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Label {
    pub height: u64,
    pub color: u32,
}

impl PlanarColoring {
    /// The neighbours that this node's edges point to.
    fn above<'a>(&self, view: &View<'a, Label>) -> impl Iterator<Item = &'a Label> + use<'a> {
        let points_to_lower = self.points_to_lower;
        let rank = move |node: NodeId, label: &Label| {
            (label.height, if points_to_lower { NodeId::MAX - node } else { node })
        };
        let own = rank(view.node(), view.state());
        view.neighbours()
            .filter(move |&(node, label)| rank(node, label) > own)
            .map(|(_, label)| label)
    }
}

impl Program for PlanarColoring {
    type State = Label;

    fn start(&self, node: NodeId) -> Label {
        Label { height: 0, color: if self.starts_at_id { node } else { 0 } }
    }

    fn random(&self, _: &Place<'_>, dice: &mut Dice) -> Label {
        Label { height: dice.below(1000), color: dice.below(COLORS as u64 + 2) as u32 }
    }

    fn is_enabled(&self, view: &View<'_, Label>) -> bool {
        let color = view.state().color;
        self.above(view).count() >= COLORS
            || color as usize >= COLORS
            || self.above(view).any(|label| label.color == color)
    }

    fn step(&self, view: &View<'_, Label>, _: &mut Dice) -> Result<Option<Label>, ProgramError> {
        let own = *view.state();
        if self.above(view).count() < COLORS {
            let free = free_colors(COLORS, self.above(view).map(|label| label.color));
            return Ok(free.first().map(|&color| Label { color, ..own }));
        }
        // Wrapping round would livelock against the neighbour at the top.
        match self.above(view).map(|label| label.height).max().and_then(|top| top.checked_add(1)) {
            Some(height) => Ok(Some(Label { height, ..own })),
            None => Err(ProgramError::new("a height overflows 64 bits").at([view.node()])),
        }
    }

    fn encode(&self, label: &Label) -> String {
        format!("{} {}", label.height, label.color)
    }

    fn decode(&self, text: &str) -> Option<Label> {
        let (height, color) = text.split_once(' ')?;
        Some(Label { height: height.parse().ok()?, color: color.parse().ok()? })
    }

    fn answer(&self, label: &Label) -> Answer {
        Answer::Number(label.color.into())
    }

    fn check(&self, graph: &Graph, answers: &[Answer]) -> Result<(), ProgramError> {
        check::proper_coloring(graph, answers, |_| 6)
    }

    /// An answer has no heights, so nodes may still move.
    fn restore(&self, _: &Place<'_>, cells: &[(&str, &str)]) -> Option<Label> {
        Some(Label { height: 0, color: value_cell(cells)?.parse().ok()? })
    }

    fn admit(&self, graph: &Graph) -> Result<(), ProgramError> {
        let cores = graph.core_numbers();
        let degeneracy = cores.iter().copied().max().unwrap_or(0);
        if (degeneracy as usize) < COLORS {
            return Ok(());
        }
        let reason = format!(
            "planar-coloring needs degeneracy at most 5, and this graph has degeneracy \
             {degeneracy}, so it needs the program `coloring`. It would never end on the \
             {degeneracy}-core"
        );
        Err(ProgramError::new(reason)
            .at(graph.nodes().filter(|&n| cores[n as usize] == degeneracy)))
    }
}
