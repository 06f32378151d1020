//! What a graph program must say about itself, and the programs that come with the crate.
//!
//! Nothing here is asynchronous or knows of a store.

mod builtin;
mod choices;
mod dice;
mod encoded;
mod error;
mod graph;
mod guarded;
mod in_memory;
mod instance;
mod names;
pub mod param;
mod pick;
mod program;
mod registry;
pub mod rules;
#[cfg(test)]
mod tests;
mod view;

pub use choices::UnknownName;
pub use dice::{Dice, Fingerprint};
pub use error::ProgramError;
pub use graph::Graph;
pub use guarded::Guarded;
pub use in_memory::InMemory;
pub use instance::{Instance, Place};
pub use names::{Names, NodeId};
pub use param::Param;
pub use pick::Pick;
pub use program::{Answer, Program};
pub use registry::{Prepared, Registry};
pub use rules::{Action, Cell, Check, Column, Legality, Legitimacy, Rules, Stored, Value};
pub use view::View;
