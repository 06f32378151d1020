//! The bounds on one call of a script.
//!
//! The interpreter counts loop turns and calls, and looks up from its work every 1,000 of them. It
//! does not count what one operation costs: `"x" * n`, `sorted(range(n))` or a comparison of two
//! lists that share their parts. So [`rewrite`](super::rewrite) has each such operation pay for the
//! size of its operands first. A step allocates a bounded amount, so the steps also bound the
//! storage of dicts and sets, which the interpreter's heap does not count.

use std::cell::Cell;
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};
use starlark::values::dict::DictRef;
use starlark::values::list::ListRef;
use starlark::values::tuple::TupleRef;
use starlark::values::{Heap, Value};

/// How deep lists, tuples and dicts may nest, so that no walk over them overflows the stack.
pub const MAX_NESTING: usize = 32;
pub const MAX_CALL_DEPTH: usize = 100;

/// The loop turns and calls between two of the interpreter's polls.
const STEPS_PER_POLL: u64 = 1000;
const POLLS_PER_CLOCK_READING: u32 = 16;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    steps: u64,
    bytes: u64,
}

impl Limits {
    /// For the top level of a script, and for a rule that can see this many nodes.
    pub const fn for_rule(nodes_seen: u64) -> Self {
        Self { steps: 1_000_000 + 200 * nodes_seen, bytes: (64 << 20) + 1024 * nodes_seen }
    }

    /// For `check` on a graph of this many nodes and edges.
    pub const fn for_check(size: u64) -> Self {
        Self { steps: 10_000_000 + 500 * size, bytes: (256 << 20) + 2048 * size }
    }

    /// A last resort against steps that are slower than they are charged.
    fn processor_time(self) -> Duration {
        Duration::from_secs(4) + Duration::from_micros(self.steps)
    }
}

#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum Exceeded {
    #[error("this call needs more than {0} steps: a loop is too long, or a value too large")]
    Steps(u64),
    #[error("this call needs more than {} MiB of memory", .0 >> 20)]
    Memory(u64),
    #[error("this call needs more than {} s of processor time", .0.as_secs())]
    Time(Duration),
    #[error("a value contains itself, or is nested more than {MAX_NESTING} deep")]
    Nesting,
}

struct Meter {
    limits: Cell<Limits>,
    steps_left: Cell<u64>,
    polls: Cell<u32>,
    /// The thread's processor time when this call first proved long.
    long_since: Cell<Option<Duration>>,
    exceeded: Cell<Option<Exceeded>>,
}

thread_local! {
    static METER: Meter = const {
        Meter {
            limits: Cell::new(Limits::for_rule(0)),
            steps_left: Cell::new(0),
            polls: Cell::new(0),
            long_since: Cell::new(None),
            exceeded: Cell::new(None),
        }
    };
}

impl Meter {
    fn charge(&self, steps: u64, heap: Heap<'_>) -> Result<(), Exceeded> {
        let limits = self.limits.get();
        let left = self.steps_left.get().checked_sub(steps);
        self.steps_left.set(left.ok_or(Exceeded::Steps(limits.steps))?);
        // The operation that is paying may be about to allocate a word for each step.
        if heap.allocated_bytes() as u64 + 8 * steps > limits.bytes {
            return Err(Exceeded::Memory(limits.bytes));
        }
        Ok(())
    }

    fn poll(&self, heap: Heap<'_>) -> Result<(), Exceeded> {
        self.charge(STEPS_PER_POLL, heap)?;
        self.polls.set(self.polls.get().wrapping_add(1));
        if self.polls.get().is_multiple_of(POLLS_PER_CLOCK_READING) {
            let now = Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap_or_default();
            let since = self.long_since.get().unwrap_or(now);
            self.long_since.set(Some(since));
            let allowed = self.limits.get().processor_time();
            if now.saturating_sub(since) > allowed {
                return Err(Exceeded::Time(allowed));
            }
        }
        Ok(())
    }

