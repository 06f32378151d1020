//! The choice that general colouring leaves open.

use crate::named_choices;

named_choices! {
    /// Which free colour general colouring takes.
    Pick {
        /// The smallest; but of two neighbours with one colour, only the higher id moves.
        ById = "by-id",
        /// The smallest.
        Least = "least",
        /// Any.
        Random = "random",
        /// Any; but a single free colour only every other time.
        Coin = "coin",
        /// The largest up to the graph's largest degree, even without a clash.
        Greedy = "greedy",
    }
}

impl Pick {
    /// The pick of a stored run that names none. It was the default when such runs were made.
    pub fn unrecorded() -> Self {
        Self::Least
    }
}
