//! What every reader makes of its file, and the helpers that gather it.

mod collector;
mod counts;
mod declared;
mod edges;
mod interner;
mod lookalikes;
pub mod names;
pub mod numeral;
mod weights;

pub use collector::Collector;
pub use counts::Counts;
pub use declared::Declared;
pub use edges::Listing;
