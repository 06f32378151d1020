//! Runs self-stabilizing graph programs on a Voldemort store, in the passive-node model: each
//! node of the graph is one key, and a few clients fire the rules of all nodes.
//!
//! To write a program, implement [`Program`] and add it to a [`Registry`]. The module [`run`]
//! holds the steps of a run, which the `vlab` command composes.

mod error;
mod membership;
#[cfg(feature = "planted-bugs")]
#[doc(hidden)]
pub mod planted;
#[cfg(not(feature = "planted-bugs"))]
mod planted;
mod program;
mod records;
mod roles;
pub mod run;
mod signal;
mod spec;
mod steps;
mod store;

pub use passive_program::{
    Answer, Check, Column, Dice, Graph, InMemory, Instance, Names, NodeId, Param, Place, Program,
    ProgramError, Registry, View,
};
