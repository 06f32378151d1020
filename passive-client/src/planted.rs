//! Known bugs that a test can switch on, to see that the fault schedules catch them.
//!
//! Without the feature `planted-bugs` every check is a constant false.

/// A bug to plant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bug {
    /// The detector reads twice with no barrier in between.
    NoBarrier,
    /// A client goes on to release its locks before its write is acknowledged.
    EarlyRelease,
    /// Grants take no notice of the versions that were read.
    BlindGrant,
}

#[cfg(feature = "planted-bugs")]
thread_local! {
    /// The bug of the simulations on this thread.
    pub static PLANTED: std::cell::Cell<Option<Bug>> = const { std::cell::Cell::new(None) };
}

#[cfg(feature = "planted-bugs")]
pub(crate) fn is(bug: Bug) -> bool {
    PLANTED.get() == Some(bug)
}

#[cfg(not(feature = "planted-bugs"))]
pub(crate) const fn is(_: Bug) -> bool {
    false
}
