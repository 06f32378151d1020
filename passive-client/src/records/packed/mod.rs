//! The packed layout: many nodes' states in one record.
//!
//! A *page* holds the states of a run of one client's nodes, and is what counts as those states.
//! A *block* repeats some of them for the clients that read them, in one section for each reader.

mod block;
mod entries;
mod packing;
mod page;

pub use block::{Block, read_section};
pub use entries::Shape;
pub use packing::{PAGE_NODES, Packing, Paging};
pub use page::{encode_page, fitting, merge_pages};

#[cfg(test)]
mod tests;
