//! Future events, ordered by time and then by the order in which they were added.
//!
//! Most events lie one of a few delays ahead: a link's, a timeout or a heartbeat. Those with the
//! same delay come due in the order in which they were added. They wait in a lane, and only the
//! first of each lane is in the heap, which thus stays small.

use std::cmp::Ordering;
use std::collections::binary_heap::PeekMut;
use std::collections::{BinaryHeap, VecDeque};

pub struct Agenda<T> {
    heap: BinaryHeap<Entry<T>>,
    /// By a hash of the delay.
    lanes: Box<[Lane<T>; 64]>,
    added: u64,
}

struct Lane<T> {
    /// `None` while it is free.
    delay: Option<u64>,
    /// All but its first event.
    behind: VecDeque<Entry<T>>,
}

struct Entry<T> {
    at: u64,
    number: u64,
    /// `None` if another delay had the lane.
    lane: Option<u8>,
    event: T,
}

impl<T> Default for Agenda<T> {
    fn default() -> Self {
        let lanes = std::array::from_fn(|_| Lane { delay: None, behind: VecDeque::new() });
        Self { heap: BinaryHeap::new(), lanes: Box::new(lanes), added: 0 }
    }
}

impl<T> Agenda<T> {
    /// `now` must never go backwards.
    #[inline]
    pub fn add(&mut self, now: u64, at: u64, event: T) {
        self.added += 1;
        let delay = at - now;
        let index = (delay.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 58) as u8;
        let lane = &mut self.lanes[usize::from(index)];
        let entry = Entry { at, number: self.added, lane: Some(index), event };
        match lane.delay {
            Some(own) if own == delay => lane.behind.push_back(entry),
            Some(_) => self.heap.push(Entry { lane: None, ..entry }),
            None => {
                lane.delay = Some(delay);
                self.heap.push(entry);
            }
        }
    }

    /// The next event, and its time.
    #[inline]
    pub fn pop(&mut self) -> Option<(u64, T)> {
        let mut first = self.heap.peek_mut()?;
        let successor = first.lane.and_then(|index| {
            let lane = &mut self.lanes[usize::from(index)];
            if lane.behind.is_empty() {
                lane.delay = None;
            }
            lane.behind.pop_front()
        });
        let entry = match successor {
            Some(successor) => std::mem::replace(&mut *first, successor),
            None => PeekMut::pop(first),
        };
        Some((entry.at, entry.event))
    }

    /// Drops the events that are not wanted, apart from the first of each lane.
    pub fn sweep(&mut self, mut is_wanted: impl FnMut(&T) -> bool) {
        self.heap.retain(|entry| entry.lane.is_some() || is_wanted(&entry.event));
        for lane in self.lanes.iter_mut().filter(|lane| !lane.behind.is_empty()) {
            lane.behind.retain(|entry| is_wanted(&entry.event));
            // A lane cycles through all its room, so what one burst left would keep evicting the cache.
            if lane.behind.capacity() > 8 * lane.behind.len().max(64) {
                lane.behind.shrink_to(4 * lane.behind.len().max(64));
            }
        }
    }

    pub fn len(&self) -> usize {
        self.heap.len() + self.lanes.iter().map(|lane| lane.behind.len()).sum::<usize>()
    }
}

impl<T> Entry<T> {
    fn order(&self) -> u128 {
        u128::from(self.at) << 64 | u128::from(self.number)
    }
}

/// The earlier entry is the greater, since the heap yields its greatest.
impl<T> Ord for Entry<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        other.order().cmp(&self.order())
    }
}

impl<T> PartialOrd for Entry<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T> PartialEq for Entry<T> {
    fn eq(&self, other: &Self) -> bool {
        self.order() == other.order()
    }
}

impl<T> Eq for Entry<T> {}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;

    use super::*;

    proptest! {
        /// Each step adds an event, and may take the next one or sweep out every third.
        #[test]
        fn it_yields_what_a_sorted_set_would(
            steps in prop::collection::vec((prop_oneof![1..4u64, 1..2000u64], 0..20u8), 1..400),
        ) {
            let is_wanted = |id: &usize| !id.is_multiple_of(3);
            let next = |agenda: &mut Agenda<usize>| {
                std::iter::from_fn(|| agenda.pop()).find(|(_, id)| is_wanted(id))
            };
            let mut agenda = Agenda::default();
            let mut sorted = BTreeSet::new();
            let mut now = 0;
            for (id, (delay, action)) in steps.into_iter().enumerate() {
                agenda.add(now, now + delay, id);
                sorted.extend(is_wanted(&id).then_some((now + delay, id)));
                if action == 0 {
                    agenda.sweep(is_wanted);
                } else if action < 8 && let Some(expected) = sorted.pop_first() {
                    prop_assert_eq!(next(&mut agenda), Some(expected));
                    now = expected.0;
                }
            }
            let rest: Vec<_> = std::iter::from_fn(|| next(&mut agenda)).collect();
            prop_assert_eq!(rest, Vec::from_iter(sorted));
        }
    }
}
