//! What a monitor checks.

use crate::Section;

/// Records kept for one side of one edge. Older ones are folded into a summary.
pub(super) const KEPT_PER_SIDE: usize = 64;

/// A safety property that is the conjunction of many small ones, each named by an
/// [`Edge`](crate::Edge) and judged from that edge's reports alone.
///
/// Each small one has a few sides, and each side a local predicate. A client reports the
/// intervals in which its predicate holds, such as "I am in the critical section". The intervals
/// of one side follow one another. Times are nanoseconds on the reporting client's wall clock.
pub trait Property: Send + 'static {
    /// How many sides each edge has. Only sections with a lower `side` may be passed in.
    fn sides(&self) -> u8;

    /// Judges an interval that began at `time` against those reported so far.
    ///
    /// Pushes to `others` the owners of the conflicting intervals that may still be running.
    fn enter(
        &mut self,
        section: &Section,
        owner: Owner,
        time: u64,
        others: &mut Vec<Owner>,
    ) -> Verdict;

    /// Notes that an interval had ended by `time`.
    fn exit(&mut self, section: &Section, time: u64);

    /// How many records of intervals are held in memory.
    fn retained(&self) -> usize;
}

/// The attempt that an interval belongs to, and so the address of a notice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Owner {
    /// The client's id.
    pub client: u32,
    /// Which start of that client.
    pub incarnation: u32,
    /// The number that the client gave the attempt.
    pub attempt: u64,
}

/// What a new interval means for a [`Property`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// It conflicts with nothing reported so far.
    Clear,
    /// It completes this many conflicts, at least one.
    Conflicts(u64),
    /// It came so late that only a summary is left of the intervals that it may conflict with.
    /// Its owner is notified to be safe, but no conflict is counted.
    Uncertain,
}

impl Verdict {
    pub(super) fn of(conflicts: u64, meets_summary: bool) -> Self {
        match conflicts {
            0 if meets_summary => Self::Uncertain,
            0 => Self::Clear,
            _ => Self::Conflicts(conflicts),
        }
    }
}
