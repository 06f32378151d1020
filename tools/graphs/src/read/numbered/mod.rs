//! Formats that state their counts in a header, and number their nodes from 1.

pub mod dimacs;
pub mod konect;
pub mod matrix_market;
pub mod metis;
pub mod pajek;
