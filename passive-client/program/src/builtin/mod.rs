//! The paper's three programs, and one that does not stabilize.

mod check;
mod color_once;
mod coloring;
mod common;
mod matching;
mod planar;
#[cfg(test)]
mod tests;

pub use color_once::ColorOnce;
pub use coloring::Coloring;
pub use matching::Matching;
pub use planar::PlanarColoring;
