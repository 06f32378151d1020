//! Detection: plain synchronous code, which is handed reports and reads no clock.

mod conjunction;
mod exclusion;
mod hand_over;
mod property;

pub use conjunction::Conjunction;
pub(crate) use exclusion::MutualExclusion;
pub(crate) use hand_over::HandOvers;
use property::KEPT_PER_SIDE;
pub use property::{Owner, Property, Verdict};
