//! `vlab` with one more program: a self-stabilizing maximal independent set.
//!
//!     cargo run --release --example mis -- run --program mis --graph regular:300 --mode fast

use std::process::ExitCode;

use vlab::{Answer, Dice, Graph, NodeId, Place, Program, ProgramError, Registry, View};

/// A node belongs to the set exactly when no lower-numbered neighbour does.
struct IndependentSet;

fn should_belong(view: &View<'_, bool>) -> bool {
    !view.neighbours().any(|(other, &belongs)| belongs && other < view.node())
}

impl Program for IndependentSet {
    type State = bool;

    fn start(&self, _: NodeId) -> bool {
        false
    }

    fn random(&self, _: &Place<'_>, dice: &mut Dice) -> bool {
        dice.one_in(2)
    }

    fn is_enabled(&self, view: &View<'_, bool>) -> bool {
        *view.state() != should_belong(view)
    }

    fn step(&self, view: &View<'_, bool>, _: &mut Dice) -> Result<Option<bool>, ProgramError> {
        Ok(Some(should_belong(view)))
    }

    fn encode(&self, belongs: &bool) -> String {
        belongs.to_string()
    }

    fn decode(&self, text: &str) -> Option<bool> {
        text.parse().ok()
    }

    fn answer(&self, &belongs: &bool) -> Answer {
        Answer::Number(belongs.into())
    }

    fn check(&self, graph: &Graph, answers: &[Answer]) -> Result<(), ProgramError> {
        let belongs = |&node: &NodeId| answers[node as usize] == Answer::Number(1);
        if let Some((a, b)) = graph.edges().find(|(a, b)| belongs(a) && belongs(b)) {
            return Err(ProgramError::new("two neighbours are in the set").at([a, b]));
        }
        let could_join =
            |node: &NodeId| !belongs(node) && !graph.neighbours(*node).iter().any(belongs);
        match graph.nodes().find(could_join) {
            Some(node) => Err(ProgramError::new("the set is not maximal").at([node])),
            None => Ok(()),
        }
    }
}

fn main() -> ExitCode {
    vlab::main(Registry::standard().with("mis", IndependentSet))
}
