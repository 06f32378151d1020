//! The false alarms of a monitor that sees a lock's markers on the replicas.

use std::collections::{HashMap, VecDeque};

use super::{KEPT_PER_SIDE, Owner};
use crate::{Edge, Section};

/// Finds the clean hand-overs in which the taker sent "in" before the giver's "out" stood on every
/// replica, so that some replicas may have shown both sides inside.
///
/// A section takes over from the other side's section number `seen`, unless an earlier one did.
/// The two reports come in either order, and whichever is first waits here for the other.
#[derive(Debug, Default)]
pub struct HandOvers {
    /// By the side that gives.
    edges: HashMap<Edge, [Giver; 2]>,
}

#[derive(Debug, Default)]
struct Giver {
    /// Its latest section that the other side has taken over from.
    taken: u64,
    /// When its later sections ended.
    outs: VecDeque<Marker>,
    /// When the other side took over from sections whose ends are not reported yet.
    ins: VecDeque<Marker>,
}

#[derive(Clone, Copy, Debug)]
struct Marker {
    /// The number of the giver's section.
    n: u64,
    time: u64,
    owner: Owner,
}

fn keep(markers: &mut VecDeque<Marker>, marker: Marker) {
    if markers.len() == KEPT_PER_SIDE {
        markers.pop_front();
    }
    markers.push_back(marker);
}

/// Takes out the marker for section `n`. Those for earlier sections will find no partner now.
fn take(markers: &mut VecDeque<Marker>, n: u64) -> Option<Marker> {
    let found = markers.iter().find(|marker| marker.n == n).copied();
    markers.retain(|marker| marker.n > n);
    found
}

fn alarm(out: Marker, next_in: Marker) -> Option<[Owner; 2]> {
    (next_in.time < out.time).then_some([out.owner, next_in.owner])
}

impl HandOvers {
    /// "In" was sent at `time`. Returns the giver and the taker, if that raises an alarm.
    pub fn enter(&mut self, section: &Section, owner: Owner, time: u64) -> Option<[Owner; 2]> {
        let giver = &mut self.edges.entry(section.edge).or_default()[usize::from(1 - section.side)];
        if section.seen <= giver.taken {
            return None;
        }
        giver.taken = section.seen;
        let next_in = Marker { n: section.seen, time, owner };
        let out = take(&mut giver.outs, next_in.n);
        if out.is_none() {
            keep(&mut giver.ins, next_in);
        }
        alarm(out?, next_in)
    }

    /// Every replica had acknowledged "out" by `time`. It returns what [`enter`](Self::enter) does.
    pub fn exit(&mut self, section: &Section, owner: Owner, time: u64) -> Option<[Owner; 2]> {
        let giver = &mut self.edges.entry(section.edge).or_default()[usize::from(section.side)];
        let out = Marker { n: section.n, time, owner };
        if out.n > giver.taken {
            keep(&mut giver.outs, out);
        }
        alarm(out, take(&mut giver.ins, out.n)?)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        /// The sides take turns as drawn, one every 10 ns, and each "out" takes up to 30 ns.
        #[test]
        fn the_alarms_do_not_depend_on_whose_reports_come_first(
            turns in prop::collection::vec((0..2u8, 0..30u64), 1..40),
            arrivals in prop::collection::vec(0..2usize, 0..160),
        ) {
            let mut done = [0; 2];
            let mut outs = [0; 2];
            let mut reports = [Vec::new(), Vec::new()];
            let mut expected = 0;
            for (turn, &(side, lag)) in turns.iter().enumerate() {
                let [own, other] = [side, 1 - side].map(usize::from);
                let time = 10 * turn as u64;
                let takes_over = turn > 0 && turns[turn - 1].0 != side;
                expected += usize::from(takes_over && time < outs[other]);
                done[own] += 1;
                outs[own] = outs[own].max(time + lag);
                let section = Section { edge: (1, 2), side, n: done[own], seen: done[other] };
                reports[own].extend([(time, false, section), (outs[own], true, section)]);
            }
            reports.iter_mut().for_each(|list| list.sort_by_key(|&(time, ..)| time));

            let mut reports = reports.map(Vec::into_iter);
            let mut hand_overs = HandOvers::default();
            let mut alarms = 0;
            for side in arrivals.into_iter().chain([0; 80]).chain([1; 80]) {
                let Some((time, is_out, section)) = reports[side].next() else { continue };
                let owner = Owner { client: side as u32, incarnation: 0, attempt: section.n };
                let report = if is_out { HandOvers::exit } else { HandOvers::enter };
                alarms += usize::from(report(&mut hand_overs, &section, owner, time).is_some());
            }
            prop_assert_eq!(alarms, expected);
        }
    }
}
