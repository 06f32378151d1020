//! When each chunk of a connection arrives.

use std::time::Duration;

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

use super::timeline::Timeline;
use super::{Conditions, Direction, Event, Fault, Timetable};

/// The path between one client host and one server. Its connections share its conditions and its
/// bandwidth. The times given to it must not go backwards.
#[derive(Clone, Debug)]
pub struct Link {
    timeline: Timeline,
    /// For each direction, when the bandwidth cap has let through all that was sent.
    busy_until: [Duration; 2],
}

/// One connection's random stream, and its place in each direction.
#[derive(Clone, Debug)]
pub struct Schedule {
    rng: Xoshiro256PlusPlus,
    last_due: [Duration; 2],
    /// The latest draw in each direction, and the step of the timeline at which it was made.
    last_draw: [(Duration, u32); 2],
    /// The other half of the round trip that the latest request drew.
    reply_half: Option<Duration>,
    resets: u32,
    /// The number of the black hole in which it lost bytes.
    lost_in: Option<u32>,
}

/// What becomes of a chunk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// It arrives at this time, and never before an earlier chunk in its direction.
    Delivered(Duration),
    /// It never arrives, and nobody is told.
    Lost,
    /// The connection is reset before it arrives.
    Reset,
}

/// A chunk's times, if no fault comes between.
pub(crate) struct Passage {
    /// The delay that it drew.
    pub delay: Duration,
    /// When the bandwidth cap starts to let it through.
    pub turn: Duration,
    pub due: Duration,
}

impl Link {
    /// A link with no timetable.
    pub fn new(conditions: Conditions) -> Self {
        Self { timeline: Timeline::new(conditions), busy_until: [Duration::ZERO; 2] }
    }

    /// Plans the events of `timetable` that apply to the link `name`, counting from `start`.
    pub fn follow(&mut self, timetable: &Timetable, name: &str, start: Duration) {
        for event in timetable.events() {
            if event.link.as_deref().is_none_or(|link| link == name) {
                self.timeline.plan(Event { at: start.saturating_add(event.at), ..event.clone() });
            }
        }
    }

    /// Lets everything happen that is planned up to `now`.
    pub fn advance(&mut self, now: Duration) {
        self.timeline.advance(now);
    }

    /// The conditions at the latest time given.
    pub fn conditions(&self) -> &Conditions {
        &self.timeline.current
    }

    /// When the conditions next change.
    pub fn next_change(&self) -> Option<Duration> {
        self.timeline.next_change()
    }

    /// Opens a connection whose delays follow from `seed`, or returns `None` if it is refused.
    pub fn open(&mut self, now: Duration, seed: u64) -> Option<Schedule> {
        self.advance(now);
        self.admit(seed)
    }

    /// Opens a connection under the present conditions.
    pub(crate) fn admit(&self, seed: u64) -> Option<Schedule> {
        (self.conditions().fault != Fault::Cut).then(|| Schedule {
            rng: Xoshiro256PlusPlus::seed_from_u64(seed),
            last_due: [Duration::ZERO; 2],
            last_draw: [(Duration::ZERO, 0); 2],
            reply_half: None,
            resets: self.timeline.resets,
            lost_in: None,
        })
    }

    /// Whether the connection has been reset by the latest time given.
    #[inline]
    pub fn has_reset(&self, schedule: &Schedule) -> bool {
        schedule.is_reset_in(&self.timeline)
    }

    /// Says what becomes of `len` bytes sent at `now`, counting the faults planned for their way.
    /// They are one message, and draw one delay. A close is a chunk of no bytes.
    #[inline]
    pub fn send(
        &mut self,
        schedule: &mut Schedule,
        direction: Direction,
        now: Duration,
        len: usize,
    ) -> Fate {
        self.advance(now);
        if self.has_reset(schedule) {
            return Fate::Reset;
        }
        let Some(Passage { due, .. }) = self.enter(schedule, direction, now, len, false) else {
            return Fate::Lost;
        };
        if due < self.timeline.next && self.conditions().fault != Fault::Stall {
            return Fate::Delivered(due);
        }
        self.look_ahead(schedule, due)
    }

