//! Decides which replica a read of one key asks next. It does no I/O.

use super::Route;
use super::quorum::Tally;
use super::view::{Options, Places, View};
use crate::{Cause, Error};

pub struct Plan {
    /// The replicas not yet asked. On the fanout route, one that failed joins again, once.
    waiting: Places,
    /// The replicas that have had their first round.
    failed_once: Places,
    fanout: bool,
    open: usize,
    pub tally: Tally,
}

impl Plan {
    #[inline]
    pub fn new(view: &View, key: &[u8], options: Options) -> Result<Self, Error> {
        let mut waiting = view.replicas(key, options)?;
        let need = view.read_need(options);
        if need.zones > 1 {
            spread_over_zones(view, &mut waiting, need.zones);
        }
        for peer in waiting.iter().map(|&place| view.peer(place)).filter(|peer| !peer.is_up()) {
            peer.health().probe_if_due();
        }
        let fanout = options.route == Route::Fanout;
        Ok(Self { waiting, failed_once: Places::new(), fanout, open: 0, tally: Tally::new(need) })
    }

    /// The plan of a read that has begun by asking its [sole replica](View::sole_replica).
    pub fn begun(view: &View, key: &[u8], options: Options) -> Self {
        Self {
            waiting: view.in_ring_order(key).skip(1).collect(),
            failed_once: Places::new(),
            fanout: false,
            open: 1,
            tally: Tally::new(view.read_need(options)),
        }
    }

    /// Whether at most one request is ever open.
    pub fn is_serial(&self) -> bool {
        !self.fanout && self.tally.need.preferred == 1
    }

    /// The next replica to ask now, if any.
    pub fn next(&mut self, view: &View) -> Option<usize> {
        let tally = &self.tally;
        let hoped = self.tally.answers + self.open;
        if tally.is_complete() {
            return None;
        }
        let wanted = |&place: &usize| {
            let peer = view.peer(place);
            let fresh = peer.is_up() && !self.failed_once.contains(&place);
            let new_zone = !tally.has_enough_zones() && !tally.has_zone(peer.zone);
            hoped < tally.need.required
                || (fresh && (self.fanout || hoped < tally.need.preferred))
                || (new_zone && self.open == 0)
        };
        let index = self.waiting.iter().position(wanted)?;
        self.open += 1;
        Some(self.waiting.remove(index))
    }

    pub fn answered(&mut self, view: &View, place: usize) {
        self.open -= 1;
        self.tally.answered(view.peer(place).id, view.peer(place).zone);
    }

    pub fn failed(&mut self, view: &View, place: usize, cause: Cause) {
        self.open -= 1;
        if self.fanout && cause.is_transient() && !self.failed_once.contains(&place) {
            self.failed_once.push(place);
            self.waiting.push(place);
        }
        self.tally.failed(view.peer(place).failure(cause));
    }
}

/// Moves the first live replica of each of the nearest `zones` zones to the front.
fn spread_over_zones(view: &View, places: &mut Places, zones: usize) {
    let mut leaders = 0;
    for index in 0..places.len() {
        let peer = view.peer(places[index]);
        let new_zone = places[..leaders].iter().all(|&leader| view.peer(leader).zone != peer.zone);
        if leaders < zones && new_zone && peer.is_up() {
            places[leaders..=index].rotate_right(1);
            leaders += 1;
        }
    }
}
