//! What one node knows when its rules are fired.

use crate::{NodeId, Place};

/// What a node has read: its own state and its neighbours', which may be stale.
#[derive(Debug)]
pub struct View<'a, S> {
    place: Place<'a>,
    state: &'a S,
    around: &'a [S],
    distant: &'a [(NodeId, S)],
}

impl<'a, S> View<'a, S> {
    /// A view, with one state in `around` for each neighbour. For testing a program.
    pub fn new(place: Place<'a>, state: &'a S, around: &'a [S]) -> Self {
        Self { place, state, around, distant: &[] }
    }

    /// Adds the nodes two hops away with their states, in ascending order.
    pub fn with_distant(self, distant: &'a [(NodeId, S)]) -> Self {
        Self { distant, ..self }
    }

    /// The node's own number.
    pub fn node(&self) -> NodeId {
        self.place.node
    }

    /// Where the node sits.
    pub fn place(&self) -> &Place<'a> {
        &self.place
    }

    /// The node's own state.
    pub fn state(&self) -> &'a S {
        self.state
    }

    /// Each neighbour with its state, in ascending order.
    pub fn neighbours(&self) -> impl DoubleEndedIterator<Item = (NodeId, &'a S)> + use<'a, S> {
        self.place.neighbours.iter().copied().zip(self.around)
    }

    /// The state of `node`, if it is a neighbour.
    pub fn neighbour(&self, node: NodeId) -> Option<&'a S> {
        self.around.get(self.place.neighbours.binary_search(&node).ok()?)
    }

    /// Each node exactly two hops away with its state, in ascending order. At radius 1 there is
    /// none.
    pub fn distant(&self) -> impl Iterator<Item = (NodeId, &'a S)> + use<'a, S> {
        self.distant.iter().map(|(node, state)| (*node, state))
    }

    /// The state of `node`, if it is within the program's radius.
    pub fn state_of(&self, node: NodeId) -> Option<&'a S> {
        if node == self.place.node {
            return Some(self.state);
        }
        self.neighbour(node).or_else(|| {
            let index = self.distant.binary_search_by_key(&node, |(other, _)| *other).ok()?;
            Some(&self.distant[index].1)
        })
    }
}