    fn fail(&self, exceeded: Exceeded) -> starlark::Error {
        self.exceeded.set(Some(exceeded));
        starlark::Error::new_native(exceeded)
    }
}

/// Begins a call on this thread.
pub fn begin(limits: Limits) {
    METER.with(|meter| {
        meter.limits.set(limits);
        meter.steps_left.set(limits.steps);
        meter.polls.set(0);
        meter.long_since.set(None);
        meter.exceeded.set(None);
    });
}

/// The steps that the latest call took.
pub fn spent() -> u64 {
    METER.with(|meter| meter.limits.get().steps.saturating_sub(meter.steps_left.get()))
}

/// The bound that ended the latest call.
pub fn exceeded() -> Option<Exceeded> {
    METER.with(|meter| meter.exceeded.get())
}

/// Answers the interpreter's poll. It says yes only once: the interpreter polls again on its way
/// out, and a second yes would replace the error that knows the line.
pub fn must_stop(heap: Heap<'_>) -> bool {
    METER.with(|meter| {
        if meter.exceeded.get().is_some() {
            return false;
        }
        meter.exceeded.set(meter.poll(heap).err());
        meter.exceeded.get().is_some()
    })
}

/// Pays for the poll that ends every call from Rust into the interpreter.
pub fn allow_extra_poll() {
    METER.with(|meter| meter.steps_left.set(meter.steps_left.get() + STEPS_PER_POLL));
}

pub fn charge(steps: u64, heap: Heap<'_>) -> starlark::Result<()> {
    METER.with(|meter| meter.charge(steps, heap).map_err(|exceeded| meter.fail(exceeded)))
}

/// Charges for walking all of `value`, and returns that cost.
#[inline]
pub fn weigh<'v>(value: Value<'v>, heap: Heap<'v>) -> starlark::Result<u64> {
    if is_plain(value) {
        return Ok(1);
    }
    METER.with(|meter| {
        let mut scale = Scale { weight: 0, most: meter.steps_left.get(), heap };
        let weighed = scale.add(value, 0).and_then(|()| meter.charge(scale.weight, heap));
        weighed.map(|()| scale.weight).map_err(|exceeded| meter.fail(exceeded))
    })
}

#[inline]
fn is_plain(value: Value<'_>) -> bool {
    value.unpack_i32().is_some() || value.is_none() || value.unpack_bool().is_some()
}

/// Counts a value's items and bytes, and stops once they are past `most`.
struct Scale<'v> {
    weight: u64,
    most: u64,
    heap: Heap<'v>,
}

impl<'v> Scale<'v> {
    fn add(&mut self, value: Value<'v>, depth: usize) -> Result<(), Exceeded> {
        self.weight += 1;
        if is_plain(value) {
            return Ok(());
        }
        if let Some(text) = value.unpack_str() {
            self.weight += text.len() as u64;
        } else if let Some(tuple) = TupleRef::from_value(value) {
            self.add_all(tuple.iter(), depth)?;
        } else if let Some(list) = ListRef::from_value(value) {
            self.add_all(list.iter(), depth)?;
        } else if let Some(dict) = DictRef::from_value(value) {
            self.add_all(dict.iter().flat_map(|(key, item)| [key, item]), depth)?;
        } else {
            match value.get_type() {
                "set" => self.add_all(value.iterate(self.heap).into_iter().flatten(), depth)?,
                "range" => self.weight += value.length().map_or(u32::MAX.into(), |n| n as u64),
                // Multiplying, dividing and printing a long number take quadratic time.
                "int" => self.weight += (value.to_repr().len() as u64 / 16).pow(2),
                _ => {}
            }
        }
        Ok(())
    }

    fn add_all(
        &mut self,
        items: impl Iterator<Item = Value<'v>>,
        depth: usize,
    ) -> Result<(), Exceeded> {
        if depth == MAX_NESTING {
            return Err(Exceeded::Nesting);
        }
        for item in items {
            if self.weight > self.most {
                break;
            }
            self.add(item, depth + 1)?;
        }
        Ok(())
    }
}
