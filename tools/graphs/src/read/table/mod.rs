//! Formats that are nothing but rows of ids. No mark tells them apart, so most of the doubt
//! about a file is here.

pub mod adjacency;
pub mod brackets;
mod columns;
pub mod edge_index;
pub mod edge_list;
mod evidence;
mod first_row;
mod header;
mod ids;
pub mod lgl;
pub mod matrix;
mod profile;
pub mod rows;
pub mod separator;
pub mod sif;
pub mod split;