    /// Times a chunk under the present conditions, or returns `None` if it is lost.
    ///
    /// One that `follows_closely` on a chunk still under way shares its draw. Otherwise a long
    /// message would wait for the slowest of many draws.
    #[inline]
    pub(crate) fn enter(
        &mut self,
        schedule: &mut Schedule,
        direction: Direction,
        now: Duration,
        len: usize,
        follows_closely: bool,
    ) -> Option<Passage> {
        let conditions = &self.timeline.current;
        if conditions.fault == Fault::BlackHole {
            self.lose(schedule);
            return None;
        }
        let way = direction as usize;
        let (mut delay, drawn_at) = schedule.last_draw[way];
        if !(follows_closely && now < schedule.last_due[way] && drawn_at == self.timeline.steps) {
            delay = schedule.draw(conditions, direction);
            schedule.last_draw[way] = (delay, self.timeline.steps);
        }
        let mut turn = now;
        let mut sent = now;
        if let Some(rate) = conditions.bandwidth.bytes_per_second() {
            let busy_until = &mut self.busy_until[way];
            turn = now.max(*busy_until);
            sent = turn
                + Duration::from_nanos((len as u64).saturating_mul(1_000_000_000).div_ceil(rate));
            *busy_until = sent;
        }
        let last_due = &mut schedule.last_due[way];
        *last_due = (sent + delay).max(*last_due);
        Some(Passage { delay, turn, due: *last_due })
    }

    /// Forgets what is planned and ends a stall, so that queued bytes can leave.
    pub(crate) fn wind_down(&mut self) {
        self.timeline.wind_down();
    }

    /// Notes that the present black hole took bytes of this connection.
    pub(crate) fn lose(&self, schedule: &mut Schedule) {
        schedule.lost_in.get_or_insert(self.timeline.black_holes);
    }

    #[cold]
    fn look_ahead(&self, schedule: &mut Schedule, mut due: Duration) -> Fate {
        let mut future = self.timeline.clone();
        while future.next <= due || future.current.fault == Fault::Stall {
            let Some(at) = future.step() else { return Fate::Lost };
            due = due.max(at);
            if schedule.is_reset_in(&future) {
                return Fate::Reset;
            }
            if future.current.fault == Fault::BlackHole {
                schedule.lost_in.get_or_insert(future.black_holes);
                return Fate::Lost;
            }
        }
        Fate::Delivered(due)
    }
}

impl Schedule {
    #[inline]
    fn is_reset_in(&self, timeline: &Timeline) -> bool {
        self.resets != timeline.resets
            || self.lost_in.is_some_and(|hole| hole < timeline.black_holes)
    }

    #[inline]
    fn draw(&mut self, conditions: &Conditions, direction: Direction) -> Duration {
        let drawn_by_request = self.reply_half.take();
        if let Some(delay) = conditions.one_way(direction) {
            return delay.sample(&mut self.rng);
        }
        if let Some(rtt) = conditions.rtt.as_constant() {
            return rtt / 2;
        }
        match direction {
            Direction::Up => *self.reply_half.insert(conditions.rtt.sample(&mut self.rng) / 2),
            Direction::Down => {
                drawn_by_request.unwrap_or_else(|| conditions.rtt.sample(&mut self.rng) / 2)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_draws_once_until_the_conditions_change() {
        let ms = Duration::from_millis;
        let mut link = Link::new(Conditions::with_rtt("uniform:1s:2s".parse().unwrap()));
        link.follow(&["10ms rtt 8s".parse().unwrap()].into_iter().collect(), "", ms(0));
        let mut schedule = link.admit(1).unwrap();
        let mut draw = |direction, at, follows_closely| {
            link.advance(ms(at));
            link.enter(&mut schedule, direction, ms(at), 1, follows_closely).unwrap().delay
        };
        let first = draw(Direction::Up, 0, true);
        for (direction, at) in [(Direction::Up, 1), (Direction::Down, 2), (Direction::Down, 3)] {
            assert_eq!(draw(direction, at, true), first);
        }
        assert_ne!(draw(Direction::Down, 9, false), first);
        assert_eq!(draw(Direction::Down, 10, true), ms(4000));
    }
}
